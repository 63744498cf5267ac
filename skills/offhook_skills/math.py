"""This module does arithmetic on exact fractions. Each step is bounded, so no input is slow."""

import decimal
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from operator import add, mod, mul, sub
from typing import Annotated

from pydantic import Field

from offhook import PromptSection, Skill, ToolError, tool
from offhook_skills._lookups import UnstatedLimits

Number = int | Fraction

LONGEST_EXPRESSION = 1_000
_DEEPEST = 100
_MOST_BITS = 8_000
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


def evaluate(expression: str) -> Number:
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


def spoken(value: Number) -> str:
    top, bottom = value.as_integer_ratio()
    if bottom == 1 and abs(top) < 10**40:
        return str(top)
    shown = _decimal(value, digits=30)
    if not (exact := shown.as_integer_ratio() == (top, bottom)) or shown.adjusted() >= 40:
        # Twelve digits are plenty to say aloud, but a large amount keeps its cents.
        whole_digits = shown.adjusted() + 1
        shown = _decimal(value, digits=max(12, whole_digits + 2) if whole_digits <= 40 else 12)
        exact = shown.as_integer_ratio() == (top, bottom)
    about = "" if exact else "about "
    if -12 < shown.adjusted() < 40:
        return f"{about}{shown:f}"
    return f"{about}{shown.scaleb(-shown.adjusted()):f} times 10 to the power of {shown.adjusted()}"


def _expression(tokens: list[str], above: int, depth: int) -> Number:
    """Read an operand, and then each operation that binds more tightly than `above`."""
    if depth > _DEEPEST:
        raise ToolError("That expression is nested too deeply.")
    token = tokens.pop()
    value = int(token) if token.isdecimal() else _operand(token, tokens, depth)
    while (binding := _BINDING.get(tokens[-1], 0)) > above:
        operator = tokens.pop()
        right = _expression(tokens, binding - (operator == "^"), depth + 1)  # ^ groups rightwards.
        value = _bounded(_OPERATIONS[operator](value, right))
    return value


def _operand(token: str, tokens: list[str], depth: int) -> Number:
    if token in ("-", "+"):
        value = _expression(tokens, _SIGN_BINDING, depth + 1)
        return -value if token == "-" else value
    if token == "(":
        value = _expression(tokens, 0, depth + 1)
        if (closing := tokens.pop()) != ")":
            raise _unexpected(closing)
        return value
    if not (token.isascii() and token.strip(".")[:1].isdigit()):
        raise _unexpected(token)
    return _bounded(Fraction(token))


def _power(base: Number, exponent: Number) -> Number:
    if not base and exponent < 0:
        raise ZeroDivisionError
    if exponent.denominator == 1 and _bits(base) * abs(exponent.numerator) <= _MOST_BITS:
        return Fraction(base) ** exponent.numerator
    if base < 0 and exponent.denominator % 2 == 0:
        raise ToolError("That takes an even root of a negative number, which has no real answer.")
    if not base:
        return 0
    try:
        size = _WORKING.power(_decimal(base, 60).copy_abs(), _decimal(exponent, 60))
    except decimal.DecimalException:
        raise ToolError(_TOO_LARGE) from None
    # Rounding off the last digits makes 27^(1/3) the 3 that it is.
    result = Fraction(_with_precision(35).plus(size))
    return -result if base < 0 and exponent.numerator % 2 else result


_OPERATIONS: dict[str, Callable[[Number, Number], Number]] = {
    "+": add,
    "-": sub,
    "*": mul,
    "/": Fraction,
    "%": mod,
    "^": _power,
}


def _bounded(value: Number) -> Number:
    if _bits(value) > _MOST_BITS:
        raise ToolError(_TOO_LARGE)
    return value


def _bits(value: Number) -> int:
    top, bottom = value.as_integer_ratio()
    return (abs(top) | bottom).bit_length()


def _decimal(value: Number, digits: int) -> Decimal:
    context = _with_precision(digits)
    return context.divide(*value.as_integer_ratio()).normalize(context)


def _unexpected(token: str) -> ToolError:
    found = f'"{token}" is unexpected' if token else "it ends too early"
    return ToolError(
        f"That expression cannot be read: {found}. Use only numbers, parentheses and + - * / ^ %,"
        " with no commas or units. % is remainder, so write 15 percent as 0.15."
    )
