"""This module expands one repeat rule, in wall-clock time and with bounded work."""

from collections.abc import Iterator
from datetime import MAXYEAR, datetime, tzinfo

from dateutil.rrule import rrulestr  # type: ignore[import-untyped]

from offhook_skills.appointments.calendars.ics_reading import WrittenTime, written_time

MOST_REPEATS = 100_000
_LONGEST_RULE = 500
_PARTS = frozenset(
    {"FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYSETPOS", "BYSECOND", "BYMINUTE", "BYHOUR"}
    | {"BYDAY", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO", "BYMONTH"}
)
_CYCLE_YEARS = 400


class TooManyRepeats(Exception):
    """A rule repeats more often than Offhook will follow."""


def repeats(rule: str, start: WrittenTime, zone: tzinfo, last: datetime) -> Iterator[datetime]:
    """Give each wall-clock start of a series up to `last`. A bad rule raises `ValueError`."""
    pairs = (part.strip().partition("=") for part in rule.split(";"))
    parts = {name: value for name, _, value in pairs if name and not name.startswith("X-")}
    if parts.get("RSCALE") == "GREGORIAN" and parts.get("SKIP", "OMIT") == "OMIT":
        parts = {name: value for name, value in parts.items() if name not in ("RSCALE", "SKIP")}
    if until := parts.pop("UNTIL", None):
        last = min(last, _until(written_time(until), start, zone))
    _check(parts, rule)
    if start.wall > last:
        return
    # For a rule that never matches, such as 30 February, dateutil would search until the year
    # 9999. Dates and weekdays repeat every 400 years, so the search is moved close to that end.
    shift = (MAXYEAR - last.year) // _CYCLE_YEARS * _CYCLE_YEARS
    text = ";".join(f"{name}={value}" for name, value in {"WKST": "MO", **parts}.items())
    shifted = rrulestr(text, dtstart=start.wall.replace(year=start.wall.year + shift))
    for count, found in enumerate(shifted):
        if (wall := found.replace(year=found.year - shift)) > last:
            return
        if count >= MOST_REPEATS:
            raise TooManyRepeats
        yield wall


def _check(parts: dict[str, str], rule: str) -> None:
    frequency = parts.get("FREQ")
    if frequency in ("SECONDLY", "MINUTELY"):
        raise TooManyRepeats
    if (
        frequency is None
        or len(rule) > _LONGEST_RULE
        or not parts.keys() <= _PARTS
        or int(parts.get("INTERVAL", 1)) < 1
        or ("BYSETPOS" in parts and frequency in ("HOURLY", "DAILY"))
    ):
        raise ValueError("the rule is not supported")


def _until(until: WrittenTime, start: WrittenTime, zone: tzinfo) -> datetime:
    """Return the last wall-clock time at which the series may start."""
    if until.is_date:
        return until.wall.replace(hour=23, minute=59, second=59)
    names_a_day = start.is_date and until.wall.time() == datetime.min.time()
    if until.zone is None or names_a_day or until.wall.year == MAXYEAR:
        return until.wall
    return zone.fromutc(until.wall.replace(tzinfo=zone)).replace(tzinfo=None)
