"""This module reads a YAML menu as text, so that 9.10 and an item named No arrive as typed."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from offhook.skill.sheets import decode_text

LARGEST_YAML = 2 * 1024 * 1024
MOST_VALUES = 500_000

_TOO_DEEP = "line {}: a name or a price should stand here"
_HINT = 'indent with ordinary spaces, and put quotes around text that contains ": "'


def read_yaml_menu(path: Path, language: str) -> dict[str, tuple[int, Any]]:
    """Map each item to its line and what is written for it, or raise `ValueError`."""
    if path.stat().st_size > LARGEST_YAML:
        raise ValueError("a YAML menu is limited to 2 MiB")
    root = _compose(decode_text(path.read_bytes(), language))
    if not isinstance(root, yaml.MappingNode):
        raise ValueError("it should have one entry for each item, such as Cola: 2.50")
    if [key.value for key, _ in root.value] == ["menu"] and isinstance(
        root.value[0][1], yaml.MappingNode
    ):
        root = root.value[0][1]
    counter = count()
    return {
        name: (key.start_mark.line + 1, _data(value, counter))
        for name, (key, value) in _pairs(root).items()
    }


def _compose(text: str) -> yaml.Node | None:
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line}: not valid YAML: {error.problem}; {_HINT}") from None
    except yaml.YAMLError:
        raise ValueError("it is not plain text; save it as UTF-8 text") from None
    return root


def _pairs(mapping: yaml.MappingNode) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    pairs: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, value in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise ValueError(_TOO_DEEP.format(key.start_mark.line + 1))
        if pairs.setdefault(key.value, (key, value))[0] is not key:
            raise ValueError(f'line {key.start_mark.line + 1}: "{key.value}" is listed twice')
    return pairs


def _data(node: yaml.Node, counter: Iterator[int], depth: int = 2) -> Any:
    if next(counter) > MOST_VALUES:
        raise ValueError(f"a YAML menu is limited to {MOST_VALUES:,} values, counting aliases")
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if not depth:
        raise ValueError(_TOO_DEEP.format(node.start_mark.line + 1))
    if isinstance(node, yaml.MappingNode):
        return {name: _data(value, counter, depth - 1) for name, (_, value) in _pairs(node).items()}
    return [_data(item, counter, 0) for item in node.value]
