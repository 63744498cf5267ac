"""This module reduces JSON Schema to the small dialect that the platform accepts for parameters."""

import json
from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]

_TYPES: dict[type, str] = {str: "string", bool: "boolean", int: "integer", float: "number"}
_FORMATS = {"date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"}
# The platform neither accepts nor enforces these, so the model is told in words.
_RULES = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
}
_MOST_PARTS = 5_000


def to_swaig(schema: Schema) -> dict[str, Any]:
    """Convert the schema of an object. Raises `ValueError` for one that cannot be expressed."""
    root = _Reducer(schema).reduce({**schema, "type": "object"}, "", ())
    required = {"required": root["required"]} if "required" in root else {}
    return {"type": "object", "properties": root.get("properties", {}), **required}


def from_text(text: str, schema: Schema) -> Any:
    """Read what a person typed for a parameter. Text that is no JSON is left for the check."""
    if schema.get("type") == "string":
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


class _Reducer:
    """This reduces one schema, following its references and counting its parts."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._parts = 0

    def reduce(
        self, schema: Schema | bool, name: str, open_refs: tuple[str, ...]
    ) -> dict[str, Any]:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise ValueError(f"the parameters have more than {_MOST_PARTS} parts")
        rest = dict(schema) if isinstance(schema, Mapping) else {}
        if ref := rest.pop("$ref", None):
            if ref in open_refs:
                raise ValueError(f'parameter "{name}" contains itself')
            return self.reduce({**self._follow(ref), **rest}, name, (*open_refs, ref))
        if len(rest.get("allOf", ())) == 1:
            return self.reduce({**rest.pop("allOf")[0], **rest}, name, open_refs)
        if isinstance(rest.get("type"), list):
            rest["anyOf"] = [{"type": kind} for kind in rest.pop("type")]
        options = rest.pop("anyOf", None) or rest.pop("oneOf", None)
        if options and rest.get("type") != "object":
            # An optional is just left out of `required`. A real union may carry no description
            # of its own, so each of its options does.
            reduced = [
                self.reduce({**option, **rest}, name, open_refs)
                for option in options
                if option.get("type") != "null"
            ]
            return reduced[0] if len(reduced) == 1 else {"anyOf": reduced}
        return self._plain(rest, name, open_refs)

    def _plain(self, schema: Schema, name: str, open_refs: tuple[str, ...]) -> dict[str, Any]:
        values = [schema["const"]] if "const" in schema else schema.get("enum", ())
        values = [value for value in values if value is not None]
        kind = schema.get("type") or (values and _TYPES.get(type(values[0])))
        kind = kind or ("object" if "properties" in schema else "string")
        plain: dict[str, Any] = {"type": kind}
        rules = [rule.format(schema[key]) for key, rule in _RULES.items() if key in schema]
        if values and kind in ("string", "integer", "number"):
            plain["enum"] = values
        if kind == "string":
            if "pattern" in schema:
                plain["pattern"] = schema["pattern"]
            if schema.get("format") in _FORMATS:
                plain["format"] = schema["format"]
            elif schema.get("format") == "date-time":
                rules.append("an ISO 8601 date and time")
        elif kind == "array":
            if not schema.get("items"):
                raise ValueError(f'parameter "{name}" is a list, and needs a type for its items')
            plain["items"] = self.reduce(schema["items"], name, open_refs)
        elif kind == "object":
            plain["properties"] = {
                key: self.reduce(part, key, open_refs)
                for key, part in schema.get("properties", {}).items()
            }
            if required := schema.get("required"):
                plain["required"] = list(required)
        default = schema.get("default")
        if default is not None and _fits(default, kind):
            plain["default"] = default
        words = [schema.get("description"), f"({', '.join(rules)})" if rules else ""]
        if description := " ".join(filter(None, words)):
            plain["description"] = description
        return plain

    def _follow(self, ref: str) -> Schema:
        target = self._root
        try:
            for key in ref.removeprefix("#").split("/")[1:]:
                target = target[key]
        except (KeyError, TypeError):
            raise ValueError(f'the schema reference "{ref}" leads nowhere') from None
        return target


def _fits(value: object, kind: str) -> bool:
    actual = {**_TYPES, list: "array", dict: "object"}.get(type(value))
    return actual == kind or (actual, kind) == ("integer", "number")
