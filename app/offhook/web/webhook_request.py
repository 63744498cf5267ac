"""This module reads a webhook's request and sends its reply, straight on ASGI."""

from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any
from urllib.parse import parse_qs

from starlette.types import Receive, Scope, Send

from offhook.deadlines import Overdue, by
from offhook.loading.host import AgentHost

LARGEST_BODY = 32 * 1024 * 1024
LARGEST_OPEN_BODY = 1024 * 1024
BODY_SECONDS = 30

_JSON = (b"content-type", b"application/json")
_PRIVATE = (b"cache-control", b"no-store")
_EXTRA_HEADERS = {
    401: [(b"www-authenticate", b'Basic realm="Offhook"')],
    405: [(b"allow", b"POST")],
    408: [(b"connection", b"close")],
    503: [(b"retry-after", b"1")],
}


class Refusal(Exception):
    """This ends a request with this status and a JSON body that gives the reason."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def unauthorized() -> Refusal:
    return Refusal(401, "Valid credentials are required.")


class WebhookRequest:
    """This is one request on the fast path, where a framework would double its cost."""

    __slots__ = ("_body", "_receive", "facts", "headers", "scope")

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.scope = scope
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.facts: dict[str, Any] = {}
        """This is what the request's log line says, besides its route, status and time."""
        self._receive = receive
        self._body: bytes | None = None

    def query(self, name: str) -> str:
        """Return a value from the URL's query, or an empty text."""
        query: dict[str, list[str]] = parse_qs(self.scope["query_string"].decode("latin-1"))
        return query.get(name, [""])[0][:256]

    async def body(self, *, authenticated: bool = True) -> bytes:
        """Read the body, stopping as soon as it is known to be too large."""
        if self._body is not None:
            return self._body
        limit = LARGEST_BODY if authenticated else LARGEST_OPEN_BODY
        declared = self.headers.get(b"content-length", b"")
        size = int(declared) if declared.isdigit() and len(declared) < 20 else 0
        chunks: list[bytes] = []
        received, end = 0, monotonic() + BODY_SECONDS
        while size <= limit:
            try:
                message = await by(end, self._receive())
            except Overdue:
                raise Refusal(408, f"The body took over {BODY_SECONDS} s to arrive.") from None
            if message["type"] == "http.disconnect":
                raise Refusal(400, "The client left before sending the whole body.")
            chunks.append(chunk := message.get("body", b""))
            size = received = received + len(chunk)
            if size <= limit and not message.get("more_body"):
                self._body = b"".join(chunks)
                return self._body
        # The platform may send its credentials only after a challenge.
        raise Refusal(413, "The body is over 32 MiB.") if authenticated else unauthorized()


Route = Callable[[AgentHost, WebhookRequest], Awaitable[bytes]]


async def respond(send: Send, status: int, body: bytes) -> None:
    headers = [_JSON, _PRIVATE, (b"content-length", b"%d" % len(body))]
    if status != 200:
        headers += _EXTRA_HEADERS.get(status, ())
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
