"""This module defines a webhook's request and its reply, with no framework in between."""

from collections.abc import Awaitable, Callable
from time import monotonic
from urllib.parse import parse_qs

import msgspec
from starlette.types import Receive, Scope, Send

from offhook.deadlines import Overdue, by
from offhook.loading.host import AgentHost
from offhook.web.access_log import RequestLine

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


class WebhookRequest(msgspec.Struct):
    """This is one request on the fast path, where a framework would double its cost."""

    method: str
    path: str
    query_string: bytes
    headers: dict[bytes, bytes]
    """The names are in lower case."""
    _body: bytes = b""
    _receive: Receive | None = None
    """This brings the body, if that has yet to be read."""
    scheme: str = "http"
    mount: str = ""
    """This is the path under which another application serves Offhook."""
    log_line: RequestLine = msgspec.field(default_factory=RequestLine)

    @classmethod
    def from_asgi(cls, scope: Scope, receive: Receive) -> "WebhookRequest":
        head = scope["method"], scope["path"], scope["query_string"], dict(scope["headers"])
        return cls(*head, b"", receive, scope["scheme"], scope.get("root_path", ""))

    def query(self, name: str) -> str:
        """Return a value from the URL's query, or an empty text."""
        query: dict[str, list[str]] = parse_qs(self.query_string.decode("latin-1"))
        return query.get(name, [""])[0][:256]

    async def body(self, *, authenticated: bool = True) -> bytes:
        """Read the body, stopping as soon as it is known to be too large."""
        if self._receive is None:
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
                self._body, self._receive = b"".join(chunks), None
                return self._body
        # The platform may send its credentials only after a challenge.
        raise Refusal(413, "The body is over 32 MiB.") if authenticated else unauthorized()


WebhookHandler = Callable[[AgentHost, WebhookRequest], Awaitable[bytes]]


def reply_headers(status: int) -> list[tuple[bytes, bytes]]:
    """Return the headers of a reply with this status, apart from its length."""
    return [_JSON, _PRIVATE, *_EXTRA_HEADERS.get(status, ())]


async def respond(send: Send, status: int, body: bytes) -> None:
    headers = [*reply_headers(status), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
