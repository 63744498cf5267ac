"""This module erases calls and old data, and then their copies in the database's files.

It keeps no list of tables. A row belongs to a call if its table has `call_id` and `agent`, and to
a person if its table has `person`, so a new table is covered as soon as it has those columns.
"""

from collections.abc import Iterable
from functools import partial
from time import time

from offhook.store.database import CallKey, Database
from offhook.store.drivers import Connection
from offhook.store.ledger import UNRECORDED
from offhook.store.migrations import tables_with

BATCH = 200

_MERGED_PAGES = 500
_CHECKPOINT_SECONDS = 60
_DUE_PURGES = "FROM purges WHERE due_at <= ?"


def erase(sql: Connection, calls: Iterable[CallKey]) -> int:
    ordered = sorted(calls)
    for table in tables_with("call_id", "agent"):
        for call in ordered:
            sql.run(f"DELETE FROM {table} WHERE call_id = ? AND agent = ?", *call)
    return len(ordered)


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


def plan_purge(sql: Connection, due_at: float) -> None:
    """Note that the files hold copies of erased rows, which `purge` is to remove by this time."""
    sql.run("INSERT INTO purges VALUES (?) ON CONFLICT DO NOTHING", int(due_at))


async def purge(database: Database) -> bool:
    """Remove the copies of erased rows from the files, if that is due. Say whether none is left.

    A program that is reading an SQLite file keeps them there. The purge then stays due.
    """
    driver, now = database.driver, time()
    if not await database.read(lambda sql: sql.run(f"SELECT 1 {_DUE_PURGES}", now)):
        return True
    if not driver.full_text.merge:  # PostgreSQL cleans its own files, in its own time.
        await database.write(lambda sql: sql.run(f"DELETE {_DUE_PURGES}", now))
        return False
    # Behind a reader, rewriting the index would only make the log grow.
    if not await database.read(driver.empty_log, _CHECKPOINT_SECONDS):
        return False
    # These short steps let calls be written in between. A negative size starts a whole rewrite.
    pages = -_MERGED_PAGES
    while await database.write(partial(_merge_words, pages=pages)):
        pages = _MERGED_PAGES
    if not await database.read(driver.empty_log, _CHECKPOINT_SECONDS):
        return False
    # One that was planned in this very second may have come too late for it, and so stays.
    await database.write(lambda sql: sql.run(f"DELETE {_DUE_PURGES}", now - 1))
    return True


def _merge_words(sql: Connection, pages: int) -> bool:
    """Rewrite some pages of the full-text index, and say whether there were any left to do."""
    [(before,)] = sql.run("SELECT total_changes()")
    sql.run(sql.driver.full_text.merge, pages)
    return bool(sql.run("SELECT total_changes()")[0][0] - before >= 2)
