"""The row that every call has: its parties and its state."""

from collections.abc import Callable, Iterable
from time import time
from typing import Any, NamedTuple

import msgspec

from offhook.protocol.requests import Parties
from offhook.store.database import CallKey
from offhook.store.drivers import Connection, insert_many
from offhook.telemetry.redaction import redact_json

LARGEST_STATE = 1024 * 1024

# The first request to name a party settles it.
_FILL_BLANKS = """
    ON CONFLICT (call_id, agent) DO UPDATE SET
        caller = COALESCE(NULLIF(calls.caller, ''), excluded.caller),
        caller_name = COALESCE(NULLIF(calls.caller_name, ''), excluded.caller_name),
        dialled = COALESCE(NULLIF(calls.dialled, ''), excluded.dialled),
        outbound = CASE calls.dialled WHEN '' THEN excluded.outbound ELSE calls.outbound END
    WHERE (calls.caller = '' AND excluded.caller <> '')
        OR (calls.caller_name = '' AND excluded.caller_name <> '')
        OR (calls.dialled = '' AND excluded.dialled <> '')
"""


class CallUpdate(NamedTuple):
    """What one request says about its call."""

    call: CallKey
    at: float
    parties: Parties
    caller_name: str = ""


def note_calls(sql: Connection, sightings: Iterable[CallUpdate]) -> None:
    """Make sure that each call has its row, and lock it. A call may appear only once."""
    rows = [
        (*call, at, parties.caller, name[:256], parties.dialled, int(parties.outbound))
        for call, at, parties, name in sightings
    ]
    columns = "call_id, agent, started_at, caller, caller_name, dialled, outbound"
    insert_many(sql, f"INSERT INTO calls ({columns})", sorted(rows), _FILL_BLANKS)


def read_parties(sql: Connection, call: CallKey) -> Parties:
    query = "SELECT caller, dialled, outbound FROM calls WHERE call_id = ? AND agent = ?"
    for caller, dialled, outbound in sql.run(query, *call):
        return Parties(caller, dialled, bool(outbound))
    return Parties()


def read_state(sql: Connection, call: CallKey) -> dict[str, Any]:
    rows = sql.run("SELECT state FROM calls WHERE call_id = ? AND agent = ?", *call)
    return msgspec.json.decode(rows[0][0], type=dict) if rows else {}


def change_state(
    sql: Connection, call: CallKey, change: Callable[[dict[str, Any]], dict[str, Any] | None]
) -> dict[str, Any] | None:
    """Replace the state with what `change` makes of it, under the row's lock. None keeps it."""
    [(stored,)] = sql.run(
        """INSERT INTO calls (call_id, agent, started_at) VALUES (?, ?, ?)
        ON CONFLICT (call_id, agent) DO UPDATE SET state = calls.state RETURNING state""",
        *call,
        time(),
    )
    state = change(msgspec.json.decode(stored, type=dict))
    if state is not None:
        encoded = msgspec.json.encode(state)
        if len(encoded) > LARGEST_STATE:
            raise ValueError(f"a call's state is limited to {LARGEST_STATE} bytes of JSON")
        query = "UPDATE calls SET state = ? WHERE call_id = ? AND agent = ?"
        sql.run(query, redact_json(encoded.decode()), *call)  # A service may echo its key.
    return state


def close_unreported(sql: Connection, agent: str, before: float, skip_locked: str) -> list[CallKey]:
    """Give up waiting for the reports of a batch of calls that started before this time."""
    query = f"""UPDATE calls SET status = 'unreported' WHERE agent = ? AND call_id IN (
            SELECT call_id FROM calls WHERE agent = ? AND status = 'open' AND started_at < ?
            LIMIT 200 {skip_locked}
        ) RETURNING call_id, agent"""
    return [CallKey(*row) for row in sql.run(query, agent, agent, before)]
