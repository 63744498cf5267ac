"""This module gathers what is logged or counted behind replies, since a batch costs far less."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from typing import Generic, TypeVar

T = TypeVar("T")

_DELAY_SECONDS = 0.01


class Batcher(Generic[T]):
    """This holds items for a moment, and then passes them all to `handle`."""

    def __init__(self, handle: Callable[[list[T]], None]) -> None:
        self._handle = handle
        self._items: list[T] = []

    def add(self, item: T) -> None:
        if not self._items:
            # An empty context, so that the batch is not taken for part of one call's tool.
            asyncio.get_running_loop().call_later(_DELAY_SECONDS, self.flush, context=Context())
        self._items.append(item)

    def flush(self) -> None:
        items, self._items = self._items, []
        self._handle(items)
