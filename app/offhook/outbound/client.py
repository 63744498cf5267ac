"""This is the one outbound HTTP client. Its libraries load when the first skill needs them."""

import asyncio
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypedDict, Unpack

from offhook.deadlines import time_left
from offhook.errors import ToolError
from offhook.outbound.basic_auth import basic_auth
from offhook.outbound.exchanges import exchange_log
from offhook.outbound.failures import NoAnswer, count_failure, refusal_of
from offhook.telemetry.context import running_skill

if TYPE_CHECKING:
    import httpx
    import httpx2

LARGEST_REPLY = 4 * 1024 * 1024
USER_AGENT = "Offhook"


# Time for the tool to explain a slow service itself, before its own deadline passes.
MARGIN_SECONDS = 0.05
_HEADERS = {"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"}
_REPLAYABLE = ("timeout", "unreachable")
_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class TokenSource(Protocol):
    """This gives bearer tokens, as `OAuth2` does."""

    async def token(self, refused: str | None = None) -> str: ...


class RequestParts(TypedDict, total=False):
    """These are the keyword arguments of `HttpClient.send`. Any other is a `TypeError`."""

    params: Mapping[str, Any] | None
    headers: Mapping[str, str] | None
    json: Any
    form: Mapping[str, Any] | None
    content: bytes | None
    auth: tuple[str, str] | TokenSource | None
    """This is a user and a password for Basic authentication, or a source of bearer tokens."""
    safe: bool | None
    """This says whether the request changes nothing. By default only GET and HEAD are safe."""
    limit: int
    """This is the most bytes that the reply may have, once decompressed."""
    timeout: float | None
    """By default, this is what is left of the running tool's deadline."""


_PART_NAMES = frozenset(RequestParts.__annotations__)
_BODIES = ("json", "form", "content")


class HttpClient:
    """This client keeps no cookies, follows no redirects and logs nothing.

    It resends a request in one case alone: with a new token, when a 401 has refused the old one.
    """

    def __init__(
        self, transport: "httpx.AsyncBaseTransport | None" = None, *, caching: bool = True
    ) -> None:
        self._transport = transport
        self.caching = caching
        """Whether services may reuse replies. A test that changes its mocks turns that off."""

    async def prepare(self) -> None:
        """Load the libraries now, off the event loop, so that the first call need not."""
        if self._transport is None:
            transport = await asyncio.to_thread(_network_transport)
            self._transport = self._transport or transport

    async def send(self, method: str, url: str, **parts: Unpack[RequestParts]) -> "httpx.Response":
        """Send one request and read its whole reply, whatever the status, or raise `NoAnswer`."""
        try:
            response = await self.send_uncounted(method, url, **parts)
        except NoAnswer as error:
            count_failure(running_skill.get(), error.fault)
            raise
        if response.status_code >= 400:
            count_failure(running_skill.get(), refusal_of(response.status_code))
        return response

    async def send_uncounted(
        self, method: str, url: str, **parts: Unpack[RequestParts]
    ) -> "httpx.Response":
        """Do as `send` does, for a caller that knows better than the status what has failed."""
        _check_names(parts)
        if (auth := parts.get("auth")) is None:
            return await self._exchange(method, url, parts)
        if isinstance(auth, tuple | list):
            return await self._exchange(method, url, _authorized(parts, basic_auth(*auth)))
        token = await auth.token()
        response = await self._exchange(method, url, _authorized(parts, f"Bearer {token}"))
        if response.status_code != 401:
            return response
        token = await auth.token(refused=token)
        return await self._exchange(method, url, _authorized(parts, f"Bearer {token}"))

    async def httpx2_transport(self, limit: int = LARGEST_REPLY) -> "httpx2.AsyncBaseTransport":
        """Return a streaming transport for a library that is built on httpx2.

        It always reaches the real network, and whoever asked for it closes it.
        """
        return await asyncio.to_thread(_httpx2_transport, limit)

    async def _exchange(self, method: str, url: str, parts: RequestParts) -> "httpx.Response":
        await self.prepare()
        safe = method in ("GET", "HEAD") if (given := parts.get("safe")) is None else given
        request = _request(method, url, parts, safe)
        seconds = parts.get("timeout") or time_left() - MARGIN_SECONDS
        if seconds <= 0:
            raise NoAnswer("timeout", safe=True)
        if (log := exchange_log.get()) is None:
            return await self._transmit(request, seconds, safe)
        try:
            response = await self._transmit(request, seconds, safe)
        except NoAnswer as error:
            log.note(request, error.fault if error.fault in _REPLAYABLE else "broken")
            raise
        log.note(request, response)
        return response

    async def _transmit(
        self, request: "httpx.Request", seconds: float, safe: bool
    ) -> "httpx.Response":
        import httpx

        assert self._transport is not None
        try:
            async with asyncio.timeout(seconds):
                response = await self._transport.handle_async_request(request)
                try:
                    await response.aread()
                finally:
                    await response.aclose()
        except TimeoutError:
            raise NoAnswer("timeout", safe=safe) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
            raise NoAnswer("unreachable", safe=safe, cause=_cause(error)) from None
        except ToolError:
            raise
        except Exception as error:
            raise NoAnswer("broken", safe=safe, cause=_cause(error)) from None
        response.request = request
        return response

    async def close(self) -> None:
        if self._transport:
            await self._transport.aclose()


def _check_names(parts: RequestParts) -> None:
    if unknown := parts.keys() - _PART_NAMES:
        known = ", ".join(RequestParts.__annotations__)
        raise TypeError(f'send() takes no "{min(unknown)}"; it takes {known}')
    if sum(parts.get(name) is not None for name in _BODIES) > 1:
        raise TypeError("send() takes one body: json, form or content")


def _authorized(parts: RequestParts, authorization: str) -> RequestParts:
    given = (parts.get("headers") or {}).items()
    headers = {name: value for name, value in given if name.lower() != "authorization"}
    return parts | {"headers": headers | {"Authorization": authorization}}


def _request(method: str, url: str, parts: RequestParts, safe: bool) -> "httpx.Request":
    import httpx

    given = parts.get("headers") or {}
    if not all(_TOKEN.fullmatch(name) and not _CONTROL.search(given[name]) for name in given):
        raise NoAnswer("unsendable", safe=True, cause="a header is not valid")
    try:
        params = parts.get("params")
        address, defaults = _address(url, params) if params or "?" in url else _usual_address(url)
        named = {name.lower() for name in given}
        headers = {name: value for name, value in defaults.items() if name.lower() not in named}
        return httpx.Request(
            method,
            address,
            headers=[(n.encode(), v.strip().encode()) for n, v in (headers | dict(given)).items()],
            json=parts.get("json"),
            data=parts.get("form"),
            content=parts.get("content"),
            extensions={"limit": parts.get("limit", LARGEST_REPLY), "safe": safe},
        )
    except httpx.InvalidURL:
        raise NoAnswer("unsendable", safe=True, cause="the URL is not valid") from None
    except (TypeError, ValueError) as error:
        raise NoAnswer("unsendable", safe=True, cause=_cause(error)) from None


def _address(url: str, params: Mapping[str, Any] | None) -> tuple["httpx.URL", dict[str, str]]:
    """Return the address to ask, and the headers that are sent to it unless others are given."""
    import httpx

    if params and "?" not in url and "#" not in url:  # Merging would parse the URL twice.
        url, params = f"{url}?{httpx.QueryParams(params)}", None
    address = httpx.URL(url).copy_merge_params(params) if params else httpx.URL(url)
    if address.scheme not in ("http", "https") or not address.raw_host:
        raise httpx.InvalidURL("")
    if not address.userinfo:
        return address, _HEADERS
    # aiohttp would encode the login as Latin-1, and refuse it beside an Authorization header.
    login = basic_auth(address.username, address.password)
    return address.copy_with(userinfo=b""), _HEADERS | {"Authorization": login}


@lru_cache(maxsize=256)
def _usual_address(url: str) -> tuple["httpx.URL", dict[str, str]]:
    """Parse an address through a cache.

    An address without a query tends to come again, and parsing it is a sixth of a request.
    """
    return _address(url, None)


def _cause(error: BaseException) -> str:
    return type(error.__cause__ or error).__name__


def _network_transport() -> "httpx.AsyncBaseTransport":
    from offhook.outbound.transport import AiohttpTransport

    return AiohttpTransport()


def _httpx2_transport(limit: int) -> "httpx2.AsyncBaseTransport":
    from offhook.outbound.httpx2_bridge import Httpx2Bridge

    return Httpx2Bridge(limit)
