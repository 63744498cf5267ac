"""This module keeps the row that every call has: its parties, state and private values."""

from collections.abc import Callable, Collection, Iterable
from time import time
from typing import Any

import msgspec

from offhook.protocol.requests import Parties
from offhook.store.database import CallKey
from offhook.store.drivers import Connection, insert_many, marks
from offhook.telemetry.private_values import PrivateValues
from offhook.telemetry.secrets import every_secret

LARGEST_STATE = 1024 * 1024

# The first request to name a party settles it.
_FILL_BLANKS = """
    ON CONFLICT (call_id, agent) DO UPDATE SET
        caller = COALESCE(NULLIF(calls.caller, ''), excluded.caller),
        caller_name = COALESCE(NULLIF(calls.caller_name, ''), excluded.caller_name),
        dialled = COALESCE(NULLIF(calls.dialled, ''), excluded.dialled),
        outbound = CASE calls.dialled WHEN '' THEN excluded.outbound ELSE calls.outbound END,
        config_version = COALESCE(NULLIF(calls.config_version, ''), excluded.config_version),
        is_indexed = 0
    WHERE calls.is_indexed = 1
        OR (calls.caller = '' AND excluded.caller <> '')
        OR (calls.caller_name = '' AND excluded.caller_name <> '')
        OR (calls.dialled = '' AND excluded.dialled <> '')
        OR (calls.config_version = '' AND excluded.config_version <> '')
"""


class CallUpdate(msgspec.Struct, frozen=True, gc=False):
    """This is what one request says about its call."""

    call: CallKey
    at: float
    parties: Parties
    caller_name: str = ""
    config_version: str = ""


def note_calls(sql: Connection, updates: Iterable[CallUpdate]) -> None:
    """Make sure that each call has its row, and lock it. A call may appear only once."""
    rows = [
        (*call, at, parties.caller, name[:256], parties.dialled, int(parties.outbound), version)
        for call, at, parties, name, version in map(msgspec.structs.astuple, updates)
    ]
    columns = "call_id, agent, started_at, caller, caller_name, dialled, outbound, config_version"
    insert_many(sql, f"INSERT INTO calls ({columns})", sorted(rows), _FILL_BLANKS)


def read_parties(sql: Connection, call: CallKey) -> Parties:
    query = "SELECT caller, dialled, outbound FROM calls WHERE call_id = ? AND agent = ?"
    for caller, dialled, outbound in sql.run(query, *call):
        return Parties(caller, dialled, bool(outbound))
    return Parties()


def read_state(sql: Connection, call: CallKey) -> dict[str, Any]:
    return read_state_and_private(sql, call)[0]


def read_state_and_private(sql: Connection, call: CallKey) -> tuple[dict[str, Any], PrivateValues]:
    """Return the call's state, and the values that any agent of the call keeps private."""
    rows = sql.run("SELECT agent, state, private FROM calls WHERE call_id = ?", call.call_id)
    state = next((state for agent, state, _ in rows if agent == call.agent), "{}")
    return msgspec.json.decode(state, type=dict), PrivateValues.decode(*(row[2] for row in rows))


def read_private(sql: Connection, call_ids: Collection[str]) -> dict[str, PrivateValues]:
    """Return the values that each of these calls keeps private."""
    stored: dict[str, list[str]] = {call_id: [] for call_id in call_ids}
    query = f"SELECT call_id, private FROM calls WHERE call_id IN ({marks(list(stored))})"
    for call_id, encoded in sql.run(query, *stored) if stored else ():
        stored[call_id].append(encoded)
    return {call_id: PrivateValues.decode(*parts) for call_id, parts in stored.items()}


def add_private(
    sql: Connection, call: CallKey, names: Iterable[str], values: Iterable[str]
) -> None:
    private = PrivateValues.decode(_lock_and_read(sql, call, "private"))
    private.add(names, values)
    sql.run("UPDATE calls SET private = ? WHERE call_id = ? AND agent = ?", private.encode(), *call)
    sql.run("UPDATE calls SET is_indexed = 0 WHERE call_id = ? AND is_indexed = 1", call.call_id)


def _lock_and_read(sql: Connection, call: CallKey, column: str) -> str:
    query = f"""INSERT INTO calls (call_id, agent, started_at) VALUES (?, ?, ?)
        ON CONFLICT (call_id, agent) DO UPDATE SET is_indexed = 0 RETURNING {column}"""
    return str(sql.run(query, *call, time())[0][0])


def change_state(
    sql: Connection, call: CallKey, change: Callable[[dict[str, Any]], dict[str, Any] | None]
) -> dict[str, Any] | None:
    """Replace the state with what `change` makes of it, under the row's lock. None keeps it."""
    state = change(msgspec.json.decode(_lock_and_read(sql, call, "state"), type=dict))
    if state is not None:
        encoded = msgspec.json.encode(state)
        if len(encoded) > LARGEST_STATE:
            raise ValueError(f"a call's state is limited to {LARGEST_STATE} bytes of JSON")
        query = "UPDATE calls SET state = ? WHERE call_id = ? AND agent = ?"
        sql.run(query, text := encoded.decode(), *call)
        # A service may echo its key. Tools get it back whole, but the record must not show it.
        if echoed := [secret for secret in every_secret() if secret in text]:
            add_private(sql, call, (), echoed)
    return state


def close_unreported(sql: Connection, agent: str, before: float) -> list[CallKey]:
    """Give up waiting for the reports of a batch of calls that started before this time."""
    query = f"""UPDATE calls SET status = 'unreported' WHERE agent = ? AND call_id IN (
            SELECT call_id FROM calls WHERE agent = ? AND is_indexed = 0 AND status = 'open'
                AND started_at < ? LIMIT 200 {sql.driver.skip_locked}
        ) RETURNING call_id, agent"""
    return [CallKey(*row) for row in sql.run(query, agent, agent, before)]
