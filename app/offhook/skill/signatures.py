"""This module reads the signatures and docstrings of the methods that a skill marks."""

import inspect
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args, get_type_hints
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo

from offhook.errors import OptionError
from offhook.skill.call import Call
from offhook.skill.parameters import NO_PARAMETERS, Parameters

_DOCSTRING_SECTION = re.compile(r"^(?:Args|Arguments|Returns|Raises):\s*$", re.MULTILINE)
_ARGUMENT_LINE = re.compile(r"^( +)(\w+)(?: \(.*?\))?: *(.*(?:\n\1 +.*)*)", re.MULTILINE)


class ToolSignature(NamedTuple):
    """This is what a function's signature and docstring say about it as a tool."""

    description: str
    parameters: Parameters
    call_names: list[str]
    """These are the names of the parameters that take the `Call`."""


_method_signatures: "WeakKeyDictionary[Callable[..., Any], ToolSignature]" = WeakKeyDictionary()


def tool_signature(function: Callable[..., Any]) -> ToolSignature:
    """Read a function's signature. A method is read once, however many agents have its skill."""
    if not inspect.ismethod(function):
        return _read_signature(function)
    if function.__func__ not in _method_signatures:
        _method_signatures[function.__func__] = _read_signature(function)
    return _method_signatures[function.__func__]


def _read_signature(function: Callable[..., Any]) -> ToolSignature:
    description, described = _read_docstring(function)
    hints = get_type_hints(function, include_extras=True)
    fields, call_names = {}, []
    for name, parameter in inspect.signature(function).parameters.items():
        like = type(parameter.default)
        hint = hints.get(name, like if like in (bool, int, float) else str)
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f'{function.__qualname__}: "{name}" must be an ordinary parameter')
        if Call in (hint, *get_args(hint)) or (name == "call" and name not in hints):
            call_names.append(name)
        else:
            fields[name] = _annotate(hint, parameter.default, described.get(name))
    try:
        parameters = Parameters.typed(fields) if fields else NO_PARAMETERS
    except (ValueError, PydanticUserError) as error:
        code = function.__code__
        place = f"{Path(code.co_filename).name}:{code.co_firstlineno}"
        raise OptionError(f"{place}: {function.__name__}: {error}") from None
    return ToolSignature(description, parameters, call_names)


def _annotate(hint: Any, default: Any, description: str | None) -> Any:
    if description:
        hint = Annotated[hint, Field(description=description)]
    if isinstance(default, FieldInfo):
        return Annotated[hint, default]
    if default is not inspect.Parameter.empty:
        return Annotated[hint, Field(default)]
    return hint


def _read_docstring(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    summary, *sections = _DOCSTRING_SECTION.split(inspect.getdoc(function) or "")
    lines = _ARGUMENT_LINE.findall("".join(sections))
    return " ".join(summary.split()), {name: " ".join(text.split()) for _, name, text in lines}


def first_paragraph(docstring: str | None) -> str:
    """Return a docstring's first paragraph, on one line."""
    return " ".join(inspect.cleandoc(docstring or "").split("\n\n")[0].split())


def arguments_model(
    method: Callable[..., Any], config: ConfigDict, *, untyped: Any, without: Collection[str] = ()
) -> type[BaseModel]:
    """Make a model of a method's parameters. One with no annotation has the type `untyped`."""
    hints = get_type_hints(method, include_extras=True)
    _, *parameters = inspect.signature(method).parameters.values()
    fields: dict[str, Any] = {
        one.name: (hints.get(one.name, untyped), ... if one.default is one.empty else one.default)
        for one in parameters
        if one.name not in without
    }
    return create_model(method.__name__, __config__=config, **fields)
