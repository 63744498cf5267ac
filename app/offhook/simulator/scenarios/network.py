"""This module stands in for the network. Mocks answer, and anything else is refused."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from typing import Any
from urllib.parse import parse_qs, unquote

import httpx

from offhook.simulator.scenarios.differences import Difference, Place, as_shown, differences
from offhook.simulator.scenarios.format import Mock
from offhook.simulator.scenarios.patterns import Fields, RequestPattern

_FAILURES = {"unreachable": httpx.ConnectError, "timeout": TimeoutError, "broken": httpx.ReadError}
_WAYS_OUT = {
    "socket.connect": "opened a connection",
    "socket.sendto": "sent a packet",
    "socket.getaddrinfo": "looked up a host",
    "socket.gethostbyname": "looked up a host",
    "subprocess.Popen": "started a program",
    "os.system": "started a program",
}
_sealed: list["MockNetwork"] = []


class MockNetwork(httpx.AsyncBaseTransport):
    """This answers a step's requests from its mocks, and notes all that was tried."""

    def __init__(self) -> None:
        self.expect([])

    def expect(self, mocks: Sequence[Mock]) -> None:
        """Start afresh. The first of these mocks that matches a request answers it."""
        self._mocks = list(mocks)
        self.requests: list[httpx.Request] = []
        self.unmocked: list[str] = []
        self.escapes: list[str] = []
        """What code tried to do without Offhook's HTTP client."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self.requests.append(request)
        for mock in self._mocks:
            if not any(request_differences(mock.request, request)):
                if mock.once:
                    self._mocks.remove(mock)
                if mock.fail:
                    raise _FAILURES[mock.fail]("mocked")
                return httpx.Response(
                    mock.status, headers=mock.headers, json=mock.json_, text=mock.text
                )
        self.unmocked.append(described(request))
        raise httpx.ConnectError("no mock answers this request")

    @contextmanager
    def sealed(self) -> Iterator[None]:
        """Stop code that has a client of its own from acting for real. This is no sandbox."""
        _watch_sockets()
        _sealed.append(self)
        try:
            yield
        finally:
            _sealed.remove(self)

    @contextmanager
    def unsealed(self) -> Iterator[None]:
        """Open the network for a simulated caller's model. No tool runs meanwhile."""
        _sealed.remove(self)
        try:
            yield
        finally:
            _sealed.append(self)


@cache
def _watch_sockets() -> None:
    def refuse(event: str, _: object) -> None:
        if _sealed and event in _WAYS_OUT:
            _sealed[-1].escapes.append(_WAYS_OUT[event])
            raise PermissionError("scenario tests run with no network and start no programs")

    sys.addaudithook(refuse)


def described(request: httpx.Request) -> str:
    body = _json_in(request) or request.content.decode(errors="replace")
    return f"{request.method} {request.url}{f' {as_shown(body)}' if body else ''}"


def request_differences(
    pattern: RequestPattern, request: httpx.Request, at: Place = ()
) -> Iterator[Difference]:
    url, _, query = pattern.url.partition("?")
    actual_url, _, actual_query = str(request.url).partition("?")
    if url.startswith("/"):
        actual_url = request.url.raw_path.decode().partition("?")[0]
    glob = url.replace("[", "[[]")
    same_url = fnmatchcase(actual_url, glob) or fnmatchcase(unquote(actual_url), glob)
    if not same_url or pattern.method not in (None, request.method):
        wanted = f"{pattern.method or ''} {url}".strip()
        yield Difference(at, wanted, f"{request.method} {actual_url}")
        return
    if query or pattern.query is not None:
        expected = {**parse_qs(query, keep_blank_values=True), **(pattern.query or {})}
        yield from _field_differences(expected, actual_query, (*at, "query"))
    if pattern.headers:
        yield from differences(pattern.headers, request.headers, (*at, "headers"))
    if pattern.json_ is not None:
        yield from differences(pattern.json_, _json_in(request), (*at, "json"))
    if pattern.form is not None:
        form = request.content.decode(errors="replace")
        yield from _field_differences(pattern.form, form, (*at, "form"))


def _field_differences(expected: Fields, encoded: str, at: Place) -> Iterator[Difference]:
    """Compare a form or a query with what was expected. A repeated field is a list."""

    def plain(fields: Mapping[str, list[str] | None]) -> dict[str, Any]:
        return {name: it[0] if it and len(it) == 1 else it or None for name, it in fields.items()}

    return differences(plain(expected), plain(parse_qs(encoded, keep_blank_values=True)), at)


def _json_in(request: httpx.Request) -> Any:
    try:
        return json.loads(request.content)
    except ValueError:
        return None
