"""This module is a short memory for lookups, in which identical requests share one answer."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any

MOST_BYTES = 2 * 1024 * 1024
# An entry costs memory however small its reply is, and this also bounds their number.
_ENTRY_BYTES = 2 * 1024


@dataclass(frozen=True, slots=True)
class _Entry:
    """This is a kept value, with its size and the time when it expires."""

    value: Any
    size: int
    expires: float


class Cache:
    """This keeps values for a while, and drops the oldest when it is full."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, _Entry] = {}
        self._running: dict[Hashable, asyncio.Task[tuple[Any, int]]] = {}
        self._size = 0

    async def get(
        self,
        key: Hashable,
        seconds: float,
        fetch: Callable[[], Coroutine[Any, Any, tuple[Any, int]]],
    ) -> Any:
        """Return the kept value, or fetch it.

        `fetch` gives a value and its size in bytes. If it raises, nothing is kept.
        """
        if (entry := self._kept.get(key)) and entry.expires > monotonic():
            return entry.value
        if key not in self._running:
            # A task of its own, so that it outlives whichever waiter hangs up first.
            self._running[key] = asyncio.create_task(fetch())
            self._running[key].add_done_callback(partial(self._keep, key, seconds))
        value, _ = await asyncio.shield(self._running[key])
        return value

    def _keep(self, key: Hashable, seconds: float, task: asyncio.Task[tuple[Any, int]]) -> None:
        del self._running[key]
        self._forget(key)
        if task.cancelled() or task.exception():
            return
        value, size = task.result()
        if (size := size + _ENTRY_BYTES) > MOST_BYTES:
            return
        self._kept[key] = _Entry(value, size, monotonic() + seconds)
        self._size += size
        while self._size > MOST_BYTES:
            self._forget(next(iter(self._kept)))

    def _forget(self, key: Hashable) -> None:
        if entry := self._kept.pop(key, None):
            self._size -= entry.size
