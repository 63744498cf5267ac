"""This module books in a Google calendar that is shared with a service account."""

import html
from datetime import date, datetime, time
from typing import Annotated, Any
from urllib.parse import quote

import msgspec

from offhook import AgentInfo, OptionError, google_service_account
from offhook_skills.appointments.calendars.client import (
    MARGIN,
    MOST_EVENTS,
    MOST_PAGES,
    CalendarClient,
    in_utc,
    overlaps,
)
from offhook_skills.appointments.calendars.interface import (
    BusyTime,
    NewCalendarEvent,
    WritableCalendar,
)
from offhook_skills.appointments.calendars.options import CalendarOptions
from offhook_skills.appointments.calendars.time_off import means_time_off

_API = "https://www.googleapis.com/calendar/v3"
_SCOPE = "https://www.googleapis.com/auth/calendar.events"
_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
_EVENT_FIELDS = (
    "id,status,summary,transparency,start,end,attendees(self,responseStatus),"
    "extendedProperties/private"
)
_MARK = "offhook"
_GONE = (404, 410)


class _GoogleTime(msgspec.Struct):
    """This is a day, for an all-day event, or else a time."""

    day: date | None = msgspec.field(default=None, name="date")
    moment: Annotated[datetime, msgspec.Meta(tz=True)] | None = msgspec.field(
        default=None, name="dateTime"
    )


class _GoogleAttendee(msgspec.Struct, rename="camel"):
    """This is somebody's answer to an invitation."""

    is_owner: bool = msgspec.field(default=False, name="self")
    response_status: str = ""


class _GoogleEvent(msgspec.Struct, rename="camel"):
    """This is a single event, or one occurrence of a series."""

    id: str = ""
    status: str = ""
    summary: str = ""
    transparency: str = ""
    start: _GoogleTime | None = None
    end: _GoogleTime | None = None
    attendees: list[_GoogleAttendee] = []
    extended_properties: dict[str, dict[str, str]] = {}

    @property
    def booking(self) -> str | None:
        """This is Offhook's id. A copy that staff make has the mark, but another id."""
        return (
            self.id if self.extended_properties.get("private", {}).get(_MARK) == self.id else None
        )

    @property
    def is_free(self) -> bool:
        declined = any(a.is_owner and a.response_status == "declined" for a in self.attendees)
        is_time_off = bool(self.start and self.start.day) and means_time_off(self.summary)
        return declined or (self.transparency == "transparent" and not is_time_off)


class _GooglePage(msgspec.Struct, rename="camel"):
    """This is one page of a calendar's events."""

    access_role: str
    items: list[_GoogleEvent] = []
    next_page_token: str = ""


class _GoogleFailure(msgspec.Struct):
    """This is an error reply, or a part of one."""

    error: "_GoogleFailure | None" = None
    errors: list["_GoogleFailure"] = []
    reason: str = ""


class GoogleCalendar(WritableCalendar):
    """This keeps each booking as an event that has the booking's id."""

    def __init__(self, options: CalendarOptions, agent: AgentInfo) -> None:
        assert options.google
        if not (key_file := options.credentials or agent.env.get(_VARIABLE)):
            raise OptionError(f"set {_VARIABLE} to a service account's JSON key file", "google")
        tokens = google_service_account(agent.http, (agent.folder / key_file), _SCOPE)
        self._client = CalendarClient(agent.http, "The Google calendar", tokens, explain=_explain)
        self._events = f"{_API}/calendars/{quote(options.google, safe='')}/events"
        self._zone = agent.timezone

    async def busy(self, start: datetime, end: datetime) -> list[BusyTime]:
        query = {
            "timeMin": (in_utc(start) - MARGIN).isoformat(),
            "timeMax": (in_utc(end) + MARGIN).isoformat(),
            "singleEvents": "true",
            "maxResults": "2500",
        }
        times: list[BusyTime] = []
        for _ in range(MOST_PAGES):
            page = await self._list(query)
            times += (
                self._time_of(event)
                for event in page.items
                if event.status != "cancelled" and (event.booking or not event.is_free)
            )
            if len(times) > MOST_EVENTS:
                break
            if not page.next_page_token:  # A page can be empty while more remain.
                return [each for each in times if overlaps(each, start, end)]
            query["pageToken"] = page.next_page_token
        raise self._client.too_many_events()

    async def read(self, event_id: str) -> BusyTime | None:
        query = {"fields": _EVENT_FIELDS}
        event = await self._ask("GET", event_id, params=query)
        if event is None or event.status == "cancelled":
            return None
        found = self._time_of(event)
        return BusyTime(found.starts, found.ends, event_id)

    async def create(self, event: NewCalendarEvent) -> None:
        body = {
            "id": event.id,
            "summary": event.title,
            "description": html.escape(event.description, quote=False),
            "start": {"dateTime": in_utc(event.starts).isoformat()},
            "end": {"dateTime": in_utc(event.ends).isoformat()},
            "extendedProperties": {"private": {_MARK: event.id}},
        }
        await self._client.send("POST", self._events, json=body, allow=[409])

    async def move(self, event_id: str, starts: datetime, ends: datetime) -> bool:
        if await self.read(event_id) is None:
            return False
        body = {  # The null clears a day, in case staff have made the event last all day.
            "start": {"dateTime": in_utc(starts).isoformat(), "date": None},
            "end": {"dateTime": in_utc(ends).isoformat(), "date": None},
        }
        event = await self._ask("PATCH", event_id, json=body, params={"fields": "status"})
        return event is not None and event.status != "cancelled"

    async def delete(self, event_id: str) -> None:
        await self._ask("DELETE", event_id)

    async def _ask(self, method: str, event_id: str, **parts: Any) -> _GoogleEvent | None:
        """Send a request about one event. None means that the calendar does not hold it."""
        reply = await self._client.send(method, f"{self._events}/{event_id}", allow=_GONE, **parts)
        if reply.status_code in _GONE:
            # A calendar that is no longer shared answers just as a missing event does.
            if (await self._list({"maxResults": "1"})).access_role not in ("writer", "owner"):
                raise self._client.refusal(403)
            return None
        return None if method == "DELETE" else self._client.decode(reply, _GoogleEvent)

    async def _list(self, query: dict[str, str]) -> _GooglePage:
        fields = {"fields": f"accessRole,nextPageToken,items({_EVENT_FIELDS})"}
        reply = await self._client.send("GET", self._events, params=query | fields)
        page = self._client.decode(reply, _GooglePage)
        if page.access_role == "none":
            raise self._client.refusal(403)
        return page

    def _time_of(self, event: _GoogleEvent) -> BusyTime:
        return BusyTime(self._instant(event.start), self._instant(event.end), event.booking)

    def _instant(self, given: _GoogleTime | None) -> datetime:
        if given and given.moment:
            return in_utc(given.moment)
        if given and given.day:
            return in_utc(datetime.combine(given.day, time.min, self._zone))
        raise self._client.unreadable()


def _explain(content: bytes) -> str | None:
    """Say what a failure's reason means, since Google answers 403 for several causes."""
    failure = msgspec.json.decode(content, type=_GoogleFailure).error
    reasons = {each.reason for each in failure.errors} if failure else set()
    if "accessNotConfigured" in reasons:
        return "needs the Calendar API to be enabled in the service account's project"
    if reasons & {"rateLimitExceeded", "userRateLimitExceeded", "quotaExceeded"}:
        return "is getting too many requests"
    return None
