"""This module keeps the full-text index of calls.

Nothing is indexed while a caller waits. Any change to a call clears its `is_indexed`, and a
background task indexes those that have ended. Words come from the masked record, so no private
value is among them.
"""

import re
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Any, NamedTuple

import msgspec

from offhook.store.database import CallKey, Database
from offhook.store.drivers import Connection, Row, insert_many
from offhook.store.record_types import Record
from offhook.store.records import read_records
from offhook.store.reports import LISTED_SUMMARY
from offhook.store.search_words import words_in
from offhook.store.summaries import split_summary
from offhook.telemetry.private_values import MASK, PrivateValues

BATCH = 32

IDS_PER_SECOND = 1 << 20
_MOST_WORDS = 5_000
_REFERENCE = re.compile(r"[0-9@]|[A-Z]{4}")


class FoundCall(NamedTuple):
    """This is a call that a search found. These sort as lists do, the oldest first."""

    started_at: float
    call_id: str
    agent: str


async def index_ended_calls(database: Database, seconds: float) -> None:
    """Index calls in short transactions, for this long at most."""
    give_up = monotonic() + seconds
    while await database.write(index_calls) and monotonic() < give_up:
        pass


def index_calls(sql: Connection, most: int = BATCH) -> int:
    """Index a batch of the calls that have ended or changed since, and return their number."""
    query = f"""SELECT call_id, agent, started_at, state FROM calls
        WHERE is_indexed = 0 AND status <> 'open' LIMIT ? {sql.driver.skip_locked}"""
    stored = {row[:2]: row[2:] for row in sql.run(query, most)}
    this_call, entries = "WHERE call_id = ? AND agent = ?", []
    for record in read_records(sql, [CallKey(*key) for key in stored]):
        call = CallKey(record.call_id, record.agent)
        started_at, state = stored[call]
        # A card number in the state is masked as it is read. This has it masked for good in time.
        to_mask = PrivateValues().encode() if record.state != msgspec.json.decode(state) else ""
        sql.run(
            f"""UPDATE calls SET is_indexed = 1, name = ?, summary = ?,
                private = COALESCE(NULLIF(private, ''), ?) {this_call}""",
            *(record.name, record.summary[:LISTED_SUMMARY], to_mask, *call),
        )
        sql.run(f"DELETE FROM call_words {this_call}", *call)
        entries.append((FoundCall(started_at, *call), searched_text(record)))
    add_words(sql, entries)
    return len(stored)


def add_words(sql: Connection, entries: Iterable[tuple[FoundCall, str]]) -> None:
    """Index each call's text. Ids follow the calls' starts, so that matches come newest first."""
    rows: list[Row] = []
    taken: dict[int, int] = {}
    for (started_at, call_id, agent), text in sorted(entries):
        if not rows:
            sql.run(sql.driver.lock_name, "call_words")
        first = int(started_at) * IDS_PER_SECOND
        if first not in taken:
            query = "SELECT MAX(id) FROM call_words WHERE id >= ? AND id < ?"
            taken[first] = sql.run(query, first, first + IDS_PER_SECOND)[0][0] or first
        taken[first] += 1
        words = words_in(text)
        if len(words) > _MOST_WORDS:  # PostgreSQL takes a megabyte. No hour of talk has as many.
            words = set(sorted(words, key=len)[:_MOST_WORDS])
        rows.append((taken[first], call_id, agent, " ".join([agent_word(agent), *words])))
    insert_many(sql, "INSERT INTO call_words", rows)


def searched_text(record: Record) -> str:
    """Return the text that a call is found by.

    A tool's reply may be a page of a manual, so only what looks like a reference is taken.
    """
    tools = (*record.tool_calls, *record.unknown_writes)
    parts = [
        *(record.call_id, record.caller, record.caller_name, record.dialled),
        *(record.state, record.global_data, record.outcomes),
        *((split_summary(one.summary), one.summary_data) for one in record.sessions),
        *(line.text for line in record.transcript),
        *(done.arguments for done in tools),
        *(word for done in tools for word in done.response.split() if _REFERENCE.search(word)),
    ]
    return "\n".join(_values_in(parts)).replace(MASK, "\n")


def _values_in(parts: list[Any]) -> Iterator[str]:
    while parts:
        part = parts.pop()
        if isinstance(part, dict | list | tuple):
            parts += part.values() if isinstance(part, dict) else part
        elif not isinstance(part, bool | None):
            yield str(part)


def agent_word(agent: str) -> str:
    """Return the word that marks an agent's calls in the index.

    No search can spell this word, and it starts no other agent's.
    """
    return f"§{agent.encode().hex()}§"
