"""This module searches the days ahead for free times, and picks a few that are worth saying."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice

from offhook_skills.appointments.full_days import FullDayMemory
from offhook_skills.appointments.occupancy import Occupancy, times_against
from offhook_skills.appointments.options import AppointmentsConfig
from offhook_skills.appointments.records import Appointment
from offhook_skills.appointments.slots import Span, free_starts, merged, nearest, spread
from offhook_skills.appointments.wishes import Wish
from offhook_skills.appointments.working_hours import WorkingHours, is_on_the_clock, local_seconds

OFFERS = 3

_FIRST_DAYS = 3
_MOST_DAYS = 27
"""Most searches end within the first days. Each further look covers three times as many."""


class TimeSearch:
    """This is one search, for one length of time with any of some staff. It reads each day once."""

    def __init__(
        self,
        config: AppointmentsConfig,
        occupancy: Occupancy,
        hours: Mapping[str, WorkingHours],
        now: datetime,
        length: int,
        moving: Appointment | None = None,
    ) -> None:
        self._config = config
        self._occupancy = occupancy
        self._hours = hours
        self._zone = now.tzinfo or UTC
        self._moving = moving
        self._taken: dict[date, dict[str, list[Span]]] = {}
        self._full: FullDayMemory | None = None
        self.length = length
        self.buffer = int(config.buffer.total_seconds())
        self.soonest = int(now.timestamp() + config.notice.total_seconds())
        self.first_day = datetime.fromtimestamp(self.soonest, now.tzinfo).date()
        self.last_day = (now + config.horizon).date()
        self.unreadable: set[str] = set()
        """These members' calendars could not be read, so the search has left them out."""

    @property
    def has_no_readable_calendar(self) -> bool:
        return self.unreadable == self._hours.keys()

    def is_working(self, day: date | None, at: time) -> bool:
        """Say whether anyone works at a time, on a day or else on any of the next seven."""
        days = [day] if day else [self.first_day + timedelta(ahead) for ahead in range(7)]
        return any(
            hours.is_working(local_seconds(one, at, self._zone), one)
            for one in days
            if self.first_day <= one <= self.last_day
            for hours in self._hours.values()
        )

    def start_over(self) -> None:
        self._taken.clear()
        self._full = None

    def has_hours(self, day: date) -> bool:
        return any(hours.periods(day) for hours in self._hours.values())

    async def staff_free_at(self, day: date, at: time) -> list[str]:
        """List who can start at a time, with the least busy first."""
        if not (self.is_working(day, at) and is_on_the_clock(day, at, self._zone)):
            return []
        await self._load(list(islice(self._working_days(day, self.last_day), _FIRST_DAYS)))
        starts, taken = local_seconds(day, at, self._zone), self._taken[day]
        free = [
            staff
            for staff in taken
            if starts >= self.soonest and starts in self._starts(staff, day)
        ]
        return sorted(free, key=lambda staff: sum(end - start for start, end in taken[staff]))

    async def offers(self, wish: Wish) -> list[int]:
        """Choose about three free times from the wished day on, or else from before it."""
        start = min(max(wish.day or self.first_day, self.first_day), self.last_day)
        chosen = await self._gather(wish, self._working_days(start, self.last_day))
        earlier = self._working_days(start - timedelta(1), self.first_day, -1)
        return chosen or await self._gather(wish, earlier)

    def suits(self, wish: Wish, starts: int) -> bool:
        local = datetime.fromtimestamp(starts, self._zone)
        is_on_the_day = not wish.is_one_day or local.date() == wish.day
        return is_on_the_day and wish.earliest <= local.time() <= wish.latest

    async def _gather(self, wish: Wish, days: Iterator[date]) -> list[int]:
        chosen: list[int] = []
        second_best: list[int] = []
        size = _FIRST_DAYS
        while not self.has_no_readable_calendar and (batch := list(islice(days, size))):
            if size > _FIRST_DAYS and not self._full:
                await self._recall_full_days()
            if full := self._full:
                batch = [day for day in batch if not full.is_full(day, *self._span(day, day))]
            for day in batch:
                if day not in self._taken:
                    await self._load([one for one in batch if one not in self._taken])
                suiting, others = self._choose(wish, day, OFFERS - len(chosen))
                if self._full and not (suiting or others) and day > self.first_day:
                    self._full.note_full(day, *self._span(day, day))
                if wish.is_exact and suiting and day == wish.day and wish.is_one_day:
                    return suiting
                is_near = wish.is_exact or day == wish.day
                chosen += suiting or (others if is_near else [])
                second_best += others
                if len(chosen) >= OFFERS:
                    return chosen
            if (chosen and size > _FIRST_DAYS) or len(second_best) >= _MOST_DAYS:
                break
            size = min(size * 3, _MOST_DAYS)
        return chosen or second_best[:OFFERS]

    async def _recall_full_days(self) -> None:
        """Recall the days that an earlier search found full, so that a long one can skip them."""
        if not self._moving:
            kind = (*self._hours, *self._hours.values(), self.length)
            span = self._span(self.first_day, self.last_day)
            self._full = await self._occupancy.full_days(self._hours, kind, *span)
            if self._full:
                self._taken.clear()  # What was read before the stamps may be older than they are.

    def _span(self, first: date, last: date) -> Span:
        """Return the span whose taken times bear on the starts of these days."""
        start = local_seconds(first, time(), self._zone)
        end = local_seconds(last + timedelta(1), time(), self._zone) + self.length
        return start - self.buffer, end + self.buffer

    def _choose(self, wish: Wish, day: date, most: int) -> tuple[list[int], list[int]]:
        """Pick a day's times within the wished hours, or else those nearest to them."""
        free = self._free_on(day)
        earliest, latest = (
            local_seconds(day, at, self._zone) for at in (wish.earliest, wish.latest)
        )
        is_the_day = wish.is_one_day and day == wish.day
        if suiting := [start for start in free if earliest <= start <= latest]:
            return spread(suiting, most if is_the_day else min(most, 2)), []
        count = most if is_the_day and wish.is_exact else 1
        return [], nearest(free, (earliest + latest) // 2, count)

    def _free_on(self, day: date) -> list[int]:
        zone = self._zone
        midnight, next_midnight = (
            local_seconds(one, time(), zone) for one in (day, day + timedelta(1))
        )
        first = max(midnight, self.soonest)
        starts = {start for staff in self._taken[day] for start in self._starts(staff, day)}
        # When the clocks go back, a caller has no way to name the second half past one.
        return [
            start
            for start in sorted(starts)
            if first <= start < next_midnight and not datetime.fromtimestamp(start, zone).fold
        ]

    def _starts(self, staff: str, day: date) -> Iterator[int]:
        every = int(self._config.every.total_seconds())
        return free_starts(
            self._hours[staff].periods(day), self._taken[day][staff], self.length, every
        )

    def _working_days(self, first: date, last: date, step: int = 1) -> Iterator[date]:
        ordinals = range(first.toordinal(), last.toordinal() + step, step)
        return filter(self.has_hours, map(date.fromordinal, ordinals))

    async def _load(self, days: Sequence[date]) -> None:
        buffer, moving = self.buffer, self._moving
        start, end = self._span(min(days), max(days))
        staff = [name for name in self._hours if name not in self.unreadable]
        busy = await self._occupancy.busy_times(staff, start, end)
        self.unreadable |= busy.unreadable
        own = {moving.reference, moving.place.event_id} - {""} if moving else set()
        taken = {
            name: merged(
                (one.starts - buffer, one.ends + buffer)
                for one in (
                    *times_against(name, busy.in_diary, self._config),
                    *busy.outside.get(name, ()),
                )
                if one.reference not in own and one.event_id not in own
            )
            for name in staff
            if name not in busy.unreadable
        }
        self._taken |= dict.fromkeys(days, taken)
