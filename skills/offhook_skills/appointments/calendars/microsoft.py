"""This module books in the calendar of a Microsoft 365 mailbox, through Microsoft Graph."""

import asyncio
import re
from datetime import UTC, datetime, time, tzinfo
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

import httpx
import msgspec

from offhook import AgentInfo, OAuth2, OptionError
from offhook_skills.appointments.calendars.client import (
    MARGIN,
    MOST_EVENTS,
    MOST_PAGES,
    CalendarClient,
    in_utc,
    overlaps,
    same_origin,
)
from offhook_skills.appointments.calendars.interface import (
    BusyTime,
    NewCalendarEvent,
    WritableCalendar,
)
from offhook_skills.appointments.calendars.options import CalendarOptions
from offhook_skills.appointments.calendars.time_off import means_time_off

_GRAPH = "https://graph.microsoft.com"
_HEADERS = {"Prefer": 'outlook.timezone="UTC", IdType="ImmutableId"'}
_FIELDS = "id,subject,start,end,isAllDay,isCancelled,showAs,responseStatus,transactionId"
# Graph chooses an event's id. Offhook's goes in this property, by which it can be looked up.
_ID_PROPERTY = "String {7d1f6c52-3b0e-4c8a-9a55-0ff400c0a1e1} Name OffhookId"
_TRANSACTION = re.compile(r"offhook-([0-9a-f]{32})")
_MOST_AT_ONCE = 4  # Graph refuses a fifth request for one mailbox.


class _GraphTime(msgspec.Struct, rename="camel"):
    """This is a wall-clock time, with the name of its timezone."""

    date_time: datetime
    time_zone: str


class _GraphEvent(msgspec.Struct, rename="camel"):
    """This is a single event, or one occurrence of a series."""

    id: str
    start: _GraphTime
    end: _GraphTime
    subject: str | None = None
    is_all_day: bool = False
    is_cancelled: bool = False
    show_as: str | None = None
    response_status: dict[str, Any] | None = None
    transaction_id: str | None = None

    @property
    def booking(self) -> str | None:
        found = _TRANSACTION.fullmatch(self.transaction_id or "")
        return found[1] if found else None

    @property
    def is_free(self) -> bool:
        declined = (self.response_status or {}).get("response") == "declined"
        is_time_off = self.is_all_day and means_time_off(self.subject)
        return declined or (self.show_as in ("free", "workingElsewhere") and not is_time_off)


class _GraphPage(msgspec.Struct):
    """This is one page of a list of events."""

    value: list[_GraphEvent]
    next_link: str = msgspec.field(default="", name="@odata.nextLink")


class MicrosoftCalendar(WritableCalendar):
    """This uses a mailbox's main calendar, and logs in as an application."""

    def __init__(self, options: CalendarOptions, agent: AgentInfo) -> None:
        assert options.microsoft
        secret = options.client_secret.get_secret_value() if options.client_secret else None
        tenant = _setting(agent, "tenant", options.tenant, "AZURE_TENANT_ID")
        tokens = OAuth2(
            agent.http,
            f"https://login.microsoftonline.com/{quote(tenant, safe='')}/oauth2/v2.0/token",
            client_id=_setting(agent, "client_id", options.client_id, "AZURE_CLIENT_ID"),
            client_secret=_setting(agent, "client_secret", secret, "AZURE_CLIENT_SECRET"),
            scope=f"{_GRAPH}/.default",
        )
        trusts = partial(same_origin, httpx.URL(_GRAPH))
        self._client = CalendarClient(agent.http, "The Microsoft 365 calendar", tokens, trusts)
        self._url = f"{_GRAPH}/v1.0/users/{quote(options.microsoft, safe='@')}/calendar"
        self._turns = asyncio.Semaphore(_MOST_AT_ONCE)
        self._zone = agent.timezone

    async def busy(self, start: datetime, end: datetime) -> list[BusyTime]:
        span = {
            "startDateTime": (in_utc(start) - MARGIN).isoformat(),
            "endDateTime": (in_utc(end) + MARGIN).isoformat(),
        }
        times = (
            self._time_of(event, event.booking)
            for event in await self._list("calendarView", span)
            if not event.is_cancelled and (event.booking or not event.is_free)
        )
        return [each for each in times if overlaps(each, start, end)]

    async def read(self, event_id: str) -> BusyTime | None:
        event = await self._find(event_id)
        return None if event is None or event.is_cancelled else self._time_of(event, event_id)

    async def create(self, event: NewCalendarEvent) -> None:
        if await self._find(event.id):  # Graph remembers a transaction for an unstated time.
            return
        body = {
            "subject": event.title,
            "body": {"contentType": "text", "content": event.description},
            "transactionId": f"offhook-{event.id}",
            "singleValueExtendedProperties": [{"id": _ID_PROPERTY, "value": event.id}],
            **_span(event.starts, event.ends),
        }
        reply = await self._send("POST", f"{self._url}/events", json=body, allow=[400])
        if reply.status_code == 400 and "ErrorDuplicateTransactionId" not in reply.text:
            raise self._client.refusal(400)

    async def move(self, event_id: str, starts: datetime, ends: datetime) -> bool:
        event = await self._find(event_id)
        if event is None or event.is_cancelled:
            return False
        reply = await self._send(
            "PATCH", self._url_of(event), json=_span(starts, ends), allow=[404]
        )
        return reply.is_success

    async def delete(self, event_id: str) -> None:
        if event := await self._find(event_id):
            await self._send("DELETE", self._url_of(event), allow=[404])

    async def _find(self, event_id: str) -> _GraphEvent | None:
        test = f"p/id eq '{_ID_PROPERTY}' and p/value eq '{event_id}'"
        found = await self._list(
            "events", {"$filter": f"singleValueExtendedProperties/any(p:{test})"}
        )
        # A copy that staff make may have the property too, so the original is preferred.
        return max(found, key=lambda event: event.booking == event_id, default=None)

    async def _list(self, path: str, query: dict[str, str]) -> list[_GraphEvent]:
        query = query | {"$select": _FIELDS, "$top": "1000"}
        url = f"{self._url}/{path}?{urlencode(query, safe='$', quote_via=quote)}"
        events: list[_GraphEvent] = []
        for _ in range(MOST_PAGES):
            page = self._client.decode(await self._send("GET", url), _GraphPage)
            events += page.value
            if len(events) > MOST_EVENTS:
                break
            if not page.next_link:
                return events
            url = self._client.follow(url, page.next_link)
        raise self._client.too_many_events()

    async def _send(self, method: str, url: str, **parts: Any) -> httpx.Response:
        async with self._turns:
            return await self._client.send(method, url, headers=_HEADERS, **parts)

    def _url_of(self, event: _GraphEvent) -> str:
        return f"{self._url}/events/{quote(event.id, safe='')}"

    def _time_of(self, event: _GraphEvent, event_id: str | None) -> BusyTime:
        ends = event.start, event.end
        # An all-day event runs from midnight to midnight, in whichever timezone is asked for.
        if event.is_all_day and all(each.date_time.time() == time.min for each in ends):
            zone: tzinfo = self._zone
        elif all(each.time_zone == "UTC" for each in ends):
            zone = UTC
        else:
            raise self._client.unreadable()
        starts, finishes = (in_utc(each.date_time.replace(tzinfo=zone)) for each in ends)
        return BusyTime(starts, finishes, event_id)


def _setting(agent: AgentInfo, option: str, given: str | None, variable: str) -> str:
    if not (value := str(given or agent.env.get(variable, "")).strip()):
        raise OptionError(f"give {option}, or set {variable}", "microsoft")
    return value


def _span(starts: datetime, ends: datetime) -> dict[str, Any]:
    return {"isAllDay": False} | {
        name: {"dateTime": f"{in_utc(moment):%Y-%m-%dT%H:%M:%S}", "timeZone": "UTC"}
        for name, moment in (("start", starts), ("end", ends))
    }
