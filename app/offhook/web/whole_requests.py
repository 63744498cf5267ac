"""This module answers a webhook straight from its connection, when the request arrives whole.

ASGI's scope, messages and checks on headers are a quarter of a fetch's cost, and a request that
is all there needs none of them. Any other request goes to uvicorn as if this module were not
here: one that comes in pieces, waits behind another, ends its connection or is not a webhook's.
"""

import asyncio
import re
from functools import lru_cache
from time import monotonic
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from offhook.web.connection import LimitedProtocol
from offhook.web.webhook_request import LARGEST_OPEN_BODY, WebhookRequest, reply_headers
from offhook.web.webhooks import Target, Webhooks

_PLAIN_URL = re.compile(rb"(/[\w./-]*+)(?:\?|$)([\w=&%.+-]*+)")


class WholeRequestProtocol(LimitedProtocol):
    """This is a connection to an `Offhook` application."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._reader = _WholeRequestReader()

    def data_received(self, data: bytes) -> None:
        webhooks: Webhooks | None = self.app.webhooks
        request = self._reader.read(data) if self.is_between_requests() else None
        if request and webhooks and (target := webhooks.target_of(request)):
            self.stop_waiting_for_head()
            self.cycle = turn = _Turn()  # type: ignore[assignment]
            turn.task = self.loop.create_task(self._answer(turn, webhooks, target, request))
            self.tasks.add(turn.task)
        else:
            super().data_received(data)

    async def _answer(
        self, turn: "_Turn", webhooks: Webhooks, target: Target, request: WebhookRequest
    ) -> None:
        stays_open = False
        try:
            status, body = await webhooks.answer(target, request)
            stays_open = turn.keep_alive and monotonic() < self.deadline
            head = _head(status, stays_open, *self.server_state.default_headers)
            self.transport.write(b"%bcontent-length: %d\r\n\r\n%b" % (head, len(body), body))
        finally:
            turn.response_complete = True
            self.tasks.discard(turn.task)
            if not stays_open:
                self.transport.close()
            self.on_response_complete()


class _Turn:
    """This stands in for uvicorn's record of the request that a connection is answering.

    Through it, uvicorn queues the next request behind this one, and closes when it is over.
    """

    task: asyncio.Task[None]
    keep_alive = True
    response_started = False
    response_complete = False
    disconnected = False
    message_event = asyncio.Event()
    """uvicorn sets this when the client leaves. Nothing waits for it."""


class _WholeRequestReader:
    """This reads some bytes as one request. The parser calls the methods that begin with `on_`."""

    def __init__(self) -> None:
        self._url: list[bytes] = []
        self._body: list[bytes] = []
        self.on_url, self.on_body = self._url.append, self._body.append
        self._parser = httptools.HttpRequestParser(self)

    def read(self, data: bytes) -> WebhookRequest | None:
        """Return the request, if the bytes are exactly one of the ordinary kind."""
        if len(data) > LARGEST_OPEN_BODY:
            return None
        self._begun, self._method = 0, b""
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._method = b""
        url, body = _PLAIN_URL.fullmatch(b"".join(self._url)), b"".join(self._body)
        self._url.clear()
        self._body.clear()
        if url and self._begun == 1 and self._method in (b"POST", b"GET"):
            method, path = self._method.decode(), url[1].decode()
            return WebhookRequest(method, path, url[2], self._headers, body)
        self._parser = httptools.HttpRequestParser(self)  # The old one may be in mid-request.
        return None

    def on_message_begin(self) -> None:
        self._begun += 1
        self._headers: dict[bytes, bytes] = {}

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.lower()] = value.rstrip(b" \t")

    def on_message_complete(self) -> None:
        parser = self._parser
        # uvicorn closes after HTTP/1.0, even if a Connection header asks it not to.
        is_old = b"connection" in self._headers and parser.get_http_version() == "1.0"
        if parser.should_keep_alive() and not is_old:
            self._method = parser.get_method()


@lru_cache(maxsize=32)
def _head(status: int, stays_open: bool, *server_headers: tuple[bytes, bytes]) -> bytes:
    """Return a reply's head up to its length. The server's date changes once a second."""
    headers = dict([*server_headers, *reply_headers(status)])
    if not stays_open:
        headers[b"connection"] = b"close"
    return STATUS_LINE[status] + b"".join(b"%b: %b\r\n" % header for header in headers.items())
