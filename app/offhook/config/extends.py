"""This module reads an agent's YAML together with the templates that it extends."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from offhook.config.problems import ConfigError, shown
from offhook.config.source import Source
from offhook.config.yaml import Node

LONGEST_CHAIN = 16

_NEVER_INHERITED = ("id", "numbers")
"""These say which business an agent is, so one that extends another does not get them."""


def read_agent_source(path: Path, env: Mapping[str, str]) -> Source:
    """Return a file's config, merged with its templates, or raise `ConfigError`."""
    return with_templates(Source.read(path, env), lambda _: None)


def with_templates(source: Source, watch: Callable[[Path], object]) -> Source:
    """Merge what a source extends into it. `watch` is told of each template."""
    latest, env = source, source.origin.env
    chain = [source.root.file] if source.root.file else []
    while template := _template_of(latest, chain, watch):
        chain.append(template)
        latest = Source.read(template, env)
        if not isinstance(latest.root.value, dict):
            latest.report((), 'a template should hold options, such as "prompt: ..."')
            raise ConfigError(latest.problems)
        inherited = dict(latest.root.value)
        for key in _NEVER_INHERITED:
            # A file beside the agent's own is an agent too, and has a use for them.
            if (own := inherited.pop(key, None)) and template.parent != source.origin.folder:
                source.report(own, f"{key} is never inherited; set it in each agent", warning=True)
        inherited.pop("extends", None)
        source.root = _merged(latest.root.holding(inherited), source.root)
        source.content += latest.content
    return source


def _template_of(source: Source, chain: list[Path], watch: Callable[[Path], object]) -> Path | None:
    node = source.root.child("extends")
    if node is None or node.value is None:
        return None
    source.fill_variables(node)
    source.raise_errors()
    if not isinstance(node.value, str) or "\0" in node.value:
        fault = "should be the path of one YAML file"
    else:
        template = Path(os.path.normpath(source.origin.folder / os.path.expanduser(node.value)))
        watch(template)
        if not os.path.isfile(template):
            fault = f"there is no file {shown(template)}"
        elif any(template.samefile(earlier) for earlier in chain):
            fault = "these files go in a circle: " + " > ".join(map(shown, [*chain, template]))
        elif len(chain) > LONGEST_CHAIN:
            fault = f"a chain of templates is limited to {LONGEST_CHAIN}"
        else:
            return template
    source.report(node, f"extends: {fault}")
    raise ConfigError(source.problems)


def _merged(template: Node, own: Node, depth: int = 0, key: str = "") -> Node:
    """Lay an agent's own YAML over its template's. Mappings merge, and anything else replaces."""
    if depth == 1 and key in ("skills", "vars") and own.value is None:
        return template  # A heading whose entries were all removed takes nothing away.
    if depth == 1 and key == "skills":
        template = _skills_by_id(template)
    if not (isinstance(template.value, dict) and isinstance(own.value, dict)):
        return own
    entries = dict(template.value)
    for name, node in own.value.items():
        entries[name] = _merged(entries[name], node, depth + 1, name) if name in entries else node
    return own.holding(entries)


def _skills_by_id(skills: Node) -> Node:
    """Turn a list of skills into the mapping that it is short for, so an agent can add to it."""
    items = skills.value if isinstance(skills.value, list) else [skills]
    entries: dict[str, Node] = {}
    for item in items:
        if isinstance(item.value, str):
            entries[item.value] = item.holding(None)
        elif isinstance(item.value, dict):
            entries |= item.value
        else:
            return skills
    return skills.holding(entries)
