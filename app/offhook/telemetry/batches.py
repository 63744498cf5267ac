"""This module gathers small jobs that can wait a moment, since a batch costs far less."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from typing import Generic, TypeVar

T = TypeVar("T")


class Batcher(Generic[T]):
    """This holds items for some seconds, and then passes them all to `handle`."""

    def __init__(self, handle: Callable[[list[T]], None], seconds: float = 0.01) -> None:
        self._handle = handle
        self._seconds = seconds
        self._items: list[T] = []

    def add(self, item: T) -> None:
        if not self._items:
            # An empty context, so that the batch is not taken for part of one call's tool.
            asyncio.get_running_loop().call_later(self._seconds, self.flush, context=Context())
        self._items.append(item)

    def flush(self) -> None:
        items, self._items = self._items, []
        self._handle(items)
