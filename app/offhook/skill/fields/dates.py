"""Reads a date as people say it. Whatever could mean two days is asked again, never guessed."""

import re
from contextlib import suppress
from datetime import date, timedelta

from offhook.skill.fields.spoken import with_digits

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def _by_beginning(names: str, first: int) -> dict[str, int]:
    numbered = enumerate(names.split(), first)
    return {name[:end]: number for number, name in numbered for end in range(3, len(name) + 1)}


MONTH_NUMBERS = _by_beginning(_MONTHS, 1)
_WEEKDAY = _by_beginning(_WEEKDAYS, 0)
_NEAR = {
    "today": 0,
    "tonight": 0,
    "this": 0,  # What is left of "this morning".
    "tomorrow": 1,
    "day after tomorrow": 2,
    "yesterday": -1,
    "day before yesterday": -2,
}
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14}
_PADDING = re.compile(
    r"\b(?:in the )?(?:morning|afternoon|evening|night)\b|\b(?:on|the|of)\b"
    r"|(?<=\d)(?:st|nd|rd|th)\b|,|(?<=[a-z])\.|\.$"
)
_SPAN = re.compile(r"(in )?(a|\d{1,5}) (day|week|fortnight)s?(?: (ago|from .+))?")
_FIGURES = re.compile(r"(\d{1,4})[-/. ](\d{1,2})(?:[-/. ](\d{1,4}))?")
_NAMED = re.compile(
    r"(?:(?P<month>[a-z]+)[- ](?P<day>\d{1,2})|(?P<d>\d{1,2})(?:[- ](?P<m>[a-z]+))?)"
    r"(?:[- ](?P<year>\d{4}|(?:19|20) (?:oh \d|\d\d)|\d\d))?"
)
_UNREADABLE = "should be one day; ask for the month and day, and give it as YYYY-MM-DD"


def say_date(day: date) -> str:
    return f"{day:%A, %B} {day.day}, {day.year}"


def read_date(text: str, today: date, *, past: bool = False) -> date:
    """A date without a year is the next such day, unless it has to be in the `past`."""
    words = " ".join(_PADDING.sub(" ", with_digits(text)).split())
    try:
        return _read(words, today, past)
    except OverflowError:
        raise ValueError(_UNREADABLE) from None


def _read(words: str, today: date, past: bool) -> date:
    if words in _NEAR:
        return today + timedelta(_NEAR[words])
    if (span := _SPAN.fullmatch(words)) and (span[1] or span[4]):
        days = (1 if span[2] == "a" else int(span[2])) * _DAYS_IN[span[3]]
        if span[4] == "ago":
            return today - timedelta(days)
        start = (span[4] or "from now").removeprefix("from ")
        return (today if start == "now" else _read(start, today, past)) + timedelta(days)
    *before, last = words.split() or [""]
    if last in _WEEKDAY:
        return _weekday(" ".join(before), _WEEKDAY[last], today, past)
    first, _, rest = re.sub("^(?:this|next) ", "", words).partition(" ")
    if first not in _WEEKDAY:
        return _one_of(_candidates(words, today, past))
    if rest == "next week":
        return _weekday(rest, _WEEKDAY[first], today, past)
    candidates = _candidates(rest, today, past)
    if not (agreeing := [day for day in candidates if day.weekday() == _WEEKDAY[first]]):
        said = " or ".join(map(say_date, candidates))
        raise ValueError(f"names a weekday that does not match {said}; ask which is meant")
    return _one_of(agreeing)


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
            return _one_of([today, day] if is_today else [day])
        case "coming" | "this coming":
            return coming
        case "next":
            return _one_of([coming, coming + week] if _same_week(today, coming) else [coming])
        case "last":
            return _one_of([latest - week, latest] if _same_week(today, latest) else [latest])
        case "next week":
            return _one_of(
                [
                    today + timedelta(7 - (today.weekday() - start) % 7 + (weekday - start) % 7)
                    for start in (0, 6)
                ]
            )
    raise ValueError(_UNREADABLE)


def _same_week(one: date, other: date) -> bool:
    """Whether weeks start on Monday or on Sunday."""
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
            raise ValueError(_UNREADABLE)
        readings = [(MONTH_NUMBERS.get(name), int(named["day"] or named["d"]))]
    else:
        raise ValueError(_UNREADABLE)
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


def _one_of(days: list[date]) -> date:
    first, *others = sorted(set(days))
    if others:
        choices = " or ".join(f"{say_date(day)} ({day})" for day in (first, *others))
        raise ValueError(f"could be {choices}; ask the caller which")
    return first
