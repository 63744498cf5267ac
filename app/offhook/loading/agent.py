"""This module defines an agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from offhook.config.agent import AgentConfig
from offhook.config.problems import Problem
from offhook.loading.document import Document
from offhook.loading.subscriptions import Subscriptions
from offhook.loading.use_counter import UseCounter
from offhook.protocol.contexts import Context
from offhook.skill.skill import Skill
from offhook.skill.tool import Tool
from offhook.telemetry.secrets import Secrets

if TYPE_CHECKING:
    from offhook.loading.prompt_template import PromptTemplate


@dataclass(frozen=True, eq=False)
class Agent:
    """This is one version of a config and its skills. It is built once and never changed."""

    id: str
    """State, records and credentials belong to this name. By default it is the file's."""
    version: str
    """This digest of the YAML goes on each call's record."""
    config: AgentConfig
    skills: Mapping[str, Skill]
    tools: Mapping[str, Tool]
    hooks: Mapping[str, Tool]
    """These are the tools that the platform's hooks run, by the platform's name for each."""
    prerequisites: Mapping[str, Callable[[Any], str | None]]
    missing_env: Mapping[str, Sequence[str]]
    """These are the skills that lack a key, and the variables that each lacks."""
    global_data: Mapping[str, Any]
    document: Document
    has_open_tools: bool
    warnings: Sequence[Problem]
    subscriptions: Subscriptions
    briefers: Sequence[Skill]
    """These skills add a briefing to each call's prompt."""
    template: "PromptTemplate | None"
    """This is None if the greeting and the prompt are the same on every call."""
    secrets: Secrets
    clock: Callable[[], float]
    loader: str | None = None
    """This names the tool that loads a skill on demand, if there is one. It takes `name`."""
    usage: UseCounter = field(default_factory=UseCounter)

    @property
    def contexts(self) -> Mapping[str, Context]:
        return self.config.contexts

    @property
    def prompt(self) -> str:
        """This is the whole prompt as Markdown, for a call of which nothing is known."""
        return self.document.markdown(self.document.words)

    def tool(self, name: str) -> Tool | None:
        return self.tools.get(name) or self.hooks.get(name)
