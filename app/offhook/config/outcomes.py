"""This module asks the model for a call's outcomes, and checks its answers against their types.

The field types take long to import, so they are loaded only for an agent that has outcomes.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, TypeAdapter

from offhook.protocol.prompt import PromptSection

_INSTRUCTION = (
    "After that, add one JSON object with these keys. "
    "Give null for whatever the call did not settle, and never guess."
)
_FORMS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "email": "an email address",
    "phone": "a phone number",
    "date": "a date as YYYY-MM-DD",
    "time": "a time as HH:MM AM or PM",
}


def _as_fields(given: dict[str, Any]) -> dict[str, Any]:
    if not given:
        return given
    from offhook.skill.fields import FieldSpec, Reader

    def usable(spec: FieldSpec) -> FieldSpec:
        for option in spec.model_fields_set & {"required", "sensitive"}:
            raise ValueError(f'an outcome cannot be "{option}"')
        Reader(spec, "US", datetime.now)  # This refuses rules that contradict each other.
        return spec

    def named(name: str, options: Any) -> Any:
        options = {"type": options} if isinstance(options, str) else options or {}
        return options | {"name": name} if isinstance(options, dict) else options

    fields = TypeAdapter(dict[str, Annotated[FieldSpec, AfterValidator(usable)]])
    return fields.validate_python({name: named(name, one) for name, one in given.items()})


Outcomes = Annotated[
    dict[str, Any], BeforeValidator(lambda given: given or {}), AfterValidator(_as_fields)
]
"""These are the `FieldSpec`s of an agent's outcomes, by name."""


def outcome_sections(outcomes: Outcomes) -> list[PromptSection]:
    """Return what the post-prompt needs so that the model gives the outcomes."""
    keys = [
        f'"{name}" ({_form(spec)})' + (f": {spec.description}" if spec.description else "")
        for name, spec in outcomes.items()
    ]
    return [PromptSection(title="Outcomes", body=_INSTRUCTION, bullets=keys)] if keys else []


def read_outcomes(
    outcomes: Outcomes, answers: Mapping[str, Any], region: str, now: Callable[[], datetime]
) -> dict[str, Any]:
    """Return every outcome. One whose answer is missing or does not fit its type is None."""
    from offhook.skill.fields import Reader

    values: dict[str, Any] = dict.fromkeys(outcomes)
    for name, spec in outcomes.items():
        with suppress(ValueError):
            reader = Reader(spec, region, now)
            if not reader.is_missing(answers.get(name)):
                values[name] = reader.read(answers[name])
    return values


def _form(spec: Any) -> str:
    if spec is None:
        return _FORMS["string"]
    if spec.type == "array":
        return f"a list, each item {_form(spec.items)}"
    if spec.allowed:
        return "one of " + ", ".join(json.dumps(one, ensure_ascii=False) for one in spec.allowed)
    bounds = (("at least", spec.minimum), ("at most", spec.maximum))
    limits = (f"{words} {bound}" for words, bound in bounds if bound is not None)
    return ", ".join([_FORMS[spec.type], *limits])
