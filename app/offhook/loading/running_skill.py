"""This module keeps a skill up between its setup and its cleanup."""

import asyncio
import inspect
from collections.abc import Callable

from offhook.loading.file_versions import FileVersions
from offhook.skill.skill import Skill
from offhook.telemetry.context import running_skill
from offhook.telemetry.log import log

SETUP_SECONDS = 300
CLEANUP_SECONDS = 10


class RunningSkill:
    """This is a skill that is set up. The versions before and after a reload may share it.

    Its setup and cleanup run in one task of its own, as libraries with cancel scopes require.
    """

    def __init__(self, skill: Skill, files: FileVersions) -> None:
        self.skill = skill
        self.files = files
        self._stop = asyncio.Event()
        self._started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run())

    def serves_as(self, other: Skill, files: FileVersions) -> bool:
        """Say whether setting `other` up would only make this one again."""
        mine = self.skill
        return (
            type(mine) is type(other)
            and (mine.config, mine.agent, self.files) == (other.config, other.agent, files)
            and not self._stop.is_set()
        )

    async def started(self) -> None:
        await asyncio.shield(self._started)

    async def stop(self) -> None:
        self._stop.set()
        if not self._started.done():
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        running_skill.set(self.skill.id)
        try:
            await _within(SETUP_SECONDS, self.skill.setup)
        except (Exception, SystemExit) as error:
            self._started.set_exception(
                error if isinstance(error, Exception) else RuntimeError(error)
            )
            return
        self._started.set_result(None)
        await self._stop.wait()
        try:
            await _within(CLEANUP_SECONDS, self.skill.cleanup)
        except Exception:
            log.exception("cleanup failed", skill=self.skill.id)


async def _within(seconds: float, step: Callable[[], object]) -> None:
    async with asyncio.timeout(seconds):
        if inspect.isawaitable(started := step()):  # An author may leave out the `async`.
            await started
