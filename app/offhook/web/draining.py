"""This module takes a server out of service over OFFHOOK_DRAIN_SECONDS, and fails no request.

uvicorn goes on answering for that long, then closes the port. That resets each connection which
the kernel has accepted and the server has not read, and a proxy will not post those requests
again. So the port first stops taking connections, and closes once it has served those it has.

Only a socket filter can do that, since a socket that listens goes on completing handshakes.
Without the filter, a busy server resets a connection at nearly every stop.
"""

import asyncio
import socket
import struct
import sys
import time
from array import array
from contextlib import suppress
from typing import Any

import uvicorn

from offhook.web.whole_requests import WholeRequestProtocol

_SETTLE_SECONDS = 0.5
_FIRST_REQUEST_SECONDS = 5

_SO_ATTACH_FILTER = 26
_DROP_SYN = (  # Classic BPF, over a packet from its TCP header on.
    (0x30, 0, 0, 13),  # Load the flags.
    (0x45, 0, 1, 0x02),  # Unless SYN is set, skip a line.
    (0x06, 0, 0, 0),  # Drop it.
    (0x06, 0, 0, 0xFFFFFFFF),  # Keep it.
)


def lame_duck_seconds(drain_seconds: int) -> float:
    return drain_seconds and drain_seconds + _SETTLE_SECONDS


class DrainingProtocol(WholeRequestProtocol):
    """This tells the application of a drain, as `draining` in a request's state."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        if self.server_state.lame_duck:
            self.app_state["draining"] = True

    def retire(self, within: float) -> None:
        super().retire(within)
        self.app_state["draining"] = True

    def shutdown(self) -> None:
        if self.server_state.lame_duck and not self.cycle:  # Its request is on the way.
            self.loop.call_later(_FIRST_REQUEST_SECONDS, super().shutdown)
        else:
            super().shutdown()


class DrainingServer(uvicorn.Server):
    """This server stops taking connections just before it closes its port."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        loop = asyncio.get_running_loop()
        loop.call_later(_drain_seconds(self.config), _take_no_more, sockets or [])
        await super().shutdown(sockets)


def close_after_drain(config: uvicorn.Config, listeners: list[socket.socket]) -> None:
    """Wait out the drain in the workers' parent, and then let go of the port."""
    time.sleep(_drain_seconds(config))
    _take_no_more(listeners)
    # Left open here, the port would queue connections for workers that have stopped taking any.
    for listener in listeners:
        listener.close()


def _drain_seconds(config: uvicorn.Config) -> float:
    return max(0, config.timeout_lame_duck - _SETTLE_SECONDS)


def _take_no_more(listeners: list[socket.socket]) -> None:
    """Ignore new handshakes. Their senders try again, and are refused by the closed port."""
    if sys.platform == "linux":
        program = array("B", b"".join(struct.pack("HBBI", *line) for line in _DROP_SYN))
        pointer = struct.pack("HP", len(_DROP_SYN), program.buffer_info()[0])
        for listener in listeners:
            with suppress(OSError):  # It is closed already, or a sandbox allows no filter.
                listener.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, pointer)
