"""This module keeps the full-text index of calls, and finds calls by their words.

Nothing is indexed while a caller waits. Any change to a call clears its `is_indexed`, and a
background task indexes those that have ended. A search reads the few others directly, so it
never lags. Words come from the masked record, so no private value is among them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from time import monotonic
from typing import Any, NamedTuple

import msgspec

from offhook.store.database import CallKey, Database
from offhook.store.drivers import Connection, Row, Rule, insert_many, marks
from offhook.store.record_types import Record
from offhook.store.records import read_records
from offhook.store.reports import LISTED_SUMMARY
from offhook.store.search_words import Term, has_terms, may_have_terms, words_in
from offhook.store.summaries import split_summary
from offhook.telemetry.private_values import MASK, PrivateValues

BATCH = 32

_IDS_PER_SECOND = 1 << 20
_LAST_SECOND = 1 << 40
_MOST_WORDS = 5_000
_READ_AT_ONCE = 256
_REFERENCE = re.compile(r"[0-9@]|[A-Z]{4}")
_CALL_COLUMNS = "call_id, agent, caller, caller_name, dialled, state, outcomes"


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
        entries.append((FoundCall(started_at, *call), _text_of(record)))
    add_words(sql, entries)
    return len(stored)


def add_words(sql: Connection, entries: Iterable[tuple[FoundCall, str]]) -> None:
    """Index each call's text. Ids follow the calls' starts, so that matches come newest first."""
    rows: list[Row] = []
    taken: dict[int, int] = {}
    for (started_at, call_id, agent), text in sorted(entries):
        if not rows:
            sql.run(sql.driver.lock_name, "call_words")
        first = int(started_at) * _IDS_PER_SECOND
        if first not in taken:
            query = "SELECT MAX(id) FROM call_words WHERE id >= ? AND id < ?"
            taken[first] = sql.run(query, first, first + _IDS_PER_SECOND)[0][0] or first
        taken[first] += 1
        words = words_in(text)
        if len(words) > _MOST_WORDS:  # PostgreSQL takes a megabyte. No hour of talk has as many.
            words = set(sorted(words, key=len)[:_MOST_WORDS])
        rows.append((taken[first], call_id, agent, " ".join([_agent_word(agent), *words])))
    insert_many(sql, "INSERT INTO call_words", rows)


def find_words(
    sql: Connection,
    terms: list[Term],
    rule: Rule,
    most: int,
    agents: Collection[str] | None,
    span: tuple[float | None, float | None],
) -> list[FoundCall]:
    """Return the newest calls that have the terms and pass the rule.

    The rule must cover `agents` and the `span` of their starts, which only narrow the search.
    """
    if not terms or (agents is not None and not agents):
        return []
    of_agents: list[Term] = [] if agents is None else [[(_agent_word(agent),) for agent in agents]]
    # A call may be indexed between the two readings, so the index is read last.
    found = _among_changed(sql, terms, rule, most)
    found += _among_indexed(sql, terms, of_agents, rule, most, span)
    return sorted(set(found), reverse=True)[:most]


def _among_indexed(
    sql: Connection,
    terms: list[Term],
    of_agents: list[Term],
    rule: Rule,
    most: int,
    span: tuple[float | None, float | None],
) -> list[FoundCall]:
    full_text, (where, *values) = sql.driver.full_text, rule
    seconds = int(max(span[0] or 0, 0)), int(min(max(span[1] or _LAST_SECOND, 0), _LAST_SECOND)) + 1
    words = full_text.query(terms + of_agents, sql.run)
    asked = words, *(s * _IDS_PER_SECOND for s in seconds), *values
    found: list[FoundCall] = []
    for source in full_text.sources:
        query = f"""SELECT started_at, call_id, agent FROM ({source}) AS found CROSS JOIN calls
            WHERE call_id = found_call AND agent = found_agent AND is_indexed = 1 AND {where}
            ORDER BY found.id DESC LIMIT ?"""
        limit = most + 8
        while True:
            found = [FoundCall(*row) for row in sql.run(query, *asked, limit)]
            # Ids are in no order within a second, so a page needs all of its last second.
            if len(found) > most and int(found[most - 1].started_at) > int(found[-1].started_at):
                return found
            if len(found) < limit:
                break
            limit *= 8
    return found


def _among_changed(sql: Connection, terms: list[Term], rule: Rule, most: int) -> list[FoundCall]:
    where, *values = rule
    rows = sql.run(
        f"""WITH changed AS MATERIALIZED (SELECT * FROM calls WHERE is_indexed = 0)
        SELECT started_at, {_CALL_COLUMNS} FROM changed AS calls WHERE {where}
        ORDER BY started_at DESC, call_id DESC, agent DESC""",
        *values,
    )
    found: list[FoundCall] = []
    for start in range(0, len(rows), _READ_AT_ONCE):
        stored = _stored_text(sql, rows[start : start + _READ_AT_ONCE])
        likely = {CallKey(*call[1:]): call for call, text in stored if may_have_terms(text, terms)}
        found += (
            likely[CallKey(record.call_id, record.agent)]
            for record in read_records(sql, list(likely))
            if has_terms(_text_of(record), terms)
        )
        if len(found) >= most:
            break
    return found


def _stored_text(sql: Connection, rows: list[Row]) -> Iterator[tuple[FoundCall, str]]:
    """Give each call with all the JSON that its record is made from."""
    ids, parts = [row[1] for row in rows], defaultdict(list)
    for column, table in (("detail", "tool_calls"), ("report", "reports"), ("arguments", "ledger")):
        query = f"SELECT call_id, {column} FROM {table} WHERE call_id IN ({marks(ids)})"
        for call_id, text in sql.run(query, *ids):
            parts[call_id].append(text)
    for row in rows:
        yield FoundCall(*row[:3]), " ".join([*row[1:], *parts[row[1]]])


def _text_of(record: Record) -> str:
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


def _agent_word(agent: str) -> str:
    """Return the word that marks an agent's calls in the index.

    No search can spell this word, and it starts no other agent's.
    """
    return f"§{agent.encode().hex()}§"
