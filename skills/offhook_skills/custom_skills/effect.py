"""This module says what a custom write would send, so that a repeat can be recognised."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from offhook import Call, SwaigFunctionResult, WriteEffect, map_strings, redact
from offhook.skill.templates import Scope, TemplateFault, leaves, scope_of
from offhook_skills._effects import TIMELESS
from offhook_skills.custom_skills.actions import WRITES
from offhook_skills.custom_skills.exchange import ServiceExchange
from offhook_skills.custom_skills.reply import ReplyTemplate

# A token may be renewed between a write and its repeat. A PIN or a password may be what is written.
_TOKEN = re.compile(
    r"(?:access|refresh|auth|session|bearer|api|^)[_-]?(?:token|jwt)$|api_?key$", re.I
)


class EffectFunction:
    """This is a tool's `effect`. A request that changes something decides alone."""

    def __init__(
        self, name: str, request: ServiceExchange | None, reply: ReplyTemplate, uses_state: bool
    ) -> None:
        self._name = name
        self._request = request
        self._reply = reply
        self._uses_state = uses_state
        self._actions = [action for action in reply.actions if action.name in WRITES]

    def __call__(self, arguments: dict[str, Any], call: Call) -> object:
        scope = scope_of(call, arguments, TIMELESS)
        scope["call"]["idempotency_key"] = "-"
        state = scope["state"] = dict(call.state) if self._uses_state else {}
        try:
            whole = essence = self._sent(scope, call)
            if (blanked := _without_tokens(state, self._reply.private_keys)) != state:
                essence = self._sent(scope | {"state": blanked}, call)
        except TemplateFault:  # The tool meets the same fault when it runs, and explains it.
            return None
        # A key may also name the recipient, and a fixed header the branch or the operation.
        headers = self._request and self._request.template.fixed_headers
        return whole and WriteEffect(map_strings(essence, redact), [whole, headers])

    def _sent(self, scope: Scope, call: Call) -> object:
        if self._request and self._request.changes:
            return self._request.template.effect(scope)
        if self._request or self._reply.save:
            return self._inputs(scope)
        sent = SwaigFunctionResult()
        for action in self._actions:
            action.add_to(sent, scope, call)
        return sent.actions or None

    def _inputs(self, scope: Scope) -> object:
        """Return what goes into the tool's actions.

        A text that depends on a result is not known yet, so what goes into it stands for it.
        """
        saved = self._reply.save
        trees = [saved, *([action.arguments, action.when] for action in self._actions)]
        known = {
            "state": {k: v for k, v in scope["state"].items() if k not in saved},
            "global_data": dict(scope["global_data"]),
        }
        read = {
            f"{name}.{field}": known[name].get(field) if field else known[name]
            for _, template in leaves(trees)
            for name, field in template.reads
            if name in known
        }
        return [
            self._name,
            scope["args"],
            read,
            self._request and self._request.template.effect(scope),
        ]


def _without_tokens(values: Mapping[str, Any], also: Collection[str] = ()) -> dict[str, Any]:
    def kept(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _without_tokens(value)
        return "-" if value and (name in also or _TOKEN.search(name)) else value

    return {name: kept(name, value) for name, value in values.items()}
