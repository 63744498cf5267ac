"""This module reads a week's hours: days such as `mon-fri`, each with its shifts."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from offhook.protocol.model import did_you_mean
from offhook.skill.hours.shifts import AND, THROUGH, Shifts, read_shifts, say_shifts, tidy

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEKDAY_NUMBERS = {
    **{day.lower()[:length]: n for n, day in enumerate(DAYS) for length in range(2, len(day) + 1)},
    **{f"{day.lower()}s": n for n, day in enumerate(DAYS)},
    "weds": 2,
}
_GROUPS = {
    **dict.fromkeys(("weekday", "weekdays", "m-f"), range(5)),
    **dict.fromkeys(("weekend", "weekends"), range(5, 7)),
    **dict.fromkeys(("daily", "every day", "everyday", "all"), range(7)),
}


def read_days(text: str) -> frozenset[int]:
    days: set[int] = set()
    for part in AND.split(tidy(text).replace("_", "-")):
        ends = THROUGH.split(part)
        if group := _GROUPS.get("-".join(ends)):
            days.update(group)
        elif len(ends) > 2:
            raise ValueError(f'"{part}" is not a range of days; write mon-fri or "mon, wed, fri"')
        else:
            first, last = _weekday(ends[0]), _weekday(ends[-1])
            days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(days)


def _weekday(word: str) -> int:
    if (number := WEEKDAY_NUMBERS.get(word.rstrip("."))) is not None:
        return number
    if word[:1].isdigit():
        raise ValueError("is not a day; inside { }, put quotes around hours that contain a comma")
    hint = did_you_mean(word, [*map(str.lower, DAYS), *_GROUPS]) or "; write it like mon or mon-fri"
    raise ValueError(f'"{word}" is not a day{hint}')


def weekday_keys(keys: Iterable[str], what: str = "hours") -> list[str | None]:
    """List the key that covers each day from Monday on, such as "mon-fri", or None.

    A key for fewer days is an exception to a wider one. Any other overlap is a `ValueError`.
    """
    owners: dict[int, str] = {}
    days = {key: read_days(key) for key in keys}
    for key in sorted(days, key=lambda key: -len(days[key])):
        for day in days[key]:
            if (other := owners.get(day)) and not days[key] < days[other]:
                raise ValueError(f'"{other}" and "{key}" both give {what} for {DAYS[day]}')
            owners[day] = key
    return [owners.get(day) for day in range(7)]


def by_weekday(hours: Mapping[str, Shifts]) -> list[Shifts]:
    """List the shifts from Monday on."""
    return [hours[key] if key else () for key in weekday_keys(hours)]


def say_week(week: list[Shifts]) -> str:
    parts = []
    for shifts, run in groupby(range(7), week.__getitem__):
        first, *others = (DAYS[day] for day in run)
        joined = f" {'to' if others[1:] else 'and'} {others[-1]}" if others else ""
        parts.append(f"{first}{joined} {say_shifts(shifts)}")
    return "; ".join(parts)


def _is_days(text: str) -> str:
    read_days(text)
    return text


def _as_mapping(given: Any) -> Any:
    if isinstance(given, str) and tidy(given) in ("24/7", "always"):
        return {"daily": "24h"}
    if not given or not isinstance(given, dict):
        raise ValueError("should give hours by day, as in {mon-fri: 9am-5pm}, or be 24/7")
    return given


def _is_consistent(hours: dict[str, Shifts]) -> dict[str, Shifts]:
    by_weekday(hours)
    return hours


DayHours = Annotated[
    Shifts, PlainValidator(read_shifts, json_schema_input_type=str | list[str] | bool)
]
Week = Annotated[
    dict[Annotated[str, AfterValidator(_is_days)], DayHours],
    BeforeValidator(_as_mapping, json_schema_input_type=dict[str, str | list[str] | bool] | str),
    AfterValidator(_is_consistent),
]
