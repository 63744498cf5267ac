"""This module defines `self.data`: a skill's durable values, the same on every replica."""

from collections.abc import Callable
from contextvars import copy_context
from copy import deepcopy
from datetime import datetime
from typing import Any, TypedDict, TypeVar, Unpack

from offhook.skill.transaction import Seconds, Storage, Transaction
from offhook.store import skill_data
from offhook.store.database import CallKey
from offhook.store.drivers import Connection

T = TypeVar("T")


class ErasureOptions(TypedDict, total=False):
    """These options say when a value is erased. `Transaction.set` explains them."""

    person: str | None
    expires: Seconds | None
    needed_until: datetime | None


class SkillData:
    """These are the JSON values of one skill of one agent, by key."""

    def __init__(self, storage: Storage, skill: str) -> None:
        self._storage = storage
        self._skill = skill

    async def get(self, key: str, default: Any = None) -> Any:
        return await self.read(lambda data: data.get(key, default))

    async def set(self, key: str, value: Any, **keeping: Unpack[ErasureOptions]) -> None:
        await self.transaction(lambda data: data.set(key, value, **keeping))

    async def change(
        self,
        key: str,
        update: Callable[[Any], T],
        default: Any = None,
        **keeping: Unpack[ErasureOptions],
    ) -> T:
        """Store `update(current value)` atomically, and return it. An exception stores nothing."""

        def updated(data: Transaction) -> T:
            value = update(data.get(key, deepcopy(default)))
            data.set(key, value, **keeping)
            return value

        return await self.transaction(updated)

    async def delete(self, key: str) -> bool:
        """Remove a value, and say whether there was one."""
        return await self.transaction(lambda data: data.delete(key))

    async def range(self, *bounds: str, **options: Any) -> dict[str, Any]:
        """Return values in the order of their keys, as `Transaction.range` does."""
        return await self.read(lambda data: data.range(*bounds, **options))

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Run a function that only reads, for the price of one trip to the database."""
        return await self._storage.store.database.read(lambda sql: work(self._open(sql)))

    async def transaction(self, work: Callable[[Transaction], T]) -> T:
        """Run a plain function alone among this skill's transactions, and commit all that it did.

        An exception commits nothing. The function runs on the database's thread and may run more
        than once, so it must be quick and change nothing else.
        """
        storage, context = self._storage, copy_context()
        owner = skill_data.Owner(storage.agent, self._skill)

        def locked(sql: Connection) -> tuple[T, bool]:
            skill_data.lock(sql, owner)
            transaction = self._open(sql)
            # The context says which values must be masked in events and in the inbox.
            return context.run(work, transaction), transaction.added_jobs

        # Under a key, it shares a commit with others and takes its lock in a fixed order.
        result, added_jobs = await storage.store.database.write(
            locked, CallKey("", "/".join(owner))
        )
        if added_jobs:
            storage.store.jobs_added.set()
        return result

    def _open(self, sql: Connection) -> Transaction:
        return Transaction(sql, self._storage, self._skill)
