"""This module puts times, numbers and names into the words that the console's pages show."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice
from typing import Any

import phonenumbers
from phonenumbers import PhoneNumberFormat

from offhook.phrases import counted
from offhook.skill.texts import is_e164
from offhook.store.values import text_or_json

MOST_FIELDS = 100
DEEPEST = 10

_NUMBER_IN_TEXT = re.compile(r"\+[0-9]+\b")
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_WORD_BREAK = re.compile(r"[_.]+|(?<=[a-z]{2})(?=[A-Z])")
_JSON_LINE = re.compile(r'^( *)("(?:[^"\\\n]|\\.)*":)?(.+\n?)', re.MULTILINE)
_FAMILIAR_WORDS = {
    "sms": "text",
    "id": "ID",
    "url": "address",
    "zip": "ZIP",
    "hangup": "hang up",
    "pin": "PIN",
}
_NEAR_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}
# The details that info_gatherer collects are the caller's own, and need no heading.
_UNNAMED_GROUPS = ("gathered_info",)


def clock(at: datetime | time) -> str:
    return f"{at.hour % 12 or 12}:{at:%M}\N{NO-BREAK SPACE}{'am' if at.hour < 12 else 'pm'}"


def day_name(day: date, today: date | None = None) -> str:
    """Name a day. Given today's date, a near day is named so and this year is left out."""
    year = "" if today and today.year == day.year else f" {day.year}"
    near = today and _NEAR_DAYS.get((day - today).days)
    return near or f"{day:%a} {day.day} {day:%b}{year}"


def moment(at: datetime | float, zone: tzinfo, *, with_zone: bool = False) -> str:
    local = at.astimezone(zone) if isinstance(at, datetime) else datetime.fromtimestamp(at, zone)
    words = f"{day_name(local.date(), datetime.now(zone).date())}, {clock(local)}"
    return f"{words} {local:%Z}" if with_zone else words


def between(end: datetime | None, start: datetime) -> str:
    """Give the time from start to end, as a stopwatch shows it."""
    if end is None:
        return ""
    minutes, seconds = _minutes_and_seconds(end - start)
    hours = f"{minutes // 60}:{minutes % 60:02}"
    return f"{hours if minutes >= 60 else minutes}:{seconds:02}"


def lasted(end: datetime | None, start: datetime) -> str:
    """Give the time from start to end in words, which nobody can take for a time of day."""
    if end is None:
        return ""
    minutes, seconds = _minutes_and_seconds(end - start)
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def _minutes_and_seconds(length: timedelta) -> tuple[int, int]:
    return divmod(max(0, round(length.total_seconds())), 60)


def latency(milliseconds: float) -> str:
    if milliseconds >= 999.5:
        return f"{milliseconds / 1000:.3g} s"
    return f"{milliseconds:.0f} ms" if milliseconds >= 10 else f"{round(milliseconds, 1):g} ms"


def number(value: float) -> str:
    return f"{value:,.0f}"


def is_phone_number(value: Any) -> bool:
    return isinstance(value, str) and is_e164(value)


def is_web_address(value: Any) -> bool:
    return isinstance(value, str) and value.lower().startswith(("http://", "https://"))


def phone(party: str) -> str:
    """Space a phone number as people write it. Anything else stays as it is."""
    if not is_phone_number(party):
        return party
    try:
        parsed = phonenumbers.parse(party)
    except phonenumbers.NumberParseException:
        return party
    style = PhoneNumberFormat.NATIONAL if party[1] == "1" else PhoneNumberFormat.INTERNATIONAL
    return phonenumbers.format_number(parsed, style)


def with_spaced_numbers(sentence: str) -> str:
    return _NUMBER_IN_TEXT.sub(lambda found: phone(found[0]), sentence)


def as_words(name: str) -> str:
    """Turn a program's name for something, such as `send_sms`, into words."""
    words = [word for word in _WORD_BREAK.split(name) if word]
    text = " ".join(_FAMILIAR_WORDS.get(w.lower(), w.lower() if w.istitle() else w) for w in words)
    return text[:1].upper() + text[1:]


def readable(value: Any, depth: int = 0) -> str:
    """Write a value for a person. The items of a list come one to a line."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if depth > DEEPEST:
        return "…"
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {readable(item, depth + 1)}" for name, item in facts(value))
    if isinstance(value, list | tuple):
        return "\n".join(readable(item, depth + 1) for item in value)
    if isinstance(value, str) and _ISO_DAY.fullmatch(value):
        try:
            return day_name(date.fromisoformat(value))
        except ValueError:
            return value
    return phone(str(value))


def facts(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """List nested data for staff, under plain names, without what is empty or a skill's own."""
    paths = (([*group.split("."), name], value) for group, name, value in fields(values))
    return [
        (as_words("_".join(part for part in path if part not in _UNNAMED_GROUPS)), value)
        for path, value in paths
        if value not in (None, "", [], {}) and not any(part.startswith("_") for part in path)
    ]


def cut(value: Any, limit: int) -> str:
    text = text_or_json(value)
    return (
        text if len(text) <= limit else f"{text[:limit]}… [{len(text) - limit:,} more characters]"
    )


def fields(values: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
    """List nested data exactly: each value with its name, after the path of its group."""
    found = list(islice(_flatten(values, ""), MOST_FIELDS + 1))
    if len(found) > MOST_FIELDS:
        found[-1] = "", "…", f"Only the first {MOST_FIELDS} are shown."
    return found


def _flatten(values: Mapping[str, Any], group: str) -> Iterator[tuple[str, str, Any]]:
    for name, value in values.items():
        if value and isinstance(value, Mapping) and group.count(".") < DEEPEST:
            yield from _flatten(value, f"{group}.{name}" if group else name)
        else:
            yield group, name, value


FILTERS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (day_name, between, lasted, latency, number, counted)},
    **{f.__name__: f for f in (is_phone_number, phone, as_words, readable, facts, cut, fields)},
    "is_web_address": is_web_address,
    "json_lines": _JSON_LINE.findall,
}
