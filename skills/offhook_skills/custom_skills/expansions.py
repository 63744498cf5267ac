"""This module lets the platform expand only the `${...}` that the operator typed in an action."""

import re
from typing import Any

from offhook import Verbatim, defuse, map_strings
from offhook.skill.templates import Scope, Template, render

# While a template is filled, this stands on each side of every value that it puts in.
_EDGE = "\0"
_OPENING = re.compile(r"(?<=[$%@])\{")


def render_defused(tree: Any, scope: Scope) -> Any:
    """Fill in the templates, so that each expansion left in the result was typed whole."""
    return render(tree, scope, _defused_value)


def _defused_value(template: Template, scope: Scope) -> Any:
    if template.is_lone:
        return map_strings(template.value(scope), defuse)
    marked = template.text(scope, lambda text: f"{_EDGE}{defuse(text.replace(_EDGE, ''))}{_EDGE}")
    return _join(marked)


def keep_expansions(data: Any) -> Any:
    """Mark what `render_defused` left, or the last step of the reply would defuse it too."""
    return map_strings(data, lambda text: Verbatim(text) if _OPENING.search(text) else text)


def _join(marked: str) -> str:
    """Defuse each expansion that a value starts, or stands in: the platform runs it as code."""
    joined = ""
    for piece in filter(None, marked.split(_EDGE)):
        gap = " " if _OPENING.search(joined[-1:] + piece[0]) else ""
        joined += gap + _OPENING.sub(_unless_closed, piece)
    return joined


def _unless_closed(opening: re.Match[str]) -> str:
    depth = 0
    for character in opening.string[opening.start() :]:
        depth += (character == "{") - (character == "}")
        if not depth:
            return "{"
    return " {"
