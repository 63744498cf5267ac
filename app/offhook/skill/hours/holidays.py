"""This module reads the days with other hours, such as `Dec 25` or `Easter Monday`."""

import calendar
import re
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PlainValidator,
    Tag,
    model_validator,
)

from offhook.skill.fields.dates import MONTH_NUMBERS
from offhook.skill.fields.languages import fold
from offhook.skill.hours.public_holidays import PublicHolidays
from offhook.skill.hours.shifts import Shifts, tidy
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
_EASTER = 0
_LEAP_YEAR = 2000
_LONGEST_BREAK = 366


class HolidayDate(NamedTuple):
    """This is the date of a holiday. Without a year, it comes every year.

    With a `weekday`, `day` is its place in the month. In the month `_EASTER`, `day` counts from
    Easter Sunday.
    """

    year: int | None
    month: int
    day: int
    weekday: int | None = None

    def to_date(self) -> date:
        return date(self.year or _LEAP_YEAR, self.month, self.day)


_NAMED_DAYS = {
    name: HolidayDate(None, month, day)
    for names, month, day in (
        ("new year's day|new years day", 1, 1),
        ("christmas eve", 12, 24),
        ("christmas|christmas day", 12, 25),
        ("boxing day", 12, 26),
        ("new year's eve|new years eve", 12, 31),
        ("maundy thursday|holy thursday", _EASTER, -3),
        ("good friday", _EASTER, -2),
        ("holy saturday", _EASTER, -1),
        ("easter|easter sunday|easter day", _EASTER, 0),
        ("easter monday", _EASTER, 1),
        ("ascension|ascension day", _EASTER, 39),
        ("pentecost|whit sunday", _EASTER, 49),
        ("pentecost monday|whit monday", _EASTER, 50),
        ("corpus christi", _EASTER, 60),
    )
    for name in names.split("|")
}


def read_day(given: object) -> HolidayDate:
    """Read the date of a holiday, or raise `ValueError` with the cause and the fix."""
    text = tidy(str(given))
    if named := _NAMED_DAYS.get(fold(text)):
        return named
    nth = _NTH_WEEKDAY.fullmatch(text)
    if nth and nth[1] in _PLACES and nth[2] in WEEKDAY_NUMBERS and nth[3] in MONTH_NUMBERS:
        return HolidayDate(None, MONTH_NUMBERS[nth[3]], _PLACES[nth[1]], WEEKDAY_NUMBERS[nth[2]])
    words = re.findall(r"[0-9]+|[^\W\d]+", _ORDINAL.sub(" ", text))
    years = [int(word) for word in words if re.fullmatch("[12][0-9]{3}", word)]
    months = [MONTH_NUMBERS[word] for word in words if word in MONTH_NUMBERS]
    numbers = [int(word) for word in words if re.fullmatch("[0-9]{1,2}", word)]
    if len(words) - len(years) != 2 or len(months + numbers) != 2 or years[1:] or not numbers:
        several = '; for several days, give the last as "until"' if len(numbers) > 1 else ""
        public = "" if numbers else "; for a country's own, write {country: US, only: [NAME]}"
        raise ValueError(
            f'"{given}" should be like 2027-12-24, Dec 25, last Monday of May or Easter Monday'
            f"{several}{public}"
        )
    month, day = months + numbers
    if not months and len(words[0]) != 4:
        if month != day and max(month, day) <= 12:
            raise ValueError(f'"{given}" could be day first or month first; name the month')
        month, day = sorted((month, day))
    found = HolidayDate(years[0] if years else None, month, day)
    try:
        found.to_date()
    except ValueError:
        raise ValueError(f'"{given}" is not in the calendar') from None
    return found


TypedDate = Annotated[HolidayDate, PlainValidator(read_day, json_schema_input_type=str)]


class Holiday(Options):
    """These options give one day, or a run of days, hours of its own."""

    date: TypedDate = Field(
        description="2027-12-24, or for every year Dec 25, last Monday of May or Easter Monday."
    )
    until: TypedDate | None = Field(None, description="The last day, if there are several.")
    name: str | None = Field(None, description="What callers are told it is.")
    hours: DayHours = Field((), description="The hours on that day. Closed by default.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        entry = cls._as_mapping(value)
        is_named = fold(str(entry.get("date"))) in _NAMED_DAYS
        return {"name": entry["date"], **entry} if is_named and "until" not in entry else entry

    @classmethod
    def _as_mapping(cls, value: Any) -> dict[str, Any]:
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

    def days(self) -> list[HolidayDate]:
        first, last = self.date, self.until
        if last is None:
            return [first]
        if _EASTER in (first.month, last.month):
            if first.month != last.month or last.day < first.day:
                raise ValueError('"date" and "until" must both move with Easter, and be in order')
            return [HolidayDate(None, _EASTER, day) for day in range(first.day, last.day + 1)]
        if (first.weekday, last.weekday) != (None, None) or bool(first.year) != bool(last.year):
            raise ValueError(
                '"date" and "until" must be calendar dates, both with a year or neither'
            )
        start, end = first.to_date(), last.to_date()
        length = (end - start).days if first.year else (end - start).days % _LONGEST_BREAK
        if not 0 <= length <= _LONGEST_BREAK:
            raise ValueError('"until" must come after "date", by a year at most')
        if first.year:
            return [HolidayDate(*(start + timedelta(n)).timetuple()[:3]) for n in range(length + 1)]
        new_year = date(_LEAP_YEAR, 1, 1)
        offsets = (((start - new_year).days + n) % _LONGEST_BREAK for n in range(length + 1))
        return [HolidayDate(None, *(new_year + timedelta(n)).timetuple()[1:3]) for n in offsets]


class SpecialDay(NamedTuple):
    """This is what a holiday makes of one day."""

    name: str | None
    hours: Shifts


class HolidayCalendar:
    """This calendar finds the holiday that falls on a day.

    One year's date outranks a yearly one, a single day outranks a range around it, and any of
    them outranks a public holiday.
    """

    def __init__(self, holidays: Iterable[Holiday | PublicHolidays]) -> None:
        entries = list(holidays)
        self._public = [entry for entry in entries if isinstance(entry, PublicHolidays)]
        dated = [(entry.days(), entry) for entry in entries if isinstance(entry, Holiday)]
        dated.sort(key=lambda pair: -len(pair[0]))
        self._days = {day: holiday for days, holiday in dated for day in days}
        self._follows_easter = any(day.month == _EASTER for day in self._days)

    def on(self, day: date) -> SpecialDay | None:
        """Give the day's name and hours, or None for an ordinary day."""
        if self._days and (holiday := self._dated(day)):
            return SpecialDay(holiday.name, holiday.hours)
        for public in self._public:
            if name := public.name_on(day):
                return SpecialDay(name, public.hours)
        return None

    def _dated(self, day: date) -> Holiday | None:
        find, month, weekday = self._days.get, day.month, day.weekday()
        if holiday := find(HolidayDate(day.year, month, day.day)):
            return holiday
        yearly = [
            HolidayDate(None, month, day.day),
            HolidayDate(None, month, (day.day + 6) // 7, weekday),
        ]
        if day.day + 7 > calendar.monthrange(day.year, month)[1]:
            yearly.append(HolidayDate(None, month, -1, weekday))
        if self._follows_easter:
            yearly.append(
                HolidayDate(None, _EASTER, day.toordinal() - _easter(day.year).toordinal())
            )
        found = filter(None, map(find, yearly))
        return min(found, key=lambda holiday: holiday.until is not None, default=None)


@lru_cache
def _easter(year: int) -> date:
    from dateutil.easter import easter  # type: ignore[import-untyped]

    sunday: date = easter(year)
    return sunday


def _each_once(holidays: list[Any]) -> list[Any]:
    hours: dict[tuple[HolidayDate, HolidayDate | None], object] = {}
    for holiday in (entry for entry in holidays if isinstance(entry, Holiday)):
        if hours.setdefault((holiday.date, holiday.until), holiday.hours) != holiday.hours:
            month = calendar.month_name[holiday.date.month] or "the Easter season"
            raise ValueError(f"a day in {month} is listed twice, with different hours")
    return holidays


_Entry = Annotated[
    Annotated[Holiday, Tag("dated")] | Annotated[PublicHolidays, Tag("public")],
    Discriminator(lambda entry: "public" if PublicHolidays.is_meant_by(entry) else "dated"),
]
Holidays = Annotated[
    list[_Entry],
    keyed_by(
        "date", lambda day, what: {day: what}, list[Holiday | PublicHolidays | str] | dict[str, Any]
    ),
    BeforeValidator(lambda given: [given] if type(given) is dict and "country" in given else given),
    AfterValidator(_each_once),
]
"""This is the type of an option that lists the days with other hours."""
