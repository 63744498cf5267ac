"""This module defines playbooks: instructions that stay out of the prompt until they are needed."""

import asyncio
import inspect
import itertools
import re
import unicodedata
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from pydantic import Field

from offhook.errors import OptionError
from offhook.skill.options import SkillConfig
from offhook.skill.skill import Skill
from offhook.skill.threads import as_async
from offhook.telemetry.log import log

T = TypeVar("T")
Content = str | Callable[[], str | Awaitable[str]]
"""This is text, or a sync or async function that gives it each time that it is needed."""
Refresh = Literal["automatic", "manual"]

_LONGEST_REFRESH = 60
_SEPARATORS = re.compile(r"[\s_-]+")
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Playbook:
    """These are instructions for one kind of request, with any texts that go with them."""

    name: str
    description: str
    """This says when to load it. Until then, the model sees only this and the name."""
    instructions: Content
    resources: Mapping[str, Content] = field(default_factory=dict)
    """These are texts by name. They follow the instructions, under `## Resources`."""
    references: Mapping[str, Content] = field(default_factory=dict)
    """These are texts by path. The model reads them one at a time, with `skill_reference`."""

    def __post_init__(self) -> None:
        if not (self.name.strip() and self.description.strip()):
            raise ValueError("a playbook needs a name and a description")


Playbooks = Iterable[Playbook] | Awaitable[Iterable[Playbook]]


class SkillSet(Skill):
    """This is a source of playbooks. Pass them or a function for them, or override `load`."""

    class Config(SkillConfig):
        """These options say how a set ranks among others, and when it looks for changes."""

        priority: int = Field(0, description="Of two playbooks with one name, the higher wins.")
        refresh: Refresh = Field("automatic", description="Whether it looks for changes itself.")
        refresh_seconds: float = Field(30, gt=0, description="How often it looks.")

    config: Config
    playbooks: Mapping[str, Playbook] | None = None
    """This has each playbook by its name, as last loaded."""

    _given: tuple[Playbook, ...] | Callable[[], Playbooks] = ()
    _following: asyncio.Task[None] | None = None

    def __init__(
        self,
        config: Config | None = None,
        /,
        *,
        playbooks: Iterable[Playbook] | Callable[[], Playbooks] = (),
        **options: Any,
    ) -> None:
        super().__init__(config, **options)
        self._given = playbooks if callable(playbooks) else tuple(playbooks)
        if type(self) is SkillSet:
            self.id = f"{self.name}_{next(_numbers)}"

    def load(self) -> Playbooks:
        """Return the set's playbooks as they are now. An override may be sync or async."""
        return self._given() if callable(self._given) else self._given

    async def setup(self) -> None:
        self.playbooks = await self._read()
        fixed = type(self).load is SkillSet.load and not callable(self._given)
        if self.config.refresh == "automatic" and not fixed:
            self._following = asyncio.create_task(self._follow())

    async def cleanup(self) -> None:
        if self._following:
            self._following.cancel()

    async def refresh(self) -> None:
        """Load the playbooks again. If that raises, those from before stay."""
        now = await self._read()
        before, self.playbooks = self.playbooks, now
        if _listing(before or {}) != _listing(now):
            self.agent.rebuild()

    async def _read(self) -> dict[str, Playbook]:
        # A generator does its work as it is read, so that happens off the event loop too.
        found = await call_off_loop(self.load)
        playbooks = (
            [playbook async for playbook in found]
            if inspect.isasyncgen(found)
            else await asyncio.to_thread(lambda: list(found))
        )
        named: dict[str, Playbook] = {}
        for playbook in playbooks:
            if not isinstance(playbook, Playbook):
                raise TypeError(f"expected a Playbook, but got a {type(playbook).__name__}")
            first = named.setdefault(name_key(playbook.name), playbook)
            if first.name != playbook.name:
                raise OptionError(
                    f'the playbooks "{first.name}" and "{playbook.name}" clash, since case, hyphens'
                    " and underscores in a name do not matter; rename one"
                )
        return {playbook.name: playbook for playbook in named.values()}

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(self.config.refresh_seconds)
            try:
                async with asyncio.timeout(_LONGEST_REFRESH):
                    await self.refresh()
            except BaseException as error:
                # A `load` can raise CancelledError or SystemExit of its own.
                stopping = self._following is None or self._following.cancelling()
                if stopping or isinstance(error, KeyboardInterrupt | GeneratorExit):
                    raise
                log.exception("playbooks not refreshed; nothing changed", skill=self.id)


def name_key(name: str) -> str:
    """Return what a name is found by. Models are careless with case, hyphens and underscores."""
    return _SEPARATORS.sub("-", unicodedata.normalize("NFKC", name).casefold().strip())


async def call_off_loop(function: Callable[[], T | Awaitable[T]]) -> T:
    """Call a function of either kind without blocking the event loop."""
    result: T | Awaitable[T] = await as_async(function)()
    return await result if inspect.isawaitable(result) else result


def _listing(playbooks: Mapping[str, Playbook]) -> list[tuple[str, str]]:
    return [(playbook.name, playbook.description) for playbook in playbooks.values()]
