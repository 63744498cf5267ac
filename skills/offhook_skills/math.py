"""This module does arithmetic on exact fractions. Each step is bounded, so no input is slow."""

import decimal
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cache
from math import gcd
from typing import Annotated

from pydantic import Field

from offhook import PromptSection, Skill, ToolError, tool
from offhook_skills._lookups import UnstatedLimits

Ratio = tuple[int, int]
"""This is a numerator and a positive denominator. It is quicker than a `Fraction`."""

LONGEST_EXPRESSION = 1_000
_DEEPEST = 100
_MOST_BITS = 8_000
_PLACES = 6
_ONE_IN_PLACES = 10**_PLACES
_LARGEST_WHOLE = 10**40
_TOO_LARGE = "That involves a number too large or too small to calculate."

_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4}(?![0-9]))?|\S")
# In "15% + 10" it is a percent sign, though it would parse as the remainder after dividing by +10.
_PERCENT = re.compile(r"%\s*\+|%\s*[-−]\s|\S%\s*[-−]")  # noqa: RUF001
_SIGNS = str.maketrans("×÷−", "*/-")  # noqa: RUF001
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "%": 2, "^": 4}
_SIGN_BINDING = 3  # Between the two, so that -2^2 is -4.

_TRAPS: list[type[decimal.DecimalException]] = [decimal.Overflow, decimal.Underflow]
_WORKING = decimal.Context(prec=40, Emax=1_000, Emin=-1_000, traps=_TRAPS)
_with_precision = cache(decimal.Context)


class Math(Skill):
    """Does arithmetic exactly: + - * / ^ % and parentheses."""

    tags = ("utility",)

    def prompt_sections(self) -> Iterable[PromptSection]:
        body = f"Always use {self.tool_name('calculate')} for arithmetic."
        return [PromptSection(title="Arithmetic", body=body)]

    @tool
    async def calculate(
        self, expression: Annotated[str, Field(max_length=LONGEST_EXPRESSION), UnstatedLimits]
    ) -> str:
        """Work out an arithmetic expression.

        Args:
            expression: Numbers, parentheses, + - * /, ^ (power) and % (remainder).
        """
        return f"The answer is {spoken(evaluate(expression))}."


def evaluate(expression: str) -> Ratio:
    if "%" in expression and _PERCENT.search(expression):
        raise _unexpected("%")
    expression = expression.replace("**", "^")
    if not expression.isascii():
        expression = expression.translate(_SIGNS)
    # The next token is last in the list, and an empty one marks the end of the expression.
    tokens = ["", *reversed(_TOKEN.findall(expression))]
    try:
        value = _expression(tokens, 0, 0)
    except ZeroDivisionError:
        raise ToolError("That divides by zero, which has no answer.") from None
    if tokens[-1]:
        raise _unexpected(tokens[-1])
    return value


def spoken(value: Ratio) -> str:
    top, bottom = value
    if bottom == 1 and abs(top) < _LARGEST_WHOLE:
        return str(top)
    if _ONE_IN_PLACES % bottom == 0 and abs(top) < 10**20:  # Most answers have a few exact places.
        whole, part = divmod(abs(top) * _ONE_IN_PLACES // bottom, _ONE_IN_PLACES)
        return f"{'-' if top < 0 else ''}{whole}.{str(part).zfill(_PLACES).rstrip('0')}"
    shown = _decimal(value, digits=30)
    if not (exact := shown.as_integer_ratio() == value) or shown.adjusted() >= 40:
        # Twelve digits are plenty to say aloud, but a large amount keeps its cents.
        whole_digits = shown.adjusted() + 1
        shown = _decimal(value, digits=max(12, whole_digits + 2) if whole_digits <= 40 else 12)
        exact = shown.as_integer_ratio() == value
    about = "" if exact else "about "
    if -12 < shown.adjusted() < 40:
        return f"{about}{shown:f}"
    return f"{about}{shown.scaleb(-shown.adjusted()):f} times 10 to the power of {shown.adjusted()}"


def _expression(tokens: list[str], above: int, depth: int) -> Ratio:
    """Read an operand, and then each operation that binds more tightly than `above`."""
    if depth > _DEEPEST:
        raise ToolError("That expression is nested too deeply.")
    token = tokens.pop()
    value = (int(token), 1) if token.isdecimal() else _operand(token, tokens, depth)
    while (binding := _BINDING.get(tokens[-1], 0)) > above:
        operator = tokens.pop()
        right = _expression(tokens, binding - (operator == "^"), depth + 1)  # ^ groups rightwards.
        value = _reduced(*_OPERATIONS[operator](*value, *right))
    return value


def _operand(token: str, tokens: list[str], depth: int) -> Ratio:
    if token in ("-", "+"):
        top, bottom = _expression(tokens, _SIGN_BINDING, depth + 1)
        return -top if token == "-" else top, bottom
    if token == "(":
        value = _expression(tokens, 0, depth + 1)
        if (closing := tokens.pop()) != ")":
            raise _unexpected(closing)
        return value
    if not (token.isascii() and token.strip(".")[:1].isdigit()):
        raise _unexpected(token)
    return _reduced(*Decimal(token).as_integer_ratio())


def _power(top: int, bottom: int, times: int, root: int) -> Ratio:
    """Raise top / bottom to the power of times / root."""
    if times < 0:
        (top, bottom), times = _reduced(bottom, top), -times
    if root == 1 and (abs(top) | bottom).bit_length() * times <= _MOST_BITS:
        return top**times, bottom**times
    if top < 0 and root % 2 == 0:
        raise ToolError("That takes an even root of a negative number, which has no real answer.")
    if not top:
        return 0, 1
    try:
        size = _WORKING.power(_decimal((abs(top), bottom), 60), _decimal((times, root), 60))
    except decimal.DecimalException:
        raise ToolError(_TOO_LARGE) from None
    # Rounding off the last digits makes 27^(1/3) the 3 that it is.
    size = _with_precision(35).plus(size)
    return (size.copy_negate() if top < 0 and times % 2 else size).as_integer_ratio()


# Each of these combines a / b with c / d.
_OPERATIONS: dict[str, Callable[[int, int, int, int], Ratio]] = {
    "+": lambda a, b, c, d: (a * d + c * b, b * d),
    "-": lambda a, b, c, d: (a * d - c * b, b * d),
    "*": lambda a, b, c, d: (a * c, b * d),
    "/": lambda a, b, c, d: (a * d, b * c),
    "%": lambda a, b, c, d: (a * d % (c * b), b * d),
    "^": _power,
}


def _reduced(top: int, bottom: int) -> Ratio:
    """Put a ratio in its lowest terms, and refuse one that is too large."""
    if bottom != 1:
        if not bottom:
            raise ZeroDivisionError
        common = gcd(top, bottom) if bottom > 0 else -gcd(top, bottom)
        top, bottom = top // common, bottom // common
    if top.bit_length() > _MOST_BITS or bottom.bit_length() > _MOST_BITS:
        raise ToolError(_TOO_LARGE)
    return top, bottom


def _decimal(value: Ratio, digits: int) -> Decimal:
    context = _with_precision(digits)
    return context.divide(*value).normalize(context)


def _unexpected(token: str) -> ToolError:
    found = f'"{token}" is unexpected' if token else "it ends too early"
    return ToolError(
        f"That expression cannot be read: {found}. Use only numbers, parentheses and + - * / ^ %,"
        " with no commas or units. % is remainder, so write 15 percent as 0.15."
    )
