"""This module holds in memory what must not be lost while the database is down."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress

from offhook.store.database import PATIENCE, Database, StoreUnavailable
from offhook.telemetry.log import log

HELD_RETRY_SECONDS = 1
_MOST_BYTES = 32 * 1024 * 1024

Write = Callable[[], Awaitable[None]]


class HeldWrites:
    """These writes found no database, and wait for it. Each must be safe to run twice."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: dict[Hashable, tuple[Write, int]] = {}
        self._bytes = 0

    def hold(self, key: Hashable, write: Write, size: int) -> None:
        """Hold a write of about `size` bytes, if it is not held yet and there is room."""
        if key in self._held:
            return
        if self._bytes + size > _MOST_BYTES:
            log.error("no room to hold a write until the database is back", bytes=size)
            return
        self._held[key] = write, size
        self._bytes += size

    async def retry(self) -> None:
        """Run the held writes in order. It raises `StoreUnavailable` while the outage lasts."""
        for key, (write, size) in list(self._held.items()):
            try:
                await write()
            except StoreUnavailable:
                # If the database takes other writes, this one must not hold up those behind it.
                await self._database.write(lambda _: None)
                self._held[key] = self._held.pop(key)
                raise
            except Exception:
                log.exception("a held write failed, and is dropped")
            del self._held[key]
            self._bytes -= size

    async def close(self) -> None:
        """Give the held writes a last try, and log how many are lost."""
        with suppress(StoreUnavailable, TimeoutError):
            await asyncio.wait_for(self.retry(), PATIENCE)
        if self._held:
            log.error("stopping with reports that the database never took", reports=len(self._held))
