"""This module books in a CalDAV calendar, such as iCloud's, Fastmail's or Nextcloud's."""

import asyncio
import re
from datetime import datetime
from functools import partial
from urllib.parse import unquote

import httpx
import icalendar

from offhook import AgentInfo
from offhook_skills.appointments.calendars import webdav
from offhook_skills.appointments.calendars.client import MARGIN, CalendarClient, in_utc
from offhook_skills.appointments.calendars.ics_busy import UID_SUFFIX, busy_times, first_time
from offhook_skills.appointments.calendars.ics_reading import IcsDocument, UnreadableIcs
from offhook_skills.appointments.calendars.interface import (
    BusyTime,
    NewCalendarEvent,
    WritableCalendar,
)
from offhook_skills.appointments.calendars.options import CalendarOptions

_QUERY = (
    f"<c:calendar-query {webdav.NAMESPACES}><d:prop><d:getetag/><c:calendar-data/></d:prop>"
    '<c:filter><c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">'
    '<c:time-range start="{:%Y%m%dT%H%M%SZ}" end="{:%Y%m%dT%H%M%SZ}"/>'
    "</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"
)
_ICS = {"Content-Type": "text/calendar; charset=utf-8"}
_GONE = (404, 410)
_MOVE_ATTEMPTS = 3
# One of these in an event would make the server's XML unreadable, and so the whole calendar.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class CalDavCalendar(WritableCalendar):
    """This keeps each booking as a file that is named after its id."""

    def __init__(self, options: CalendarOptions, agent: AgentInfo) -> None:
        assert options.caldav
        address = httpx.URL(options.caldav)
        password = options.password.get_secret_value() if options.password else ""
        self._client = CalendarClient(
            agent.http,
            f"The calendar at {address.host}",
            auth=(options.username, password) if options.username else None,
            trusts=partial(webdav.may_have_login, address),
        )
        self._discover = partial(webdav.discover, self._client, options.caldav, options.name)
        self._discovering = asyncio.Lock()
        self._found: webdav.FoundCalendar | None = None
        self._emails = options.email
        self._agent = agent

    async def busy(self, start: datetime, end: datetime) -> list[BusyTime]:
        calendar = await self._calendar()
        query = _QUERY.format(in_utc(start) - MARGIN, in_utc(end) + MARGIN)
        texts = []
        for found in await webdav.ask(self._client, "REPORT", calendar.url, query, 1):
            if text := found.text(f"{webdav.CALDAV}calendar-data"):
                texts.append(text)
            elif found.status != 200:
                raise self._client.refusal(found.status)
            elif not unquote(calendar.url).rstrip("/").endswith(unquote(found.href).rstrip("/")):
                raise self._client.error("left an event out of its answer")  # iCloud lists itself.
        documents = (IcsDocument(text, [*self._emails, *calendar.emails]) for text in texts)
        try:
            return await asyncio.to_thread(busy_times, documents, self._agent.timezone, start, end)
        except UnreadableIcs as error:
            raise self._client.error(str(error)) from None

    async def read(self, event_id: str) -> BusyTime | None:
        reply = await self._get(event_id)
        return await asyncio.to_thread(self._time_in, reply, event_id) if reply else None

    async def create(self, event: NewCalendarEvent) -> None:
        entry = icalendar.Event()
        entry.add("uid", event.id + UID_SUFFIX)
        entry.add("summary", _NOT_IN_XML.sub(" ", event.title))
        entry.add("description", _NOT_IN_XML.sub(" ", event.description))
        self._set_times(entry, event.starts, event.ends)
        document = icalendar.Calendar()
        document.add("version", "2.0")
        document.add("prodid", "-//Offhook//Appointments//EN")
        document.add_component(entry)
        reply = await self._put(event.id, document.to_ical(), {"If-None-Match": "*"})
        if reply.status_code == 412 and await self._get(event.id) is None:
            raise self._client.refusal(412)

    async def move(self, event_id: str, starts: datetime, ends: datetime) -> bool:
        for _ in range(_MOVE_ATTEMPTS):  # Staff may edit the event between the read and the write.
            reply = await self._get(event_id)
            if not reply or not await asyncio.to_thread(self._time_in, reply, event_id):
                return False
            moved = await asyncio.to_thread(self._moved, reply.content, starts, ends)
            unchanged = {"If-Match": etag} if (etag := reply.headers.get("etag")) else {}
            if (await self._put(event_id, moved, unchanged)).is_success:
                return True
        raise self._client.error("kept changing the event while it was being moved")

    async def delete(self, event_id: str) -> None:
        reply = await self._client.send("DELETE", await self._url_of(event_id), allow=_GONE)
        if reply.status_code in _GONE:
            await self._check_exists()

    async def _calendar(self) -> webdav.FoundCalendar:
        async with self._discovering:
            self._found = self._found or await self._discover()
        return self._found

    async def _url_of(self, event_id: str) -> str:
        return f"{(await self._calendar()).url}{event_id}.ics"

    async def _get(self, event_id: str) -> httpx.Response | None:
        # A web server that compresses a reply also changes its ETag.
        headers = {"Accept-Encoding": "identity"}
        url = await self._url_of(event_id)
        reply = await self._client.send("GET", url, headers=headers, allow=_GONE)
        if reply.is_success:
            return reply
        await self._check_exists()
        return None

    async def _put(self, event_id: str, content: bytes, only: dict[str, str]) -> httpx.Response:
        url = await self._url_of(event_id)
        return await self._client.send(
            "PUT", url, content=content, headers=_ICS | only, allow=[412]
        )

    async def _check_exists(self) -> None:
        """Raise an error if the calendar is gone.

        A missing calendar answers for an event just as a deleted event does.
        """
        found = await webdav.describe(self._client, (await self._calendar()).url)
        if not (found and found.holds_events):
            raise self._client.refusal(404)

    def _time_in(self, reply: httpx.Response, event_id: str) -> BusyTime | None:
        try:
            return first_time(IcsDocument(reply.text), self._agent.timezone, event_id)
        except UnreadableIcs as error:
            raise self._client.error(str(error)) from None

    def _moved(self, content: bytes, starts: datetime, ends: datetime) -> bytes:
        try:
            document = icalendar.Calendar.from_ical(content)
            entry = min(document.walk("VEVENT"), key=lambda each: "RECURRENCE-ID" in each)
            entry["SEQUENCE"] = int(entry.get("SEQUENCE", 0)) + 1
            self._set_times(entry, starts, ends)
            moved: bytes = document.to_ical()
        except (ValueError, TypeError):
            raise self._client.unreadable() from None
        return moved

    def _set_times(self, entry: icalendar.Component, starts: datetime, ends: datetime) -> None:
        entry.pop("duration", None)
        for name, time in (("dtstart", starts), ("dtend", ends), ("dtstamp", self._agent.now())):
            entry.pop(name, None)
            entry.add(name, in_utc(time))
