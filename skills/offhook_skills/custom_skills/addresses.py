"""The model picks no address: finds the templates in an action that would let it."""

from collections.abc import Collection

from offhook.skill.templates import Location, Template

_ADDRESSES = {"to", "from", "dest", "file", "media", "script", "uri", "to_uri", "url"}
_ROOMS = ("join_room", "join_conference")
_WORDS = {"body", "say", "text", "prompt", "description"}


def free_choice(
    action: str, path: Location, named: Collection[str], template: Template, closed: Collection[str]
) -> str | None:
    """What the model or the caller controls in this template, if it gives an address.

    `named` are the action's own parameters, and `closed` the tool's that have an enum.
    """
    if not _is_address(action, path, named) or template.opening.startswith("say:"):
        return None
    for name, field in sorted(template.reads, key=str):
        # Whatever the model says can reach state and global data through another tool.
        if (
            name in ("state", "global_data")
            or (name == "args" and field not in closed)
            or (name == "call" and field in (None, "caller_name"))
        ):
            return f"{name}.{field}" if field else name
    return None


def _is_address(action: str, path: Location, named: Collection[str]) -> bool:
    key = str(path[0])
    # Nothing is known about what goes into a verb as it is, so all but plain words may be one.
    if key not in named or key == "script" or action == "add_action":
        return path[-1] not in _WORDS
    return key in _ADDRESSES or key.endswith("_url") or (key == "name" and action in _ROOMS)
