"""The values that templates see, and those that they ask for in vain."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from jinja2 import StrictUndefined, Undefined


class TemplateFault(Exception):
    """A template cannot be compiled or rendered. The message holds no value."""


class MissingField(TemplateFault):
    def __init__(self, field: str) -> None:
        super().__init__(f"{field} is missing")


class Missing(StrictUndefined):
    """Any use of it is reported, except by `default` and `is defined`."""

    __slots__ = ()

    def __init__(
        self, hint: str | None = None, obj: Any = None, name: Any = None, exc: Any = None
    ) -> None:
        super().__init__(f"the field {name}" if hint is None else hint, exc=MissingField)  # type: ignore[arg-type]


class NotYet(Missing):
    """Part of the call that may well be absent, so a condition can ask about it."""

    __slots__ = ()
    __bool__ = Undefined.__bool__  # type: ignore[assignment]
    __eq__ = Undefined.__eq__  # type: ignore[assignment]
    __ne__ = Undefined.__ne__  # type: ignore[assignment]
    __hash__ = Undefined.__hash__  # type: ignore[assignment]


class LeftOut(NotYet):
    """An optional argument that the model did not give."""

    __slots__ = ()


def as_json(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError, RecursionError):
        raise TemplateFault("a value cannot be written as JSON") from None


def as_data(value: Any) -> Any:
    """A copy that holds JSON values only, and no half characters, which state could not keep."""
    if value is None or type(value) is bool or (type(value) is str and value.isascii()):
        return value
    return json.loads(as_json(value).encode(errors="replace"))


def as_text(value: Any, field: str = "a value") -> str:
    """Text as it is, and anything else as JSON. Null is as good as missing."""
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
