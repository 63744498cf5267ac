"""This module serves one call's page: who it was, what there is to do, and what was said."""

import heapq
from datetime import datetime, timedelta
from math import ceil
from statistics import median
from typing import Any

import msgspec
from fastapi import APIRouter, Response

from offhook.calls import desk_views
from offhook.store.inbox import UNKNOWN_WRITE, InboxSearch
from offhook.store.record_types import Record, RecordedToolCall, TranscriptLine
from offhook.store.summaries import split_summary
from offhook.web.console.action_forms import form_of
from offhook.web.console.guard import DeskRoute
from offhook.web.console.inbox_cards import cards_of
from offhook.web.console.screen import Screen
from offhook.web.console.wording import facts, latency, number, phone

router = APIRouter(route_class=DeskRoute)

EVENTS_PER_PAGE = 300

CallEvent = TranscriptLine | RecordedToolCall

_ENDERS = {"assistant": "The agent", "user": "The caller", "system": "The phone system"}


# The call's id is in the query because it may hold anything, slashes and dots included.
@router.get("/call")
async def call(screen: Screen, id: str, agent: str, part: int = 1) -> Response:
    desk = screen.desk
    record = await desk.call(id, agent)
    items, _ = await desk.inbox(InboxSearch([record.agent], call_id=id, resolved=None))
    items.sort(key=lambda item: item.resolved_at is not None)
    events = _in_order(record)
    last_part = max(1, ceil(len(events) / EVENTS_PER_PAGE))
    part = min(max(part, 1), last_part)
    # A write whose server died is in doubt for some seconds before it reaches the inbox.
    is_listed = not record.needs_checking or any(item.kind == UNKNOWN_WRITE for item in items)
    return await screen.page(
        "call.html",
        call=record,
        cards=await cards_of(desk, items),
        unlisted_writes=[] if is_listed else record.unknown_writes,
        summaries=_summaries(record),
        collected=facts(record.state),
        details=_details(record),
        forms=[
            form_of(action, back=screen.here, call=id)
            for action in desk_views.call_actions(desk, record.agent)
        ],
        events=events[(part - 1) * EVENTS_PER_PAGE : part * EVENTS_PER_PAGE],
        part=part,
        last_part=last_part,
    )


@router.get("/call.json")
async def download(screen: Screen, id: str, agent: str) -> Response:
    content = msgspec.json.format(msgspec.json.encode(await screen.desk.call(id, agent)))
    headers = {"content-disposition": 'attachment; filename="call.json"'}
    return Response(content, media_type="application/json", headers=headers)


@router.post("/replay")
async def replay(screen: Screen, id: str, agent: str) -> Response:
    """Send a call again. Each delivery then shows how it goes, so nothing is confirmed here."""
    await screen.desk.send_again(id, agent)
    return screen.go_back(fragment="deliveries")


def _in_order(record: Record) -> list[CallEvent]:
    """Return what was said and done. The transcript keeps its own order, whatever its times say."""

    def when(event: CallEvent) -> datetime:
        # The platform times its own functions in whole seconds, which puts them too early.
        is_cut = isinstance(event, RecordedToolCall) and event.outcome == "platform"
        return (event.at or record.started_at) + timedelta(seconds=0.999 * is_cut)

    said: list[CallEvent] = [*record.transcript]
    return sorted(heapq.merge(said, sorted(record.tool_calls, key=when), key=when), key=_hangs_up)


def _hangs_up(event: CallEvent) -> bool:
    """Say whether this is a hang-up, which is asked for before the goodbye but happens after it."""
    if isinstance(event, TranscriptLine):
        return False
    return "hangup" in ([event.tool] if event.outcome == "platform" else event.actions)


def _summaries(record: Record) -> list[tuple[str, list[tuple[str, Any]]]]:
    """Return each session's prose and its data, leaving out what the outcomes already show."""
    summaries = []
    for session in record.sessions:
        prose, found = split_summary(session.summary)
        data = session.summary_data or found or {}
        rest = {name: value for name, value in data.items() if name not in record.outcomes}
        if prose or data:
            summaries.append((prose, facts(rest)))
    return summaries


def _details(record: Record) -> list[tuple[str, Any]]:
    usage, ended_by = record.usage, record.sessions[-1].ended_by if record.sessions else ""
    tokens = {"in": usage.input_tokens, "out": usage.output_tokens}
    waits = usage.waits_ms and (latency(median(usage.waits_ms)), latency(max(usage.waits_ms)))
    details = {
        "From": phone(record.caller),
        "To": phone(record.dialled),
        "Caller ID": record.caller_name if record.caller_name != record.caller else "",
        "Ended by": _ENDERS.get(ended_by, ended_by),
        "Wait for answers": waits and "Usually {}, at most {}".format(*waits),
        "Agent minutes": usage.minutes and f"{usage.minutes:g}",
        "Tokens": ", ".join(f"{number(count)} {way}" for way, count in tokens.items() if count),
        "Agent version": record.config_version,
        "Call ID": record.call_id,
    }
    return [(name, value) for name, value in details.items() if value]
