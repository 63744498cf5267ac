"""This module keeps the end-of-call reports, one for each AI session of a call."""

import zlib
from time import time
from typing import Any

import msgspec
from msgspec.structs import astuple

from offhook.protocol.report import CallUsage, Report
from offhook.store.database import CallKey
from offhook.store.drivers import Connection
from offhook.store.outcomes import save_outcomes

LISTED_SUMMARY = 8_000


def add_report(
    sql: Connection,
    call: CallKey,
    report: Report,
    encoded: str,
    original: bytes,
    outcomes: dict[str, Any],
) -> bool:
    """Store a report for a call that has its row. Return False if it is a repeat."""
    now = time()
    query = "INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
    if not sql.run(query, *call, report.session_id, report.conversation_id, now, encoded, original):
        return False
    this_call = "WHERE call_id = ? AND agent = ?"
    [(started_at, ended_at, earlier, usage)] = sql.run(
        f"SELECT started_at, ended_at, outcomes, usage FROM calls {this_call}", *call
    )
    started_at = min(started_at, report.started_at or now)
    ended_at = max(ended_at or 0, report.ended_at or now)
    usage = _added(msgspec.json.decode(usage, type=CallUsage), report.usage)
    # A later session that says nothing of an outcome leaves the earlier one's answer.
    answered = {name: value for name, value in outcomes.items() if value is not None}
    outcomes = outcomes | msgspec.json.decode(earlier) | answered
    sql.run(
        f"""UPDATE calls SET status = 'reported', summary = COALESCE(NULLIF(?, ''), summary),
            started_at = ?, ended_at = ?, outcomes = ?, usage = ?, is_indexed = 0 {this_call}""",
        *(report.summary[:LISTED_SUMMARY], started_at, ended_at),
        *(msgspec.json.encode(value).decode() for value in (outcomes, usage)),
        *call,
    )
    if outcomes:
        save_outcomes(sql, call, started_at, outcomes)
    return True


def _added(first: CallUsage, second: CallUsage) -> CallUsage:
    pairs = zip(astuple(first), astuple(second), strict=True)
    return CallUsage(*(b if a is None else a if b is None else a + b for a, b in pairs))


def unnamed_report(sql: Connection, call: CallKey) -> bytes | None:
    """Return the call's first report that named no session, as the platform sent it."""
    query = "SELECT original FROM reports WHERE call_id = ? AND agent = ? AND session_id = ''"
    return next((zlib.decompress(original) for (original,) in sql.run(query, *call)), None)


def latest_in_conversation(sql: Connection, agent: str, conversation_id: str) -> list[str]:
    query = """SELECT report FROM reports WHERE agent = ? AND conversation_id = ?
        AND conversation_id <> '' ORDER BY received_at DESC LIMIT 10"""
    return [encoded for (encoded,) in sql.run(query, agent, conversation_id)]


def originals(sql: Connection, call: CallKey) -> list[bytes]:
    """Return the call's reports as the platform sent them, less credentials and secrets."""
    query = "SELECT original FROM reports WHERE call_id = ? AND agent = ? ORDER BY received_at"
    return [zlib.decompress(original) for (original,) in sql.run(query, *call)]
