"""This module works out when the events of iCalendar files keep somebody busy.

The work can take seconds, so callers run it in a thread.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from time import thread_time

from offhook_skills.appointments.calendars.client import MARGIN, MOST_EVENTS, overlaps
from offhook_skills.appointments.calendars.ics_reading import (
    IcsDocument,
    IcsEvent,
    UnreadableIcs,
    WrittenTime,
)
from offhook_skills.appointments.calendars.interface import BusyTime
from offhook_skills.appointments.calendars.recurrence import MOST_REPEATS, TooManyRepeats, repeats

UID_SUFFIX = "@offhook"
MOST_SECONDS = 5
_OUR_UID = re.compile(f"([0-9a-f]{{32}}){UID_SUFFIX}")
_DAY = timedelta(days=1)
_NEARLY_FOREVER = datetime(9000, 1, 1)

Ending = WrittenTime | timedelta | None


def busy_times(
    documents: Iterable[IcsDocument], zone: tzinfo, start: datetime, end: datetime
) -> list[BusyTime]:
    """List the busy times that overlap a span. All-day and floating events are in `zone`."""
    stop_at = thread_time() + MOST_SECONDS
    found: list[BusyTime] = []
    for document in documents:
        for time in _Expansion(document, zone, stop_at).between(start, end):
            found.append(time)
            if len(found) > MOST_EVENTS:
                raise UnreadableIcs(f"has more than {MOST_EVENTS:,} events in the days asked for")
    return found


def first_time(document: IcsDocument, zone: tzinfo, event_id: str) -> BusyTime | None:
    """Return the time of the one event that a file holds, or None if it is cancelled."""
    event = min(document.events, key=lambda event: event.replaces is not None, default=None)
    if event is None or event.start is None:
        raise UnreadableIcs("has an event with no start")
    if event.is_cancelled:
        return None
    try:
        return _Expansion(document, zone, 0).place(
            event.start, event.end, event.start.wall, event_id
        )
    except (ValueError, OverflowError):
        raise UnreadableIcs("has an event whose time or timezone cannot be read") from None


class _Expansion:
    """This turns one file's events into busy times, until its thread's CPU time is `stop_at`."""

    def __init__(self, document: IcsDocument, zone: tzinfo, stop_at: float) -> None:
        self._document = document
        self._zone = zone
        self._stop_at = stop_at

    def between(self, start: datetime, end: datetime) -> Iterator[BusyTime]:
        first = start.astimezone(UTC).replace(tzinfo=None) - MARGIN
        last = end.astimezone(UTC).replace(tzinfo=None) + MARGIN
        changes: defaultdict[str, list[IcsEvent]] = defaultdict(list)
        for event in self._document.events:
            if event.replaces and event.uid:
                changes[event.uid].append(event)
        for event in self._document.events:
            self._check_time()
            own_changes = [] if event.replaces else changes.get(event.uid, [])
            try:
                for time in self._times(event, own_changes, first, last):
                    if overlaps(time, start, end):
                        yield time
            except TooManyRepeats:
                raise UnreadableIcs(
                    f"has an event on line {event.line} that repeats by the minute or more than "
                    f"{MOST_REPEATS:,} times"
                ) from None
            except (ValueError, OverflowError, TypeError, IndexError):
                raise UnreadableIcs(
                    f"has an event on line {event.line} whose timezone or repeats cannot be read"
                ) from None

    def place(
        self, start: WrittenTime, end: Ending, wall: datetime, event_id: str | None = None
    ) -> BusyTime:
        """Return the time taken by an event like this one that starts at `wall`."""
        zone = self._zone_of(start)
        starts = _instant(wall, zone)
        if isinstance(end, WrittenTime) and not start.is_date:
            until = _instant(min(end.wall, _NEARLY_FOREVER), self._zone_of(end, zone))
            ends = starts + (until - _instant(start.wall, zone))
        else:  # Days follow the wall clock over a change of daylight saving, and hours do not.
            days, rest = divmod(_length(start, end), _DAY)
            ends = _instant(wall + days * _DAY, zone) + rest
        return BusyTime(min(starts, ends), max(starts, ends), event_id)

    def _times(
        self, event: IcsEvent, changes: list[IcsEvent], first: datetime, last: datetime
    ) -> Iterator[BusyTime]:
        """Give an event's times that are near a span of wall-clock time."""
        ours = _OUR_UID.fullmatch(event.uid)
        onward = [change for change in changes if change.replaces_later_ones]
        if event.is_cancelled or (event.is_free and not ours and not onward):
            return
        if (start := event.start or event.replaces) is None:
            if event.end is None:
                return
            raise ValueError("it has an end but no start")
        shifts = sorted((self._shift(change, start) for change in onward), key=lambda s: s[0])
        reach = max((abs(by) for _, by, _ in shifts), default=timedelta())
        skipped: set[date] | None = None
        for wall, own_end in self._starts(event, start, last + reach):
            self._check_time()
            like, by = event, timedelta()
            for since, moved_by, change in shifts:
                if since < wall:
                    like, by = change, moved_by
            begins, ends = own_end or (like.start or start, like.end)
            length = abs(_length(begins, ends))
            if (wall + by) - last > length or first - (wall + by) > length:
                continue
            if skipped is None:  # Only now, so that a fault in a long-past event does no harm.
                gone = [*event.excluded, *(each.replaces for each in changes if each.replaces)]
                skipped = {self._key(time, start) for time in gone}
            if wall in skipped or wall.date() in skipped:
                continue
            if not like.is_cancelled and (ours or not like.is_free):
                is_booking = ours and wall == start.wall and not event.replaces
                yield self.place(begins, ends, wall + by, ours[1] if ours and is_booking else None)

    def _starts(
        self, event: IcsEvent, start: WrittenTime, last: datetime
    ) -> Iterator[tuple[datetime, tuple[WrittenTime, Ending] | None]]:
        """Give each wall-clock start once, with its own span if it has one."""
        listed, periods = {start.wall}, set()
        for time, end in event.extra:
            listed.add(wall := self._wall(time, start))
            if end is not None:
                periods.add(wall)
                closing = self.place(time, end, time.wall).ends.replace(tzinfo=None)
                yield (
                    wall,
                    (WrittenTime(wall, start.zone, False), WrittenTime(closing, "UTC", False)),
                )
        yield from ((wall, None) for wall in listed - periods)
        for rule in [] if event.replaces else event.rules:
            for wall in repeats(rule, start, self._zone_of(start), last):
                if wall not in listed:
                    yield wall, None

    def _shift(self, change: IcsEvent, start: WrittenTime) -> tuple[datetime, timedelta, IcsEvent]:
        """Return from when a change to "this and later events" holds, and how far it moves them."""
        assert change.replaces
        since = self._wall(change.replaces, start)
        return since, (change.start or change.replaces).wall - since, change

    def _key(self, time: WrittenTime, start: WrittenTime) -> date:
        """Return the day or the wall-clock time by which an exception names part of a series."""
        if time.is_date or (start.is_date and time.wall.time() == datetime.min.time()):
            return time.wall.date()
        wall = self._wall(time, start)
        return wall.date() if start.is_date else wall

    def _wall(self, time: WrittenTime, start: WrittenTime) -> datetime:
        """Return a time as the clock of a series shows it."""
        if time.is_date:
            return datetime.combine(time.wall, start.wall.time())
        if time.zone in (None, start.zone):
            return time.wall
        instant = _instant(time.wall, self._zone_of(time))
        return instant.astimezone(self._zone_of(start)).replace(tzinfo=None)

    def _zone_of(self, time: WrittenTime, default: tzinfo | None = None) -> tzinfo:
        return self._document.zone(time.zone) if time.zone else default or self._zone

    def _check_time(self) -> None:
        if thread_time() > self._stop_at:
            raise UnreadableIcs(f"has repeats that take over {MOST_SECONDS} seconds to work out")


def _instant(wall: datetime, zone: tzinfo) -> datetime:
    return wall.replace(tzinfo=zone).astimezone(UTC)


def _length(start: WrittenTime, end: Ending) -> timedelta:
    """Return an event's length on the wall clock. An all-day event lasts at least its day."""
    if isinstance(end, WrittenTime):
        end = min(end.wall, _NEARLY_FOREVER) - start.wall
    return max(end or _DAY, _DAY) if start.is_date else end or timedelta()
