"""`actions` in the YAML. Each is a method of `SwaigFunctionResult`, known by its signature."""

import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from offhook import Call, SwaigFunctionResult, did_you_mean
from offhook.skill.fields import LONGEST_SMS, for_texts, read_yes_no
from offhook.skill.templates import (
    Compiler,
    Location,
    Scope,
    Template,
    TemplateFault,
    leaves,
    lines_of,
    render,
)
from offhook_skills.custom_skills.addresses import free_choice
from offhook_skills.custom_skills.options import ToolSpec

METHODS = {
    name: method
    for name, method in inspect.getmembers(SwaigFunctionResult, inspect.isfunction)
    if not name.startswith("_") and name != "to_dict"
}
WRITES = ("send_sms", "pay")

_LENIENT = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)
_FROM_THE_CALL = ("to", "from")
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}


@dataclass(frozen=True)
class Signature:
    hints: dict[str, Any]
    """By the YAML's name for each parameter, which has no trailing underscore."""
    required: tuple[str, ...]
    takes_more: bool

    def name_arguments(self, given: Any) -> dict[str, Any]:
        """A value that is not a mapping of the parameters belongs to the first of them."""
        first = next(iter(self.hints), None)
        hint = self.hints.get(first or "")
        if isinstance(given, dict):
            wants_mapping = Mapping in map(get_origin, (hint, *get_args(hint)))
            is_whole = wants_mapping and (len(self.hints) == 1 or first not in given)
            if is_whole:
                return {str(first): given}
            # A verb's other parameters have no hint to say that `yes` is a boolean.
            return {
                key: value if key in self.hints else _SWITCHES.get(str(value).lower(), value)
                for key, value in given.items()
            }
        if given is None or (given is True and not _takes(hint, True)):
            return {}
        if first is None:
            raise TemplateFault("it takes no value; write its name alone")
        return {first: given}


@cache
def _signature(name: str) -> Signature:
    hints = get_type_hints(METHODS[name])
    _, *parameters = inspect.signature(METHODS[name]).parameters.values()
    named = {p.name.removesuffix("_"): p for p in parameters if p.kind != p.VAR_KEYWORD}
    required = [key for key, p in named.items() if p.default is p.empty]
    return Signature(
        {key: hints[p.name] for key, p in named.items()},
        tuple(key for key in required if name != "send_sms" or key not in _FROM_THE_CALL),
        len(named) < len(parameters),
    )


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint, config=_LENIENT)


def _takes(hint: Any, value: Any) -> bool:
    try:
        return _adapter(hint).validate_python(value, strict=True) is value
    except ValidationError:
        return False


def _checked(key: str, hint: Any, value: Any) -> Any:
    try:
        return _adapter(hint).validate_python(value)
    except ValidationError as error:
        if error.errors()[0]["type"] == "sequence_str":
            return _checked(key, hint, [value])
        raise TemplateFault(f"{key} {error.errors()[0]['msg'].removeprefix('Input ')}") from None


@dataclass(frozen=True)
class Action:
    name: str
    arguments: dict[str, Any]
    when: Template | None
    region: str

    def add_to(self, reply: SwaigFunctionResult, scope: Scope, call: Call) -> None:
        """Raises `TemplateFault`, and then adds nothing."""
        if self.when and not _holds(self.when.condition(scope)):
            return
        values = render(self.arguments, scope)
        for key in self.arguments:
            is_needed = key in _signature(self.name).required or key in _FROM_THE_CALL
            if is_needed and values.get(key) in (None, ""):
                raise TemplateFault(f'there is no value for "{key}"')
        if self.name == "send_sms":
            values = dict(zip(_FROM_THE_CALL, lines_of(call), strict=True)) | values
        self.apply(reply, values)

    def apply(self, reply: SwaigFunctionResult, values: dict[str, Any]) -> None:
        hints = _signature(self.name).hints
        values = {key: _checked(key, hints.get(key, Any), value) for key, value in values.items()}
        if self.name == "send_sms":
            self._check_text(values)
        elif self.name == "connect":
            for key in filter(values.get, _FROM_THE_CALL):
                values[key] = for_texts(values[key], self.region, receiving=False) or values[key]
        if "from" in values and "from" in hints:
            values["from_"] = values.pop("from")
        try:
            METHODS[self.name](reply, **values)
        except (TypeError, ValueError) as error:
            raise TemplateFault(str(error)) from None

    def _check_text(self, values: dict[str, Any]) -> None:
        for key in _FROM_THE_CALL:
            values[key] = for_texts(values[key], self.region, receiving=key == "to")
            if not values[key]:
                raise TemplateFault(f'"{key}" is not a number that can be used for texts')
        if len(values.get("body") or "") > LONGEST_SMS:
            raise TemplateFault(f"a text has at most {LONGEST_SMS:,} characters")


def _holds(condition: str | bool) -> bool:
    """Text is true unless it is empty or says no, as a tag that prints `false` does."""
    text = str(condition).strip()
    try:
        return read_yes_no(text)
    except ValueError:
        return bool(text)


def compile_actions(
    spec: ToolSpec, compiler: Compiler, closed: Collection[str], region: str
) -> list[Action]:
    actions = []
    for index, entry in enumerate(spec.actions):
        at = ("actions", index)
        try:
            action = _compile(entry, compiler, at, region)
        except TemplateFault as fault:
            compiler.report(str(fault), *at)
            continue
        actions.append(action)
        named = _signature(action.name).hints
        for path, template in () if spec.allow_arbitrary else leaves(action.arguments):
            if source := free_choice(action.name, path, named, template, closed):
                compiler.report(
                    f"{source} would let the model choose any address; take it from the call, the"
                    " result or a parameter with an enum, or set allow_arbitrary: true on the tool",
                    *at,
                    action.name,
                    *path,
                )
    return actions


def _compile(entry: Any, compiler: Compiler, at: Location, region: str) -> Action:
    entry = dict(entry) if isinstance(entry, dict) else {str(entry): None}
    when = entry.pop("when", None)
    if len(entry) != 1:
        raise TemplateFault("each entry holds one action; indent its parameters under it")
    [(name, given)] = entry.items()
    if name not in METHODS:
        raise TemplateFault(f'unknown action "{name}"{did_you_mean(name, METHODS)}')
    try:
        arguments = compiler.tree(_signature(name).name_arguments(given), *at, name)
        condition = None if when is None else compiler.text(_condition(when), *at, "when")
        action = Action(name, arguments, condition, region)
        _rehearse(action)
    except TemplateFault as fault:
        raise TemplateFault(f"{name}: {fault}") from None
    return action


def _condition(when: Any) -> str:
    text = when if isinstance(when, str) else str(when)
    if not re.search(r"\{[{%]|^(?:true|false|yes|no)$", text, re.IGNORECASE):
        raise TemplateFault('"when" should be a template, such as "{{ result.urgent }}"')
    return text


def _rehearse(action: Action) -> None:
    """Find at load whatever does not depend on the call."""
    signature = _signature(action.name)
    for key in action.arguments:
        if key not in signature.hints and not signature.takes_more:
            hint = did_you_mean(key, signature.hints) or f"; it has: {', '.join(signature.hints)}"
            raise TemplateFault(f'unknown option "{key}"{hint}')
    for key in signature.required:
        if key not in action.arguments:
            raise TemplateFault(f'it needs "{key}"')
    templated = {str(path[0]) for path, _ in leaves(action.arguments)}
    fixed = render({k: v for k, v in action.arguments.items() if k not in templated}, {})
    for key, value in fixed.items():
        _checked(key, signature.hints.get(key, Any), value)
    sample = "+12025550100"
    if all(_takes(signature.hints.get(key, Any), sample) for key in templated):
        defaults = _FROM_THE_CALL if action.name == "send_sms" else ()
        action.apply(SwaigFunctionResult(), dict.fromkeys((*defaults, *templated), sample) | fixed)
