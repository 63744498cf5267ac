"""Days with other hours: `2027-07-05`, `Dec 25` each year, or `last Monday of May`."""

import calendar
import re
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from offhook.skill.fields.dates import MONTH_NUMBERS
from offhook.skill.hours.shifts import tidy
from offhook.skill.hours.week import WEEKDAY_NUMBERS, DayHours
from offhook.skill.options import Options, keyed_by

_PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1}
_PLACES |= {"1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_NTH_WEEKDAY = re.compile(r"(?:the )?(\w+) (\w+) (?:of|in) (\w+)")
_ORDINAL = re.compile(r"(?<=[0-9])(?:st|nd|rd|th)\b|\b(?:of|the)\b")
_LOOKS_LIKE_HOURS = re.compile(
    r"[0-9](?![0-9]*(?:st|nd|rd|th))|^(?:closed|open|all day|noon)", re.I
)
_CLOSED_FOR = re.compile(r"closed(?: for | ?[-,(] ?)(\D+?)\)?", re.I)
_LEAP_YEAR = 2000
_LONGEST_BREAK = 366


class Day(NamedTuple):
    """A date. Without a year it comes every year, and with `weekday`, `day` is its place."""

    year: int | None
    month: int
    day: int
    weekday: int | None = None

    def to_date(self) -> date:
        return date(self.year or _LEAP_YEAR, self.month, self.day)


def read_day(given: object) -> Day:
    text = tidy(str(given))
    nth = _NTH_WEEKDAY.fullmatch(text)
    if nth and nth[1] in _PLACES and nth[2] in WEEKDAY_NUMBERS and nth[3] in MONTH_NUMBERS:
        return Day(None, MONTH_NUMBERS[nth[3]], _PLACES[nth[1]], WEEKDAY_NUMBERS[nth[2]])
    words = re.findall(r"[0-9]+|[^\W\d]+", _ORDINAL.sub(" ", text))
    years = [int(word) for word in words if re.fullmatch("[12][0-9]{3}", word)]
    months = [MONTH_NUMBERS[word] for word in words if word in MONTH_NUMBERS]
    numbers = [int(word) for word in words if re.fullmatch("[0-9]{1,2}", word)]
    if len(words) - len(years) != 2 or len(months + numbers) != 2 or years[1:] or not numbers:
        several = '; for several days, give the last as "until"' if len(numbers) > 1 else ""
        raise ValueError(
            f'"{given}" should be like 2027-12-24, Dec 25 or last Monday of May{several}'
        )
    month, day = months + numbers
    if not months and len(words[0]) != 4:
        if month != day and max(month, day) <= 12:
            raise ValueError(f'"{given}" could be day first or month first; name the month')
        month, day = sorted((month, day))
    found = Day(years[0] if years else None, month, day)
    try:
        found.to_date()
    except ValueError:
        raise ValueError(f'"{given}" is not in the calendar') from None
    return found


TypedDay = Annotated[Day, PlainValidator(read_day, json_schema_input_type=str)]


class Holiday(Options):
    date: TypedDay = Field(
        description="2027-12-24, or for every year Dec 25 or last Monday of May."
    )
    until: TypedDay | None = Field(None, description="The last day, if there are several.")
    name: str | None = Field(None, description="What callers are told it is.")
    hours: DayHours = Field((), description="The hours on that day. Closed by default.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {"date": value}
        if len(value) != 1 or value.keys() & cls.model_fields.keys():
            return value
        [(day, what)] = value.items()
        if isinstance(what, dict):
            return {"date": day, **what}
        if isinstance(what, str) and (reason := _CLOSED_FOR.fullmatch(what)):
            return {"date": day, "name": reason[1]}
        is_name = isinstance(what, str) and not _LOOKS_LIKE_HOURS.search(what)
        return {"date": day, "name" if is_name else "hours": what}

    @model_validator(mode="after")
    def _has_days(self) -> Self:
        self.days()
        return self

    def days(self) -> list[Day]:
        first, last = self.date, self.until
        if last is None:
            return [first]
        if (first.weekday, last.weekday) != (None, None) or bool(first.year) != bool(last.year):
            raise ValueError(
                '"date" and "until" must be calendar dates, both with a year or neither'
            )
        start, end = first.to_date(), last.to_date()
        length = (end - start).days if first.year else (end - start).days % _LONGEST_BREAK
        if not 0 <= length <= _LONGEST_BREAK:
            raise ValueError('"until" must come after "date", by a year at most')
        if first.year:
            return [Day(*(start + timedelta(n)).timetuple()[:3]) for n in range(length + 1)]
        new_year = date(_LEAP_YEAR, 1, 1)
        offsets = (((start - new_year).days + n) % _LONGEST_BREAK for n in range(length + 1))
        return [Day(None, *(new_year + timedelta(n)).timetuple()[1:3]) for n in offsets]


class Calendar:
    """One year's date outranks a yearly one, and a single day outranks a range around it."""

    def __init__(self, holidays: Iterable[Holiday]) -> None:
        longest_first = sorted(((h.days(), h) for h in holidays), key=lambda pair: -len(pair[0]))
        self._days = {day: holiday for days, holiday in longest_first for day in days}

    def on(self, day: date) -> Holiday | None:
        if not self._days:
            return None
        find, month, weekday = self._days.get, day.month, day.weekday()
        is_last = day.day + 7 > calendar.monthrange(day.year, month)[1]
        return (
            find(Day(day.year, month, day.day))
            or find(Day(None, month, day.day))
            or find(Day(None, month, (day.day + 6) // 7, weekday))
            or (find(Day(None, month, -1, weekday)) if is_last else None)
        )


def _each_once(holidays: list[Holiday]) -> list[Holiday]:
    hours: dict[tuple[Day, Day | None], object] = {}
    for holiday in holidays:
        if hours.setdefault((holiday.date, holiday.until), holiday.hours) != holiday.hours:
            month = calendar.month_name[holiday.date.month]
            raise ValueError(f"a day in {month} is listed twice, with different hours")
    return holidays


Holidays = Annotated[
    list[Holiday],
    keyed_by("date", lambda day, what: {day: what}, list[Holiday | str] | dict[str, Any]),
    AfterValidator(_each_once),
]
