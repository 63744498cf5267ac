"""This module reads the `skills:` section, in any of the ways that it may be written."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from offhook.config.source import Source
from offhook.config.vars import fill_vars
from offhook.config.yaml import Node

_boolean = TypeAdapter(bool).validate_python


@dataclass(frozen=True)
class SkillEntry:
    """This is one entry under `skills`: its id, the skill that it uses, and its options."""

    id: str
    name: str
    options: Node
    enabled: bool


def skill_entries(source: Source, section: Node | None) -> Iterator[SkillEntry]:
    """Yield each skill. Variables are filled in only for those that are on."""
    seen: dict[str, int] = {}
    for id, node in _named_nodes(source, section):
        if id in seen:
            source.report(node, f'skill "{id}" is repeated from line {seen[id]}')
            continue
        seen[id] = node.line
        if isinstance(node.value, str):  # A var may give the switch, or all the options.
            fill_vars(source, node)
        has_options = isinstance(node.value, dict)
        options = node if has_options else node.holding({})
        switch = options.child("enabled") if has_options else node
        if switch:
            source.fill_variables(switch)
            fill_vars(source, switch)
        try:
            enabled = not switch or switch.value is None or _boolean(switch.value)
        except ValidationError:
            wanted = "enabled: should be true or false" if has_options else "true, false or options"
            source.report(
                switch or node, f"{id}.{wanted}" if has_options else f"{id}: give {wanted}"
            )
            continue
        if enabled:
            source.fill_variables(options)
            fill_vars(source, options)
        use = options.child("use")
        yield SkillEntry(id, str(use.value) if use and use.value else id, options, enabled)


def _named_nodes(source: Source, section: Node | None) -> Iterator[tuple[str, Node]]:
    if section is None or section.value is None:
        return
    for item in section.value if isinstance(section.value, list) else [section]:
        if isinstance(item.value, dict):
            yield from item.value.items()
        elif isinstance(item.value, str):
            yield item.value, item.holding(None)
        else:
            source.report(item, "skills: should be skill names, each with any options under it")
