"""This module reads a date as people say it. Whatever could mean two days is asked again."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta

from offhook.skill.fields.languages import MONTHS, WEEKDAYS, in_english
from offhook.skill.fields.times import PART_OF_DAY, read_timestamp, times_in


def _by_beginning(names: str, first: int) -> dict[str, int]:
    numbered = enumerate(names.split(), first)
    return {name[:end]: number for number, name in numbered for end in range(3, len(name) + 1)}


MONTH_NUMBERS = _by_beginning(MONTHS, 1)
_WEEKDAY = _by_beginning(WEEKDAYS, 0)
_NEAR = {
    "today": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
    "yesterday": -1,
    "day before yesterday": -2,
}
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14}
_PART_OF_TODAY = re.compile(r"\bthis (?=morning|afternoon|evening)|\bto(?=night\b)")
_LONE_DAY = re.compile(r"\bthe (\d\d?)$")
_PADDING = re.compile(r"\b(?:on|the|of)\b")
_SPAN = re.compile(r"(in )?(a|\d{1,5}) (day|week|fortnight)s?(?: (.+))?")
# Without a year, 9.30 and "nine thirty" are more likely times, and 9-12 a span.
_FIGURES = re.compile(r"(\d{1,4})(?:/|[-. ](?=\d+[-. ]))(\d{1,2})(?:[-/. ](\d{1,4}))?")
_ORDINAL = "(?:st|nd|rd|th)"
_NAMED = re.compile(
    rf"(?:(?P<month>[a-z]+)[- ](?P<day>\d\d?){_ORDINAL}?"
    rf"|(?P<d>\d\d?)(?:{_ORDINAL}?[- ](?P<m>[a-z]+)|{_ORDINAL}))"
    r"(?:[- ](?P<year>(?:19|20|21)\d\d|(?:19|20) (?:oh \d|\d\d)|\d\d))?"
)
_BARE_FIGURES = re.compile(r"[\d .]*|(?:[a-z]+ )+(?:19|20)(?: oh \d| ?\d\d)")
_MOST_WORDS = 20
_NIGHT_ENDS = 4
"""Before this hour, a caller who has not slept yet may still think of it as the day before."""


class _NotADate(ValueError):
    """This means that the words name no day at all, as opposed to naming one unclearly."""

    def __init__(self) -> None:
        super().__init__("should be one day; ask for the month and day, and give it as YYYY-MM-DD")


def say_date(day: date) -> str:
    """Write a date in full, such as "Friday, March 5, 2027"."""
    return f"{day:%A, %B} {day.day}, {day.year}"


def say_day(day: date, today: date) -> str:
    """Write a date as a person would: "today", "tomorrow, Tuesday, March 2" or "Friday, March 5".

    The year is added only for a day that is past, or over half a year away.
    """
    ahead = day.toordinal() - today.toordinal()
    short = f"{day:%A, %B} {day.day}"
    near = {0: "today", 1: f"tomorrow, {short}"}
    return near.get(ahead, short) if 0 <= ahead <= 183 else say_date(day)


def read_date(text: str, now: date, *, past: bool = False, language: str = "en") -> date:
    """Read one day, or raise a `ValueError` that tells the model what to ask.

    A date without a year is the next such day, unless it has to be in the `past`. Give `now` as
    a `datetime` for a caller's words, so that "tomorrow" is asked about just after midnight.
    """
    if stamp := read_timestamp(text):
        zone = now.tzinfo if isinstance(now, datetime) and stamp.tzinfo else None
        with suppress(OverflowError):
            return _only_day([stamp.date(), (stamp.astimezone(zone) if zone else stamp).date()])
    today = now.date() if isinstance(now, datetime) else now
    words = _PART_OF_TODAY.sub("today ", in_english(text, language))
    is_late = isinstance(now, datetime) and now.hour < _NIGHT_ENDS
    for day_words, time_words in _splits(words):
        with suppress(_NotADate, OverflowError):
            days = [_read(day_words, today, past)]
            if is_late and re.search("tomorrow|yesterday", day_words):
                days.append(_read(day_words, today - timedelta(1), past))
            if _may_be_the_next_day(time_words):
                days.append(days[0] + timedelta(1))
            return _only_day(days)
    raise _NotADate


def _splits(text: str) -> Iterator[tuple[str, str]]:
    """Yield each way to part the words into a day and a time around it, longest day first."""
    words = text.split()
    for length in range(len(words) if len(words) <= _MOST_WORDS else 0, 0, -1):
        for start in range(len(words) - length + 1):
            rest = " ".join(words[:start] + words[start + length :])
            # Bare figures beside a day may be part of the date, so they are never set aside.
            is_time = not _BARE_FIGURES.fullmatch(rest) and times_in(rest)
            if not rest or is_time or PART_OF_DAY.fullmatch(rest):
                day = _LONE_DAY.sub(r"\1th", " ".join(words[start : start + length]))
                yield " ".join(_PADDING.sub(" ", day).split()), rest


def _may_be_the_next_day(time_words: str) -> bool:
    """Say whether a time at night may fall after midnight.

    One o'clock on Friday night is on Saturday, and so may Friday's midnight be.
    """
    times = times_in(time_words) if "night" in time_words else []
    return any(time.hour < 12 for time in times)


def _read(words: str, today: date, past: bool) -> date:
    if words in _NEAR:
        return today + timedelta(_NEAR[words])
    if (span := _SPAN.fullmatch(words)) and (span[1] or span[4]):
        days = (1 if span[2] == "a" else int(span[2])) * _DAYS_IN[span[3]]
        if span[4] == "ago":
            return today - timedelta(days)
        start = span[4] or "from now"
        if span[3] == "day" and not start.startswith("from "):  # Only weeks go "on Friday".
            raise _NotADate
        start = start.removeprefix("from ")
        return (today if start == "now" else _read(start, today, past)) + timedelta(days)
    *before, last = words.split() or [""]
    if last in _WEEKDAY:
        return _weekday(" ".join(before), _WEEKDAY[last], today, past)
    first, _, rest = re.sub("^(?:this|next) ", "", words).partition(" ")
    if first not in _WEEKDAY:
        return _only_day(_candidates(words, today, past))
    if rest == "next week" or words in (f"{first} next", f"{first} last"):
        return _weekday(rest, _WEEKDAY[first], today, past)
    candidates = _candidates(rest, today, past)
    if not (agreeing := [day for day in candidates if day.weekday() == _WEEKDAY[first]]):
        said = " or ".join(map(say_date, candidates))
        raise ValueError(f"names a weekday that does not match {said}; ask which is meant")
    return _only_day(agreeing)


def _weekday(which: str, weekday: int, today: date, past: bool) -> date:
    week = timedelta(7)
    coming = today + timedelta((weekday - today.weekday()) % 7 or 7)
    latest = today - timedelta((today.weekday() - weekday) % 7 or 7)
    is_today = weekday == today.weekday()
    match which:
        case "this" if is_today:
            return today
        case "" | "this":
            day = latest if past else coming
            return _only_day([today, day] if is_today else [day])
        case "coming" | "this coming":
            return coming
        case "next":
            return _only_day([coming, coming + week] if _same_week(today, coming) else [coming])
        case "last":
            return _only_day([latest - week, latest] if _same_week(today, latest) else [latest])
        case "next week":
            return _only_day(
                [
                    today + timedelta(7 - (today.weekday() - start) % 7 + (weekday - start) % 7)
                    for start in (0, 6)
                ]
            )
    raise _NotADate


def _same_week(one: date, other: date) -> bool:
    """Tell whether two days share a week, which may start on Monday or on Sunday."""
    return any(
        (one.toordinal() - start) // 7 == (other.toordinal() - start) // 7 for start in (0, 1)
    )


def _candidates(words: str, today: date, past: bool) -> list[date]:
    readings: list[tuple[int | None, int]]
    if figures := _FIGURES.fullmatch(words):
        a, b, year = figures.groups()
        if len(a) == 4 and year:
            readings, year = [(int(b), int(year))], a
        else:
            readings = [(int(a), int(b)), (int(b), int(a))]
    elif named := _NAMED.fullmatch(words):
        name, year = named["month"] or named["m"], named["year"]
        if (name and name not in MONTH_NUMBERS) or (year and not name):
            raise _NotADate
        readings = [(MONTH_NUMBERS.get(name), int(named["day"] or named["d"]))]
    else:
        raise _NotADate
    year = year and year.replace("oh", "0").replace(" ", "")
    if (year and len(year) != 4) or (past and not year):
        raise ValueError("needs the year, in four digits")
    days = [day for reading in readings if (day := _first_such_day(year, *reading, today))]
    if not days:
        raise ValueError("is not a day of the calendar")
    return days


def _first_such_day(year: str | None, month: int | None, day: int, today: date) -> date | None:
    # Eight years can pass between two leap days.
    for in_year in [int(year)] if year else range(today.year, today.year + 9):
        for in_month in range(1, 13) if month is None else [month]:
            with suppress(ValueError):
                if (found := date(in_year, in_month, day)) >= today or year:
                    return found
    return None


def _only_day(days: list[date]) -> date:
    """Return the one day that the words can mean, or raise a `ValueError` that lists them all."""
    first, *others = sorted(set(days))
    if others:
        choices = " or ".join(f"{say_date(day)} ({day})" for day in (first, *others))
        raise ValueError(f"could be {choices}; ask the caller which")
    return first
