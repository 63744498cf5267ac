"""This module makes a form from a tool's schema, and arguments from what was typed into it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from offhook.protocol.requests import MalformedRequest, decode
from offhook.protocol.schema import Schema, from_text
from offhook.skill.tool import AGAIN, Tool
from offhook.store.values import text_or_json
from offhook.telemetry.private_values import is_private_name
from offhook.telemetry.redaction import map_strings, redact

_PREFIX = "argument."
_SAMPLES = {"integer": 1, "number": 1.5, "boolean": True}
_FORMATS = {"date": "YYYY-MM-DD", "time": "HH:MM:SS"}


@dataclass(frozen=True)
class ArgumentField:
    """This is the control for one of a tool's arguments."""

    key: str
    """This is its name in the form."""
    name: str
    type: str
    control: Literal["choice", "json", "line"]
    description: str
    required: bool
    choices: list[str]
    placeholder: str
    value: str


def fields_of(tool: Tool, typed: Mapping[str, str], *, with_again: bool) -> list[ArgumentField]:
    """Return the fields as the model is told of them, filled in as a form was before."""
    schema = map_strings(tool.schema if with_again else tool.parameters.schema, redact)
    return [
        _field(name, part, name in tool.parameters.required, typed.get(_PREFIX + name, ""))
        for name, part in schema["properties"].items()
    ]


def arguments_of(tool: Tool, form: Mapping[str, str]) -> dict[str, Any]:
    """Read a form as a tool's arguments. An empty field is an argument that was left out."""
    return {
        name: _read(text, part)
        for name, part in tool.schema["properties"].items()
        if (text := form.get(_PREFIX + name, "")).strip()
    }


def fields_to_keep(tool: Tool, form: Mapping[str, str]) -> dict[str, str]:
    """Return the fields to fill in next time, which leaves out `again` and all private ones."""
    names = tool.parameters.schema["properties"].keys() - {AGAIN, *tool.sensitive}
    keys = {_PREFIX + name for name in names if not is_private_name(name)}
    return {key: text for key, text in form.items() if key in keys}


def _read(text: str, schema: Schema) -> Any:
    """Read a field's text as a value of its schema.

    JSON that a webhook would refuse stays text, for the tool's own check to judge.
    """
    try:
        decode(text.encode(), object)
    except MalformedRequest:
        return text
    return from_text(text, schema)


def _field(name: str, schema: Schema, required: bool, value: str) -> ArgumentField:
    kind = schema.get("type", "JSON")
    choices = [True, False] if kind == "boolean" else schema.get("enum", [])
    is_json = kind in ("array", "object", "JSON")
    hint = _sample(schema) if is_json else _FORMATS.get(schema.get("format", ""), "")
    return ArgumentField(
        key=_PREFIX + name,
        name=name,
        type=kind,
        control="choice" if choices else "json" if is_json else "line",
        description=schema.get("description") or _first_option(schema).get("description", ""),
        required=required,
        choices=[text_or_json(choice) for choice in choices],
        placeholder=text_or_json(schema.get("default", hint)),
        value=value,
    )


def _first_option(schema: Schema) -> Schema:
    return next(iter(schema.get("anyOf", ())), schema)


def _sample(schema: Schema) -> Any:
    """Return a value of the right shape."""
    schema = _first_option(schema)
    if "items" in schema:
        return [_sample(schema["items"])]
    if "properties" in schema:
        return {name: _sample(part) for name, part in schema["properties"].items()}
    return next(iter(schema.get("enum", ())), _SAMPLES.get(schema.get("type", ""), "text"))
