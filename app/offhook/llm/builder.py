"""This module has `create_agent`, which runs an agent in your own program on any model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

from offhook.config.environment import read_environment
from offhook.errors import require_extra
from offhook.llm.handler import AgentHandler, AgentSettings
from offhook.loading.registry import SkillRegistry
from offhook.skill.options import OptionsOrigin
from offhook.skill.skill import Skill
from offhook.skill.tool import Tool

Registrable = Tool | Skill | type[Skill] | str | Callable[..., Any]


class AgentBuilder:
    """This collects tools. The other keywords are the fields of `AgentSettings`."""

    def __init__(self, *, tools: Iterable[Registrable] = (), **settings: Any) -> None:
        self.settings = AgentSettings(**settings)
        self._tools: dict[str, Tool] = {}
        self._skills: dict[str, Skill] = {}
        for tool in tools:
            self.register_tool(tool)

    def register_tool(self, tool: Registrable) -> Self:
        """Add a function, a `Tool`, a skill or a built-in skill's name, in place of a namesake."""
        if isinstance(tool, str):
            tool = SkillRegistry()[tool]
        if isinstance(tool, type) and issubclass(tool, Skill):
            env = self.settings.env
            origin = OptionsOrigin(Path.cwd(), read_environment(Path.cwd()) if env is None else env)
            tool = tool(tool.Config.model_validate({}, context=origin))
        if isinstance(tool, Skill):
            if self._skills.get(tool.id, tool).config.prefix != tool.config.prefix:
                tool.id = tool.tool_name(tool.id)  # A second instance, with tools of its own.
            self._skills[tool.id] = tool
        else:
            tool = tool if isinstance(tool, Tool) else Tool.from_function(tool)
            self._tools[tool.name] = tool
        return self

    def build(self) -> AgentHandler:
        """Return the handler. What is registered later does not change the handler."""
        require_extra("models", "pydantic_ai")
        loose = _RegisteredTools(list(self._tools.values()))
        return AgentHandler(self.settings, [*self._skills.values(), loose])


def create_agent(
    *, tools: Iterable[Registrable] = (), skills: Iterable[Registrable] = (), **settings: Any
) -> AgentBuilder:
    """Start an agent. The other keywords are the fields of `AgentSettings`."""
    return AgentBuilder(tools=[*skills, *tools], **settings)


class _RegisteredTools(Skill):
    """This holds the functions that were registered on their own."""

    name = "registered_tools"

    def __init__(self, tools: list[Tool]) -> None:
        super().__init__()
        self._tools = tools

    def tools(self) -> Iterable[Tool]:
        return self._tools
