"""When a business is open, in its own timezone."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from offhook.skill.fields.dates import say_date
from offhook.skill.hours.holidays import Calendar, Holiday
from offhook.skill.hours.shifts import Shifts, clock, spoken
from offhook.skill.hours.week import by_weekday, spoken_week

_DAYS_AHEAD = 370
_DAYS_TO_CLOSING = 8


class Schedule:
    """A shift belongs to the day that it starts on, so a holiday does not cut its eve short."""

    def __init__(
        self, hours: Mapping[str, Shifts], holidays: Iterable[Holiday], zone: ZoneInfo
    ) -> None:
        self.zone = zone
        self._week = by_weekday(hours)
        self._calendar = Calendar(holidays)
        self.usual = spoken_week(self._week)

    def is_open(self, now: datetime) -> bool:
        at = now.timestamp()
        return any(opens <= at for opens, _ in self._spans(now, 1))

    def status(self, now: datetime) -> str:
        """Such as "open now, until 5 PM today", to follow "We are" or "Billing is"."""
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
        start = max(now, self._local(after + timedelta(1), 0)) if after else now
        at = start.timestamp()
        for opens, _ in self._spans(start, _DAYS_AHEAD):
            if opens >= at:
                return f"next open at {self._when(opens, now)}"
        return "with no opening planned"

    def shifts_on(self, day: date) -> Shifts:
        holiday = self._calendar.on(day)
        return holiday.hours if holiday else self._week[day.weekday()]

    def describe(self, day: date) -> str:
        holiday = self._calendar.on(day)
        why = f" ({holiday.name or 'a holiday'})" if holiday else ""
        return f"{say_date(day)}{why}: {spoken(self.shifts_on(day))}"

    def _spans(self, now: datetime, days: int) -> Iterator[tuple[float, float]]:
        """The shifts that have not ended, as timestamps: local times repeat and skip."""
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
        ahead = (day - now.astimezone(self.zone).date()).days
        named = {0: "today", 1: f"tomorrow, {_date(day)}"}.get(ahead, f"on {_date(day)}")
        return f"{clock(minutes)} {named}"


class KeepsHours:
    """A skill whose hours another skill may follow."""

    schedule: Schedule


def _date(day: date) -> str:
    return f"{day:%A, %B} {day.day}"
