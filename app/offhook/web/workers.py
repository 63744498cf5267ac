"""This module keeps a server's worker processes running, and drains them when it stops."""

import os
import time
from math import inf

from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors.multiprocess import Multiprocess, Process

from offhook.telemetry.log import log
from offhook.web.draining import close_after_drain

JOINING = "OFFHOOK_WORKER_JOINING"
"""This variable is set for a worker that starts while others are serving."""

_RETRY_SECONDS = 3


class WorkerSupervisor(Multiprocess):
    """This replaces workers that die. uvicorn's own stops them all if a new one cannot start."""

    gave_up = False
    """This says whether it stopped because no worker was left that could start."""
    _last_start = -inf

    def keep_subprocess_alive(self) -> None:
        if all(worker.exitcode == STARTUP_FAILURE for worker in self.processes):
            log.error("no worker can start; stopping", fix="run: offhook check")
            self.gave_up = True
            self.should_exit.set()
        may_retry = time.monotonic() > self._last_start + _RETRY_SECONDS
        for index, worker in enumerate(self.processes):
            if self.should_exit.is_set() or worker.is_alive(self.config.timeout_worker_healthcheck):
                continue
            worker.process.kill()  # It may be hung rather than dead.
            worker.join()
            if worker.exitcode != STARTUP_FAILURE or may_retry:
                log.warning("replacing a worker", pid=worker.pid, exit_code=worker.exitcode)
                self._replace(index)

    def terminate_all(self) -> None:
        super().terminate_all()
        close_after_drain(self.config, self.sockets)

    def _replace(self, index: int) -> None:
        self.processes[index].kill()  # This closes its pipes.
        serving = any(worker.exitcode is None and worker.is_ready() for worker in self.processes)
        os.environ[JOINING] = "1" if serving else ""
        self.processes[index] = Process(self.config, self.sockets)
        self.processes[index].start()
        self._last_start = time.monotonic()
