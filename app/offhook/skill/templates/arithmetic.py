"""This module calculates and compares as a person would on paper.

A number counts as the decimal that it is written as, so 0.1 + 0.2 is 0.3, and halves round up.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal
from typing import Any

from offhook.skill.templates.values import TemplateFault, as_text

OPERATORS: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}

_MOST_PLACES = 20
_ROUNDINGS = {"common": ROUND_HALF_UP, "ceil": ROUND_CEILING, "floor": ROUND_FLOOR}
_WIDE_ENOUGH = Context(prec=400)
_AMOUNT = re.compile(r"[-+]?[0-9]{0,18}\.?[0-9]{1,18}")
# A leading zero makes a code, so the ZIP code 02134 is never the number 2134.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,18})?")


def calculate(sign: str, left: Any, right: Any) -> Any:
    """Apply an operator. Python would also let `*` repeat a text, or `**` make a huge integer."""
    apply = OPERATORS[sign]
    if not (isinstance(left, int | float) and isinstance(right, int | float)):
        if sign in ("+", "-"):
            return apply(left, right)
        as_text(left), as_text(right)  # This reports a missing field as such.
        raise TemplateFault(f"{sign} needs numbers; convert text with | float")
    # Floating point goes first, since it overflows at once where an integer would keep growing.
    rough = math.pow(left, right) if sign == "**" else apply(float(left), float(right))
    if not math.isfinite(rough):
        raise TemplateFault("a number is too large")
    if sign == "**" or (isinstance(left, int) and isinstance(right, int)):
        return apply(left, right)
    if sign in ("//", "%"):  # A Decimal would round these towards zero, and Jinja rounds down.
        times = math.floor(_decimal(left) / _decimal(right))
        return float(times if sign == "//" else _decimal(left) - times * _decimal(right))
    return float(apply(_decimal(left), _decimal(right)))


def total(values: Iterable[Any], start: Any = 0) -> Any:
    """Add values up with no error from binary fractions."""
    for value in values:
        start = calculate("+", start, value)
    return start


def round_number(value: Any, precision: int = 0, method: str = "common") -> int | float:
    """Round as Jinja's `round` does, except that a half always goes away from zero."""
    rounded = _rounded(value, precision, method)
    return int(rounded) if isinstance(value, int) and method == "common" else float(rounded)


def money(value: Any, symbol: str = "", places: int = 2) -> str:
    """Write an amount such as 1234.50, or with a symbol, $1,234.50."""
    amount = _rounded(value, places, "common")
    return f"{'-' if amount < 0 else ''}{symbol}{amount.copy_abs():{',' if symbol else ''}f}"


class HalfUpFloat(float):
    """This number shows its halves rounded up in a format such as `%.2f`.

    Its value is the next float away from zero, which tips a half over and changes nothing else.
    """

    __slots__ = ("_written",)
    _written: float

    @classmethod
    def of(cls, value: Any) -> Any:
        """Wrap a float that has a fraction, and give any other value back as it is."""
        if type(value) is not float or value.is_integer():
            return value
        tipped = cls(math.nextafter(value, math.copysign(math.inf, value)))
        tipped._written = value
        return tipped

    def __repr__(self) -> str:
        return repr(self._written)

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if spec.endswith("f") else format(self._written, spec)


def equal(left: Any, right: Any) -> bool:
    """Compare two values. A number equals the same number in text, as YAML may give either."""
    if isinstance(left, str) != isinstance(right, str) and bool not in (type(left), type(right)):
        left, right = _as_number(left), _as_number(right)
    return bool(left == right)


def unequal(left: Any, right: Any) -> bool:
    """Give the opposite of `equal`."""
    return not equal(left, right)


def is_among(value: Any, values: Any) -> bool:
    """Test for membership, where a number and the same number in text are one."""
    if isinstance(values, str):
        return value in values
    values = list(values) if isinstance(values, Iterator) else values
    twin = str(value) if type(value) in (int, float) else _as_number(value)
    return value in values or (twin is not value and twin in values)


def _as_number(value: Any) -> Any:
    number = _NUMBER.fullmatch(value) if isinstance(value, str) else None
    return value if not number else float(value) if number[1] else int(value)


def _decimal(value: Any) -> Decimal:
    if type(value) is float:
        return Decimal(repr(value))
    if isinstance(value, int) or _AMOUNT.fullmatch(value := as_text(value).strip()):
        return Decimal(value)
    raise TemplateFault("a value is not a number")


def _rounded(value: Any, places: int, method: str) -> Decimal:
    if abs(places) > _MOST_PLACES or method not in _ROUNDINGS:
        raise TemplateFault(
            f"rounding takes up to {_MOST_PLACES} places, and common, ceil or floor"
        )
    return _decimal(value).quantize(Decimal(1).scaleb(-places), _ROUNDINGS[method], _WIDE_ENOUGH)
