"""This module masks a finished call's private values for good, and then forgets them.

While a call lasts, its tools need those values, so they are stored and masked on each reading.
"""

import zlib
from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from offhook.protocol.report import Report
from offhook.store.calls import add_private
from offhook.store.database import CallKey
from offhook.store.drivers import Connection
from offhook.store.outcomes import save_outcomes
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.private_values import PrivateValues, values_in_text
from offhook.telemetry.redaction import scrub_json

_BATCH = 32
_WRITTEN_BY_TOOLS = (
    ("calls", "state"),
    ("tool_calls", "detail"),
    ("ledger", "arguments"),
    ("ledger", "result"),
    ("inbox", "details"),
)


def mask_report(report: Report, private: PrivateValues) -> Report:
    """Mask the private values in a report's contents.

    A short PIN may also be a piece of an id, and a field's name one of the report's own.
    """
    said = private.in_conversation()
    return replace(
        report,
        summary=said.mask(report.summary),
        summary_data=private.mask(report.summary_data),
        conversation_summary=said.mask(report.conversation_summary),
        global_data=private.mask(report.global_data),
        transcript=[replace(turn, text=said.mask(turn.text)) for turn in report.transcript],
        platform_calls=[
            replace(done, arguments=said.mask(done.arguments)) for done in report.platform_calls
        ],
    )


def mask_part(name: str, part: Any, private: PrivateValues) -> Any:
    """Mask a part of a tool call's entry. Only its arguments say by name which one is private."""
    is_named = name == "arguments" and isinstance(part, dict)
    return (private if is_named else private.in_conversation()).mask(part)


def keep_private_if_stored(sql: Connection, call: CallKey, numbers: Iterable[str]) -> None:
    """Make those numbers private that a tool was given, where nothing showed what they were.

    The others are stored nowhere, and must not be stored as private values either.
    """
    stored = "\n".join(
        text
        for table, column in _WRITTEN_BY_TOOLS
        for (text,) in sql.run(f"SELECT {column} FROM {table} WHERE call_id = ?", call.call_id)
    )
    if held := values_in_text(numbers, stored):
        add_private(sql, call, (), held)


def mask_finished_calls(sql: Connection, agent: str, before: float) -> int:
    """Mask a batch of the calls that nothing has been heard of since `before`, and count them."""
    since = "WHERE call_id = calls.call_id AND"
    query = f"""SELECT call_id FROM calls WHERE private <> '' AND agent = ? AND started_at < ?
        AND NOT EXISTS (SELECT 1 FROM tool_calls {since} at >= ?)
        AND NOT EXISTS (SELECT 1 FROM reports {since} received_at >= ?)
        LIMIT {_BATCH} {sql.driver.skip_locked}"""
    finished = sql.run(query, agent, before, before, before)
    for (call_id,) in finished:
        _mask_call(sql, call_id)
    return len(finished)


def _mask_call(sql: Connection, call_id: str) -> None:
    """Mask a call's private values in its rows, whichever of its agents they belong to."""
    stored = sql.run("SELECT private FROM calls WHERE call_id = ?", call_id)
    private = PrivateValues.decode(*(encoded for (encoded,) in stored))
    said = private.in_conversation()

    def rewrite(table: str, column: str, mask: Callable[[Any], Any], only: str = "") -> None:
        of_call = f"WHERE call_id = ? {only}"
        for (old,) in set(sql.run(f"SELECT {column} FROM {table} {of_call}", call_id)):
            if old and (new := mask(old)) != old:
                query = f"UPDATE {table} SET {column} = ? {of_call} AND {column} = ?"
                sql.run(query, new, call_id, old)

    def whole(encoded: str) -> str:
        return without_numbers(scrub_json(private.mask(msgspec.json.decode(encoded))))

    def parts(encoded: str) -> str:
        entry = msgspec.json.decode(encoded).items()
        return _json({key: mask_part(key, one, private) for key, one in entry})

    def reply_alone(encoded: str) -> str:
        return parts(_json({"reply": msgspec.json.decode(encoded)["reply"]}))

    def report(encoded: str) -> str:
        return _json(mask_report(msgspec.json.decode(encoded, type=Report), private))

    def original(compressed: bytes) -> bytes:
        body = msgspec.json.decode(zlib.decompress(compressed))
        return zlib.compress(msgspec.json.encode(said.mask(body)), 1)

    rewrite("calls", "state", whole)
    rewrite("calls", "outcomes", whole)
    rewrite("calls", "summary", said.mask_text)
    rewrite("tool_calls", "detail", parts)
    rewrite("ledger", "arguments", whole)
    rewrite("ledger", "result", reply_alone)
    rewrite("reports", "report", report)
    rewrite("reports", "original", original)
    rewrite("inbox", "title", private.mask_text)
    rewrite("inbox", "details", whole)
    # A skill's own handler gets its event whole, and that job is deleted once it has run.
    rewrite("jobs", "payload", whole, "AND skill = '' AND event <> 'call.completed'")
    # A short PIN could be guessed from its digests.
    digests = "given = '', fingerprint = '', effect = '', loose_effect = ''"
    sql.run(f"UPDATE ledger SET {digests} WHERE call_id = ?", call_id)
    query = """UPDATE calls SET private = '', is_indexed = 0 WHERE call_id = ?
        RETURNING agent, started_at, outcomes"""
    for agent, started_at, outcomes in sql.run(query, call_id):
        save_outcomes(sql, CallKey(call_id, agent), started_at, msgspec.json.decode(outcomes))


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
