"""This module reads each action's parameters from its `SwaigFunctionResult` method."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from offhook import SwaigFunctionResult
from offhook.skill.templates import TemplateFault

METHODS = {
    name: method
    for name, method in inspect.getmembers(SwaigFunctionResult, inspect.isfunction)
    if not name.startswith("_") and name != "to_dict"
}
FROM_THE_CALL = ("to", "from")

_LENIENT = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)


@dataclass(frozen=True)
class ActionSignature:
    """This holds one action's parameters by their names in YAML, with no trailing underscore."""

    hints: dict[str, Any]
    """These are the types of the method's own parameters."""
    options: dict[str, Any]
    """These are the types of the keywords that the method passes on to its SWML verb."""
    required: tuple[str, ...]
    defaults: dict[str, Any]

    def name_arguments(self, given: Any) -> dict[str, Any]:
        """Return an action's arguments by name.

        A value that is not a mapping of the parameters belongs to the first of them.
        """
        first = next(iter(self.hints), None)
        hint = self.hints.get(first or "")
        if isinstance(given, dict):
            is_whole = _takes_mapping(hint) and (len(self.hints) == 1 or first not in given)
            return {str(first): given} if is_whole else given
        if given is None or (given is True and not takes(hint, True)):
            return {}
        if first is None:
            raise TemplateFault(
                "it takes no value; write its parameters by name, or its name alone"
            )
        return {first: given}


@cache
def signature_of(action: str) -> ActionSignature:
    types = get_type_hints(METHODS[action], include_extras=True)
    _, *parameters = inspect.signature(METHODS[action]).parameters.values()
    named = {p.name.removesuffix("_"): p for p in parameters if p.kind != p.VAR_KEYWORD}
    options = {}
    if "options" in types:
        [unpacked] = get_args(types["options"])
        options = get_type_hints(unpacked)
    supplied = FROM_THE_CALL if action == "send_sms" else ()
    return ActionSignature(
        {key: types[p.name] for key, p in named.items()},
        options,
        tuple(key for key, p in named.items() if p.default is p.empty and key not in supplied),
        {key: p.default for key, p in named.items() if p.default not in (p.empty, None)},
    )


def takes(hint: Any, value: Any) -> bool:
    """Say whether the value is of this type as it is."""
    try:
        return _adapter(hint).validate_python(value, strict=True) is value
    except ValidationError:
        return False


def checked(key: str, hint: Any, value: Any) -> Any:
    """Return the value as this type, or raise `TemplateFault`."""
    try:
        return _adapter(hint).validate_python(value)
    except ValidationError as failure:
        error = failure.errors()[0]
    if error["type"] == "sequence_str":
        return checked(key, hint, [value])
    words = error["msg"].removeprefix("Input ").removeprefix("Value error, ")
    if key == "script":  # An error in a verb is at the verb's name, and then the parameter's.
        key = str(error["loc"][1]) if len(error["loc"]) > 1 else ""
    raise TemplateFault(f"{key} {words}".strip())


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint, config=_LENIENT)


def _takes_mapping(hint: Any) -> bool:
    if get_origin(hint) is Mapping:
        return True
    return get_origin(hint) is not Sequence and any(map(_takes_mapping, get_args(hint)))
