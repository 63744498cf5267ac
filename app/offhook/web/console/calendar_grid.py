"""This module lays a calendar's entries out as the days of a week, or the hours of a day."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from math import ceil, floor
from typing import Any, NamedTuple

from offhook.web.console.wording import clock, day_name

PIXELS_AN_HOUR = 88
HUES = 6

_USUAL_HOURS = (9, 17)
_SHORTEST_HOURS = 0.25


@dataclass(frozen=True)
class CalendarEntry:
    """This is one row of a calendar. Its times are in the agent's timezone."""

    key: str
    title: str
    column: str
    hue: int
    start: datetime
    end: datetime
    row: dict[str, Any]

    @property
    def hours(self) -> str:
        if self.start.time() == self.end.time() == time() and self.start < self.end:
            return "All day"
        start, end = clock(self.start), clock(self.end)
        if self.start.date() != self.end.date():
            return f"{self.start:%a} {start} to {day_name(self.end.date())}, {end}"
        return f"{start.removesuffix(end[-3:])}\N{EN DASH}{end}"

    def on(self, day: date) -> tuple[float, float] | None:
        """Return the hours on the wall clock that the entry takes up on a day, if any."""
        midnight = datetime.combine(day, time())
        start, end = (
            (at.replace(tzinfo=None) - midnight) / timedelta(hours=1)
            for at in (self.start, self.end)
        )
        if start >= 24 or (start < 0 and end <= 0):
            return None
        return max(start, 0), min(max(end, start + _SHORTEST_HOURS), 24)


class EntryBox(NamedTuple):
    """This places an entry in its column: across in percent, and down in pixels."""

    event: CalendarEntry
    left: float
    width: float
    top: int
    height: int


class DayGrid(NamedTuple):
    """This is one day, with a line for each hour and a column for each person or thing."""

    height: int
    hours: list[tuple[int, str]]
    columns: dict[str, list[EntryBox]]
    now: int | None


def day_grid(
    day: date, entries: Sequence[CalendarEntry], columns: Sequence[str], now: datetime
) -> DayGrid:
    spans = [(entry, span) for entry in entries if (span := entry.on(day))]
    # An entry that runs on from yesterday or into tomorrow does not stretch the day to midnight.
    edges = [*_USUAL_HOURS, *(hour for _, span in spans for hour in span if 0 < hour < 24)]
    first = min(floor(min(edges)), *(ceil(end) - 1 for _, (_, end) in spans), 24)
    last = max(ceil(max(edges)), *(floor(start) + 1 for _, (start, _) in spans), 0)

    def pixels(hour: float) -> int:
        return round((min(max(hour, first), last) - first) * PIXELS_AN_HOUR)

    boxes: dict[str, list[EntryBox]] = {name: [] for name in columns}
    for name in boxes:
        own = [(entry, pixels(a), pixels(b)) for entry, (a, b) in spans if entry.column == name]
        boxes[name] = list(_side_by_side(own))
    hours = [(pixels(hour), clock(time(hour)).replace(":00", "")) for hour in range(first, last)]
    present = now.hour + now.minute / 60
    is_now_shown = now.date() == day and first <= present <= last
    return DayGrid(pixels(last), hours, boxes, pixels(present) if is_now_shown else None)


def _side_by_side(spans: list[tuple[CalendarEntry, int, int]]) -> Iterator[EntryBox]:
    """Share a column's width among each run of entries that overlap, so that none is hidden."""
    runs: list[list[list[tuple[CalendarEntry, int, int]]]] = []
    for span in sorted(spans, key=lambda span: (span[1], -span[2])):
        if not runs or all(lane[-1][2] <= span[1] for lane in runs[-1]):
            runs.append([])
        free = next((lane for lane in runs[-1] if lane[-1][2] <= span[1]), None)
        if free is None:
            runs[-1].append([span])
        else:
            free.append(span)
    for lanes in runs:
        width = round(100 / len(lanes), 2)
        for index, lane in enumerate(lanes):
            for entry, top, bottom in lane:
                yield EntryBox(entry, round(index * width, 2), width, top, bottom - top)
