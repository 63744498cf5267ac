"""This module writes the log to standard error, and never makes a call wait for its reader."""

import atexit
import os
import select
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from prometheus_client import Counter

_MOST_WAITING_BYTES = 4 * 1024 * 1024
_EXIT_SECONDS = 1


class LogWriter:
    """This writes to a file directly, and to a pipe, socket or terminal from a thread.

    If the reader falls too far behind, lines are dropped and counted. Once it has caught up,
    `report` is called with their number.
    """

    def __init__(self, report: Callable[[int], None]) -> None:
        self._report = report
        self._reset()
        os.register_at_fork(after_in_child=self._reset)
        atexit.register(self._finish)

    def _reset(self) -> None:
        self._stream: TextIO | None = None
        self._descriptor: int | None = None
        self._changed = threading.Condition()
        self._waiting: deque[tuple[int, bytes]] = deque()
        self._size = 0
        self._dropped = 0
        self._thread: threading.Thread | None = None

    def write(self, lines: str) -> None:
        """Write text that ends in a line break."""
        if (stream := sys.stderr) is not self._stream:
            self._descriptor, self._stream = _descriptor_that_may_block(stream), stream
        if self._descriptor is not None:
            self._hand_over(self._descriptor, lines.encode(errors="backslashreplace"))
            return
        try:
            stream.write(lines)
        except OSError:  # A full disk must not fail a call.
            _dropped_lines().inc(lines.count("\n"))

    def _hand_over(self, descriptor: int, lines: bytes) -> None:
        with self._changed:
            if self._size < _MOST_WAITING_BYTES:
                self._waiting.append((descriptor, lines))
                self._size += len(lines)
                self._changed.notify_all()
                if self._thread is None:
                    self._thread = threading.Thread(target=self._run, name="log", daemon=True)
                    with suppress(RuntimeError):  # The interpreter is exiting.
                        self._thread.start()
                return
            self._dropped += (count := lines.count(b"\n"))
        _dropped_lines().inc(count)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                descriptor, lines = self._waiting.popleft()
            _write_whole(descriptor, lines)
            with self._changed:
                self._size -= len(lines)
                if not self._size and self._dropped:
                    dropped, self._dropped = self._dropped, 0
                    self._report(dropped)
                self._changed.notify_all()

    def _finish(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._size, _EXIT_SECONDS)


def _descriptor_that_may_block(stream: TextIO) -> int | None:
    with suppress(AttributeError, OSError, ValueError):  # A stand-in for a stream has none.
        return None if stream.seekable() else stream.fileno()
    return None


def _write_whole(descriptor: int, lines: bytes) -> None:
    while lines:
        try:
            lines = lines[os.write(descriptor, lines) :]
        except BlockingIOError:  # Whoever started us has made the pipe non-blocking.
            select.select([], [descriptor], [])
        except OSError:
            _dropped_lines().inc(lines.count(b"\n"))
            return


@cache
def _dropped_lines() -> "Counter":
    from offhook.telemetry import metrics  # Commands that run no tool start faster without it.

    return metrics.log_lines_dropped
