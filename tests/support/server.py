"""The real `offhook` command, as a server on loopback or run to its end."""

import json
import os
import socket
import sys
import tempfile
import textwrap
from contextlib import suppress
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import httpx

from tests.support import processes
from tests.support.phone import Phone, client
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
PASSWORD = "operator-password-1"
ADMIN = ("admin", "admin-password-1")
OFFHOOK = [sys.executable, "-m", "offhook"]

_BLOCK = 400


def free_port():
    """Return a port that nothing listens on, and that no other test is about to take."""
    return next(port for port in islice(_own_ports()[1], _BLOCK) if _can_bind(port))


@cache
def _own_ports():
    """Reserve a block of ports, by holding its first for as long as this process runs.

    The blocks lie below the ports that the kernel hands out. One of those could go to another
    process between `free_port` and the start of the server that it was meant for.
    """
    for first in range(20_000, 32_000, _BLOCK):
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", first)), cycle(
                range(first + 1, first + _BLOCK)
            )
    raise OSError("every block of ports is taken")


def _can_bind(port):
    with suppress(OSError), socket.socket() as probe:
        probe.bind(("127.0.0.1", port))
        return True
    return False


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def clean_env(env=None):
    """Only what a program needs to start, so that no real key reaches a test."""
    kept = {k: v for k, v in os.environ.items() if k in ("PATH", "HOME", "LANG", "TMPDIR")}
    return {name: value for name, value in (kept | (env or {})).items() if value is not None}


def offhook(*arguments, cwd, env=None, input=None):
    command = [*OFFHOOK, *map(str, arguments)]
    return processes.run(command, cwd=cwd, env=clean_env(env), input=input)


class Server:
    """Runs in `folder`. A variable that is set to None in `env` is left unset."""

    def __init__(self, folder, *arguments, env=None, launcher=()):
        self.folder = folder
        self.port = free_port()
        self.base = f"http://127.0.0.1:{self.port}"
        self.url = f"http://signalwire:{PASSWORD}@127.0.0.1:{self.port}"
        logins = {"SWML_BASIC_AUTH_PASSWORD": PASSWORD, "OFFHOOK_ADMIN_PASSWORD": ADMIN[1]}
        self.env = logins | (env or {})
        self.command = [
            *launcher,
            *OFFHOOK,
            "serve",
            *map(str, arguments),
            "--port",
            str(self.port),
        ]
        self._log = tempfile.NamedTemporaryFile(prefix="offhook-log-")  # noqa: SIM115
        self.process = None

    def start(self, wait=True):
        with open(os.devnull) as nothing, open(self._log.name, "ab") as log:
            streams = {"stdin": nothing, "stdout": log, "stderr": log}
            self.process = processes.start(
                self.command, cwd=self.folder, env=clean_env(self.env), **streams
            )
        return self.wait() if wait else self

    def wait(self):
        wait_for(self._answers, 90, "the server to start")
        return self

    def stop(self):
        """SIGTERM, and the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def dial(self, path="", **details):
        return Phone(self.url + path, **details)

    def cli(self, *arguments, input=None):
        return offhook(*arguments, cwd=self.folder, env=self.env, input=input)

    def record(self, call_id, ready=lambda record: True):
        """A call's record, once it exists and is `ready`."""

        def read():
            shown = self.cli("calls", "show", call_id, "--json")
            record = shown.returncode == 0 and json.loads(shown.stdout)
            return record and ready(record) and record

        return wait_for(read, 40, f"the record of {call_id}", pause=0.2)

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return client.get(f"{self.base}/health").is_success
        except httpx.TransportError:
            return False
