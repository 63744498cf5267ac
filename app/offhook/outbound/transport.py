"""This is the transport that reaches real servers. It uses aiohttp, as httpx's own is too slow."""

import zlib
from collections.abc import AsyncIterator, Awaitable, Callable

import aiohttp
import httpx
from yarl import URL

from offhook.outbound.failures import NoAnswer
from offhook.outbound.proxies import ProxyRules
from offhook.outbound.tls import tls_context

# Servers commonly drop idle connections after five seconds, and a write sent down one that is
# closing would have an unknown outcome.
_IDLE_SECONDS = 4
_CONNECT_SECONDS = 4
_LONGEST_HEADER = 128 * 1024
_MOST_HEADERS = 512
_INFLATED_PIECE = 64 * 1024
_NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)


class AiohttpTransport(httpx.AsyncBaseTransport):
    """This sends each request once, and gives its reply as a stream of decompressed bytes.

    A request's `limit` and `safe` extensions are as in `RequestParts`.
    """

    def __init__(self) -> None:
        self._tls = tls_context()
        self._proxies = ProxyRules()
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._session = self._session or self._open()
        url = URL(str(request.url), encoded=True)
        try:
            reply = await self._session.request(
                request.method,
                url,
                headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
                data=request.content or None,
                allow_redirects=False,
                proxy=self._proxies.proxy_for(url),
            )
        except _NEVER_CONNECTED as error:
            raise httpx.ConnectError("no connection was made") from error
        return httpx.Response(
            reply.status,
            headers=[pair for pair in reply.raw_headers if pair[0].lower() != b"content-encoding"],
            stream=_ReplyBody(reply, request.extensions["limit"], request.extensions["safe"]),
        )

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._tls),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Content-Type"),
            auto_decompress=False,
            middlewares=(_send_once,),
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
            max_headers=_MOST_HEADERS,
        )


class _ReplyBody(httpx.AsyncByteStream):
    """This reads a body up to a limit. httpx would inflate a few kilobytes into gigabytes."""

    def __init__(self, reply: aiohttp.ClientResponse, limit: float, safe: bool) -> None:
        self._reply = reply
        self._limit = limit
        self._safe = safe

    async def __aiter__(self) -> AsyncIterator[bytes]:
        encoding = ",".join(self._reply.headers.getall("content-encoding", ())).lower()
        if "," in encoding or encoding in ("br", "zstd"):
            cause = "only gzip and deflate replies can be read"
            raise NoAnswer("broken", safe=self._safe, cause=cause)
        inflater, size = None, 0
        try:
            while received := await self._reply.content.readany():
                if encoding in ("gzip", "deflate"):
                    inflater = inflater or zlib.decompressobj(zlib.MAX_WBITS | 32)
                while received and not (inflater and inflater.eof):
                    piece = inflater.decompress(received, _INFLATED_PIECE) if inflater else received
                    received = inflater.unconsumed_tail if inflater else b""
                    if (size := size + len(piece)) > self._limit:
                        raise NoAnswer("too_large", safe=self._safe)
                    yield piece
        except (aiohttp.ClientError, zlib.error) as error:
            raise httpx.ReadError("the reply was cut off") from error
        if inflater and not inflater.eof:
            raise NoAnswer("broken", safe=self._safe)

    async def aclose(self) -> None:
        self._reply.release()


async def _send_once(
    request: aiohttp.ClientRequest,
    send: Callable[[aiohttp.ClientRequest], Awaitable[aiohttp.ClientResponse]],
) -> aiohttp.ClientResponse:
    """Send a request once. aiohttp would resend a PUT or DELETE after a dropped connection."""
    try:
        return await send(request)
    except _NEVER_CONNECTED:
        raise
    except aiohttp.ClientError as error:
        raise httpx.ReadError("the connection broke") from error
