"""This module connects to an MCP server over streamable HTTP."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from offhook_skills.mcp_gateway.failures import LARGEST_REPLY
from offhook_skills.mcp_gateway.options import ServerOptions

statuses: ContextVar[list[int]] = ContextVar("statuses")
"""This collects the HTTP statuses of a task's requests, as the client reports them all alike."""


@asynccontextmanager
async def over_http(
    server: ServerOptions, transport: httpx2.AsyncBaseTransport
) -> AsyncIterator[tuple[Any, Any]]:
    """Open the streams of a session. The transport is closed with them."""
    headers = httpx2.Headers({"Accept-Encoding": "identity", "User-Agent": "Offhook"})
    headers.update({name: value.strip() for name, value in server.headers.items()})
    async with (
        httpx2.AsyncClient(
            headers=headers,
            transport=transport,
            trust_env=False,
            event_hooks={"response": [_note_status]},
        ) as client,
        streamable_http_client(
            server.url or "",
            http_client=client,
            max_sse_event_size=LARGEST_REPLY,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


async def _note_status(reply: httpx2.Response) -> None:
    if reply.request.method == "POST":
        statuses.get([]).append(reply.status_code)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Drop a log line's traceback.

    It would quote a piece of what the server sent, and half a secret cannot be masked.
    """
    record.exc_info = None
    return True


logging.getLogger("mcp.client.streamable_http").addFilter(_without_traceback)
