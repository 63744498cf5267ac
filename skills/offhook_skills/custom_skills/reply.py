"""This module applies a tool's `save`, `response`, `instruction` and `actions`."""

from collections import ChainMap
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import msgspec

from offhook import Call, SwaigFunctionResult, ToolError, is_private_name, log
from offhook.skill.templates import (
    OMITTED,
    Compiler,
    MissingField,
    Scope,
    TemplateFault,
    as_text,
    render,
)
from offhook_skills.custom_skills.actions import WRITES, compile_actions
from offhook_skills.custom_skills.options import ToolSpec

UNREADABLE = "The service's answer could not be understood."

_ASKED_FOR = "That has been asked for."
_SUCCEEDED = "That succeeded, so do not do it again, but its details could not be read."


class ReplyTemplate:
    """This is all that follows a tool's request or code, with its templates compiled."""

    def __init__(
        self, name: str, spec: ToolSpec, compiler: Compiler, closed: Collection[str], region: str
    ) -> None:
        self._name = name
        self._is_request = spec.request is not None
        self.save = compiler.tree(spec.save, "save")
        self._response = compiler.tree(spec.response, "response")
        self._instruction = compiler.tree(spec.instruction, "instruction")
        self.actions = compile_actions(spec, compiler, closed, region)
        self.private_keys: Collection[str] = ()
        """What is saved under one of these keys is used in a credential header."""

    def make(self, scope: Scope, call: Call, *, done: bool) -> SwaigFunctionResult:
        """Build the reply. `done` says that the tool has acted already, which nothing can undo."""
        reply = scope.get("result")
        if isinstance(reply, SwaigFunctionResult):
            scope["result"] = reply.response
        else:
            reply = SwaigFunctionResult()
        # Later templates see what is saved, but the state gets it only if the tool does not fail.
        saved: dict[str, Any] = {}
        if self.save:
            scope["state"] = ChainMap(saved, call.state)
        is_shown = self._fill_saved(saved, scope, call, done) & self._fill_response(
            reply, scope, call, done
        )
        if not is_shown and self._is_request:
            # A login page comes with a 200 too, so an answer that lacks its details proves nothing.
            call.state.update(saved)
            raise ToolError(UNREADABLE, uncertain=True)
        try:
            if self._instruction:
                reply.instruction = self._instruction.text(scope).strip()
        except TemplateFault as fault:
            self._failed("instruction", fault, call, done)
        self._add_actions(reply, scope, call, done)
        if saved:
            call.state.update(saved)
        return reply

    def _fill_saved(self, saved: dict[str, Any], scope: Scope, call: Call, done: bool) -> bool:
        is_whole = True
        for key, tree in self.save.items():
            try:
                if (value := render(tree, scope)) is not OMITTED:
                    saved[key] = value
                    if key in self.private_keys and not isinstance(value, dict | list):
                        call.keep_private(value, name=key)
            except TemplateFault as fault:
                self._failed(f"save.{key}", fault, call, done)
                is_whole = False
        return is_whole

    def _fill_response(
        self, reply: SwaigFunctionResult, scope: Scope, call: Call, done: bool
    ) -> bool:
        try:
            if self._response:
                reply.response = self._response.text(scope).strip()
            elif (result := scope.get("result")) is not None:
                reply.response = _whole(result)
                if isinstance(result, dict):  # A login's whole answer may hold more than is saved.
                    call.keep_private(
                        *(v for name, v in result.items() if is_private_name(str(name)))
                    )
        except TemplateFault as fault:
            self._failed("response", fault, call, done)
            reply.response = _SUCCEEDED
            return False
        return True

    def _add_actions(
        self, reply: SwaigFunctionResult, scope: Scope, call: Call, done: bool
    ) -> None:
        only_asks = not done and any(action.name in WRITES for action in self.actions)
        reply.response = reply.response or (_ASKED_FOR if only_asks else "Done.")
        for action in self.actions:
            try:
                action.add_to(reply, scope, call)
            except TemplateFault as fault:
                self._failed(f"actions.{action.name}", fault, call, done)
                reply.response += (
                    f" That stands, but its {action.name} step did not happen: {fault}."
                )

    def _failed(self, part: str, fault: TemplateFault, call: Call, done: bool) -> None:
        log_fault(fault, self._name, part, call)
        if not done:
            raise nothing_done(fault) from None


def _whole(result: object) -> str:
    if isinstance(result, dict | list):
        # Four times as fast as `as_text`, but only for plain data.
        with suppress(TypeError, ValueError, RecursionError):
            return msgspec.json.format(msgspec.json.encode(result), indent=0).decode()
    return result if isinstance(result, str) else as_text(result)


def log_fault(fault: TemplateFault, tool: str, part: str, call: Call) -> None:
    # The message of a TypeError names types. Others may quote a value, or part of a secret.
    detail = {"detail": str(fault.__cause__)} if type(fault.__cause__) is TypeError else {}
    if isinstance(fault, MissingField):
        detail = {"hint": 'if it may be absent, use "| default(...)" or "is defined"'}
    log.warning(
        "template failed", tool=tool, part=part, cause=str(fault), call_id=call.id, **detail
    )


def nothing_done(fault: TemplateFault) -> ToolError:
    return ToolError(f"That could not be done, because {fault}.")
