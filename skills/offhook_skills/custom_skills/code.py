"""This module compiles `handler_code`, the body of a Python function.

It is trusted as a drop-in skill is.
"""

import ast
import inspect
import linecache
import textwrap
from collections.abc import Callable
from types import CodeType
from typing import Any

from offhook import Call, SwaigFunctionResult, ToolError

HandlerFunction = Callable[[dict[str, Any], Call], Any]


def compile_handler(code: str, label: str) -> HandlerFunction:
    """Compile code into a function, which is async if the code awaits.

    A `SyntaxError` counts lines from the code's start.
    """
    filename = f"<handler_code of {label}>"
    # Grafting the parsed body, rather than indenting its text, keeps lines and strings intact.
    body = ast.parse(textwrap.dedent(code), filename).body or [ast.Pass()]
    try:
        compiled = _as_function("def", body, filename)
    except SyntaxError:
        compiled = _as_function("async def", body, filename)
    namespace: dict[str, Any] = {"SwaigFunctionResult": SwaigFunctionResult, "ToolError": ToolError}
    exec(compiled, namespace)  # noqa: S102
    function: HandlerFunction = namespace["handler"]
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise SyntaxError("use return, not yield")
    linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
    return function


def _as_function(keyword: str, body: list[ast.stmt], filename: str) -> CodeType:
    module = ast.parse(f"{keyword} handler(args, call): pass")
    [function] = module.body
    assert isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
    function.body = body
    return compile(ast.fix_missing_locations(module), filename, "exec")
