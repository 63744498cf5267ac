"""This module limits a connection's waits in uvicorn, and sends each reply in one packet."""

import asyncio
from functools import lru_cache
from time import monotonic
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from offhook.telemetry.batches import Batcher

LARGEST_HEAD = 1024 * 1024
HEAD_SECONDS = 30


class LimitedProtocol(HttpToolsProtocol):
    """This is uvicorn's connection, which alone would wait for ever for a head of any size."""

    _head_size = 0
    _head_timer: asyncio.TimerHandle | None = None
    _idle_timer: asyncio.TimerHandle
    _answered_at = 0.0
    _is_reading_head = False
    _is_reading_request = False

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.transport = _Corked(transport, self.loop)  # type: ignore[assignment]
        self._await_head()
        self._idle_timer = self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._is_reading_head or self.cycle is None:
            self._await_head()
            self._head_size += len(data)
            if self._head_size > LARGEST_HEAD:
                self.send_400_response("The request's headers are over 1 MiB.")
        else:
            self.stop_waiting_for_head()

    def on_message_begin(self) -> None:
        self._is_reading_head = self._is_reading_request = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._is_reading_head = False
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._is_reading_request = False
        super().on_message_complete()

    def is_between_requests(self) -> bool:
        """Say whether every request so far has been read and answered, and the client keeps up."""
        is_answering = self.cycle is not None and not self.cycle.response_complete
        return not (self._is_reading_request or is_answering or self.flow.write_paused)

    def on_response_complete(self) -> None:
        """Note the time. uvicorn would set a timer after each reply, and cancel it at the next."""
        self._answered_at = monotonic()
        if self.pipeline:
            super().on_response_complete()
        elif not self.transport.is_closing():
            self.server_state.total_requests += 1
            self.flow.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self.stop_waiting_for_head()
        self._idle_timer.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self) -> None:
        is_busy = self._head_timer or (self.cycle and not self.cycle.response_complete)
        left = self.timeout_keep_alive - (0 if is_busy else monotonic() - self._answered_at)
        if left > 0:
            self._idle_timer = self.loop.call_later(left, self._close_if_idle)
        else:
            self.transport.close()

    def _await_head(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(HEAD_SECONDS, self.shutdown)

    def stop_waiting_for_head(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer, self._head_size = None, 0


class _Corked:
    """This holds a reply's head until the event loop's next turn, when its body is there too.

    It has only the methods that uvicorn calls once a connection is made.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._flush_soon = _flusher(loop).add
        self._held: list[bytes] = []
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._held:
            self._flush_soon(self)
        self._held.append(data)

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        if self._held and not self.is_closing():
            self._transport.write(b"".join(self._held))
        self._held.clear()


@lru_cache(maxsize=1)
def _flusher(_loop: asyncio.AbstractEventLoop) -> Batcher[_Corked]:
    """Return this loop's sender of held replies.

    One callback sends all the replies that a turn of this loop has made.
    """

    def flush_all(transports: list[_Corked]) -> None:
        for transport in transports:
            transport.flush()

    return Batcher(flush_all, seconds=0)
