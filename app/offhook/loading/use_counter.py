"""This module counts the users of something that must not close while it is in use."""

import asyncio
from typing import Any


class UseCounter:
    """This counts those who are using something, so that it closes only after the last."""

    __slots__ = ("_count", "_unused")

    def __init__(self) -> None:
        self._count = 0
        self._unused: asyncio.Event | None = None

    def __enter__(self) -> None:
        self._count += 1

    def __exit__(self, *_: object) -> None:
        self._count -= 1
        if self._unused and not self._count:
            self._unused.set()

    @property
    def is_in_use(self) -> bool:
        return self._count > 0

    def hold_until(self, task: asyncio.Task[Any]) -> None:
        self.__enter__()
        task.add_done_callback(self.__exit__)

    async def finished(self) -> None:
        while self._count:
            self._unused = asyncio.Event()
            await self._unused.wait()
