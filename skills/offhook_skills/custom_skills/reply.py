"""What a tool does with its result: `save`, `response`, `instruction` and `actions`."""

from collections.abc import Collection
from contextlib import suppress

import msgspec

from offhook import Call, SwaigFunctionResult, ToolError, log
from offhook.skill.templates import (
    OMITTED,
    Compiler,
    MissingField,
    Scope,
    TemplateFault,
    as_text,
    render,
)
from offhook_skills.custom_skills.actions import compile_actions
from offhook_skills.custom_skills.options import ToolSpec

_SUCCEEDED = "That succeeded, so do not do it again, but its details could not be read."


class Reply:
    def __init__(
        self, name: str, spec: ToolSpec, compiler: Compiler, closed: Collection[str], region: str
    ) -> None:
        self._name = name
        self._save = compiler.tree(spec.save, "save")
        self._response = compiler.tree(spec.response, "response")
        self._instruction = compiler.tree(spec.instruction, "instruction")
        self.actions = compile_actions(spec, compiler, closed, region)

    def make(self, scope: Scope, call: Call, *, done: bool) -> SwaigFunctionResult:
        """Once a write is `done`, no template can undo it, so each failure costs only its part."""

        def failed(part: str, fault: TemplateFault) -> None:
            report(fault, self._name, part, call)
            if not done:
                raise nothing_done(fault) from None

        reply = scope.get("result")
        if isinstance(reply, SwaigFunctionResult):
            scope["result"] = reply.response
        else:
            reply = SwaigFunctionResult()
        for key, tree in self._save.items():
            try:
                if (value := render(tree, scope)) is not OMITTED:
                    call.state[key] = value
            except TemplateFault as fault:
                failed(f"save.{key}", fault)
        try:
            if self._response:
                reply.response = self._response.text(scope).strip()
            elif (result := scope.get("result")) is not None:
                reply.response = _whole(result)
        except TemplateFault as fault:
            failed("response", fault)
            reply.response = _SUCCEEDED
        try:
            if self._instruction:
                reply.instruction = self._instruction.text(scope).strip()
        except TemplateFault as fault:
            failed("instruction", fault)
        reply.response = reply.response or "Done."
        for action in self.actions:
            try:
                action.add_to(reply, scope, call)
            except TemplateFault as fault:
                failed(f"actions.{action.name}", fault)
                reply.response += (
                    f" That stands, but its {action.name} step did not happen: {fault}."
                )
        return reply


def _whole(result: object) -> str:
    if isinstance(result, dict | list):
        # Four times as fast as `as_text`, but only for plain data.
        with suppress(TypeError, ValueError, RecursionError):
            return msgspec.json.format(msgspec.json.encode(result), indent=0).decode()
    return result if isinstance(result, str) else as_text(result)


def report(fault: TemplateFault, tool: str, part: str, call: Call) -> None:
    # The message of a TypeError names types. Others may quote a value, or part of a secret.
    detail = {"detail": str(fault.__cause__)} if type(fault.__cause__) is TypeError else {}
    if isinstance(fault, MissingField):
        detail = {"hint": 'if it may be absent, use "| default(...)" or "is defined"'}
    log.warning(
        "template failed", tool=tool, part=part, cause=str(fault), call_id=call.id, **detail
    )


def nothing_done(fault: TemplateFault) -> ToolError:
    return ToolError(f"That could not be done, because {fault}.")
