"""The transport that reaches real servers: aiohttp, since httpx's own collapses under load."""

import zlib
from collections.abc import Awaitable, Callable

import aiohttp
import httpx
from yarl import URL

from offhook.outbound.failures import NoAnswer

# Servers commonly drop idle connections after five seconds, and a write sent down one that is
# closing would have an unknown outcome.
_IDLE_SECONDS = 4
_CONNECT_SECONDS = 4
_NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)


class Network(httpx.AsyncBaseTransport):
    """Reads whole replies. A request's `limit` and `safe` extensions are as in `RequestParts`."""

    def __init__(self) -> None:
        self._trust = httpx.create_ssl_context()
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._session = self._session or self._open()
        limit, safe = request.extensions["limit"], request.extensions["safe"]
        try:
            reply = await self._session.request(
                request.method,
                URL(str(request.url), encoded=True),
                headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
                data=request.content or None,
                allow_redirects=False,
            )
        except _NEVER_CONNECTED as error:
            raise httpx.ConnectError("no connection") from error
        body = bytearray()
        async with reply:
            while chunk := await reply.content.readany():
                body += chunk
                if len(body) > limit:
                    raise NoAnswer("too_large", safe=safe)
        encoding = ",".join(reply.headers.getall("content-encoding", ())).lower()
        return httpx.Response(
            reply.status,
            headers=[pair for pair in reply.raw_headers if pair[0].lower() != b"content-encoding"],
            content=_inflated(bytes(body), encoding, limit, safe),
        )

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._trust
            ),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Content-Type"),
            auto_decompress=False,
            middlewares=(_once,),
        )


async def _once(
    request: aiohttp.ClientRequest,
    send: Callable[[aiohttp.ClientRequest], Awaitable[aiohttp.ClientResponse]],
) -> aiohttp.ClientResponse:
    """Left alone, aiohttp would resend a PUT or DELETE after a dropped connection."""
    try:
        return await send(request)
    except _NEVER_CONNECTED:
        raise
    except aiohttp.ClientError as error:
        raise httpx.ReadError("the connection broke") from error


def _inflated(body: bytes, encoding: str, limit: int, safe: bool) -> bytes:
    """httpx would inflate without a limit, and a few kilobytes can hold gigabytes."""
    if "," in encoding or encoding in ("br", "zstd"):
        raise NoAnswer("broken", safe=safe, cause="only gzip and deflate replies can be read")
    if encoding in ("gzip", "deflate") and body:
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        body = inflater.decompress(body, limit + 1)
        if not inflater.eof or len(body) > limit:
            raise NoAnswer("too_large" if len(body) > limit else "broken", safe=safe)
    return body
