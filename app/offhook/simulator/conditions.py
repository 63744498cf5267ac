"""This module evaluates the `when` of a script's `cond` and `goto` verbs.

The platform runs them as JavaScript. The simulator knows the part that scripts mostly use:
variables, literals, comparisons, `!`, `&&`, `||` and brackets.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from offhook.simulator.variables import look_up

_TOKEN = re.compile(r"""'[^'\\]*'|"[^"\\]*"|[=!]==?|&&|\|\||!|[A-Za-z_][\w.\[\]]*""")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " ~", "===": " is ", "!==": " is not "}
_LITERALS = {"true": True, "false": False, "null": None, "undefined": None}
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class CannotFollow(Exception):
    """This means that a script uses something that only the platform can run."""


def holds(condition: str, variables: Mapping[str, Any]) -> bool:
    """Say whether a condition is true, or raise `CannotFollow`."""
    values: list[Any] = []

    def as_python(match: re.Match[str]) -> str:
        token = match[0]
        if not (token[0].isalpha() or token[0] == "_"):
            return _OPERATORS.get(token, token)
        values.append(_LITERALS[token] if token in _LITERALS else look_up(variables, token))
        return f" v{len(values) - 1} "

    try:
        tree = ast.parse(_TOKEN.sub(as_python, condition).strip(), mode="eval")
        return bool(_value(tree.body, values))
    except (SyntaxError, ValueError, TypeError, IndexError, RecursionError, MemoryError):
        raise CannotFollow(f"the condition {condition}") from None


def _value(node: ast.expr, values: list[Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return values[int(name[1:])]
        case ast.UnaryOp(ast.Invert(), operand):  # In Python, `~` binds as tightly as `!` should.
            return not _value(operand, values)
        case ast.BoolOp(joiner, parts):
            join = all if isinstance(joiner, ast.And) else any
            return join(_value(part, values) for part in parts)
        case ast.Compare(left, [comparison], [right]) if type(comparison) in _COMPARISONS:
            pair = [_value(left, values), _value(right, values)]
            is_strict = isinstance(comparison, ast.Is | ast.IsNot)
            if not is_strict and any(isinstance(side, int | float) for side in pair):
                pair = [_as_number(side) for side in pair]
            return _COMPARISONS[type(comparison)](*pair)
    raise ValueError


def _as_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return float("nan")
