"""An agent: a config and its skills, built once and never changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from offhook.config.agent import AgentConfig
from offhook.config.problems import Problem
from offhook.loading.document import Document
from offhook.loading.running_skill import Usage
from offhook.skill.skill import Skill
from offhook.skill.tool import Tool


@dataclass(frozen=True, eq=False)
class Agent:
    id: str
    """The YAML's name without its ending. State, records and credentials belong to it."""
    config: AgentConfig
    skills: Mapping[str, Skill]
    tools: Mapping[str, Tool]
    hooks: Mapping[str, Tool]
    """The tools that the platform's hooks run, by the platform's name for each."""
    prerequisites: Mapping[str, Callable[[Any], str | None]]
    missing_env: Mapping[str, Sequence[str]]
    """The skills that lack a key, and the variables that each lacks."""
    prompt: str
    """The whole prompt as Markdown."""
    global_data: Mapping[str, Any]
    document: Document
    has_open_tools: bool
    warnings: Sequence[Problem]
    loader: str | None = None
    """The name of the tool that loads a skill on demand, if there is one. It takes `name`."""
    usage: Usage = field(default_factory=Usage)
    state_users: set[str] = field(default_factory=set)
    """The tools that have been seen to use state. It only decides what is loaded ahead."""

    def tool(self, name: str) -> Tool | None:
        return self.tools.get(name) or self.hooks.get(name)
