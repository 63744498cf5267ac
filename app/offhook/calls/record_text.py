"""This module puts a call's record into plain words, for mail and the terminal."""

import textwrap
from datetime import tzinfo
from typing import Any

from offhook.phrases import printable
from offhook.store.record_types import Listing, Record, RecordedToolCall
from offhook.store.summaries import split_summary
from offhook.store.values import text_or_json


def describe(record: Record, zone: tzinfo | None, *, deliveries: bool = False) -> str:
    """Write a call's record out as text.

    Times are given in `zone`, or with None in the machine's.
    """
    length = record.ended_at and round((record.ended_at - record.started_at).total_seconds())
    facts = {
        "Name": record.name,
        "Caller": " ".join(filter(None, [record.caller_name, record.caller])),
        "Dialled": record.dialled,
        "Started": f"{record.started_at.astimezone(zone):%a %d %b %Y, %H:%M %Z}",
        "Length": length and "{} min {} s".format(*divmod(length, 60)),
        "Recording": record.recording_url,
        "Agent": record.agent,
        "Call": record.call_id,
    }
    parts = [split_summary(session.summary) for session in record.sessions]
    summaries = [line for prose, data in parts for line in (prose, *_flat(data or {})) if line]
    # A key that starts with an underscore is a skill's own bookkeeping.
    collected = {key: value for key, value in record.state.items() if not key.startswith("_")}
    sections = {
        "NEEDS CHECKING": record.problems,
        "It is not known whether these went through": [
            _tool_line(write) for write in record.unknown_writes
        ],
        "Results": _flat(record.results),
        "Summary": summaries or ["SignalWire has sent no summary of this call."],
        "Outcomes": [f"{name}: {_said(value)}" for name, value in record.outcomes.items()],
        "Collected": _flat(collected),
        "Tools": [f"{_tool_line(done)}: {done.outcome}" for done in record.tool_calls],
        "Transcript": [f"{line.speaker.title()}: {line.text}" for line in record.transcript],
        "Deliveries": [
            f"{sent.kind} to {sent.to}: {sent.status}, attempts: {sent.attempts}. {sent.error}"
            for sent in (record.deliveries if deliveries else ())
        ],
    }
    blocks = ["\n".join(f"{name}: {value}" for name, value in facts.items() if value)]
    blocks += (f"{title}\n{_indented(lines)}" for title, lines in sections.items() if lines)
    return printable("\n\n".join(blocks)) + "\n"


def list_line(call: Listing) -> str:
    flags = (
        "[needs checking] " * call.needs_checking + "[delivery failing] " * call.delivery_failing
    )
    summary = textwrap.shorten(
        call.prose or ", ".join(_flat(call.summary_data or {})), 70, placeholder="..."
    )
    person = call.other_party or "-"
    started = f"{call.started_at.astimezone():%Y-%m-%d %H:%M}"
    line = f"{started}  {call.call_id}  {call.agent}  {person:12}  {call.status:10}"
    return " ".join(printable(f"{line}  {flags}{summary}").rstrip().split("\n"))


def _tool_line(done: RecordedToolCall) -> str:
    return f"{done.tool} {text_or_json(done.arguments or {})}"


def _flat(values: dict[str, Any], prefix: str = "") -> list[str]:
    return [
        line
        for name, value in values.items()
        for line in (
            _flat(value, f"{prefix}{name}.")
            if isinstance(value, dict)
            else [f"{prefix}{name}: {text_or_json(value)}"]
        )
    ]


def _said(outcome: Any) -> str:
    if isinstance(outcome, list):
        return ", ".join(map(_said, outcome))
    if isinstance(outcome, bool | None):
        return {True: "yes", False: "no", None: "not known"}[outcome]
    return str(outcome)


def _indented(lines: list[str]) -> str:
    return "\n".join("  " + line.replace("\n", "\n    ") for line in lines)
