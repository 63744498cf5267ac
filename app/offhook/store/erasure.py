"""This module erases calls and people.

It keeps no list of tables. A row belongs to a call if its table has `call_id` and `agent`, and to
a person if its table has `person`, so a new table is covered as soon as it has those columns.
"""

import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from offhook.store.database import CallKey, Database
from offhook.store.drivers import Connection
from offhook.store.ledger import UNRECORDED
from offhook.store.migrations import tables_with

BATCH = 200


class Erased(NamedTuple):
    """This counts what was erased of one person."""

    calls: int
    other_rows: int


def erase(sql: Connection, calls: Iterable[CallKey]) -> int:
    ordered = sorted(calls)
    for table in tables_with("call_id", "agent"):
        for call in ordered:
            sql.run(f"DELETE FROM {table} WHERE call_id = ? AND agent = ?", *call)
    return len(ordered)


async def forget_party(database: Database, party: str) -> Erased:
    """Erase every call with one number or SIP address, and all that is marked with it."""
    calls = await database.read(partial(_calls_with, party=party))
    for start in range(0, len(calls), BATCH):
        await database.write(partial(erase, calls=calls[start : start + BATCH]))
    other_rows = 0
    for table in tables_with("person"):
        for spelling in await database.read(partial(spellings_in, table=table, party=party)):
            other_rows += await database.write(partial(_erase_marked, table=table, person=spelling))
    await database.read(lambda sql: sql.run(database.driver.drop_old_pages))
    return Erased(len(calls), other_rows)


def spellings_in(sql: Connection, table: str, party: str) -> list[str]:
    """Return the values in a table's `person` column that mean this number or SIP address."""
    query = f"SELECT DISTINCT person FROM {table} WHERE LOWER(person) LIKE ?"
    found = sql.run(query, f"%{_address(party)[0]}%")
    return [stored for (stored,) in found if _is_same(party, stored)]


def erase_older(sql: Connection, agent: str, before: float) -> int:
    """Erase a batch of old calls. One that still has work to do, or needs a person, is kept."""
    of_call = "call_id = calls.call_id AND agent = calls.agent"
    query = f"""SELECT call_id, agent FROM calls WHERE started_at < ? AND agent = ?
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE {of_call} AND status NOT IN ('done', 'dismissed'))
        AND NOT EXISTS (SELECT 1 FROM inbox WHERE {of_call} AND resolved_at IS NULL)
        AND NOT EXISTS (SELECT 1 FROM ledger WHERE {of_call} AND status = 'running') LIMIT ?"""
    return erase(sql, (CallKey(*row) for row in sql.run(query, before, agent, BATCH)))


def erase_older_data(sql: Connection, agent: str, before: float) -> None:
    """Erase what belongs to no call and is past its retention: people's data and closed work."""
    for table, condition in (
        ("skill_data", "person <> '' AND needed_until < ?"),
        ("inbox", "call_id = '' AND resolved_at < ?"),
        ("jobs", "call_id = '' AND status IN ('done', 'dismissed') AND due_at < ?"),
    ):
        sql.run(f"DELETE FROM {table} WHERE agent = ? AND {condition}", agent, before)


def erase_expired_data(sql: Connection, now: float) -> None:
    sql.run("DELETE FROM skill_data WHERE expires_at IS NOT NULL AND expires_at < ?", now)


def erase_unrecorded_writes(sql: Connection, agent: str, before: float) -> None:
    query = (
        f"DELETE FROM ledger WHERE call_id LIKE '%{UNRECORDED}' AND agent = ? AND started_at < ?"
    )
    sql.run(query, agent + UNRECORDED, before)


def _erase_marked(sql: Connection, table: str, person: str) -> int:
    return len(sql.run(f"DELETE FROM {table} WHERE person = ? RETURNING 1", person))


def _calls_with(sql: Connection, party: str) -> list[CallKey]:
    outside = "CASE outbound WHEN 1 THEN dialled ELSE caller END"
    query = f"SELECT call_id, agent, {outside} FROM calls WHERE LOWER({outside}) LIKE ?"
    found = sql.run(query, f"%{_address(party)[0]}%")
    return [CallKey(*call) for *call, stored in found if _is_same(party, stored)]


def _is_same(party: str, stored: str) -> bool:
    """A number without a host is also found at any SIP host."""
    (user, host), found = _address(party), _address(stored)
    return found[0] == user and host in ("", found[1])


def _address(party: str) -> tuple[str, str]:
    """Return the user and the host, without a scheme, plus sign, port or parameters."""
    user, _, host = re.sub(r"^(?:.*<)?(?:sips?:|tel:)?\+?", "", party.lower()).partition("@")
    return re.split("[;:>]", user)[0], re.split("[;:>]", host)[0]
