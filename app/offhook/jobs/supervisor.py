"""This module keeps background tasks running, and says which of them are in trouble."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from offhook.store.database import StoreUnavailable
from offhook.telemetry import metrics
from offhook.telemetry.log import log

LONGEST_PAUSE = 30.0
HEALTHY_AFTER = 10.0
"""A task that has run this many seconds since its restart counts as healthy again."""


class Supervisor:
    """This runs tasks that should never end. One that does is logged, counted and restarted."""

    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []
        self._healthy_from: dict[str, float] = {}

    @property
    def failing(self) -> list[str]:
        """These are the names of the tasks that have crashed lately."""
        return [name for name, moment in self._healthy_from.items() if monotonic() < moment]

    def start(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        self._tasks.append(asyncio.create_task(self._keep_running(name, work), name=name))

    def repeat(self, name: str, work: Callable[[], Awaitable[None]], seconds: float) -> None:
        """Run the work now and after every pause. A round that finds no database is skipped."""

        async def rounds() -> None:
            while True:
                with suppress(StoreUnavailable):
                    await work()
                await asyncio.sleep(seconds)

        self.start(name, rounds)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep_running(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        task, pause = asyncio.current_task(), 0.5
        while True:
            try:
                await work()
                log.error("background task ended; restarting it", task=name)
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                if task and task.cancelling():
                    raise
                log.error("background task crashed; restarting it", task=name, exc_info=error)
            metrics.task_crashes.labels(name).inc()
            pause = min(pause * 2, LONGEST_PAUSE) if name in self.failing else 1
            self._healthy_from[name] = monotonic() + pause + HEALTHY_AFTER
            await asyncio.sleep(pause)
