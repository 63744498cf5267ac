"""This module reads a config into a blueprint. It blocks, so it runs off the event loop."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from offhook.config.agent import AgentConfig
from offhook.config.problems import ConfigError, Problem
from offhook.config.skills import SkillEntry, skill_entries
from offhook.config.source import Source
from offhook.config.vars import fill_vars
from offhook.config.yaml import Node
from offhook.loading.blueprint import Blueprint
from offhook.loading.registry import SkillRegistry, UnknownSkill, skill_folders
from offhook.skill.options import SkillConfig
from offhook.skill.skill import Skill

_STAND_IN_PROMPT = {"prompt": Node("-")}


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
            blueprint = blueprint.with_skill(id, skill, source.find(("skill_sets", index)))
    registry = with_drop_ins(registry, source.origin.folder, source.origin.env, source.problems)
    for entry in skill_entries(source, skills):
        blueprint = replace(blueprint, nodes={**blueprint.nodes, entry.id: entry.options})
        try:
            blueprint = _with_entry(blueprint, entry, registry)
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


def _with_entry(blueprint: Blueprint, entry: SkillEntry, registry: SkillRegistry) -> Blueprint:
    if not entry.enabled and entry.name in registry:
        return blueprint
    kind, node = registry[entry.name], entry.options
    config = blueprint.source.validate(kind.Config, node, entry.id)
    if config is None:
        blueprint = replace(blueprint, broken=(*blueprint.broken, kind))
        node, config = _valid_tools(blueprint.source, kind, node)
    if config is None:
        return blueprint
    skill = kind(config)
    skill.id = entry.id
    return blueprint.with_skill(entry.id, skill, node)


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
