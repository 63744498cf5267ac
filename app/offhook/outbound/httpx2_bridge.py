"""This module lends Offhook's transport to libraries that are built on httpx2, such as MCP's."""

import math
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import httpx
import httpx2

from offhook.outbound.failures import NoAnswer
from offhook.outbound.transport import AiohttpTransport


class Httpx2Bridge(httpx2.AsyncBaseTransport):
    """This streams replies over connections of its own, under the usual proxy and TLS rules.

    A `ConnectError` means that nothing was sent. A reply of more than `limit` bytes ends in a
    `ReadError` that a `NoAnswer` caused. A GET, which may be an endless stream, has no limit.
    """

    def __init__(self, limit: int) -> None:
        self._transport = AiohttpTransport()
        self._limit = limit

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        reads = request.method == "GET"
        ours = httpx.Request(
            request.method,
            str(request.url.copy_with(userinfo=b"")),  # The login has become a header by now.
            headers=request.headers.raw,
            content=await request.aread(),
            extensions={"limit": math.inf if reads else self._limit, "safe": reads},
        )
        with _httpx2_errors():
            reply = await self._transport.handle_async_request(ours)
        return httpx2.Response(
            reply.status_code, headers=reply.headers.raw, stream=_BridgedBody(reply)
        )

    async def aclose(self) -> None:
        await self._transport.aclose()


class _BridgedBody(httpx2.AsyncByteStream):
    """This is a reply's body, with its errors put in httpx2's terms."""

    def __init__(self, reply: httpx.Response) -> None:
        self._reply = reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _httpx2_errors():
            async for piece in self._reply.aiter_raw():
                yield piece

    async def aclose(self) -> None:
        await self._reply.aclose()


@contextmanager
def _httpx2_errors() -> Iterator[None]:
    try:
        yield
    except httpx.ConnectError as error:
        raise httpx2.ConnectError(str(error)) from None
    except httpx.TransportError as error:
        raise httpx2.ReadError(str(error)) from None
    except NoAnswer as error:
        kind = httpx2.ConnectError if error.fault == "unsendable" else httpx2.ReadError
        raise kind(error.cause or str(error)) from error
