"""This lets one test play the staff of any kind of calendar."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import httpx
from aiohttp import web

from offhook.outbound.client import HttpClient
from offhook.outbound.transport import AiohttpTransport
from tests.fakes import google_calendar, microsoft_graph

ZONE = ZoneInfo("America/Chicago")
OWNER = "ben@example.com"
TITLE = "Private matter"
HOUR = timedelta(hours=1)


def at(day, hour=0, minute=0):
    """Return a time in March 2027. Daylight saving starts on the 14th."""
    return datetime(2027, 3, day, hour, minute, tzinfo=ZONE)


class Rerouted(AiohttpTransport):
    """This sends every request to one fake on loopback, whichever host it names."""

    def __init__(self, fake):
        super().__init__()
        self._port = fake.port

    async def handle_async_request(self, request):
        url = request.url.copy_with(scheme="http", host="127.0.0.1", port=self._port)
        headers = {**request.headers, "X-Asked-Host": request.url.host}
        copy = httpx.Request(
            request.method,
            url,
            headers=headers,
            content=request.content,
            extensions=request.extensions,
        )
        return await super().handle_async_request(copy)


def agent_for(fake=None, folder=None, env=None):
    http = HttpClient(fake and Rerouted(fake))
    return SimpleNamespace(
        http=http, timezone=ZONE, now=lambda: at(1), folder=folder, env=env or {}
    )


def ics(*events, before=""):
    """Return a file. Each event is its lines, separated by spaces, and `__` is a space."""
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:tests", *before.split()]
    for event in events:
        uid = [] if "UID:" in event else [f"UID:{uuid.uuid4()}"]
        title = [] if "SUMMARY:" in event else [f"SUMMARY:{TITLE}"]
        lines += ["BEGIN:VEVENT", *uid, "DTSTAMP:20270101T000000Z", *title]
        lines += [*(line.replace("__", " ") for line in event.split()), "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])


@dataclass
class Entry:
    """This is somebody else's event. `changed` maps a week of a series to a start, or to None."""

    start: date
    length: timedelta = HOUR
    state: str = "busy"
    weeks: int = 0
    changed: dict = field(default_factory=dict)
    title: str = TITLE

    def starts(self):
        weeks = range(self.weeks or 1)
        return list(filter(None, (self.changed.get(n, self.week(n)) for n in weeks)))

    def week(self, number):
        return self.start + timedelta(weeks=number)

    def as_ics(self):
        def written(name, time):
            if not isinstance(time, datetime):
                return f"{name};VALUE=DATE:{time:%Y%m%d}"
            return f"{name}{f';TZID={time.tzinfo}' if time.tzinfo else ''}:{time:%Y%m%dT%H%M%S}"

        def span(start):
            return f"{uid} {written('DTSTART', start)} {written('DTEND', start + self.length)}"

        uid = f"UID:{uuid.uuid4()}"
        answer = "ATTENDEE;PARTSTAT=DECLINED:mailto:"
        states = {"cancelled": "STATUS:CANCELLED", "tentative": "STATUS:TENTATIVE", "busy": ""}
        states |= {"free": "TRANSP:TRANSPARENT", "declined": answer + OWNER}
        states |= {"declined by another": f"{answer}cy@example.com"}
        main, others = f"{span(self.start)} {states[self.state]}", []
        main += f" SUMMARY:{self.title.replace(' ', '__')}"
        if self.weeks:
            main += f" RRULE:FREQ=WEEKLY;COUNT={self.weeks}"
        for week, start in self.changed.items():
            if start:
                others.append(f"{span(start)} {written('RECURRENCE-ID', self.week(week))}")
            else:
                main += f" {written('EXDATE', self.week(week))}"
        return [main, *others]


class DavStaff:
    def __init__(self, server):
        self.calendar, self.agent = server.new_calendar(), agent_for()
        self.options = self.calendar.options | {"email": OWNER}

    def add(self, entry):
        self.calendar.put(uuid.uuid4().hex, ics(*entry.as_ics()))

    def change(self, id, entry):
        self.calendar.put(id, ics(f"UID:{id}@offhook {entry.as_ics()[0].partition(' ')[2]}"))

    def remove(self, id):
        self.calendar.request("DELETE", f"{id}.ics").raise_for_status()

    def title_of(self, id):
        import icalendar

        found = icalendar.Calendar.from_ical(self.calendar.request("GET", f"{id}.ics").content)
        return found.walk("VEVENT")[0]["SUMMARY"]

    def withdraw(self):
        self.calendar.request("DELETE").raise_for_status()


class FeedStaff:
    def __init__(self, fake):
        self.events, self.agent, self.fake = [], agent_for(), fake
        self.options = {"ics": f"{fake.url}/planted-feed-key.ics", "email": OWNER}
        fake.answer = self._answer

    async def _answer(self, request, seen):
        return (
            web.Response(status=404)
            if self.events is None
            else web.Response(text=ics(*self.events))
        )

    def add(self, entry):
        self.events += entry.as_ics()

    def withdraw(self):
        self.events = None


class GoogleStaff:
    def __init__(self, fake, folder):
        google_calendar.write_key_file(folder / "key.json")
        self.fake, self.options = fake, {"google": OWNER}
        self.agent = agent_for(fake, folder, {"GOOGLE_APPLICATION_CREDENTIALS": "key.json"})

    def add(self, entry):
        series = uuid.uuid4().hex
        if entry.weeks:
            rule = {"id": series, "recurrence": [f"RRULE:FREQ=WEEKLY;COUNT={entry.weeks}"]}
            self.fake.events[series] = self._event(entry, entry.start) | rule
        for number, start in enumerate(entry.starts()):
            names = {"id": f"{series}_{number}", "recurringEventId": series}
            event = self._event(entry, start) | (names if entry.weeks else {"id": series})
            self.fake.events[event["id"]] = event

    def change(self, id, entry):
        self.fake.events[id] |= self._event(entry, entry.start)

    def remove(self, id):
        self.fake.events[id] = {"id": id, "status": "cancelled"}

    def title_of(self, id):
        return self.fake.events[id]["summary"]

    def withdraw(self):
        self.fake.role = None

    def _event(self, entry, start):
        key = "dateTime" if isinstance(start, datetime) else "date"
        answer = "declined" if entry.state.startswith("declined") else "accepted"
        return {
            "summary": entry.title,
            "status": entry.state if entry.state in ("cancelled", "tentative") else "confirmed",
            "transparency": "transparent" if entry.state == "free" else "opaque",
            "attendees": [{"self": "another" not in entry.state, "responseStatus": answer}],
            "start": {key: start.isoformat()},
            "end": {key: (start + entry.length).isoformat()},
        }


class GraphStaff:
    def __init__(self, fake):
        self.fake, self.agent = fake, agent_for(fake)
        self.options = {"microsoft": OWNER, **microsoft_graph.LOGIN}

    def add(self, entry):
        if entry.weeks:
            self.fake.add(self._event(entry, entry.start) | {"type": "seriesMaster"})
        for start in entry.starts():
            self.fake.add(self._event(entry, start))

    def change(self, id, entry):
        self._find(id).update(self._event(entry, entry.start))

    def remove(self, id):
        del self.fake.events[self._find(id)["id"]]

    def title_of(self, id):
        return self._find(id)["subject"]

    def withdraw(self):
        self.fake.has_mailbox = False

    def _find(self, id):
        return next(e for e in self.fake.events.values() if id in (e["transactionId"] or ""))

    def _event(self, entry, start):
        is_all_day = not isinstance(start, datetime)
        start = start if is_all_day else start.astimezone(UTC)
        return {
            "subject": entry.title,
            "isAllDay": is_all_day,
            "isCancelled": entry.state == "cancelled",
            "showAs": entry.state if entry.state in ("free", "tentative") else "busy",
            "responseStatus": {"response": "declined" if entry.state == "declined" else "accepted"},
            "start": microsoft_graph.graph_time(start),
            "end": microsoft_graph.graph_time(start + entry.length),
        }
