"""This module compiles a tool's `actions`. Each is a method of `SwaigFunctionResult`."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from offhook import Call, OptionError, Peers, SwaigFunctionResult, did_you_mean
from offhook.skill.fields import LONGEST_SMS, for_texts, holds
from offhook.skill.templates import (
    Compiler,
    Location,
    Scope,
    Template,
    TemplateFault,
    leaves,
    lines_of,
)
from offhook_skills.custom_skills.addresses import free_choices
from offhook_skills.custom_skills.expansions import keep_expansions, render_defused
from offhook_skills.custom_skills.options import ToolSpec
from offhook_skills.custom_skills.signatures import (
    FROM_THE_CALL,
    METHODS,
    checked,
    signature_of,
    takes,
)

WRITES = ("send_sms", "pay")

# Left out, these would mean something else: another number, or no charge.
_NEEDED_IF_WRITTEN = (*FROM_THE_CALL, "charge_amount")
# At load, these stand in for a template's value. A verb takes an expansion in any place.
_ANY_TEXT = "+12025550100"
_ANY_VALUE = "${value}"


@dataclass(frozen=True)
class Action:
    """This is one entry of `actions`, with its templates compiled."""

    name: str
    arguments: dict[str, Any]
    when: Template | None
    region: str

    def add_to(self, reply: SwaigFunctionResult, scope: Scope, call: Call) -> None:
        """Add the action to a result, or raise `TemplateFault` and add nothing."""
        if self.when and not holds(self.when.condition(scope)):
            return
        values = render_defused(self.arguments, scope)
        for key in self.arguments:
            is_needed = key in signature_of(self.name).required or key in _NEEDED_IF_WRITTEN
            if is_needed and values.get(key) in (None, ""):
                raise TemplateFault(f'there is no value for "{key}"')
        if self.name == "send_sms":
            values = dict(zip(FROM_THE_CALL, lines_of(call), strict=True)) | values
        self.apply(reply, values)

    def apply(self, reply: SwaigFunctionResult, values: dict[str, Any]) -> None:
        """Add the action with these values, in which outside text must be defused already."""
        hints = signature_of(self.name).hints
        values = {key: checked(key, hints.get(key, Any), value) for key, value in values.items()}
        if self.name == "send_sms":
            self._check_text(values)
        elif self.name == "connect":
            for key in filter(values.get, FROM_THE_CALL):
                values[key] = for_texts(values[key], self.region, receiving=False) or values[key]
        if "from" in values:
            values["from_"] = values.pop("from")
        made = SwaigFunctionResult(post_process=reply.post_process)
        try:
            METHODS[self.name](made, **values)
        except (TypeError, ValueError) as error:
            raise TemplateFault(str(error)) from None
        if signature_of(self.name).options:
            [action] = made.actions
            action["SWML"] = checked("script", signature_of("swml").hints["script"], action["SWML"])
        reply.actions += keep_expansions(made.actions)
        reply.post_process = made.post_process

    def _check_text(self, values: dict[str, Any]) -> None:
        for key in FROM_THE_CALL:
            values[key] = for_texts(values[key], self.region, receiving=key == "to")
            if not values[key]:
                raise TemplateFault(f'"{key}" is not a number that can be used for texts')
        if len(values.get("body") or "") > LONGEST_SMS:
            raise TemplateFault(f"a text has at most {LONGEST_SMS:,} characters")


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
        for path, source in () if spec.allow_arbitrary else _free_choices(entry, action, closed):
            compiler.report(
                f"{source} would let the model choose any address; take it from the call, the"
                " result or a parameter with an enum, or set allow_arbitrary: true on the tool",
                *at,
                action.name,
                *path,
            )
    return actions


def check_moves(tools: Sequence[ToolSpec], peers: Peers) -> Iterator[OptionError]:
    """Find each `change_step` and `change_context` that names a place which the agent lacks."""
    contexts = peers.contexts
    steps = [step.name for context in contexts.values() for step in context.steps]
    places = {"change_step": steps and [*steps, "next"], "change_context": list(contexts)}
    for index, spec in enumerate(tools):
        for position, entry in enumerate(spec.actions):
            for action, known in places.items():
                given = entry.get(action) if isinstance(entry, dict) else None
                name = given.get("name") if isinstance(given, dict) else given
                if name is None or "{" in str(name) or str(name) in known:
                    continue
                hint = did_you_mean(str(name), known) if known else "; the agent has no contexts"
                kind = action.removeprefix("change_")
                message = f'{spec.name}.actions.{action}: unknown {kind} "{name}"{hint}'
                yield OptionError(message, "tools", index, "actions", position, action)


def _free_choices(
    entry: Any, action: Action, closed: Collection[str]
) -> Iterator[tuple[Location, str]]:
    typed = signature_of(action.name).name_arguments(_parts_of(entry)[1])
    return free_choices(action.name, typed, action.arguments, closed)


def _parts_of(entry: Any) -> tuple[str, Any, Any]:
    """Return the action's name, what it was given and its condition."""
    entry = dict(entry) if isinstance(entry, dict) else {str(entry): None}
    when = entry.pop("when", None)
    if len(entry) != 1:
        raise TemplateFault("each entry holds one action; indent its parameters under it")
    [(name, given)] = entry.items()
    return str(name), given, when


def _compile(entry: Any, compiler: Compiler, at: Location, region: str) -> Action:
    name, given, when = _parts_of(entry)
    if name not in METHODS:
        raise TemplateFault(f'unknown action "{name}"{did_you_mean(name, METHODS)}')
    try:
        arguments = compiler.tree(signature_of(name).name_arguments(given), *at, name)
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
    signature = signature_of(action.name)
    known = [*signature.hints, *signature.options]
    for key in action.arguments:
        if key not in known:
            hint = did_you_mean(str(key), known) or f"; it has: {', '.join(known) or 'none'}"
            raise TemplateFault(f'unknown option "{key}"{hint}')
    for key in signature.required:
        if key not in action.arguments:
            raise TemplateFault(f'it needs "{key}"')
    values = dict.fromkeys(FROM_THE_CALL if action.name == "send_sms" else (), _ANY_TEXT)
    unknown = []
    for key, tree in action.arguments.items():
        hint = signature.hints.get(key, Any)
        is_in_verb = key in signature.options or (key == "script" and type(tree) in (dict, list))
        if is_in_verb or not any(leaves(tree)):
            values[key] = checked(key, hint, _with_stand_ins(tree))
        elif takes(hint, _ANY_TEXT) or key == "media":
            values[key] = _ANY_TEXT
        else:
            unknown.append(key)
    if not set(unknown) & set(signature.required):
        action.apply(SwaigFunctionResult(), values)


def _with_stand_ins(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _with_stand_ins(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [_with_stand_ins(item) for item in tree]
    if isinstance(tree, Template):
        return tree.opening if tree.is_fixed else _ANY_VALUE
    return tree
