"""The list of calls, and one call as a conversation."""

import heapq
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from functools import partial
from math import ceil
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response

from offhook.calls import delivery
from offhook.store.call_lists import Search, list_calls
from offhook.store.database import CallKey
from offhook.store.record_types import Line, Record, RecordedToolCall
from offhook.store.records import read_record
from offhook.web.admin import Running
from offhook.web.console.guard import GuardedRoute
from offhook.web.console.overview import zone_of
from offhook.web.console.pages import host_named, page, see
from offhook.web.served_runtime import ServedRuntime

router = APIRouter(route_class=GuardedRoute)

EVENTS_PER_PAGE = 300

STATUSES = {
    "reported": "Completed",
    "open": "In progress",
    "unreported": "No report",
    "needs_checking": "Needs checking",
    "delivery_failing": "Delivery failing",
}


@router.get("/calls")
async def calls(
    request: Request,
    service: Running,
    q: Annotated[str, Query(max_length=200)] = "",
    agent: str = "",
    status: str = "",
    since: str = "",
    until: str = "",
    before: str = "",
) -> Response:
    zone = zone_of(service, agent)
    try:
        start = _midnight(since, zone) if since else None
        cursor = (_midnight(until, zone, days_later=1), "", "") if until else None
        if before:
            cursor = msgspec.json.decode(before, type=tuple[float, str, str])
    except (ValueError, OverflowError):
        message = "A date or a position in this address is wrong. Write dates as 2027-01-31."
        raise HTTPException(400, message) from None
    search = Search(agent, q.strip(), status, start, cursor)
    found = await service.store.database.read(partial(list_calls, search=search))
    return await page(
        request,
        "calls.html",
        calls=found.calls,
        filters={"q": q, "agent": agent, "status": status, "since": since, "until": until},
        older=found.next and msgspec.json.encode(found.next).decode(),
        is_first=not before,
        agents=sorted(service.reloader.hosts),
        statuses=STATUSES,
        zone=zone,
    )


# The call's id is in the query because it may hold anything, slashes and dots included.
@router.get("/call")
async def call(
    request: Request, service: Running, id: str, agent: str, part: int = 1, queued: str = ""
) -> Response:
    record = await _record(service, id, agent)
    events = list(_in_order(record))
    parts = max(1, ceil(len(events) / EVENTS_PER_PAGE))
    part = min(max(part, 1), parts)
    return await page(
        request,
        "call.html",
        call=record,
        events=events[(part - 1) * EVENTS_PER_PAGE : part * EVENTS_PER_PAGE],
        part=part,
        parts=parts,
        queued=queued,
        statuses=STATUSES,
        zone=zone_of(service, agent),
    )


@router.get("/call.json")
async def download(service: Running, id: str, agent: str) -> Response:
    content = msgspec.json.format(msgspec.json.encode(await _record(service, id, agent)))
    headers = {"content-disposition": 'attachment; filename="call.json"'}
    return Response(content, media_type="application/json", headers=headers)


@router.post("/replay")
async def replay(request: Request, service: Running, id: str, agent: str) -> Response:
    # If the call's own agent was renamed, a server with one agent knows what it has become.
    sender = (service.reloader.only or host_named(service, agent)).agent
    if not sender.config.deliver:
        raise HTTPException(409, "The agent's YAML has nothing under deliver. Add a destination.")
    count = await service.store.database.write(
        partial(delivery.replay, call=CallKey(id, agent), agent=sender)
    )
    service.store.jobs_added.set()
    return see(request, "call", id=id, agent=agent, queued="yes" if count else "no")


async def _record(service: ServedRuntime, id: str, agent: str) -> Record:
    record = await service.store.database.read(partial(read_record, call=CallKey(id, agent)))
    if record is None:
        raise HTTPException(404, "There is no such call. It may have been erased.")
    return record


def _in_order(record: Record) -> Iterator[Line | RecordedToolCall]:
    """What was said and done. The transcript keeps its own order, whatever its times say."""
    start = record.started_at
    return heapq.merge(record.transcript, record.tool_calls, key=lambda event: event.at or start)


def _midnight(day: str, zone: tzinfo, days_later: int = 0) -> float:
    return datetime.combine(
        date.fromisoformat(day) + timedelta(days_later), time(), zone
    ).timestamp()
