"""This module defines a call's record, as the commands, the API and deliveries give it."""

from datetime import datetime
from typing import Any

import msgspec

from offhook.protocol.report import CallUsage


class Listing(msgspec.Struct):
    """This is a call as a list shows it. It is `open`, `reported`, `unreported` or `blocked`."""

    call_id: str
    agent: str
    started_at: datetime
    ended_at: datetime | None
    caller: str
    caller_name: str
    dialled: str
    direction: str
    status: str
    summary: str
    needs_checking: bool
    """This says whether something about the call is in doubt, and nobody has checked it."""
    delivery_failing: bool
    name: str
    """This is the name that the caller gave. `caller_name` is the phone network's."""
    prose: str
    """This is the summary without its JSON, and without Markdown's marks."""
    summary_data: dict[str, Any] | None
    outcomes: dict[str, Any]
    """These are the agent's `outcomes`. One that was missing or unfit is None."""
    config_version: str
    """This names the version of the config that took the call."""
    usage: CallUsage
    """These are the waits, minutes and tokens of all the call's sessions."""

    @property
    def other_party(self) -> str:
        """This is the number of the person who called us, or whom we called."""
        return self.dialled if self.direction == "outbound" else self.caller


class TranscriptLine(msgspec.Struct):
    """This is one turn of the transcript."""

    speaker: str
    text: str
    at: datetime | None


class RecordedToolCall(msgspec.Struct):
    """This is one use of a tool."""

    tool: str
    at: datetime | None
    outcome: str
    duration_ms: float | None = None
    arguments: Any = None
    response: str = ""
    actions: Any = []
    requests: Any = msgspec.UNSET
    """These are the tool's HTTP exchanges. They are left out unless the reader asks for them."""


class Session(msgspec.Struct):
    """This is one run of the AI in a call, which has one report."""

    ai_session_id: str
    summary: str
    summary_data: dict[str, Any] | None
    ended_by: str
    ended_at: datetime | None


class Delivery(msgspec.Struct, omit_defaults=True):
    """This is the call, or one of its events, on its way to one destination."""

    id: str
    kind: str
    to: str
    status: str
    attempts: int
    error: str
    next_attempt_at: datetime | None
    event: str | None = None
    """This is the event's type. It is left out for the call itself."""


class Record(Listing):
    """This is a whole call. Where it had several AI sessions, the summary is the latest one's."""

    recording_url: str
    state: dict[str, Any]
    global_data: dict[str, Any]
    transcript: list[TranscriptLine]
    tool_calls: list[RecordedToolCall]
    unknown_writes: list[RecordedToolCall]
    sessions: list[Session]
    deliveries: list[Delivery]
    results: dict[str, str]
    """These say how the verbs that the platform ran ended, such as `send_sms_result`."""
    problems: list[str]
    """Each of these is a sentence about something that a person still has to check."""
