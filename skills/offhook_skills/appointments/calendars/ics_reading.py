"""This module reads the times out of iCalendar text. It skips titles and all other words.

It uses the `icalendar` library for single lines only. The library's whole-file reader shares
custom timezones between files by name, and reads a time in an unknown timezone as local.
"""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from dateutil.tz import tzical  # type: ignore[import-untyped]
from icalendar import Parameters, vDDDTypes
from icalendar.parser import Contentline
from icalendar.timezone import TZP

from offhook_skills.appointments.calendars.time_off import means_time_off

_NAME = re.compile(r"[A-Za-z0-9-]*")
_LONGEST_LINE = 500_000
_EVENT_LINES = frozenset(
    {"UID", "DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"}
    | {"STATUS", "TRANSP", "X-MICROSOFT-CDO-BUSYSTATUS", "ATTENDEE", "FREEBUSY", "SEQUENCE"}
    | {"SUMMARY"}
)
_ZONE_LINES = frozenset({"BEGIN", "END", "DTSTART", "RRULE", "RDATE", "TZOFFSETFROM", "TZOFFSETTO"})
_MOST_ZONE_LINES = 2000
_YEARLY_PART = re.compile(
    r"FREQ=YEARLY|INTERVAL=1|(BYMONTH|BYDAY|BYHOUR|BYMINUTE|UNTIL|COUNT|WKST)=[-+\w]+"
    r"|BYMONTHDAY=[-\d,]{1,30}|"
)


class UnreadableIcs(Exception):
    """This means that iCalendar text could not be read.

    The message follows a calendar's name, and quotes none.
    """


@dataclass(frozen=True, slots=True)
class WrittenTime:
    """This is a date or a time as a file gives it. Without a `zone`, it is the agent's."""

    wall: datetime
    zone: str | None
    is_date: bool


@dataclass(slots=True)
class IcsEvent:
    """This is one VEVENT: a single event, a series, or a change to part of a series."""

    line: int
    uid: str = ""
    revision: int = 0
    start: WrittenTime | None = None
    end: WrittenTime | timedelta | None = None
    rules: list[str] = field(default_factory=list)
    extra: list[tuple[WrittenTime, WrittenTime | timedelta | None]] = field(default_factory=list)
    excluded: list[WrittenTime] = field(default_factory=list)
    replaces: WrittenTime | None = None
    replaces_later_ones: bool = False
    is_cancelled: bool = False
    is_declined: bool = False
    is_marked_free: bool = False
    names_time_off: bool = False

    @property
    def is_free(self) -> bool:
        is_day_off = self.names_time_off and bool(self.start and self.start.is_date)
        return self.is_declined or (self.is_marked_free and not is_day_off)


class IcsDocument:
    """This holds a file's events and timezones. `emails` are the addresses of its owner."""

    def __init__(self, text: str, emails: Collection[str] = ()) -> None:
        self.events: list[IcsEvent] = []
        self._emails = {email.strip().lower().removeprefix("mailto:") for email in emails}
        self._zone_lines: dict[str, list[str]] = {}
        self._zones: dict[str, tzinfo] = {"UTC": UTC}
        self._read(text)
        self.events = _latest_revisions(self.events)

    def zone(self, name: str) -> tzinfo:
        """Return a timezone by its usual or Windows name, or else as this file defines it."""
        if name not in self._zones:
            known = None
            # It warns of a vendor's prefix, and tries to open a name such as "America" as a file.
            with warnings.catch_warnings(action="ignore"), suppress(OSError, RecursionError):
                known = TZP().timezone(name)
            self._zones[name] = known or self._defined_zone(name)
        return self._zones[name]

    def _defined_zone(self, name: str) -> tzinfo:
        lines = self._zone_lines.get(name, [])
        rules = [line.partition(":")[2].split(";") for line in lines if line.startswith("RRULE")]
        is_yearly = all(_YEARLY_PART.fullmatch(part) for rule in rules for part in rule)
        if not 0 < len(lines) <= _MOST_ZONE_LINES or not is_yearly:
            raise ValueError("unknown timezone")
        text = "\n".join(["BEGIN:VTIMEZONE", "TZID:defined", *lines, "END:VTIMEZONE"])
        zone: tzinfo = tzical(io.StringIO(text)).get()
        return zone

    def _read(self, text: str) -> None:
        inside: list[str] = []
        zone_lines: list[str] = []
        is_calendar = False
        for number, line in _unfolded(text):
            name = _NAME.match(line)[0].upper()  # type: ignore[index]
            value = line.partition(":")[2].strip().upper() if name in ("BEGIN", "END") else ""
            if name == "BEGIN":
                inside.append(value)
            if inside[:1] != ["VCALENDAR"]:
                if name in ("BEGIN", "END"):
                    raise UnreadableIcs(f"is not an iCalendar file (line {number})")
                continue
            is_calendar = True
            try:
                if name == "BEGIN" and value in ("VEVENT", "VFREEBUSY"):
                    self.events.append(IcsEvent(number))
                elif name == "BEGIN" and value == "VTIMEZONE":
                    zone_lines = []
                elif inside[-1] in ("STANDARD", "DAYLIGHT") and name in _ZONE_LINES:
                    zone_lines.append(f"{name}:{line.partition(':')[2].strip().upper()}")
                elif inside[-1] == "VTIMEZONE" and name == "TZID":
                    self._zone_lines[_parts(line)[2].strip()] = zone_lines
                elif name in _EVENT_LINES and (inside[-1] == "VEVENT" or name == "FREEBUSY"):
                    self._take(self.events[-1], name, line)
                if name == "END" and inside.pop() != value:
                    raise ValueError("it ends something that did not begin")
            except (ValueError, OverflowError, IndexError):
                raise UnreadableIcs(f"has a {name} that cannot be read, on line {number}") from None
        if inside or not is_calendar:
            raise UnreadableIcs("is cut off" if inside else "is not an iCalendar file in UTF-8")

    def _take(self, event: IcsEvent, name: str, line: str) -> None:
        if name == "SUMMARY":  # A title is read loosely, so that no fault in it costs the calendar.
            event.names_time_off = means_time_off(line.partition(":")[2])
            return
        if name == "ATTENDEE" and not (self._emails and "DECLINED" in line.upper()):
            return
        if len(line) > _LONGEST_LINE:
            raise ValueError("the line is too long")
        _, parameters, given = _parts(line)
        value = given.strip().upper()
        zone = str(parameters.get("TZID", "")).strip() or None
        values = filter(None, map(str.strip, value.split(",")))
        match name:
            case "UID":
                event.uid = given.strip()
            case "DTSTART":
                event.start = written_time(value, zone)
            case "DTEND":
                event.end = _end(value, zone) or event.end
            case "DURATION":  # Thunderbird writes one of zero beside the true end.
                event.end = event.end or _end(value, zone)
            case "SEQUENCE" if value.isdecimal():
                event.revision = int(value)
            case "RRULE" if value:
                event.rules.append(value)
            case "RDATE" | "FREEBUSY" if str(parameters.get("FBTYPE")).upper() != "FREE":
                for start, _, end in (period.partition("/") for period in values):
                    event.extra.append((written_time(start, zone), _end(end, zone)))
                    if name == "FREEBUSY":
                        event.start, event.end = event.extra[0]
            case "EXDATE":
                event.excluded.extend(written_time(each, zone) for each in values)
            case "RECURRENCE-ID":
                event.replaces = written_time(value, zone)
                event.replaces_later_ones = str(parameters.get("RANGE")).upper() == "THISANDFUTURE"
            case "STATUS":
                event.is_cancelled = value == "CANCELLED"
            case "TRANSP" | "X-MICROSOFT-CDO-BUSYSTATUS":
                event.is_marked_free |= value in ("TRANSPARENT", "FREE")
            case "ATTENDEE" if str(parameters.get("PARTSTAT")).upper() == "DECLINED":
                names = {
                    value.lower().removeprefix("mailto:"),
                    str(parameters.get("EMAIL")).lower(),
                }
                event.is_declined |= bool(names & self._emails)


def _latest_revisions(events: list[IcsEvent]) -> list[IcsEvent]:
    """Keep only each event's latest version, since some feeds have the earlier ones too."""
    latest: dict[object, int] = {}
    for event in events:
        key = event.uid, event.replaces
        latest[key] = max(event.revision, latest.get(key, 0))
    return [e for e in events if not e.uid or e.revision == latest[e.uid, e.replaces]]


def written_time(value: str, zone: str | None = None) -> WrittenTime:
    read = _value(value)
    if isinstance(read, datetime):
        return WrittenTime(read.replace(tzinfo=None), "UTC" if read.tzinfo else zone, False)
    if isinstance(read, date):
        return WrittenTime(datetime(read.year, read.month, read.day), None, True)
    raise ValueError("it is neither a date nor a time")


def _end(value: str, zone: str | None) -> WrittenTime | timedelta | None:
    if value.lstrip("+-").startswith("P"):
        length: timedelta = _value(value)
        return length
    return written_time(value, zone) if value else None


def _parts(line: str) -> tuple[str, Parameters, str]:
    return Contentline(line).parts()  # type: ignore[no-untyped-call]


def _value(text: str) -> Any:
    return vDDDTypes.from_ical(text)  # type: ignore[no-untyped-call]


def _unfolded(text: str) -> Iterator[tuple[int, str]]:
    """Give each logical line with its number, one at a time, so that other threads can run."""
    first, pieces = 0, []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line[0] in " \t":
            pieces.append(line[1:].rstrip("\n"))
        elif line != "\n":
            yield first, "".join(pieces)
            first, pieces = number, [line.rstrip("\n")]
    yield first, "".join(pieces)
