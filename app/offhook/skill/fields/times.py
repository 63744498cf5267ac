"""This module reads a time of day as people say it, and never guesses morning or evening."""

import re
from collections.abc import Callable
from datetime import datetime, time

from offhook.skill.fields.languages import in_english

_HOUR, _HALF_DAY, _DAY = 60, 12 * 60, 24 * 60
# These are the hours that each word can cover. A night runs on into the next day.
_PARTS_OF_DAY = {
    "am": range(12),
    "pm": range(12, 24),
    "morning": range(1, 12),
    "afternoon": range(12, 22),
    "evening": range(15, 24),
    "night": (*range(18, 24), *range(6)),
}
_PART = r"(?:in the |this |at |to)?(am|pm|morning|afternoon|evening|night)"
PART_OF_DAY = re.compile(r"(?:in the |at )?(?:morning|afternoon|evening|night)")
_PHRASE = re.compile(rf"(?:{_PART} )?(?:at )?(?:around |about )?(.+?)(?: {_PART})?(?: {_PART})?")
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
_H = r"(?:(?:12 )?(?P<named>noon|midday|midnight)|(?P<hour>\d\d?)(?: ?(?:o'? ?clock|hours|h))?)"
_AMOUNT = r"(?:a )?(?P<minutes>half|quarter|\d\d?)(?: minutes?)?"
_CLOCKS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        _H,
        r"(?P<hour>\d\d?)[:.h ]?(?P<minutes>\d\d)(?P<seconds>:00)?(?: hours| oclock)?",
        r"(?P<hour>\d\d?) oh (?P<minutes>\d)",
        rf"{_AMOUNT} (?:past|after) {_H}",
        # "Nine to five" is a span of hours, so a bare number must be one that people count in.
        rf"(?=a |quarter|(?:5|10|20|25) |\d+ min){_AMOUNT} (?P<back>to|till|before) {_H}",
        rf"{_H} (?:and|(?P<back>minus)) {_AMOUNT}",
    )
)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[-+:.\dZ]*", re.ASCII)


def say_time(moment: time | datetime) -> str:
    """Write a time as a person would say it, such as "9 AM", "2:30 PM" or "noon"."""
    hour, minute = moment.hour, moment.minute
    if minute == 0 and hour in (0, 12):
        return "noon" if hour else "midnight"
    return f"{hour % 12 or 12}{f':{minute:02}' if minute else ''} {'AM' if hour < 12 else 'PM'}"


def read_time(
    text: str, *, language: str = "en", fits: Callable[[time], bool] | None = None
) -> time:
    """Read one time of day, or raise a `ValueError` that tells the model what to ask.

    Where the words leave morning or evening open, `fits` may settle it by accepting just one of
    the two. A time that is not in doubt is returned whether or not it fits.
    """
    readings = time_readings(text, language=language)
    if len(readings) == 1:
        return readings[0]
    fitting = list(filter(fits, readings)) if fits else readings
    if len(fitting) == 1:
        return fitting[0]
    choices = " or ".join(map(say_time, readings))
    if not fitting:
        raise ValueError(f"could be {choices}, and neither is within the hours; ask for another")
    raise ValueError(f"could be {choices}; ask the caller which, and give it with AM or PM")


def time_readings(text: str, *, language: str = "en") -> list[time]:
    """List the one or two times that the words can mean, or raise `ValueError` if none."""
    if stamp := read_timestamp(text):
        if stamp.tzinfo:
            raise ValueError("should be a local time with no timezone, such as 2:30 PM")
        return [time(stamp.hour, stamp.minute)]
    if readings := times_in(in_english(text, language)):
        return readings
    raise ValueError("should be one time of day, such as 2:30 PM")


def read_timestamp(text: str) -> datetime | None:
    """Read an ISO 8601 date with a time, if that is what the text is."""
    try:
        return datetime.fromisoformat(text) if _TIMESTAMP.fullmatch(text) else None
    except ValueError:
        return None


def times_in(words: str) -> list[time]:
    """List the times that the output of `in_english` can mean. Other words give none."""
    phrase = _PHRASE.fullmatch(words)
    clock = phrase and next(filter(None, (form.fullmatch(phrase[2]) for form in _CLOCKS)), None)
    if not phrase or not clock:
        return []
    said = clock.groupdict()
    parts = list(filter(None, phrase.group(1, 3, 4)))
    readings = _on_the_clock(said, has_part_of_day=bool(parts))
    for part in parts:
        # "Twelve in the morning" and "ten to twelve PM" are each said of both noon and midnight.
        if said["hour"] != "12" or part not in (("am", "pm") if said.get("back") else ("morning",)):
            readings = [reading for reading in readings if reading.hour in _PARTS_OF_DAY[part]]
    return readings


def _on_the_clock(said: dict[str, str | None], *, has_part_of_day: bool) -> list[time]:
    figures, amount = said["hour"] or "", said.get("minutes") or "0"
    hour = int(figures) if figures else _NAMED_HOURS[said["named"] or ""]
    minutes = {"half": 30, "quarter": 15}.get(amount) or int(amount)
    at = hour * _HOUR + (-minutes if said.get("back") else minutes)
    if minutes >= _HOUR or hour > 24 or at > _DAY:
        return []
    # "01:00" and "1:00:00" are written on the 24-hour clock, but "01:00 PM" is not.
    is_padded = (figures.startswith("0") or said.get("seconds")) and not has_part_of_day
    is_certain = not 0 < hour <= 12 or not figures or is_padded
    readings = [at] if is_certain else [at, at + _HALF_DAY]
    return sorted(time(*divmod(reading % _DAY, _HOUR)) for reading in readings)
