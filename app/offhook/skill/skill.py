"""This module defines a skill, which gives an agent tools, prompt sections and more."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Protocol
from zoneinfo import ZoneInfo

from offhook.errors import OptionError
from offhook.outbound.client import HttpClient
from offhook.protocol.contexts import Context
from offhook.protocol.model import listed
from offhook.protocol.prompt import PromptSection
from offhook.skill.briefing import Briefing
from offhook.skill.call import Call
from offhook.skill.data import SkillData
from offhook.skill.options import SkillConfig
from offhook.skill.signatures import first_paragraph
from offhook.skill.texts import signed
from offhook.skill.tool import TOOL_MARK, Tool
from offhook.skill.transaction import Seconds, Storage

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class AgentInfo:
    """This is what a skill knows about the agent that it serves."""

    id: str
    """Records, state and data belong to this name."""
    name: str
    timezone: ZoneInfo
    region: str
    """This is the ISO country code that local phone numbers and dates are read by."""
    language: str
    """This is the code of the agent's first language, such as `en-US`."""
    folder: Path
    env: Mapping[str, str] = field(repr=False)
    http: HttpClient
    clock: Callable[[], float]
    storage: Storage = field(compare=False, repr=False)
    """A skill reaches this through `self.data`."""
    rebuild: Callable[[], None] = field(default=lambda: None, compare=False, repr=False)
    """Call it, on the event loop, when what the skill offers has changed. It returns at once."""
    is_serving: bool = False
    """This is true in a server, where callers wait for `setup`, and false in tests and commands."""

    def now(self) -> datetime:
        """Return the time in the agent's timezone. Scenario tests fix it."""
        return datetime.fromtimestamp(self.clock(), self.timezone)

    def sign(self, words: str) -> str:
        """Begin a text with the agent's `name`, if it was given one."""
        return signed(self.name, words)


@dataclass(frozen=True)
class Manifest:
    """This describes a kind of skill without running it."""

    name: str
    description: str
    version: str
    author: str
    tags: tuple[str, ...]
    required_env: tuple[str, ...]
    config_schema: dict[str, Any]


class Peers(Protocol):
    """This is the finished agent that a skill is part of."""

    @property
    def skills(self) -> Mapping[str, "Skill"]: ...

    @property
    def tools(self) -> Mapping[str, Tool]: ...

    @property
    def contexts(self) -> Mapping[str, Context]: ...


class _OwnData:
    """This gives a skill its data. Unlike a property, it lets a skill use the name for itself."""

    def __get__(self, skill: "Skill | None", kind: type) -> SkillData:
        return SkillData(skill.agent.storage, skill.id) if skill else self  # type: ignore[return-value]


class Skill:
    """Subclass this. The class's name and docstring become the skill's name and description."""

    name: ClassVar[str]
    version: ClassVar[str] = "1.0.0"
    author: ClassVar[str] = ""
    tags: ClassVar[Iterable[str]] = ()
    required_env: ClassVar[Iterable[str]] = ()
    """These are variables that the tools need, besides those that `FromEnv` options name."""
    Config: ClassVar[type[SkillConfig]] = SkillConfig

    config: SkillConfig
    id: str
    """This instance's key under `skills`."""
    agent: AgentInfo
    """This is set before `setup`."""
    data = _OwnData()
    """These are the skill's durable values."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = _WORD_START.sub("_", cls.__name__.removesuffix("Skill")).lower()
        cls.tags, cls.required_env = tuple(listed(cls.tags)), tuple(listed(cls.required_env))

    def __init__(self, config: SkillConfig | None = None, /, **options: Any) -> None:
        self.config = config or self.Config(**options)
        self.id = self.name

    @classmethod
    def manifest(cls) -> Manifest:
        marks = cls.Config.variables().values()
        return Manifest(
            name=cls.name,
            description=first_paragraph(cls.__doc__),
            version=cls.version,
            author=cls.author,
            tags=tuple(cls.tags),
            required_env=(*cls.required_env, *(mark.names[0] for mark in marks if mark.required)),
            config_schema=cls.Config.model_json_schema(),
        )

    @classmethod
    def marked_methods(cls, mark: str = TOOL_MARK) -> list[str]:
        """Return the names of the methods with a decorator's mark, by default that of `@tool`."""
        bases = [base for base in reversed(cls.__mro__) if base not in Skill.__mro__]
        names = dict.fromkeys(name for base in bases for name in vars(base))
        return [name for name in names if hasattr(getattr(cls, name, None), mark)]

    def tools(self) -> Iterable[Tool]:
        """Return the skill's tools, which by default are the methods marked with `@tool`.

        The YAML overrides their options.
        """
        tools = []
        for method in (getattr(self, name) for name in self.marked_methods()):
            marked = getattr(method, TOOL_MARK)
            tools.append(
                Tool.from_function(
                    method,
                    timeout=self.config.timeout or marked.get("timeout"),
                    fillers=self.config.fillers or marked.get("fillers"),
                    secure=marked.get("secure") or None,  # Only the YAML can open a tool.
                )
            )
        return tools

    def awaited_tools(self) -> Iterable[str]:
        """Name the tools that it will offer after `agent.rebuild()`, so that steps may use them."""
        return ()

    def prompt_sections(self) -> Iterable[PromptSection]:
        return ()

    def hints(self) -> Iterable[str]:
        """Return words that speech recognition should expect."""
        return ()

    def global_data(self) -> Mapping[str, Any]:
        return {}

    def briefing(self, call: Call) -> str | Briefing | Awaitable[str | Briefing | None] | None:
        """Return text for this call's prompt, or a `Briefing`, which can do more.

        An `async def` briefing may read data, under a short deadline. A plain one must not block.
        """
        return None

    def caller_defaults(self) -> Mapping[str, Any]:
        """Name the `caller` values that its briefings give, each as it is when nothing is known."""
        return {}

    async def schedule(
        self,
        method: Callable[..., Any],
        arguments: Mapping[str, Any] | None = None,
        *,
        after: Seconds = 0,
        at: datetime | None = None,
        key: str | None = None,
        person: str | None = None,
    ) -> None:
        """Run a `@job` later. It takes the place of one of the same method with the same `key`."""
        await self.data.transaction(
            lambda data: data.schedule(
                method, arguments, after=after, at=at, key=key, person=person
            )
        )

    async def unschedule(self, method: Callable[..., Any], key: str) -> bool:
        """Cancel the job with this key, and say whether it was still waiting."""
        return await self.data.transaction(lambda data: data.unschedule(method, key))

    async def setup(self) -> None:
        """Prepare the skill, once, before it serves. An exception fails the load."""

    async def cleanup(self) -> None:
        """Clean up once after the skill's last request, in the same task as `setup`."""

    def missing_env(self) -> list[str]:
        """Name the required variables that have no value."""
        options = self.Config.variables().items()
        return [
            *(name for name in self.required_env if not self.agent.env.get(name)),
            *(m.names[0] for name, m in options if m.required and not getattr(self.config, name)),
        ]

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        """Look the finished agent over. An `OptionError` fails the load; text is a warning."""
        return ()

    def prerequisites(self) -> Mapping[str, Callable[[Any], str | None]]:
        """Return a check for each state key that this skill fills.

        A check says what a value still lacks, or returns None once it is whole.

        A tool that `requires` any other key only needs it to be present.
        """
        return {}

    def watched(self) -> Iterable[Path]:
        """Return the paths whose change reloads the agent, and sets this skill up afresh."""
        return ()

    def tool_name(self, name: str) -> str:
        """Return the name that the model knows one of this skill's tools by."""
        prefix = self.config.prefix
        return f"{prefix.removesuffix('_')}_{name}" if prefix else name
