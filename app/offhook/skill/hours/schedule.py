"""This module works out when a business is open, in its own timezone."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

from offhook.skill.fields.dates import say_date, say_day
from offhook.skill.hours.holidays import Holiday, HolidayCalendar, SpecialDay
from offhook.skill.hours.public_holidays import PublicHolidays
from offhook.skill.hours.shifts import Shifts, say_minutes, say_shifts
from offhook.skill.hours.week import by_weekday, say_week

_DAYS_AHEAD = 370
_DAYS_TO_CLOSING = 8


class OpenInterval(NamedTuple):
    """This is one stretch of opening. Its ends are in UTC, where adding an hour adds an hour."""

    opens: datetime
    closes: datetime


class Schedule:
    """A schedule answers questions about opening hours and holidays.

    A shift belongs to the day that it starts on, so a holiday does not cut its eve short.
    """

    def __init__(
        self,
        hours: Mapping[str, Shifts],
        holidays: Iterable[Holiday | PublicHolidays],
        zone: ZoneInfo,
    ) -> None:
        self.zone = zone
        self._week = by_weekday(hours)
        self._calendar = HolidayCalendar(holidays)
        self.usual = say_week(self._week)

    def open_intervals(self, day: date) -> list[OpenInterval]:
        """List the shifts that start on a day, in order, with those that meet joined into one."""
        intervals: list[OpenInterval] = []
        for shift in self.shifts_on(day):
            opens, closes = (self._local(day, minutes).astimezone(UTC) for minutes in shift)
            if intervals and opens <= intervals[-1].closes:
                opens = intervals.pop().opens
            if opens < closes:  # Daylight saving can skip the whole of a short shift.
                intervals.append(OpenInterval(opens, closes))
        return intervals

    def is_open_at(self, day: date, at: time) -> bool:
        """Tell whether the business is open at a local time. It suits `read_time`'s `fits`."""
        return self.is_open(datetime.combine(day, at, self.zone))

    def is_open(self, now: datetime) -> bool:
        """Tell whether the business is open at a moment."""
        at = now.timestamp()
        return any(opens <= at for opens, _ in self._spans(now, 1))

    def status(self, now: datetime) -> str:
        """Give words such as "open now, until 5 PM today", to follow "We are"."""
        at = now.timestamp()
        if not self.is_open(now):
            return f"closed now, {self.next_opening(now)}"
        until = at
        for opens, closes in self._spans(now, _DAYS_TO_CLOSING):
            if opens > until:
                break
            until = max(until, closes)
        if until - at > timedelta(_DAYS_TO_CLOSING - 1).total_seconds():
            return "open now, around the clock"
        return f"open now, until {self._when(until, now, closing=True)}"

    def next_opening(self, now: datetime, after: date | None = None) -> str:
        """Give words such as "next open at 9 AM today", counting from now or `after` a day."""
        start = max(now, self._local(after + timedelta(1), 0)) if after else now
        at = start.timestamp()
        for opens, _ in self._spans(start, _DAYS_AHEAD):
            if opens >= at:
                return f"next open at {self._when(opens, now)}"
        return "with no opening planned"

    def shifts_on(self, day: date) -> Shifts:
        """Give a day's shifts, as minutes on the clock from its midnight."""
        holiday = self._calendar.on(day)
        return holiday.hours if holiday else self._week[day.weekday()]

    def describe(self, day: date) -> str:
        """Give a day's date and hours in words, with the name of any holiday."""
        return f"{say_date(day)}{_why(self._calendar.on(day))}: {say_shifts(self.shifts_on(day))}"

    def describe_holidays(self, today: date, days: int) -> list[str]:
        """Describe the holidays among so many days after today, with a run of days as one."""
        described = []
        coming = (today + timedelta(ahead) for ahead in range(1, days + 1))
        for holiday, run in groupby(coming, self._calendar.on):
            if holiday:
                first = last = next(run)
                # A break that goes on past those days is told whole, or it would seem to end early.
                while (last - first).days < _DAYS_AHEAD and (
                    self._calendar.on(last + timedelta(1)) == holiday
                ):
                    last += timedelta(1)
                until = f" to {say_day(last, today)}" if last > first else ""
                described.append(
                    f"{say_day(first, today)}{until}{_why(holiday)}: {say_shifts(holiday.hours)}"
                )
        return described

    def _spans(self, now: datetime, days: int) -> Iterator[tuple[float, float]]:
        """Yield the shifts that have not ended, as timestamps: local times repeat and skip."""
        today, at = now.astimezone(self.zone).date(), now.timestamp()
        for offset in range(-1, days):
            day = today + timedelta(offset)
            for shift in self.shifts_on(day):
                closes = self._local(day, shift.closes).timestamp()
                if closes > at:
                    yield self._local(day, shift.opens).timestamp(), closes

    def _local(self, day: date, minutes: int) -> datetime:
        return datetime.combine(day, time(), self.zone) + timedelta(minutes=minutes)

    def _when(self, at: float, now: datetime, *, closing: bool = False) -> str:
        moment = datetime.fromtimestamp(at, self.zone)
        minutes = moment.hour * 60 + moment.minute
        # Closing at midnight is said of the day that ends.
        day = moment.date() - timedelta(closing and minutes == 0)
        named = say_day(day, now.astimezone(self.zone))
        on = "" if named.startswith(("today", "tomorrow")) else "on "
        return f"{say_minutes(minutes)} {on}{named}"


class KeepsHours:
    """This is the base of a skill whose hours other skills can follow."""

    opening_hours: Schedule

    @staticmethod
    def among(skills: Mapping[str, object]) -> dict[str, Schedule]:
        """Return the hours of each skill that keeps some, by the skill's id."""
        return {id: one.opening_hours for id, one in skills.items() if isinstance(one, KeepsHours)}


def _why(holiday: SpecialDay | None) -> str:
    return f" ({holiday.name or 'a holiday'})" if holiday else ""
