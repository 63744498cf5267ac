"""This module erases all that the store holds of one person."""

import asyncio
import re
from functools import partial
from time import monotonic, time
from typing import NamedTuple

from offhook.store.database import CallKey, Database
from offhook.store.drivers import Connection, marks
from offhook.store.erasure import BATCH, erase, plan_purge, purge
from offhook.store.ledger import UNRECORDED
from offhook.store.migrations import tables_with

WAIT_SECONDS = 30.0
"""Work that is running for the person may store more of them, so it gets this long to end."""

_SCAN_SECONDS = 300


class ErasureCounts(NamedTuple):
    """This counts what was erased of one person, and says what may be left."""

    calls: int
    other_rows: int
    is_in_use: bool
    """A call, write or job of theirs is still going on, and may store more."""
    is_purged: bool
    """No copy of the erased rows is left in the database's files."""


async def forget_party(database: Database, party: str, wait: float = WAIT_SECONDS) -> ErasureCounts:
    """Erase every call with one number or SIP address, and all that is marked with it."""
    give_up, other_rows = monotonic() + wait, 0
    while True:
        calls = await database.read(partial(_calls_with, party=party), _SCAN_SECONDS)
        people = await database.read(
            partial(spellings_in, table="jobs", party=party), _SCAN_SECONDS
        )
        ids = sorted({call.call_id for call in calls})
        cancelled, is_in_use = await database.write(partial(_stop_work, ids=ids, people=people))
        other_rows += cancelled
        if not is_in_use or monotonic() > give_up:
            break
        await asyncio.sleep(0.2)
    is_in_use |= await database.read(partial(_any_in_progress, ids=ids))
    for start in range(0, len(calls), BATCH):
        await database.write(partial(_erase_calls, calls=calls[start : start + BATCH]))
    for table in tables_with("person"):
        query = partial(spellings_in, table=table, party=party)
        for person in await database.read(query, _SCAN_SECONDS):
            other_rows += await database.write(partial(_erase_marked, table=table, person=person))
    return ErasureCounts(len(ids), other_rows, is_in_use, await purge(database))


def _stop_work(sql: Connection, ids: list[str], people: list[str]) -> tuple[int, bool]:
    """Delete the jobs that wait. Count those of no call, and say whether any work still runs."""
    cancelled, is_running = 0, False
    for column, values in (("call_id", ids), ("person", people)):
        for start in range(0, len(values), BATCH):
            some = values[start : start + BATCH]
            theirs = f"{column} <> '' AND {column} IN ({marks(some)})"
            query = f"DELETE FROM jobs WHERE {theirs} AND leased_until <= ? RETURNING call_id"
            cancelled += sql.run(query, *some, time()).count(("",))
            is_running |= bool(sql.run(f"SELECT 1 FROM jobs WHERE {theirs} LIMIT 1", *some))
    writing = "SELECT call_id FROM ledger WHERE status = 'running' AND alive_until >= ?"
    is_running |= not set(ids).isdisjoint(id for (id,) in sql.run(writing, time()))
    if cancelled:
        plan_purge(sql, time())
    return cancelled, is_running


def _any_in_progress(sql: Connection, ids: list[str]) -> bool:
    query = "SELECT call_id FROM calls WHERE is_indexed = 0 AND status = 'open'"
    return not set(ids).isdisjoint(id for (id,) in sql.run(query))


def _erase_calls(sql: Connection, calls: list[CallKey]) -> None:
    """Erase these calls, with the writes that named them without credentials."""
    erase(sql, [*calls, *(CallKey(id + UNRECORDED, agent + UNRECORDED) for id, agent in calls)])
    plan_purge(sql, time())


def _erase_marked(sql: Connection, table: str, person: str) -> int:
    plan_purge(sql, time())
    return len(sql.run(f"DELETE FROM {table} WHERE person = ? RETURNING 1", person))


def spellings_in(sql: Connection, table: str, party: str) -> list[str]:
    """Return the values in a table's `person` column that mean this number or SIP address."""
    query = f"SELECT DISTINCT person FROM {table} WHERE LOWER(person) LIKE ?"
    found = sql.run(query, f"%{_address(party)[0]}%")
    return [stored for (stored,) in found if _is_same(party, stored)]


def _calls_with(sql: Connection, party: str) -> list[CallKey]:
    """Find the calls with this party.

    An agent that was handed the call is included, even if it never learnt who was calling.
    """
    outside = "CASE outbound WHEN 1 THEN dialled ELSE caller END"
    query = f"SELECT call_id, {outside} FROM calls WHERE LOWER({outside}) LIKE ?"
    found = sql.run(query, f"%{_address(party)[0]}%")
    return [
        CallKey(*row)
        for id in {id for id, stored in found if _is_same(party, stored)}
        for row in sql.run("SELECT call_id, agent FROM calls WHERE call_id = ?", id)
    ]


def _is_same(party: str, stored: str) -> bool:
    """Say whether a stored address is this party's.

    A number without a host is also found at any SIP host.
    """
    (user, host), found = _address(party), _address(stored)
    return found[0] == user and host in ("", found[1])


def _address(party: str) -> tuple[str, str]:
    """Return the user and the host, without a scheme, plus sign, port or parameters."""
    user, _, host = re.sub(r"^(?:.*<)?(?:sips?:|tel:)?\+?", "", party.lower()).partition("@")
    return re.split("[;:>]", user)[0], re.split("[;:>]", host)[0]
