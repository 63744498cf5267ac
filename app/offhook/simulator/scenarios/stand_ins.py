"""This module makes up an agent's variables, so that scenarios need no real key or address."""

import re
from collections.abc import Iterator
from pathlib import Path

from offhook.config.env_variables import fill_in, is_secret_name
from offhook.config.extends import read_agent_source
from offhook.config.yaml import Node

_KINDS = (
    (re.compile(r"(^|_)(url|uri|api|endpoint|webhook)$", re.I), "https://{}.example.com"),
    (re.compile(r"(^|_)(e?mail|smtp_from)($|_)", re.I), "{}@example.com"),
    (re.compile(r"(^|_)(number|phone|destination|to|from|patterns)$", re.I), "+12025550199"),
)


def stand_in(variable: str, option: str = "") -> str:
    """Make up a value of the kind that the option's name, or else the variable's, suggests."""
    label = variable.lower().replace("_", "-")
    names = [] if is_secret_name(variable) else [option, variable]
    kinds = (form for name in names for kind, form in _KINDS if kind.search(name))
    return next(kinds, "test-{}").format(label)


def stand_ins(agent: Path) -> dict[str, str]:
    """Make up a value for each `${VARIABLE}` in the agent's YAML that has no default."""
    root = read_agent_source(agent, {}).root
    options = dict(_whole_values(root, ""))
    found: dict[str, str] = {}
    for node, variable in fill_in(root, {}):
        # In "https://${HOST}/a" or "Bearer ${KEY}", the option says nothing of the variable.
        starts_it = node.value.startswith(f"${{{variable}}}")
        if starts_it or variable not in found:
            found[variable] = stand_in(variable, options[id(node)] if starts_it else "")
    return found


def _whole_values(node: Node, option: str) -> Iterator[tuple[int, str]]:
    """Yield each scalar's identity, and the name of the option that it belongs to."""
    if isinstance(node.value, dict):
        for key, child in node.value.items():
            # Under these, keys are the operator's own words, or mean something else.
            name = option if option in ("email", "patterns") else str(key)
            yield from _whole_values(child, name)
    elif isinstance(node.value, list):
        for child in node.value:
            yield from _whole_values(child, option if option != "patterns" else "")
    else:
        yield id(node), option
