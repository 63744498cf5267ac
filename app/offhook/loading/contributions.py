"""This module collects what each skill gives an agent."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from offhook.deadlines import DEFAULT_TIMEOUT
from offhook.errors import OptionError
from offhook.loading.blueprint import Blueprint
from offhook.protocol.model import listed
from offhook.protocol.prompt import PromptSection
from offhook.protocol.swml import RESERVED_FUNCTIONS
from offhook.skill.playbooks import SkillSet
from offhook.skill.skill import Skill
from offhook.skill.tool import Tool
from offhook.telemetry.private_values import is_private_name
from offhook.telemetry.secrets import keep_secret

Check = Callable[[Any], str | None]

_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


@dataclass(frozen=True)
class DeferredParts:
    """This is what a lazy skill holds back until it is loaded."""

    skill: Skill
    sections: Sequence[PromptSection]
    tools: Sequence[str]
    """These are the tools that loading switches on."""


@dataclass
class Contributions:
    """This is all that the skills have given so far."""

    tools: dict[str, Tool] = field(default_factory=dict)
    awaited: set[str] = field(default_factory=set)
    """These are the names of tools that their skills cannot offer yet."""
    sections: list[PromptSection] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    global_data: dict[str, Any] = field(default_factory=dict)
    caller_defaults: dict[str, Any] = field(default_factory=dict)
    prerequisites: dict[str, Check] = field(default_factory=dict)
    missing_env: dict[str, list[str]] = field(default_factory=dict)
    deferred: list[DeferredParts] = field(default_factory=list)
    _owners: dict[str, str] = field(default_factory=dict)

    def add(self, blueprint: Blueprint, skill: Skill) -> Blueprint:
        """Add what a skill offers, and return the blueprint: without that skill, if it raised."""
        try:
            self._add(blueprint, skill)
        except Exception as error:
            return blueprint.without_failed(skill.id, error, "cannot be loaded")
        return blueprint

    def _add(self, blueprint: Blueprint, skill: Skill) -> None:
        keep_secret(*(skill.agent.env.get(name) for name in skill.required_env))
        tools = [
            _adopted(skill, offered, name)
            for offered in skill.tools()
            if self._claim(blueprint, skill, name := skill.tool_name(offered.name))
        ]
        awaited = map(skill.tool_name, skill.awaited_tools())
        self.awaited |= {name for name in awaited if self._claim(blueprint, skill, name)}
        sections = list(map(PromptSection.model_validate, skill.prompt_sections()))
        # A set's playbooks are lazy already.
        if skill.config.lazy and (tools or sections or not isinstance(skill, SkillSet)):
            self.deferred.append(
                DeferredParts(skill, sections, [t.name for t in tools if t.active])
            )
            tools, sections = [replace(tool, active=False) for tool in tools], []
        self.tools |= {tool.name: tool for tool in tools}
        self.sections += sections
        self.hints += listed(skill.hints())
        self.global_data |= skill.global_data()
        self.caller_defaults |= skill.caller_defaults()
        for key, check in skill.prerequisites().items():
            earlier = self.prerequisites.get(key)
            self.prerequisites[key] = partial(_both, earlier, check) if earlier else check
        if missing := skill.missing_env():
            self.missing_env[skill.id] = missing
            blueprint.report(skill.id, f"not configured: it needs {' and '.join(missing)}")

    def _claim(self, blueprint: Blueprint, skill: Skill, name: str) -> bool:
        if not _TOOL_NAME.fullmatch(name):
            fault = f'the tool name "{name}" must be up to 64 letters, digits and underscores'
        elif name in RESERVED_FUNCTIONS:
            fault = f'the platform keeps the tool name "{name}" for itself; choose another'
        elif name in self._owners:
            fault = f'{self._owners[name]} also has a tool "{name}"; give one of them a prefix'
        else:
            self._owners[name] = skill.id
            return True
        blueprint.report(skill.id, OptionError(fault))
        return False


def _both(first: Check, second: Check, value: Any) -> str | None:
    return " ".join(filter(None, [first(value), second(value)])) or None


def _adopted(skill: Skill, offered: Tool, name: str) -> Tool:
    options, names = skill.config, offered.parameters.schema["properties"]
    # Two instances of a skill offer the same words, so only this tells them apart.
    purpose = None if options.lazy else options.description
    return replace(
        offered,
        name=name,
        skill=skill.id,
        sensitive=[name for name in names if name in offered.sensitive or is_private_name(name)],
        requires=tuple(listed(offered.requires)),
        description=" ".join(filter(None, [offered.description, purpose])),
        timeout=offered.timeout or options.timeout or DEFAULT_TIMEOUT,
        secure=options.secure if offered.secure is None else offered.secure,
        fillers=offered.fillers or options.fillers,
    )
