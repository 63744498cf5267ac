"""This module reads a length of time, such as `45m`, `24h` or `60d`."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

_SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_UNITS = {
    spelling: seconds
    for spellings, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3_600),
        ("d day days", 86_400),
        ("w week weeks", 604_800),
    )
    for spelling in spellings.split()
}
_PART = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([a-z]+) ?")
_LONGEST_TEXT = 60


def read_duration(given: object) -> timedelta:
    """Read a length such as `45m`, `1h30m` or `2 weeks`. Only zero may go without a unit."""
    if isinstance(given, timedelta):
        return given
    text = " ".join(str(given).lower().split())
    parts = _PART.findall(text) if len(text) <= _LONGEST_TEXT else []
    if text != "0" and not (
        parts and not _PART.sub("", text) and all(unit in _UNITS for _, unit in parts)
    ):
        raise ValueError("should be a length of time with its unit, such as 30s, 45m, 24h or 60d")
    return timedelta(seconds=sum(float(count) * _UNITS[unit] for count, unit in parts))


def say_duration(length: timedelta) -> str:
    """Write a length as a person would say it, such as "1 hour 30 minutes"."""
    left, words = round(length.total_seconds()), []
    for unit, seconds in _SECONDS.items():
        count, left = divmod(left, seconds)
        if count:
            words.append(f"{count} {unit}{'' if count == 1 else 's'}")
    return " ".join(words) or "0 minutes"


Duration = Annotated[
    timedelta,
    PlainValidator(read_duration, json_schema_input_type=str),
    PlainSerializer(say_duration, when_used="json"),
]
"""This is the type of an option that holds a length of time. Its value is a `timedelta`."""
