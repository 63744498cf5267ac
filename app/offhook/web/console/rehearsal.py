"""This module keeps each agent's rehearsal in the store, where every process can carry it on."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from time import monotonic, time
from typing import Any, Literal

import msgspec
from fastapi import HTTPException

from offhook.simulator.call_progress import CallProgress
from offhook.store import skill_data
from offhook.store.database import Database, StoreUnavailable
from offhook.store.drivers import Connection

KEPT_DAYS = 7
ENTRIES_KEPT = 100
LARGEST_REHEARSAL = 8 * 2**20

_LEASE_SECONDS = 15.0
_PATIENCE_SECONDS = 60.0
# No skill can have this id, so no skill can read a rehearsal.
_OWNER = "/playground"
_REHEARSAL, _LEASE = "rehearsal", "lease"
_BUSY = "The rehearsal is still busy with an earlier request, so nothing was run. Try again soon."


def _new_id() -> str:
    return secrets.token_hex(8)


class RehearsalEntry(msgspec.Struct, omit_defaults=True):
    """This is one thing that was said, run or noted. It holds no secrets."""

    kind: Literal["caller", "agent", "tool", "notice", "failure"]
    text: str
    tool: str = ""
    status: str = ""
    milliseconds: float = 0
    arguments: Any = None
    actions: list[str] = []
    effects: list[str] = []
    """These sentences say what a real call would have done."""
    turn: int = 0


class PendingWrite(msgspec.Struct):
    """This is a try that waits for the operator's word. It can be answered once."""

    tool: str
    form: dict[str, str]
    shown: dict[str, Any]
    writes: list[str]
    id: str = msgspec.field(default_factory=_new_id)


class Rehearsal(msgspec.Struct):
    """This is the playground's call to one agent. It is never a call record."""

    id: str = msgspec.field(default_factory=_new_id)
    caller: str = ""
    version: str = ""
    """This is the version of the agent that took the latest turn."""
    turns: int = 0
    progress: CallProgress | None = None
    memory: dict[str, Any] = {}
    """This has the call's state and its writes, as in `Memory`."""
    private: str = ""
    entries: list[RehearsalEntry] = []
    typed: dict[str, dict[str, str]] = {}
    """This has each tool's form, as it was last sent."""
    pending: PendingWrite | None = None
    answered: str = ""
    """This is the id of the last pending write that got its answer."""
    history: list[dict[str, Any]] | None = None
    """These are the chat's messages, once it has started."""
    is_chat_over: bool = False
    is_running: bool = False
    """This is true during a turn, and stays so if the turn's process dies."""

    def add(self, *entries: RehearsalEntry) -> None:
        numbered = [msgspec.structs.replace(entry, turn=self.turns) for entry in entries]
        self.entries = [*self.entries, *numbered][-ENTRIES_KEPT:]


class RehearsalStore:
    """This reads and saves one agent's rehearsal. Only one request at a time may change it."""

    def __init__(self, database: Database, agent: str) -> None:
        self._database = database
        self._owner = skill_data.Owner(agent, _OWNER)
        self._lease = _new_id()

    async def read(self) -> Rehearsal | None:
        stored = await self._database.read(partial(self._get, key=_REHEARSAL))
        with suppress(msgspec.ValidationError):  # Another version of Offhook may have stored it.
            return msgspec.json.decode(stored, type=Rehearsal) if stored else None
        return None

    async def is_busy(self) -> bool:
        return bool(await self._database.read(partial(self._get, key=_LEASE)))

    async def save(self, rehearsal: Rehearsal) -> None:
        value, now = msgspec.json.encode(rehearsal).decode(), time()
        entry = skill_data.StoredValue(
            _REHEARSAL, value, rehearsal.caller, now, now + KEPT_DAYS * 86_400
        )
        await self._database.write(partial(skill_data.put, owner=self._owner, entry=entry))

    async def discard(self) -> None:
        await self._database.write(partial(skill_data.delete, owner=self._owner, key=_REHEARSAL))

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[Rehearsal | None]:
        """Wait for any other turn to end, on whichever replica, and give the rehearsal."""
        give_up = monotonic() + _PATIENCE_SECONDS
        while not await self._database.write(self._take_lease):
            if monotonic() > give_up:
                raise HTTPException(409, _BUSY)
            await asyncio.sleep(0.1)
        heartbeat = asyncio.create_task(self._keep_lease())
        try:
            yield await self.read()
        finally:
            heartbeat.cancel()
            await self._database.write(self._drop_lease)

    def _get(self, sql: Connection, key: str) -> str | None:
        return skill_data.get(sql, self._owner, key, time())

    def _take_lease(self, sql: Connection) -> bool:
        skill_data.lock(sql, self._owner)
        if skill_data.load(sql, self._owner, _LEASE, time(), str) not in (None, self._lease):
            return False
        skill_data.save(sql, self._owner, _LEASE, self._lease, time() + _LEASE_SECONDS)
        return True

    def _drop_lease(self, sql: Connection) -> None:
        if self._take_lease(sql):
            skill_data.delete(sql, self._owner, _LEASE)

    async def _keep_lease(self) -> None:
        while True:
            await asyncio.sleep(_LEASE_SECONDS / 5)
            with suppress(StoreUnavailable):
                await self._database.write(self._take_lease)
