"""Reads a config into what an agent is built from. It blocks, so it runs off the event loop."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from offhook.config.agent import AgentConfig
from offhook.config.problems import ConfigError, Problem
from offhook.config.skills import SkillEntry, skill_entries
from offhook.config.source import Source
from offhook.config.vars import fill_vars
from offhook.config.yaml import Node
from offhook.errors import OptionError
from offhook.loading.registry import SkillRegistry, UnknownSkill, skill_folders
from offhook.skill.options import SkillConfig
from offhook.skill.skill import Skill

_STAND_IN_PROMPT = {"prompt": Node("-")}


@dataclass
class Blueprint:
    """A blueprint holds a config and its skills, before they are set up.

    It may hold errors, in `source.problems`. Building goes on, to find the rest of them.
    """

    source: Source
    config: AgentConfig
    skills: dict[str, Skill] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    """Where each skill stands in the file."""
    broken: list[type[Skill]] = field(default_factory=list)

    def copy(self) -> "Blueprint":
        """Return a copy that building can change without changing this blueprint."""
        source = copy.copy(self.source)
        source.problems = list(source.problems)
        return Blueprint(
            source, self.config, dict(self.skills), dict(self.nodes), list(self.broken)
        )

    def report(self, id: str, fault: BaseException | str, doing: str = "") -> None:
        """Note a skill's warning or exception: at its option if it names one, else in its code."""
        node = self.nodes.get(id) or Node(None)
        if isinstance(fault, str):
            self.source.report(node, f"{id}: {fault}", warning=True)
        elif isinstance(fault, OptionError):
            at = self.source.find(fault.path, node)
            self.source.report(at, f"{id}: {fault}", below=fault.below)
        elif isinstance(fault, ConfigError):
            self.source.problems += fault.problems
        elif id in self.skills and (
            blame := _blame(type(self.skills[id]), fault, f"{id}: {doing}")
        ):
            self.source.problems.append(blame)
        else:
            self.source.report(node, f"{id}: {doing}: {type(fault).__name__}: {fault}")

    def drop(self, id: str, error: BaseException, doing: str) -> None:
        self.report(id, error, doing)
        self.broken.append(type(self.skills.pop(id)))


def read_blueprint(source: Source, registry: SkillRegistry, file: Path | None = None) -> Blueprint:
    if not isinstance(source.root.value, dict):
        source.report((), 'the file should hold options, starting with "prompt: ..."')
        raise ConfigError(source.problems)
    sections: dict[str, Node] = dict(source.root.value)
    skills = sections.pop("skills", None)
    for section in sections.values():
        source.fill_variables(section)
    for key, section in sections.items():
        if key != "vars":
            fill_vars(source, section, is_prompt=key in ("greeting", "prompt"))
    blueprint = Blueprint(source, _read_config(source, sections))
    if blueprint.config.skill_sets:
        from offhook.loading.playbooks.set_factory import skill_sets

        for index, (id, skill) in enumerate(skill_sets(blueprint.config.skill_sets, file)):
            blueprint.skills[id], blueprint.nodes[id] = skill, source.find(("skill_sets", index))
    registry = with_drop_ins(registry, source.origin.folder, source.origin.env, source.problems)
    for entry in skill_entries(source, skills):
        blueprint.nodes[entry.id] = entry.options
        try:
            _add_skill(blueprint, entry, registry)
        except UnknownSkill as error:
            # A misspelt `false` switches nothing off, but a skill that is off may be absent.
            source.report(entry.options, str(error), warning=not entry.enabled)
        except Exception as error:
            blueprint.report(entry.id, error, "cannot be loaded")
    return blueprint


def with_drop_ins(
    registry: SkillRegistry, beside: Path, env: Mapping[str, str], problems: list[Problem]
) -> SkillRegistry:
    registry = registry.copy()
    for folder in skill_folders(beside, env):
        try:
            registry.discover(folder)
        except ConfigError as error:
            problems += error.problems
    return registry


def _read_config(source: Source, sections: dict[str, Node]) -> AgentConfig:
    if config := source.validate(AgentConfig, source.root.holding(sections)):
        return config
    # Keep the sections that are right, so that what depends on them can still be checked.
    scratch = _scratch(source)
    sound = {
        key: node
        for key, node in sections.items()
        if scratch.validate(AgentConfig, Node(_STAND_IN_PROMPT | {key: node}))
    }
    return AgentConfig.model_validate(Node(_STAND_IN_PROMPT | sound).data(), context=source.origin)


def _add_skill(blueprint: Blueprint, entry: SkillEntry, registry: SkillRegistry) -> None:
    if not entry.enabled and entry.name in registry:
        return
    kind = registry[entry.name]
    config = blueprint.source.validate(kind.Config, entry.options, entry.id)
    if config is None:
        blueprint.broken.append(kind)
        blueprint.nodes[entry.id], config = _valid_tools(blueprint.source, kind, entry.options)
    if config is not None:
        skill = kind(config)
        skill.id = entry.id
        blueprint.skills[entry.id] = skill


def _valid_tools(
    source: Source, kind: type[Skill], options: Node
) -> tuple[Node, SkillConfig | None]:
    """Keep the valid entries of a `tools` list, so that set-up can still find faults in those."""
    tools = options.child("tools")
    if not (tools and isinstance(tools.value, list)):
        return options, None
    scratch = _scratch(source)

    def only(entries: list[Node]) -> Node:
        return options.holding(options.value | {"tools": tools.holding(entries)})

    valid = [entry for entry in tools.value if scratch.validate(kind.Config, only([entry]))]
    return only(valid), scratch.validate(kind.Config, only(valid)) if valid else None


def _scratch(source: Source) -> Source:
    """Return a source for trying things out, whose problems nobody reads."""
    return Source(source.root, source.name, source.origin)


def _blame(kind: type[Skill], error: BaseException, doing: str) -> Problem | None:
    file = getattr(inspect.getmodule(kind), "__file__", None)
    return Problem.in_code(error, Path(file), doing) if file else None
