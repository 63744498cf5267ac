"""This module checks the SWML verbs that an operator writes.

On a call, a mistake would end the script.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, Any, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationInfo,
)
from typing_extensions import TypedDict

from offhook.protocol.expansion import has_expansion
from offhook.protocol.model import UNLESS_EXPANDED, did_you_mean, listed
from offhook.protocol.verb_parameters import (
    CONDITION,
    LEG,
    OTHER_VERBS,
    PARAMETERS,
    REQUIRED,
    as_sent,
)

VERBS = frozenset((*PARAMETERS, *OTHER_VERBS))

_PARTS = {**PARAMETERS, "destination": LEG, "cond": CONDITION, "result": PARAMETERS["switch"]}
_NEED_NO_ANSWER = """cond connect execute goto hangup label play request return send_sms set sleep
    stop_denoise stop_record_call stop_tap switch transfer unset"""
_HOLD_VERBS = ("confirm", "on_return", "default", "then", "else")
_HOLD_DESTINATIONS = ("serial", "parallel", "serial_parallel")


def document(verbs: list[dict[str, Any]]) -> dict[str, Any]:
    return {"version": "1.0.0", "sections": {"main": verbs}}


def named_verb(entry: Any) -> Any:
    """Expand `hangup` to `{hangup: {}}`."""
    return {entry: {}} if isinstance(entry, str) else entry


@cache
def _adapter(part: str, numbers_are_text: bool) -> TypeAdapter[dict[str, dict[str, Any]]]:
    kinds = {
        # A whole number stays whole where a fraction would do too.
        name: Annotated[int | float if kind is float else kind, UNLESS_EXPANDED]
        for name, kind in _PARTS[part].items()
    }
    typed = cast(Any, TypedDict)("Parameters", kinds, total=False)
    config = ConfigDict(coerce_numbers_to_str=numbers_are_text, hide_input_in_errors=True)
    return TypeAdapter(dict[str, typed], config=config)  # type: ignore[valid-type]


class _ScriptChecker:
    """Each method returns its value as the platform takes it, or raises `ValueError`."""

    def __init__(self, info: ValidationInfo) -> None:
        self._numbers_are_text = bool((info.config or {}).get("coerce_numbers_to_str"))

    def script(self, script: Any) -> Any:
        if script and isinstance(script, list):
            return self.verbs(script)
        sections = script.get("sections") if isinstance(script, Mapping) else None
        if not (isinstance(sections, Mapping) and "main" in sections):
            raise ValueError('give a list of verbs, or a document with "main" under "sections"')
        return {**script, "sections": {name: self.verbs(part) for name, part in sections.items()}}

    def verbs(self, entries: Any) -> Any:
        if not isinstance(entries, list):
            return entries
        return [entry if has_expansion(entry) else self.verb(entry) for entry in entries]

    def verb(self, entry: Any) -> dict[str, Any]:
        entry = named_verb(entry)
        if not isinstance(entry, dict) or len(entry) != 1:
            raise ValueError("each entry holds exactly one verb; indent its parameters under it")
        [(verb, value)] = entry.items()
        if verb not in VERBS:
            raise ValueError(f'unknown verb "{verb}"{did_you_mean(str(verb), VERBS)}')
        value = {} if value is None else value
        return {verb: self._part(verb, value) if verb in _PARTS else value}

    def _part(self, part: str, given: Any) -> Any:
        if isinstance(given, list):
            return [self._part(part, item) for item in given]
        if not isinstance(given, dict):
            return given  # Several verbs take their main parameter alone, as in `sleep: 500`.
        given = {name: value for name, value in given.items() if value is not None}
        for name in given:
            if name not in _PARTS[part]:
                hint = did_you_mean(str(name), _PARTS[part])
                hint = hint or f"; it has: {', '.join(_PARTS[part]) or 'none'}"
                raise ValueError(f'unknown parameter "{name}" for {part}{hint}')
        checked = (
            given | _adapter(part, self._numbers_are_text).validate_python({part: given})[part]
        )
        for choices in REQUIRED.get(part, ()):
            if given.keys().isdisjoint(choices.split(" or ")):
                raise ValueError(f"{part} needs {choices}")
        return as_sent(part, {name: self._inside(name, value) for name, value in checked.items()})

    def _inside(self, name: str, value: Any) -> Any:
        if name in _HOLD_VERBS:
            return self.verbs(value)
        if name in _HOLD_DESTINATIONS:
            return self._part("destination", value)
        if name == "result":
            return self._part("cond" if isinstance(value, list) else "result", value)
        if name == "case" and isinstance(value, dict):
            return {case: self.verbs(verbs) for case, verbs in value.items()}
        return value


Verb = Annotated[
    dict[str, Any],
    BeforeValidator(named_verb),
    AfterValidator(lambda entry, info: _ScriptChecker(info).verb(entry)),
]


def _before_the_answer(entry: dict[str, Any]) -> dict[str, Any]:
    [(verb, value)] = entry.items()
    if verb not in _NEED_NO_ANSWER.split():
        raise ValueError(f"{verb} cannot run before the call is answered; move it to before_ai")
    if verb != "play":
        return entry
    given = value if isinstance(value, dict) else {"urls": listed(value)}
    return {verb: {"auto_answer": False} | given}  # Otherwise `play` answers the call itself.


EarlyVerb = Annotated[Verb, AfterValidator(_before_the_answer)]
"""This is a verb that runs while the phone is still ringing."""

Script = Annotated[
    Mapping[str, Any] | Sequence[Mapping[str, Any] | str],
    BeforeValidator(lambda script, info: _ScriptChecker(info).script(script)),
]
"""This is a whole document, or a list of verbs."""
