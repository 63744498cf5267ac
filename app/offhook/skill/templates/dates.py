"""This module holds the filters that read, move and write dates, in the agent's timezone."""

import calendar
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context

from offhook.skill.fields.dates import say_date
from offhook.skill.fields.times import say_time
from offhook.skill.templates.values import TemplateFault, as_text

_UNIX_TIME = re.compile(r"(?P<seconds>[0-9]{9,10}(?:\.[0-9]+)?)|(?P<milliseconds>[0-9]{13})")
_TIME_OF_DAY = re.compile(r"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?")


def write_date(context: Context, value: Any, format: str | None = None) -> str:
    """Write a date, a time or both, by default as a person would say it."""
    if isinstance(value, str) and _TIME_OF_DAY.fullmatch(value):
        at = time.fromisoformat(value)
        if format and re.search("%[-_]?[^-_HIMSpPRTX%]", format):
            raise TemplateFault("a time of day has no date to write")
        return at.strftime(format) if format else say_time(at)
    moment = _read(context, value)
    if format:
        return moment.strftime(format)
    if not isinstance(moment, datetime):
        return say_date(moment)
    clock = f"{moment.hour % 12 or 12}:{moment:%M} {'AM' if moment.hour < 12 else 'PM'}"
    return f"{say_date(moment)} at {clock}"


@pass_context
def date_add(
    context: Context,
    value: Any,
    *,
    years: int = 0,
    months: int = 0,
    weeks: int = 0,
    days: int = 0,
    hours: float = 0,
    minutes: float = 0,
) -> str:
    """Move a date or time, and give it in ISO 8601.

    Days and longer keep the time on the clock across daylight saving. Hours and minutes elapse.
    """
    moment = _read(context, value)
    year, month = divmod((moment.year + years) * 12 + moment.month - 1 + months, 12)
    last_day = calendar.monthrange(year, month + 1)[1]
    whole_days, part_of_a_day = divmod(weeks * 7 + days, 1)
    hours += part_of_a_day * 24
    moment = moment.replace(year, month + 1, min(moment.day, last_day))
    if whole_days:  # Adding even nothing would forget which of two repeated hours it is.
        moment += timedelta(whole_days)
    if not (isinstance(moment, datetime) or hours or minutes):
        return moment.isoformat()
    moved = _with_time(context, moment).astimezone(UTC) + timedelta(hours=hours, minutes=minutes)
    return moved.astimezone(context["now"].tzinfo).isoformat(timespec="seconds")


@pass_context
def days_until(context: Context, value: Any, start: Any = ...) -> int:
    """Count the calendar days from today, or from `start`, to a date. A past one is negative."""
    first = _read(context, context["now"] if start is ... else start)
    return _read(context, value).toordinal() - first.toordinal()


@pass_context
def timestamp(context: Context, value: Any) -> int:
    """Give a date or time as Unix time, in seconds."""
    return int(_with_time(context, _read(context, value)).timestamp())


def _read(context: Context, value: Any) -> date:
    """Read ISO 8601 or Unix time, as a `date` or else as a `datetime` in the agent's timezone."""
    text, zone = as_text(value, "a date"), context["now"].tzinfo
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1 if unix["seconds"] else 1_000), zone)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise TemplateFault("a date is neither in the ISO 8601 form nor Unix time") from None
    if len(text) <= len("2027-01-02"):
        return moment.date()
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _with_time(context: Context, moment: date) -> datetime:
    if isinstance(moment, datetime):
        return moment
    return datetime.combine(moment, time(), context["now"].tzinfo)
