"""What a reply's actions would do to a real call, if whoever is dialled answers."""

from collections.abc import Iterator, Mapping
from typing import Any

from offhook.skill.outcome import Outcome


def verbs_of(action: Mapping[str, Any]) -> Iterator[object]:
    match action:
        case {"SWML": {"sections": {"main": [*script]}}}:
            yield from _followed(script)
        case {"transfer": {"dest": _}} | {"hold": _} | {"playback_bg": _}:
            yield action


def ending(outcome: Outcome) -> str | None:
    """`hangup`, `stop` or `transfer`, if these actions end the agent's part of the call."""
    for action in outcome.actions:
        names = {*action} | {_name(verb) for verb in verbs_of(action)}
        if action.get("transfer") or {"connect", "hangup"} <= names:
            return "transfer"
        if action.get("stop"):
            return "stop"
        if "hangup" in names and action.get("hangup", True):
            return "hangup"
    return None


def describe(verb: object) -> str:
    """Only named values are shown, as others may be credentials."""
    match verb:
        case {"connect": {"to": to}} | {"transfer": {"dest": to}} | {"sip_refer": {"to_uri": to}}:
            return f"A real call would be put through to {to}."
        case {"send_sms": {"to_number": to, **message}}:
            return f"A real call would text {to}: {message.get('body', '')}"
        case {"hold": _}:
            return "A real call would be put on hold."
        case {"playback_bg": {"file": file}}:
            return f"A real call would play {file}."
    name = _name(verb)
    return "" if name in ("set", "hangup") else f"A real call would run the verb {name}."


def _followed(script: list[object]) -> Iterator[object]:
    for verb in script:
        match verb:
            case {"switch": {"variable": "connect_result", "case": {"connected": [*answered]}}}:
                yield from _followed(answered)
            case _:
                yield verb


def _name(verb: object) -> str:
    return str(next(iter(verb), "") if isinstance(verb, Mapping) else verb)
