"""This module works out when each member of staff can be booked, before any appointment."""

from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from offhook.skill.hours import Schedule
from offhook_skills.appointments.options import AppointmentsConfig, StaffOptions
from offhook_skills.appointments.slots import Span, WorkPeriod, merged, within, without

_ONE_DAY = timedelta(1)
_DAYS_REMEMBERED = 400


def local_seconds(day: date, at: time, zone: tzinfo) -> int:
    """Return the moment of a local time. Where the clocks go back, it is the first of the two."""
    return int(datetime.combine(day, at, zone).timestamp())


def is_on_the_clock(day: date, at: time, zone: tzinfo) -> bool:
    """Say whether a local time exists, since the clocks skip some when they go forward."""
    return datetime.fromtimestamp(local_seconds(day, at, zone), zone).time() == at


class WorkingHours:
    """These are one member's hours, less breaks, days off and the business's holidays."""

    def __init__(
        self,
        config: AppointmentsConfig,
        member: StaffOptions,
        business: Schedule | None,
        zone: ZoneInfo,
    ) -> None:
        if member.hours:
            usual = Schedule(member.hours, [], zone)
        elif config.hours or not business:
            usual = Schedule(config.hours or {}, config.holidays, zone)
        else:
            usual = business
        self._usual = usual
        self._breaks = Schedule(member.breaks, [], zone) if member.breaks else None
        self._holidays = [
            Schedule({}, days, zone) for days in (config.holidays, member.days_off) if days
        ]
        self._holidays += [business] if business and business is not usual else []
        self._spill_days = max(s.duration for s in config.services.values()).days + 1
        self._shifts = lru_cache(_DAYS_REMEMBERED)(self._find_shifts)
        self.periods = lru_cache(_DAYS_REMEMBERED)(self._find_periods)
        """This lists the periods that can hold a start on a day, last night's included."""
        self._zone = zone

    def is_working(self, at: int, day: date) -> bool:
        return any(period.opens <= at < period.closes for period in self.periods(day))

    def _find_periods(self, day: date) -> list[WorkPeriod]:
        midnight = local_seconds(day, time(), self._zone)
        days = (day + timedelta(ahead) for ahead in range(-1, self._spill_days + 1))
        stretches = merged(shift for one in days for shift in self._shifts(one))
        return [
            WorkPeriod(opens, closes, next(end for _, end in stretches if end >= closes))
            for opens, closes in self._shifts(day - _ONE_DAY) + self._shifts(day)
            if closes > midnight
        ]

    def _find_shifts(self, day: date) -> list[Span]:
        shifts = _spans(self._usual, day)
        for schedule in self._holidays:
            if _is_holiday(schedule, day):
                shifts = within(shifts, _spans(schedule, day))
        if breaks := self._breaks:
            days = day - _ONE_DAY, day, day + _ONE_DAY
            shifts = without(shifts, merged(span for one in days for span in _spans(breaks, one)))
        return shifts


def hours_of_members(
    config: AppointmentsConfig, business: Schedule | None, zone: ZoneInfo
) -> dict[str, WorkingHours]:
    """Return each member's hours. Those who work alike share them, so a day is worked out once."""
    members = config.members
    patterns = [(one.hours, one.breaks, one.days_off) for one in members.values()]
    hours = [WorkingHours(config, one, business, zone) for one in members.values()]
    return {name: hours[patterns.index(one)] for name, one in zip(members, patterns, strict=True)}


def _is_holiday(schedule: Schedule, day: date) -> bool:
    return bool(schedule.describe_holidays(day - _ONE_DAY, 1))


def _spans(schedule: Schedule, day: date) -> list[Span]:
    intervals = schedule.open_intervals(day)
    return [(int(opens.timestamp()), int(closes.timestamp())) for opens, closes in intervals]
