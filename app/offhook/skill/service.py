"""This module gives skills that call a JSON service one retry, a cache, and words for failure."""

import asyncio
import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, TypeAdapter, ValidationError, field_validator

from offhook.deadlines import time_left
from offhook.outbound.cache import Cache
from offhook.outbound.client import RequestParts
from offhook.outbound.failures import (
    ADVICE,
    FailureKind,
    NoAnswer,
    ServiceError,
    count_failure,
    refusal_of,
)
from offhook.outbound.redirects import redirect_within_host
from offhook.outbound.retry_after import retry_after
from offhook.protocol.actions import without_none
from offhook.protocol.large_bodies import off_loop_if_large
from offhook.skill.options import SkillConfig
from offhook.skill.skill import Skill
from offhook.telemetry.log import log
from offhook.telemetry.redaction import redact

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

_PAUSE_SECONDS = 0.2
_SHORTEST_TRY_SECONDS = 0.25
_MOST_REDIRECTS = 4
_LONGEST_QUOTE = 300

_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


class ServiceConfig(SkillConfig):
    """This is the base of the `Config` of a skill that calls a service."""

    base_url: str | None = Field(
        None, description="The service's address, if not the usual one: a proxy, say."
    )

    @field_validator("base_url")
    @classmethod
    def checked_address(cls, url: str | None) -> str | None:
        if not url:
            return None
        parts = urlsplit(url := url.strip().rstrip("/"))
        if parts.scheme not in ("http", "https") or not parts.hostname or set(url) & set("?# "):
            raise ValueError("should look like https://api.example.com")
        return url


@dataclass(frozen=True, slots=True)
class _Question(Generic[T]):
    """This is one request, with the way to read its reply."""

    method: str
    url: str
    parts: RequestParts
    model: type[T]
    check: Callable[[T], object] | None
    missing: Collection[int] = ()


class Service:
    """This is a client of a JSON service. Subclass it, and `open` that in a skill's `setup`.

    A reply is read into a model: any type that pydantic can validate. `check` may raise for a
    failure that came inside a success. `cache` is the seconds for which a good reply is reused.
    """

    name: ClassVar[str]
    url: ClassVar[str] = ""
    advice: ClassVar[Mapping[FailureKind, str]] = {}
    """This is what the log tells the operator to do, where the usual advice is too vague."""
    follows_redirects: ClassVar[bool] = False
    """If this is set, a GET follows redirects to the same scheme, host and port."""
    largest_reply: ClassVar[int] = 1024 * 1024

    def __init__(
        self, skill: Skill, url: str, headers: Mapping[str, str], params: Mapping[str, str]
    ) -> None:
        self._skill = skill
        self._url = url
        self._headers = {"Accept": "application/json", **headers}
        self._params = params
        self._cache = Cache()

    @classmethod
    async def open(
        cls,
        skill: Skill,
        *,
        url: str | None = None,
        headers: Mapping[str, str | SecretStr | None] | None = None,
        params: Mapping[str, str | SecretStr | None] | None = None,
    ) -> Self:
        """Make a client for a skill.

        `headers` and `params` go with every request. The skill's `base_url` beats `url`.
        """
        await skill.agent.http.prepare()
        url = getattr(skill.config, "base_url", None) or url or cls.url
        return cls(skill, url, _revealed(headers or {}), _revealed(params or {}))

    async def get(
        self,
        path: str,
        model: type[T],
        params: Mapping[str, Any] | None = None,
        *,
        cache: float = 0,
        check: Callable[[T], object] | None = None,
    ) -> T:
        parts = self._parts(params, safe=True)
        return await self._ask(_Question("GET", self._url + path, parts, model, check), cache)

    async def find(
        self,
        path: str,
        model: type[T],
        params: Mapping[str, Any] | None = None,
        *,
        cache: float = 0,
        missing: Collection[int] = (404,),
    ) -> T | None:
        """Get something that may not exist, and return None if it does not."""
        parts = self._parts(params, safe=True)
        question = _Question("GET", self._url + path, parts, model, None, missing)
        return await self._ask(question, cache)

    async def post(
        self,
        path: str,
        model: type[T],
        json: Mapping[str, Any],
        *,
        safe: bool = False,
        headers: Mapping[str, str] | None = None,
        cache: float = 0,
        check: Callable[[T], object] | None = None,
    ) -> T:
        """Send a POST. Only a `safe` one, which changes nothing, is ever sent twice or cached."""
        parts = self._parts(None, safe=safe)
        parts |= {"json": without_none(json), "headers": {**self._headers, **(headers or {})}}
        question = _Question("POST", self._url + path, parts, model, check)
        return await self._ask(question, cache if safe else 0)

    def diagnose(self, reply: "httpx.Response") -> ServiceError:
        """Say what a failing reply means. Override this where the status does not tell."""
        kind = refusal_of(reply.status_code)
        passing = kind in ("rate_limit", "outage")
        return ServiceError(
            kind, wait=retry_after(reply.headers, _PAUSE_SECONDS) if passing else None
        )

    def _parts(self, params: Mapping[str, Any] | None, *, safe: bool) -> RequestParts:
        return {
            "params": {**without_none(params or {}), **self._params},
            "headers": self._headers,
            "safe": safe,
            "limit": self.largest_reply,
        }

    async def _ask(self, question: _Question[T], cache: float) -> T:
        fetch = functools.partial(self._fetch, question)
        if cache and self._skill.agent.http.caching:
            return await self._cache.get(repr(question), cache, fetch)  # type: ignore[no-any-return]
        return (await fetch())[0]  # type: ignore[no-any-return]

    async def _fetch(self, question: _Question[Any]) -> tuple[Any, int]:
        began = monotonic()
        try:
            return await self._try(question)
        except ServiceError as error:
            harmless = question.parts["safe"] or error.kind == "unreachable"
            needed = max(monotonic() - began, _SHORTEST_TRY_SECONDS)
            if not harmless or error.wait is None or error.wait + needed > time_left():
                raise
            await asyncio.sleep(error.wait)
        return await self._try(question)

    async def _try(self, question: _Question[Any]) -> tuple[Any, int]:
        reply = None
        try:
            reply = await self._send(question)
            return await self._read(question, reply), len(reply.content)
        except NoAnswer as silence:
            wait = _PAUSE_SECONDS if silence.fault in ("unreachable", "broken") else None
            error = ServiceError(silence.fault, wait=wait)
            error.uncertain, detail = silence.uncertain, silence.cause
        except ServiceError as refusal:
            assert reply is not None
            error, detail = refusal, await off_loop_if_large(len(reply.content), _quote, reply)
            error.uncertain = not question.parts["safe"] and error.kind in ("outage", "unreadable")
        count_failure(self._skill.id, error.kind)
        log.warning(
            "service failed",
            skill=self._skill.id,
            service=self.name,
            problem=error.kind,
            detail=detail,
            fix=error.fix or self.advice.get(error.kind, ADVICE[error.kind]),
        )
        raise error

    async def _send(self, question: _Question[Any]) -> "httpx.Response":
        send = self._skill.agent.http.send_uncounted
        reply = await send(question.method, question.url, **question.parts)
        if self.follows_redirects and question.method == "GET":
            for _ in range(_MOST_REDIRECTS):
                if not (target := redirect_within_host(reply)):
                    break
                reply = await send("GET", target, **(question.parts | {"params": self._params}))
        return reply

    async def _read(self, question: _Question[Any], reply: "httpx.Response") -> Any:
        # A web page that says "not found" is about the address, not about what was asked for.
        is_page = reply.status_code == 404 and "html" in reply.headers.get("content-type", "")
        if reply.status_code in question.missing and not is_page:
            return None
        if not reply.is_success:
            raise self.diagnose(reply)
        validate, content = _adapter(question.model).validate_json, reply.content or b"null"
        try:
            value = await off_loop_if_large(len(content), validate, content)
        except ValidationError:
            raise ServiceError("unreadable") from None
        if question.check:
            question.check(value)
        return value


def _revealed(values: Mapping[str, str | SecretStr | None]) -> dict[str, str]:
    # A key that was pasted, or read from a file, often ends in a line break.
    return {
        name: (value.get_secret_value() if isinstance(value, SecretStr) else value).strip()
        for name, value in without_none(values).items()
    }


def _quote(reply: "httpx.Response") -> str:
    # Masked before it is cut, since half a key would no longer be recognised.
    text = redact(reply.content.decode(errors="replace")).lstrip()[:_LONGEST_QUOTE]
    said = "a web page" if text.startswith("<") else " ".join(text.split())
    return f"HTTP {reply.status_code}: {said}"
