"""This module reads whole calls back, with their private values masked."""

import re
from collections import defaultdict
from collections.abc import Sequence
from time import time
from typing import Any, NamedTuple

import msgspec

from offhook.protocol.report import CallUsage, Report
from offhook.store import inbox
from offhook.store.database import CallKey
from offhook.store.drivers import Connection, Row, marks
from offhook.store.masking import mask_part
from offhook.store.record_types import (
    Delivery,
    Listing,
    Record,
    RecordedToolCall,
    Session,
    TranscriptLine,
)
from offhook.store.summaries import given_name, split_summary
from offhook.store.values import as_datetime, optional_datetime
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.private_values import PrivateValues
from offhook.telemetry.redaction import scrub_json

COLUMNS = """call_id, agent, started_at, ended_at, caller, caller_name, dialled, outbound,
    status, summary, name, outcomes, config_version, usage"""
"""A listing is made of these columns of `calls`, followed by its two flags."""

# These tools' `name` is that of a skill, a colleague or something that is looked for.
_NAMES_SOMETHING_ELSE = re.compile(
    "skill|playbook|transfer|connect|search|find|look|^(get|read|load)"
)
_DELIVERY_STATUSES = {"done": "delivered", "stranded": "failed"}


class _Rows(NamedTuple):
    """These are one call's rows from the tables other than `calls`."""

    reports: list[Row]
    tool_calls: list[Row]
    unsettled_writes: list[Row]
    deliveries: list[Row]
    doubts: list[Row]


def read_record(sql: Connection, call: CallKey, *, with_requests: bool = False) -> Record | None:
    return next(iter(read_records(sql, [call], with_requests=with_requests)), None)


def read_records(
    sql: Connection, calls: Sequence[CallKey], *, with_requests: bool = False
) -> list[Record]:
    """Return those of a page of calls that exist, in the order given."""
    if not calls:
        return []
    ids = [call.call_id for call in calls]

    def by_call(columns: str, table: str, rest: str = "") -> dict[Row, list[Row]]:
        found: dict[Row, list[Row]] = defaultdict(list)
        query = f"SELECT call_id, agent, {columns} FROM {table} WHERE call_id IN ({marks(ids)})"
        for row in sql.run(f"{query} {rest}", *ids):
            found[row[:2]].append(row[2:])
        return found

    tables = (
        by_call("report", "reports", "ORDER BY received_at"),
        by_call("tool, at, outcome, milliseconds, detail", "tool_calls"),
        by_call(
            "tool, started_at, arguments, status, alive_until",
            "ledger",
            "AND status IN ('running', 'unknown') ORDER BY position",
        ),
        by_call(
            "id, name, label, status, attempts, error, due_at, event",
            "jobs",
            "AND skill = '' ORDER BY first_due_at",
        ),
        by_call("title", "inbox", f"AND {inbox.NEEDS_CHECKING} ORDER BY created_at"),
    )
    rows = by_call(f"private, state, {COLUMNS}", "calls")
    private: dict[str, list[str]] = defaultdict(list)
    for (call_id, _), [(encoded, *_)] in rows.items():
        private[call_id].append(encoded)
    records = [
        _masked(
            _record(row, state, _Rows(*(table[call] for table in tables))),
            PrivateValues.decode(*private[call.call_id]),
        )
        for call in calls
        for _, state, *row in rows.get(call, ())
    ]
    for record in records:
        record.name = _name(record)
        # A service's raw replies are for making tests, and not for staff or deliveries.
        for done in record.tool_calls:
            kept = [] if done.requests is msgspec.UNSET else done.requests
            done.requests = kept if with_requests else msgspec.UNSET
    return records


def listing_of(row: Row) -> Listing:
    id, agent, started, ended, caller, caller_name, dialled, outbound, status, *rest = row
    summary, name, outcomes, config_version, usage, needs_checking, delivery_failing = rest
    prose, summary_data = split_summary(summary)
    return Listing(
        call_id=id,
        agent=agent,
        started_at=as_datetime(started),
        ended_at=optional_datetime(ended),
        caller=caller,
        caller_name=caller_name,
        dialled=dialled,
        direction="outbound" if outbound else "inbound",
        status=status,
        summary=summary,
        needs_checking=bool(needs_checking),
        delivery_failing=bool(delivery_failing),
        name=name,
        prose=prose,
        summary_data=summary_data,
        outcomes=msgspec.json.decode(outcomes),
        config_version=config_version,
        usage=msgspec.json.decode(usage, type=CallUsage),
    )


def _record(row: Sequence[Any], state: str, rows: _Rows) -> Record:
    reports = [msgspec.json.decode(encoded, type=Report) for (encoded,) in rows.reports]
    latest = next((report for report in reversed(reports) if report.summary), Report())
    running, unknown = _unsettled(rows.unsettled_writes)
    tool_calls = [
        RecordedToolCall(
            tool, optional_datetime(at), outcome, round(ms, 1), **msgspec.json.decode(detail)
        )
        for tool, at, outcome, ms, detail in rows.tool_calls
    ] + [
        RecordedToolCall(
            done.tool, optional_datetime(done.at), "platform", arguments=done.arguments
        )
        for report in reports
        for done in report.platform_calls
    ]
    tool_calls += running
    deliveries = [_delivery(*sent) for sent in rows.deliveries]
    is_abandoned = any(
        status == "running" and end < time() for *_, status, end in rows.unsettled_writes
    )
    is_failing = any(sent.error and sent.status != "dismissed" for sent in deliveries)
    listing = listing_of((*row, rows.doubts or is_abandoned, is_failing))
    # A blocked call has no report, and its summary is the reason.
    listing.summary = latest.summary if reports else listing.summary
    listing.prose, found = split_summary(listing.summary)
    listing.summary_data = latest.summary_data or found
    return Record(
        **msgspec.structs.asdict(listing),
        recording_url=next((r.recording_url for r in reversed(reports) if r.recording_url), ""),
        state=msgspec.json.decode(without_numbers(scrub_json(msgspec.json.decode(state)))),
        global_data=reports[-1].global_data if reports else {},
        transcript=[
            TranscriptLine(t.speaker, t.text, optional_datetime(t.at))
            for r in reports
            for t in r.transcript
        ],
        tool_calls=sorted(tool_calls, key=lambda done: done.at.timestamp() if done.at else 0),
        unknown_writes=unknown,
        sessions=[
            Session(
                r.session_id, r.summary, r.summary_data, r.ended_by, optional_datetime(r.ended_at)
            )
            for r in reports
        ],
        deliveries=deliveries,
        results={name: value for report in reports for name, value in report.results.items()},
        problems=[title for (title,) in rows.doubts],
    )


def _unsettled(rows: list[Row]) -> tuple[list[RecordedToolCall], list[RecordedToolCall]]:
    """Return the writes that are still running, and those whose outcome is unknown."""
    writes: dict[str, list[RecordedToolCall]] = {"in_progress": [], "unknown": []}
    for tool, at, arguments, status, alive_until in rows:
        outcome = "in_progress" if status == "running" and alive_until >= time() else "unknown"
        given = msgspec.json.decode(arguments)
        writes[outcome].append(
            RecordedToolCall(tool, optional_datetime(at), outcome, arguments=given)
        )
    return writes["in_progress"], writes["unknown"]


def _delivery(
    id: str, kind: str, to: str, status: str, attempts: int, error: str, due_at: float, event: str
) -> Delivery:
    next_attempt = optional_datetime(due_at if status == "pending" else None)
    shown = _DELIVERY_STATUSES.get(status, status)
    named = None if event == "call.completed" else event
    return Delivery(id, kind, to, shown, attempts, error, next_attempt, named)


def _masked(record: Record, private: PrivateValues) -> Record:
    """Mask a call's private values throughout its record.

    A value may have become private only after an earlier part of the call was stored.
    """
    if private:
        said = private.in_conversation()
        summarised: list[Record | Session] = [record, *record.sessions]
        for part in summarised:
            part.summary = said.mask(part.summary)
            part.summary_data = private.mask(part.summary_data)
        record.prose, record.outcomes = said.mask(record.prose), private.mask(record.outcomes)
        record.state, record.global_data = private.mask([record.state, record.global_data])
        for line in record.transcript:
            line.text = said.mask(line.text)
        for done in (*record.tool_calls, *record.unknown_writes):
            done.arguments = mask_part("arguments", done.arguments, private)
            done.response, done.requests = said.mask([done.response, done.requests])
    return record


def _name(record: Record) -> str:
    """Return the caller's name.

    A name that was collected is surer than one in a write, and that than the model's memory.
    """
    arguments = [
        done.arguments
        for done in reversed((*record.unknown_writes, *record.tool_calls))
        if done.outcome != "invalid" and not _NAMES_SOMETHING_ELSE.search(done.tool)
    ]
    return given_name([record.state, *arguments, record.outcomes, record.summary_data])
