"""This module sends a tool's request, and decides what the answer means."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from offhook import (
    Call,
    NoAnswer,
    OAuth2,
    ServiceError,
    Skill,
    ToolError,
    log,
    read_json,
    redact,
    redirect_within_host,
)
from offhook.skill.fields import holds
from offhook.skill.templates import Compiler, Scope, Template, TemplateFault
from offhook_skills.custom_skills.options import RequestSpec, ToolSpec
from offhook_skills.custom_skills.reply import UNREADABLE, log_fault, nothing_done
from offhook_skills.custom_skills.request import RenderedRequest, RequestTemplate

if TYPE_CHECKING:
    import httpx

_MOST_REDIRECTS = 3
# These two say that nothing was done. The others often follow a write that went through.
_NOT_HERE = (307, 308)
_SUCCESS_FLAGS = ("ok", "success")
_FALSE = (False, "false", "False")
_LONGEST_REASON = 200
_WORDS = {
    400: "The service rejected the details",
    401: "The service refused our credentials",
    403: "The service refused our credentials",
    404: "The service found no such record",
    409: "The service reported a conflict",
    422: "The service rejected the details",
    429: "The service is busy; try again shortly",
}


class ServiceExchange:
    """This is one tool's request, with the rules for reading its answer."""

    def __init__(
        self,
        skill: Skill,
        tool: ToolSpec,
        request: RequestSpec,
        compiler: Compiler,
        tokens: OAuth2 | None,
    ) -> None:
        self._http = skill.agent.http
        self._tokens = tokens
        self._name = skill.tool_name(tool.name)
        self.changes = not request.only_reads if tool.writes is None else tool.writes
        self.template = RequestTemplate(request, compiler)
        compiler.allow("result", "status")
        self._errors = compiler.tree(tool.errors, "errors")
        self._fail_when: Template | None = compiler.tree(tool.fail_when, "fail_when")
        # For a lookup whose reply mentions the flag, false is an answer like any other.
        said = f"{tool.response} {tool.instruction} {tool.save} {tool.actions}"
        self._flags = [
            flag
            for flag in _SUCCESS_FLAGS
            if self.changes or not re.search(rf"result\W+{flag}\b", said)
        ]

    async def run(self, scope: Scope, call: Call) -> int:
        """Put `result` and `status` in the scope and return the answer's size in bytes."""
        try:
            outgoing = self.template.render(scope, call.idempotency_key)
        except TemplateFault as fault:
            log_fault(fault, self._name, "request", call)
            raise nothing_done(fault) from None
        for name in self.template.credential_headers.keys() & outgoing.headers.keys():
            call.keep_private(outgoing.headers[name].rpartition(" ")[2])
        try:
            response = await self._send(outgoing)
        except NoAnswer as failure:
            cause = failure.cause or failure.fault
            log.warning("request got no answer", tool=self._name, cause=cause, call_id=call.id)
            words = self._words(["default"], scope, call) or str(failure)
            raise ToolError(words, uncertain=failure.uncertain) from None
        except ServiceError as failure:  # No token was given, so the service did nothing.
            raise ToolError(self._words(["default"], scope, call) or str(failure)) from None
        scope["status"] = status = response.status_code
        scope["result"] = await _result(response)
        if response.is_success and not self._says_no(scope, call):
            return len(response.content)
        words = self._words([str(status), f"{status // 100}xx", "default"], scope, call)
        if response.is_success:
            raise ToolError(
                words or f"The service did not do that. {_reason(scope['result'])}".strip()
            )
        if str(status) not in self._errors:
            log.warning("request failed", tool=self._name, status=status, call_id=call.id)
        usual = _WORDS.get(status, "The service could not do that")
        certain = response.is_client_error or status in _NOT_HERE
        raise ToolError(
            words or f"{usual} (HTTP {status}).", uncertain=self.changes and not certain
        )

    def _says_no(self, scope: Scope, call: Call) -> bool:
        """Say whether an answer with a successful status is a refusal all the same."""
        result = scope["result"]
        if self._fail_when is None:
            return isinstance(result, dict) and any(result.get(f) in _FALSE for f in self._flags)
        try:
            return holds(self._fail_when.condition(scope))
        except TemplateFault as fault:
            log_fault(fault, self._name, "fail_when", call)
            raise ToolError(UNREADABLE, uncertain=self.changes) from None

    async def _send(self, outgoing: RenderedRequest) -> "httpx.Response":
        """Send a request.

        A redirect is followed only within the service, since the headers may hold its key.
        """
        for _ in range(_MOST_REDIRECTS + 1):
            response = await self._http.send(
                outgoing.method,
                outgoing.url,
                headers=outgoing.headers,
                content=outgoing.content,
                auth=self._tokens,
                safe=not self.changes,
            )
            harmless = outgoing.method in ("GET", "HEAD") and not self.changes
            if not (harmless or response.status_code in _NOT_HERE) or not (
                url := redirect_within_host(response)
            ):
                break
            outgoing = replace(outgoing, url=url)
        return response

    def _words(self, keys: list[str], scope: Scope, call: Call) -> str:
        for key in filter(self._errors.__contains__, keys):
            try:
                return str(self._errors[key].text(scope).strip())
            except TemplateFault as fault:
                log_fault(fault, self._name, f"errors.{key}", call)
        return ""


def _reason(result: object) -> str:
    fields = result if isinstance(result, dict) else {}
    given = (fields.get(name) for name in ("error", "message", "reason"))
    reason = next((text for text in given if text and isinstance(text, str)), "")
    return reason and f"It said: {redact(reason)[:_LONGEST_REASON]}"


async def _result(response: "httpx.Response") -> Any:
    # Twice as fast, but only for strict JSON in UTF-8.
    with suppress(ValueError, RecursionError):
        return await read_json(response.content)
    try:
        return json.loads(response.text.removeprefix("\ufeff"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return response.text or None
