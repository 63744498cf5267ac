"""This module lists the filters, tests and methods that templates may use.

Callers and outside services choose the values, so nothing here lets a small value ask for a
large amount of work. That is why `center`, `batch` and `namespace` are not on offer.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from jinja2 import Undefined, pass_context
from jinja2.filters import FILTERS as JINJA
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedFormatter, safe_range

from offhook.skill.templates import arithmetic, dates
from offhook.skill.templates.arithmetic import HalfUpFloat
from offhook.skill.templates.values import MissingField, TemplateFault, as_data, as_json, as_text

_MOST_GROWTH = 100_000
_LONGEST_FORMAT = 1_000
_WIDE = re.compile(r"%(?:\(\w*\))?[-+ #.\d]{0,12}(?:\*|\d{3})|\{[^{}]*(?:\{|:[^{}]*\d{3})")

_ON_TEXT = "capitalize e escape lower string title trim truncate upper wordcount"
_ON_LISTS = "groupby map max min reject rejectattr select selectattr sort unique"
_ON_DATA = "abs count dictsort first items last length list reverse urlencode"
_PLAIN_METHODS = """capitalize endswith get items keys lower lstrip rstrip split startswith strip
    title upper values"""

TEXT_FILTERS = frozenset((*_ON_TEXT.split(), "replace"))
LIST_FILTERS = frozenset((*_ON_LISTS.split(), "join", "sum"))


def _default(value: Any, fallback: Any = "", boolean: bool = False) -> Any:
    absent = value is None or isinstance(value, Undefined)
    return fallback if absent or (boolean and not value) else value


def _number(convert: Callable[[Any], Any]) -> Callable[..., Any]:
    """Make a filter that refuses what is not a number.

    Jinja's own `int` and `float` make a zero of whatever they cannot read.
    """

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


@pass_context
def _sum(context: Context, values: Iterable[Any], attribute: Any = None, start: Any = 0) -> Any:
    if attribute is not None:
        values = JINJA["map"](context, values, attribute=attribute)
    return arithmetic.total(values, start)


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
    return _narrow(format) % (_by_name(named) or _present(values))


def _present(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if any(value is None for value in values):
        raise MissingField("a value to format")
    return tuple(HalfUpFloat.of(as_data(value)) for value in values)


def _by_name(named: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(named, _present(tuple(named.values())), strict=True))


@pass_context
def _date(context: Context, value: Any, format: str | None = None) -> str:
    return dates.write_date(context, value, format and _narrow(format))


FILTERS: Mapping[str, Callable[..., Any]] = {
    **{name: JINJA[name] for name in f"{_ON_TEXT} {_ON_LISTS} {_ON_DATA}".split()},
    "d": _default,
    "date": _date,
    "date_add": dates.date_add,
    "days_until": dates.days_until,
    "default": _default,
    "float": _number(float),
    "format": _format,
    "int": _number(_whole),
    "join": _join,
    "money": arithmetic.money,
    "replace": _replace,
    "round": arithmetic.round_number,
    "sum": _sum,
    "timestamp": dates.timestamp,
    "tojson": as_json,
}

TESTS: Mapping[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("==", "eq", "equalto"), arithmetic.equal),
    **dict.fromkeys(("!=", "ne"), arithmetic.unequal),
    "in": arithmetic.is_among,
}
"""These take the place of Jinja's tests of the same names, and of its operators."""

FUNCTIONS: Mapping[str, Callable[..., Any]] = {"range": safe_range}

METHODS = frozenset((*_PLAIN_METHODS.split(), "format", "join", "replace", "strftime"))


def call_method(context: Context, owner: Any, name: str, /, *values: Any, **named: Any) -> Any:
    match name:
        case "format":
            formatter = SandboxedFormatter(context.environment)
            return formatter.vformat(_narrow(owner), _present(values), _by_name(named))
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
    """Apply an operator. After a text, `%` formats it."""
    if operator == "%" and isinstance(left, str):
        return _format(left, *(right if isinstance(right, tuple) else [right]))
    return arithmetic.calculate(operator, left, right)
