"""This module finds the parts of an action that would let the model choose an address."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from offhook.skill.templates import Location, Template
from offhook_skills.custom_skills.signatures import signature_of

_ADDRESSES = {"to", "from", "dest", "file", "media", "script", "uri", "to_uri", "url"}
_ROOMS = ("join_room", "join_conference")
_WORDS = {"body", "say", "text", "prompt", "description"}
_HARMLESS_OPTIONS = {
    *("charge_amount", "codec", "control_id", "currency", "direction"),
    *("format", "muted", "region", "stereo", "timeout"),
}
_EXPANDED_DATA = re.compile(r"[$%@]\{[^}]*?\b(global_data|meta_data|caller_id_name)\b")


def free_choices(
    action: str, typed: Any, compiled: Any, closed: Collection[str], *path: str | int
) -> Iterator[tuple[Location, str]]:
    """Yield each place where the model or the caller controls an address, and through what.

    `typed` and `compiled` are the action's arguments, and `closed` the tool's that have an enum.
    """
    if isinstance(compiled, dict | list):
        for step in compiled if isinstance(compiled, dict) else range(len(compiled)):
            yield from free_choices(action, typed[step], compiled[step], closed, *path, step)
    elif isinstance(compiled, Template) and not compiled.opening.startswith("say:"):
        expanded = _EXPANDED_DATA.search(typed)
        source = expanded[1] if expanded else _free_input(compiled, closed)
        if source and _is_address(action, path):
            yield path, source


def _free_input(template: Template, closed: Collection[str]) -> str | None:
    for name, field in sorted(template.reads, key=str):
        # Whatever the model says can reach state and global data through another tool.
        if (
            name in ("state", "global_data")
            or (name == "args" and field not in closed)
            or (name == "call" and field in (None, "caller_name"))
        ):
            return f"{name}.{field}" if field else name
    return None


def _is_address(action: str, path: Location) -> bool:
    key = str(path[0])
    if key in signature_of(action).options:
        return key not in _HARMLESS_OPTIONS and path[-1] not in _WORDS
    # Whatever goes into a script as it is may be an address, unless it is plain words.
    if key == "script" or action == "add_action":
        return path[-1] not in _WORDS
    return key in _ADDRESSES or key.endswith("_url") or (key == "name" and action in _ROOMS)
