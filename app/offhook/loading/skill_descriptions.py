"""This module describes a skill, for `offhook skills` and the skills reference."""

import inspect
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from offhook.skill.options import SkillConfig
from offhook.skill.skill import Skill
from offhook.skill.tool import TOOL_MARK

_KINDS = {
    "string": "text",
    "integer": "whole number",
    "boolean": "true or false",
    "object": "mapping",
}


class OptionSummary(NamedTuple):
    """This is one option of a skill, in the words that people are shown."""

    name: str
    kind: str
    default: str
    description: str


def options_of(skill: type[Skill]) -> list[OptionSummary]:
    """Return the skill's own options. Those inside a list or a group have dotted names."""
    schema = skill.Config.model_json_schema()
    variables = skill.Config.variables()
    return [
        option._replace(default=" or ".join(f"${name}" for name in variables[option.name].names))
        if option.name in variables
        else option
        for option in _options(schema, schema.get("$defs", {}), "", ())
        if skill is Skill or option.name.partition(".")[0] not in SkillConfig.model_fields
    ]


def tool_names(skill: type[Skill]) -> list[str]:
    """Return the names that are known without the skill's options."""
    return [getattr(getattr(skill, m), TOOL_MARK).get("name", m) for m in skill.marked_methods()]


def describe_skill(skill: type[Skill]) -> str:
    manifest = skill.manifest()
    marked = tool_names(skill)
    lines = [f"{manifest.name} {manifest.version}", inspect.cleandoc(skill.__doc__ or ""), ""]
    if marked:
        lines.append(f"Tools: {', '.join(marked)}")
    if manifest.required_env:
        lines.append(f"Needs: {', '.join(manifest.required_env)}")
    for name, kind, default, description in options_of(skill):
        lines += f"  {name} ({kind}{default and f'; {default}'})", f"      {description}"
    lines.append(f"Every skill also takes: {', '.join(SkillConfig.model_fields)}")
    return "\n".join(line.rstrip() for line in lines if line.strip() or not line)


def _options(
    schema: Mapping[str, Any], shared: Mapping[str, Any], prefix: str, inside: tuple[str, ...]
) -> Iterator[OptionSummary]:
    for name, part in schema.get("properties", {}).items():
        groups: list[str] = []
        kind = _kind(part, shared, groups)
        default = part.get("default")
        shown = "" if default in (None, [], {}) else json.dumps(default).strip('"')
        shown = "required" if name in schema.get("required", ()) else shown
        yield OptionSummary(prefix + name, kind, shown, part.get("description", ""))
        for group in groups:
            if group not in inside:
                yield from _options(shared[group], shared, f"{prefix}{name}.", (*inside, group))


def _kind(part: Mapping[str, Any], shared: Mapping[str, Any], groups: list[str]) -> str:
    if ref := part.get("$ref", "").rpartition("/")[2]:
        if "properties" not in shared[ref]:
            return _kind(shared[ref], shared, groups)
        groups.append(ref)
        return "mapping"
    if choices := part.get("anyOf"):
        kinds = (
            _kind(choice, shared, groups) for choice in choices if choice.get("type") != "null"
        )
        return " or ".join(dict.fromkeys(kinds))
    if values := part.get("enum"):
        return ", ".join(map(str, values))
    if part.get("type") == "array":
        return f"list of {_kind(part.get('items', {}), shared, groups)}"
    if isinstance(values := part.get("additionalProperties"), dict):
        _kind(values, shared, groups)
    kind: str = part.get("type", "any value")
    return _KINDS.get(kind, kind)
