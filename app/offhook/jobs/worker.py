"""This module works through the job queue. Leases keep processes off each other's jobs."""

import asyncio
import random
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from time import monotonic

from offhook.deadlines import ends_at
from offhook.errors import ToolError
from offhook.jobs.skill_jobs import give_up_after
from offhook.loading.agent import Agent
from offhook.loading.host import AgentHost
from offhook.loading.reloader import Reloader
from offhook.skill.jobs import JobError
from offhook.store import jobs
from offhook.store.crash_log import log_crash
from offhook.store.database import CallKey, Query, StoreUnavailable
from offhook.store.drivers import Connection
from offhook.store.jobs import Attempt, Job
from offhook.store.store import Store
from offhook.telemetry import metrics
from offhook.telemetry.context import running_skill
from offhook.telemetry.log import log
from offhook.telemetry.redaction import scrub
from offhook.telemetry.secrets import declaring

POLL_SECONDS = 1.0
LONGEST_PAUSE = 3_600

_BATCH = 16
_AT_ONCE_PER_LANE = 16
_LONGEST_ERROR = 500


class NotReady(Exception):
    """This puts off a job that cannot begin yet, without counting an attempt."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class NotWanted(Exception):
    """This drops a job that turns out to have nothing to do, and leaves no trace of it."""


def pause_after(attempts: int) -> float:
    """Return about 2 seconds after the first attempt, then twice as long each time, to an hour.

    The pause varies, so that jobs which failed together do not all come back together.
    """
    return float(min(2 ** min(attempts, 12), LONGEST_PAUSE)) * random.uniform(0.75, 1)  # noqa: S311


class JobWorker:
    """This leases the due jobs of the agents that run here, and has `perform` do each one."""

    def __init__(
        self,
        store: Store,
        reloader: Reloader,
        perform: Callable[[AgentHost, Attempt], Awaitable[None]],
        clock: Callable[[], float],
    ) -> None:
        self._database = store.database
        self._woken = store.jobs_added
        self._reloader = reloader
        self._perform = perform
        self._clock = clock
        self._running: dict[asyncio.Task[None], str] = {}

    async def run(self) -> None:
        """Start jobs as they fall due, until cancelled."""
        while True:
            self._woken.clear()
            pause = POLL_SECONDS
            with suppress(StoreUnavailable):
                is_due, next_due = await self._database.read(
                    partial(jobs.look_ahead, now=self._clock())
                )
                while is_due:
                    is_due = await self._start_some(_BATCH) == _BATCH
                pause = min(pause, next_due - self._clock()) if next_due else pause
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._woken.wait()
            await asyncio.sleep(0.02)  # Wake-ups come in bursts.

    async def run_due(self) -> None:
        """Run the jobs that are due one at a time, in order, and then those that they queue."""
        while await self._start_some(1):
            await asyncio.wait(list(self._running))

    async def close(self) -> None:
        """Give running jobs a moment. Any that are cut short run again when their lease ends."""
        if self._running:
            _, unfinished = await asyncio.wait(list(self._running), timeout=3)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _start_some(self, most: int) -> int:
        if not (agents := [agent.id for agent in self._reloader.agents()]):
            return 0
        loads = Counter(self._running.values())
        busy = [lane for lane, count in loads.items() if count >= _AT_ONCE_PER_LANE]
        lease, now, began = uuid.uuid4().hex, self._clock(), monotonic()
        taken = await self._database.write(
            lambda sql: jobs.take(sql, lease, now, agents, busy, most)
        )
        for attempt in taken:
            task = asyncio.create_task(self._run_and_record(attempt, began + attempt.job.seconds))
            self._running[task] = attempt.job.lane
            task.add_done_callback(self._ended)
        return len(taken)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._woken.set()
        if not task.cancelled() and (error := task.exception()):
            log.error("a job's outcome was not stored, so it will run again", exc_info=error)

    async def _run_and_record(self, attempt: Attempt, end: float) -> None:
        job, ending = attempt.job, self._later(attempt, POLL_SECONDS)
        if host := self._reloader.serving(attempt.served_by):
            with host.agent.usage, declaring(host.agent.secrets):
                ending = await self._attempt(host, attempt, end)
        with suppress(StoreUnavailable):  # Then the lease runs out, and the job runs again.
            await self._database.write(
                ending, CallKey(job.call_id, job.agent) if job.call_id else None
            )

    async def _attempt(self, host: AgentHost, attempt: Attempt, end: float) -> Query[None]:
        """Run a job once, and return the query that stores how that went."""
        agent, job = host.agent, attempt.job
        ends_at.set(end)
        running_skill.set(job.skill or running_skill.get())
        try:
            async with asyncio.timeout(end - monotonic()):
                await self._perform(host, attempt)
        except NotReady as wait:
            return self._later(attempt, wait.seconds)
        except NotWanted:
            return partial(_discard, attempt=attempt)
        except TimeoutError:
            return self._failed(agent, attempt, JobError(f"No answer in {job.seconds:g} seconds."))
        except JobError as error:
            return self._failed(agent, attempt, error)
        except (ToolError, StoreUnavailable) as error:
            return self._failed(agent, attempt, JobError(str(error)))
        except (Exception, SystemExit) as error:
            about = {"agent": job.agent, "skill": job.skill, "job": job.name}
            await log_crash(self._database, "job crashed", error, call_id=job.call_id, **about)
            return self._failed(
                agent, attempt, JobError("It crashed. The server's log has the cause.")
            )
        _count(job, "ok")
        return partial(jobs.finish, attempt=attempt)

    def _later(self, attempt: Attempt, seconds: float) -> Query[None]:
        return partial(jobs.postpone, attempt=attempt, due_at=self._clock() + seconds)

    def _failed(self, agent: Agent, attempt: Attempt, error: JobError) -> Query[None]:
        job, now = attempt.job, self._clock()
        cause = scrub(str(error))[:_LONGEST_ERROR] or "It failed."
        deadline = attempt.first_due_at + give_up_after(agent, job)
        will_retry = not error.final and now + error.retry_after < deadline
        _count(job, "failed")
        log.warning(
            "job failed" if job.skill else "delivery failed",
            cause=cause,
            will_retry=will_retry,
            kind=job.name,
            attempt=attempt.number,
            agent=job.agent,
            call_id=job.call_id,
        )
        if not will_retry:
            return partial(jobs.give_up, attempt=attempt, error=cause)
        asked = error.retry_after * random.uniform(1, 1.1)  # noqa: S311
        due_at = min(now + max(pause_after(attempt.number), asked), deadline)
        return partial(jobs.retry, attempt=attempt, due_at=due_at, error=cause)


def _discard(sql: Connection, attempt: Attempt) -> None:
    jobs.finish(sql, attempt)
    jobs.cancel(sql, attempt.job.id, attempt.job.due_at)


def _count(job: Job, result: str) -> None:
    counter = metrics.jobs if job.skill else metrics.deliveries
    counter.labels(job.agent, job.skill or job.name, result).inc()
