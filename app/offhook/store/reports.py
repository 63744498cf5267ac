"""This module keeps the end-of-call reports, one for each AI session of a call."""

import zlib
from time import time

from offhook.protocol.report import Report
from offhook.store.database import CallKey
from offhook.store.drivers import Connection

_LISTED_SUMMARY = 2_000


def add_report(
    sql: Connection, call: CallKey, report: Report, encoded: str, original: bytes
) -> bool:
    """Store a report for a call that has its row. False if it is a repeat."""
    now = time()
    query = "INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
    if not sql.run(query, *call, report.session_id, report.conversation_id, now, encoded, original):
        return False
    started_at, ended_at = report.started_at or now, report.ended_at or now
    sql.run(
        """UPDATE calls SET status = 'reported', summary = COALESCE(NULLIF(?, ''), summary),
            started_at = CASE WHEN started_at < ? THEN started_at ELSE ? END,
            ended_at = CASE WHEN ended_at > ? THEN ended_at ELSE ? END
        WHERE call_id = ? AND agent = ?""",
        *(report.summary[:_LISTED_SUMMARY], started_at, started_at, ended_at, ended_at, *call),
    )
    return True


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
