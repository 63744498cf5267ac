"""This module turns an operation's fields into a tool's parameters, which cannot nest."""

import math
import re
from contextlib import suppress
from typing import Any

from offhook.config.env_variables import is_secret_name
from offhook.config.openapi.document import (
    JsonObject,
    OpenApiDocument,
    OpenApiError,
    is_true,
    sequence,
    words,
)

MOST_OPTIONAL = 12
_MOST_FIELDS = 5000
_MOST_CHOICES = 50
_DEEPEST = 5
_TYPES = {"integer": "integer", "number": "number", "boolean": "yes_no"}
_FORMATS = {"date": "date", "email": "email", "phone-number": "phone"}
_TIMESTAMP = "Give it in ISO 8601, with an offset."
_PLAIN_CHOICE = re.compile(r"[^\s{}](?:[^{}\n]*[^\s{}])?")


def snake_case(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    plain = re.sub(r"[^a-z0-9]+", "_", spaced.lower()).strip("_")
    return (plain if plain[:1].isalpha() else f"the_{plain}")[:56].rstrip("_")


def unused_name(name: str, taken: set[str]) -> str:
    """Return the name, with a number if it is in `taken`, and add it there."""
    options = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 3)))
    taken.add(chosen := next(option for option in options if option not in taken))
    return chosen


class ParameterList:
    """This collects one tool's parameters, and the names of the fields that it leaves out."""

    def __init__(self, document: OpenApiDocument) -> None:
        self._document = document
        self._names = {"again"}  # Offhook adds this argument to a write.
        self._optional = 0
        self.parameters: list[JsonObject] = []
        self.left_out: list[str] = []
        self.missing: list[str] = []
        """These fields are required, but no parameter can hold them."""

    def add(self, path: tuple[str, ...], node: Any, is_required: bool) -> Any:
        """Return what to send for a field: a template, a tree of them, or None for nothing."""
        if len(self.parameters) + len(self.left_out) + len(self.missing) > _MOST_FIELDS:
            raise OpenApiError(f"an operation has over {_MOST_FIELDS:,} fields")
        schema = self._document.schema(node)
        if is_true(schema.get("readOnly")):
            return None
        value = self._value(path, schema, is_required) if len(path) <= _DEEPEST else None
        if value is None:
            (self.missing if is_required else self.left_out).append(".".join(path) or "the body")
        return value

    def _value(self, path: tuple[str, ...], schema: JsonObject, is_required: bool) -> Any:
        if path and snake_case(path[-1]) == "idempotency_key":
            return "{{ call.idempotency_key }}"
        if schema["properties"]:
            return self._object(path, schema) if is_required or not path else None
        item = self._document.schema(schema.get("items"))
        if schema.get("type") == "array" and item["properties"]:
            only = self.add((*path, "item"), item, True) if is_required else None
            return None if only is None else [only]
        if (rules := self._rules(schema, item)) is None:
            return None
        if not is_required:
            if self._optional >= MOST_OPTIONAL or is_true(schema.get("deprecated")):
                return None
            self._optional += 1
        return self._parameter(path or ("body",), schema, rules, is_required)

    def _object(self, path: tuple[str, ...], schema: JsonObject) -> JsonObject:
        fields = schema["properties"]
        # A body is often one wrapper that nobody marked as required.
        required = list(fields) if len(fields) == 1 and not path else schema["required"]
        values = {name: self.add((*path, name), fields[name], name in required) for name in fields}
        return {name: value for name, value in values.items() if value is not None}

    def _rules(self, schema: JsonObject, item: JsonObject) -> JsonObject | None:
        if schema.get("type") != "array":
            return _scalar_rules(schema)
        inner = _scalar_rules(item)
        return None if inner is None else {"type": "list"} | ({"items": inner} if inner else {})

    def _parameter(
        self, path: tuple[str, ...], schema: JsonObject, rules: JsonObject, is_required: bool
    ) -> str:
        if is_required and "type" not in rules and len(rules.get("enum", ())) == 1:
            return str(rules["enum"][0])
        steps = [step for step in path[:-1] if step != "item"][-1:]
        name = unused_name(snake_case("_".join([*steps, path[-1]])), self._names)
        description = words(schema.get("description"), 160)
        if schema.get("format") == "date-time":
            description = f"{description} {_TIMESTAMP}".strip()
        is_secret = schema.get("format") == "password" or is_secret_name(name)
        flags = {"description": description, "required": is_required, "sensitive": is_secret}
        self.parameters.append({"name": name, **rules} | {k: v for k, v in flags.items() if v})
        return f"{{{{ args.{name} }}}}"


def _scalar_rules(schema: JsonObject) -> JsonObject | None:
    """Return a value's type and rules, or None if the model cannot give such a value."""
    kind, form = str(schema.get("type")), str(schema.get("format"))
    if kind in ("object", "array", "file") or form == "binary" or schema["properties"]:
        return None
    if kind not in _TYPES and form in _FORMATS:
        return {"type": _FORMATS[form]}
    rules: JsonObject = {"type": _TYPES[kind]} if kind in _TYPES else {}
    listed = [schema["const"]] if "const" in schema else sequence(schema.get("enum"))
    choices = [str(choice) for choice in listed if choice not in (None, "", "null")]
    if kind in ("integer", "number"):
        numbers = {key: _number(schema.get(key)) for key in ("minimum", "maximum")}
        rules |= {key: number for key, number in numbers.items() if number is not None}
        if any(_number(choice) is None for choice in choices):
            return rules
    is_plain = all(map(_PLAIN_CHOICE.fullmatch, choices))
    is_distinct = len({choice.casefold() for choice in choices}) == len(choices)
    if kind != "boolean" and 0 < len(choices) <= _MOST_CHOICES and is_plain and is_distinct:
        rules["enum"] = choices
    return rules


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)) and abs(number) < 2**53:
            return int(number) if number.is_integer() else number
    return None
