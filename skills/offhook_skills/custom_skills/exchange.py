"""Sends a tool's request, and decides what the answer means."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec

from offhook import Call, NoAnswer, Skill, ToolError, log
from offhook.skill.templates import Compiler, Scope, TemplateFault
from offhook_skills.custom_skills.options import RequestSpec, ToolSpec
from offhook_skills.custom_skills.reply import nothing_done, report
from offhook_skills.custom_skills.request import Outgoing, RequestTemplate

if TYPE_CHECKING:
    import httpx

_MOST_REDIRECTS = 3
# These two say that nothing was done. The others often follow a write that went through.
_NOT_HERE = (307, 308)
_WORDS = {
    400: "The service rejected the details",
    401: "The service refused our credentials",
    403: "The service refused our credentials",
    404: "The service found no such record",
    409: "The service reported a conflict",
    422: "The service rejected the details",
    429: "The service is busy; try again shortly",
}


class Exchange:
    def __init__(
        self, skill: Skill, tool: ToolSpec, request: RequestSpec, compiler: Compiler
    ) -> None:
        self._http = skill.agent.http
        self._name = skill.tool_name(tool.name)
        self.changes = not request.only_reads if tool.writes is None else tool.writes
        self._request = RequestTemplate(request, compiler)
        compiler.allow("result", "status")
        self._errors = compiler.tree(tool.errors, "errors")

    async def run(self, scope: Scope, call: Call) -> None:
        """Put `result` and `status` in the scope, or raise `ToolError`."""
        try:
            outgoing = self._request.render(scope, call.idempotency_key)
        except TemplateFault as fault:
            report(fault, self._name, "request", call)
            raise nothing_done(fault) from None
        try:
            response = await self._send(outgoing)
        except NoAnswer as failure:
            cause = failure.cause or failure.fault
            log.warning("request got no answer", tool=self._name, cause=cause, call_id=call.id)
            words = self._words(["default"], scope, call) or str(failure)
            raise ToolError(words, uncertain=failure.uncertain) from None
        scope["status"] = status = response.status_code
        scope["result"] = _result(response)
        if response.is_success:
            return
        words = self._words([str(status), f"{status // 100}xx", "default"], scope, call)
        if str(status) not in self._errors:
            log.warning("request failed", tool=self._name, status=status, call_id=call.id)
        usual = _WORDS.get(status, "The service could not do that")
        certain = response.is_client_error or status in _NOT_HERE
        raise ToolError(
            words or f"{usual} (HTTP {status}).", uncertain=self.changes and not certain
        )

    async def _send(self, outgoing: Outgoing) -> "httpx.Response":
        """Follows a redirect only within the service, since the headers may hold its key."""
        for _ in range(_MOST_REDIRECTS + 1):
            response = await self._http.send(
                outgoing.method,
                outgoing.url,
                headers=outgoing.headers,
                content=outgoing.content,
                safe=not self.changes,
            )
            harmless = outgoing.method in ("GET", "HEAD") and not self.changes
            if not (harmless or response.status_code in _NOT_HERE) or not (url := _next(response)):
                break
            outgoing = replace(outgoing, url=url)
        return response

    def _words(self, keys: list[str], scope: Scope, call: Call) -> str:
        for key in filter(self._errors.__contains__, keys):
            try:
                return str(self._errors[key].text(scope).strip())
            except TemplateFault as fault:
                report(fault, self._name, f"errors.{key}", call)
        return ""


def _next(response: "httpx.Response") -> str | None:
    import httpx

    if not response.has_redirect_location:
        return None
    here = response.request.url
    with suppress(httpx.InvalidURL, ValueError):
        there = here.join(response.headers["location"])
        if (there.scheme, there.netloc) == (here.scheme, here.netloc):
            return str(there.copy_with(userinfo=here.userinfo))
    return None


def _result(response: "httpx.Response") -> Any:
    # Twice as fast, but only for strict JSON in UTF-8.
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(response.content)
    try:
        return json.loads(response.text.removeprefix("\ufeff"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return response.text or None
