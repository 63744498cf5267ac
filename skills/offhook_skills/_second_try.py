"""This module gives one more try to a request that a busy or failing service has turned away."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import TYPE_CHECKING

from offhook import time_left

if TYPE_CHECKING:
    import httpx

_USUAL_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 2
_SHORTEST_TRY_SECONDS = 0.25


async def with_second_try(
    send: Callable[[], Awaitable["httpx.Response"]], *, is_read: bool
) -> "httpx.Response":
    """Send a request, and again if the trouble may pass and the pause that it needs is short.

    A write is sent again only after throttling, since then it certainly changed nothing.
    """
    began = monotonic()
    reply = await send()
    if not (_is_throttled(reply) or (is_read and reply.is_server_error)):
        return reply
    asked = reply.headers.get("retry-after", "").strip()
    if asked and not asked.isdecimal():  # A date is given only for a long wait.
        return reply
    pause = float(asked or _USUAL_PAUSE_SECONDS)
    needed = pause + max(monotonic() - began, _SHORTEST_TRY_SECONDS)
    if pause > _LONGEST_PAUSE_SECONDS or needed > time_left():
        return reply
    await asyncio.sleep(pause)
    return await send()


def _is_throttled(reply: "httpx.Response") -> bool:
    """Google Calendar throttles with 403 as well as with 429."""
    status = reply.status_code
    return status == 429 or (status == 403 and b"ratelimitexceeded" in reply.content.lower())
