"""This module converts the values that templates see, and stands in for those that are absent."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from jinja2 import StrictUndefined, Undefined


class TemplateFault(Exception):
    """This means that a template cannot be compiled or rendered. The message holds no value."""


class MissingField(TemplateFault):
    """This means that a template needs a field that is absent or null."""

    def __init__(self, field: str) -> None:
        super().__init__(f"{field} is missing")


class Missing(StrictUndefined):
    """This stands for an absent field. Only `default` and `is defined` may use it."""

    __slots__ = ()

    def __init__(
        self, hint: str | None = None, obj: Any = None, name: Any = None, exc: Any = None
    ) -> None:
        super().__init__(f"the field {name}" if hint is None else hint, exc=MissingField)  # type: ignore[arg-type]


class AbsentCallPart(Missing):
    """This stands for a part of the call that is often absent, so a condition may test it."""

    __slots__ = ()
    __bool__ = Undefined.__bool__  # type: ignore[assignment]
    __eq__ = Undefined.__eq__  # type: ignore[assignment]
    __ne__ = Undefined.__ne__  # type: ignore[assignment]
    __hash__ = Undefined.__hash__  # type: ignore[assignment]


class OmittedArgument(AbsentCallPart):
    """This stands for an optional argument that the model did not give."""

    __slots__ = ()


def as_json(value: Any) -> str:
    """Write a value as JSON, or raise `TemplateFault`."""
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError, RecursionError):
        raise TemplateFault("a value cannot be written as JSON") from None


def as_data(value: Any) -> Any:
    """Copy a value as plain JSON data, without the lone surrogates that state could not keep."""
    if value is None or type(value) is bool or (type(value) is str and value.isascii()):
        return value
    return json.loads(as_json(value).encode(errors="replace"))


def as_text(value: Any, field: str = "a value") -> str:
    """Give text as it is, and anything else as JSON. Null raises `MissingField`."""
    if type(value) is str:
        return value
    if value is None:
        raise MissingField(field)
    if type(value) is int:
        return str(value)
    if not isinstance(value, float | bool | dict | list):
        value = _nearest_json(value)
    return value if isinstance(value, str) else as_json(value)


def _nearest_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Undefined):
        return list(value)
    return str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_nearest_json)
