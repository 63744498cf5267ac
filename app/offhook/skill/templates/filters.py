"""The filters, methods and operators that templates may use.

Callers and outside services choose the values, so nothing here lets a small value ask for a
large amount of work. That is why `center`, `batch` and `namespace` are not on offer.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from jinja2 import Undefined, pass_context
from jinja2.filters import FILTERS as JINJA
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedFormatter, safe_range

from offhook.skill.fields.dates import say_date
from offhook.skill.templates.values import MissingField, TemplateFault, as_data, as_json, as_text

_MOST_GROWTH = 100_000
_LONGEST_FORMAT = 1_000
_MOST_PLACES = 20
_WIDE = re.compile(r"%(?:\(\w*\))?[-+ #.\d]{0,12}(?:\*|\d{3})|\{[^{}]*(?:\{|:[^{}]*\d{3})")

_ON_TEXT = "capitalize e escape lower string title trim truncate upper wordcount"
_ON_LISTS = "groupby map max min reject rejectattr select selectattr sort sum unique"
_ON_DATA = "abs count dictsort first items last length list reverse urlencode"
_PLAIN_METHODS = """capitalize endswith get items keys lower lstrip rstrip split startswith strip
    title upper values"""

TEXT_FILTERS = frozenset((*_ON_TEXT.split(), "replace"))
LIST_FILTERS = frozenset((*_ON_LISTS.split(), "join"))


def _default(value: Any, fallback: Any = "", boolean: bool = False) -> Any:
    absent = value is None or isinstance(value, Undefined)
    return fallback if absent or (boolean and not value) else value


def _number(convert: Callable[[Any], Any]) -> Callable[..., Any]:
    """Jinja's own `int` and `float` make a zero of whatever they cannot read."""

    def read(value: Any, default: Any = None) -> Any:
        try:
            return convert(value)
        except MissingField:
            if default is None:
                raise
        except (TypeError, ValueError):
            if default is None:
                raise TemplateFault("a value is not a number") from None
        return default

    return read


def _whole(value: Any) -> int:
    return int(float(value) if isinstance(value, str) and "." in value else value)


def _round(value: float, precision: int = 0, method: str = "common") -> Any:
    if abs(precision) > _MOST_PLACES:
        raise TemplateFault(f"round takes up to {_MOST_PLACES} places")
    return JINJA["round"](value, precision, method)


def _limit_growth(added: int) -> None:
    if added > _MOST_GROWTH:
        raise TemplateFault(f"it would add more than {_MOST_GROWTH:,} characters to a text")


def _replace(value: Any, old: Any, new: Any, count: int = -1) -> str:
    text, old, new = as_text(value), as_text(old), as_text(new)
    _limit_growth(text.count(old) * (len(new) - len(old)))
    return text.replace(old, new, count)


@pass_context
def _join(context: Context, values: Iterable[Any], d: str = "", attribute: Any = None) -> str:
    if attribute is not None:
        values = JINJA["map"](context, values, attribute=attribute)
    texts = [as_text(value, "an item of a list") for value in values]
    _limit_growth(len(texts) * len(d))
    return d.join(texts)


def _narrow(format: str) -> str:
    if len(format) > _LONGEST_FORMAT or _WIDE.search(format):
        raise TemplateFault("a format is too long, or has a width over 99")
    return format


def _format(format: str, *values: Any, **named: Any) -> str:
    return _narrow(format) % (named or _present(values))


def _present(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if any(value is None for value in values):
        raise MissingField("a value to format")
    return tuple(map(as_data, values))


@pass_context
def _date(context: Context, value: Any, format: str | None = None) -> str:
    """An ISO 8601 date or time, in the agent's timezone. By default, as one would say it."""
    text = as_text(value, "a date")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise TemplateFault("a date is not in the ISO 8601 form") from None
    if moment.tzinfo:
        moment = moment.astimezone(context["now"].tzinfo)
    if format:
        return moment.strftime(_narrow(format))
    day = say_date(moment)
    clock = f"{moment.hour % 12 or 12}:{moment:%M} {'AM' if moment.hour < 12 else 'PM'}"
    return day if len(text) <= len("2027-01-02") else f"{day} at {clock}"


FILTERS: Mapping[str, Callable[..., Any]] = {
    **{name: JINJA[name] for name in f"{_ON_TEXT} {_ON_LISTS} {_ON_DATA}".split()},
    "d": _default,
    "date": _date,
    "default": _default,
    "float": _number(float),
    "format": _format,
    "int": _number(_whole),
    "join": _join,
    "replace": _replace,
    "round": _round,
    "tojson": as_json,
}

FUNCTIONS: Mapping[str, Callable[..., Any]] = {"range": safe_range}

METHODS = frozenset((*_PLAIN_METHODS.split(), "format", "join", "replace", "strftime"))


def call_method(context: Context, owner: Any, name: str, /, *values: Any, **named: Any) -> Any:
    match name:
        case "format":
            formatter = SandboxedFormatter(context.environment)
            return formatter.vformat(_narrow(owner), _present(values), named)
        case "join":
            return _join(context, values[0], owner)
        case "replace":
            return _replace(owner, *values)
        case "strftime":
            return _date(context, owner, *values)
    if name not in METHODS:  # `map` can reach this function with a name that no load has checked.
        raise TemplateFault("that method is not on offer")
    return getattr(owner, name)(*values, **named)


def calculate(operator: str, left: Any, right: Any) -> Any:
    """The operators that Python would let repeat a text or make a huge integer."""
    if operator == "%" and isinstance(left, str):
        return _format(left, *(right if isinstance(right, tuple) else [right]))
    for value in (left, right):
        if not isinstance(value, int | float):
            as_text(value)  # Which reports a missing field as such.
            raise TemplateFault(f"{operator} needs numbers; convert text with | float")
    if operator == "%":
        return left % right
    # In floating point first, since that overflows at once where an integer would keep growing.
    if not math.isfinite(float(left) * float(right) if operator == "*" else math.pow(left, right)):
        raise TemplateFault("a number is too large")
    return left * right if operator == "*" else left**right
