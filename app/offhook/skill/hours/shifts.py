"""This module reads one day's hours as people type them, such as `9am-5pm` or `9-12, 2-6`."""

import re
from datetime import time
from itertools import pairwise
from typing import NamedTuple

from offhook.skill.fields.times import say_time

DAY = 24 * 60
NOON = 12 * 60
THROUGH = re.compile(r"\s*[-\u2010-\u2015\u2212~]+\s*|\s+(?:to|until|till|through|thru)\s+")
AND = re.compile(r"\s*(?:,\s*and\b|[,;&/+\n]|\band\b)\s*")

_CLOSED = {"closed", "close", "off", "no", "none", "false"}
_ALL_DAY = re.compile(r"(?:open )?(?:24 ?(?:h|hrs?|hours)|24/7|all day|always)")
_TIME = re.compile(r"([0-9]{1,2})(?:[:.h]?([0-5][0-9])(?::00)?|h)? ?(?:([ap])\.? ?(?:m\.?)?)?")
_NAMED = {"noon": "12pm", "midday": "12pm", "12 noon": "12pm", "midnight": "12am"}
_LONGEST_TEXT = 400


class Shift(NamedTuple):
    """A shift counts minutes from its day's first midnight, so it may close past `DAY`."""

    opens: int
    closes: int


Shifts = tuple[Shift, ...]
ALL_DAY: Shifts = (Shift(0, DAY),)


class _Time(NamedTuple):
    """This is one end of a shift as it was typed. Without am or pm, it may be 12 hours early."""

    minutes: int
    twelve_hour: bool
    padded: bool

    @property
    def certain(self) -> bool:
        return self.twelve_hour or not 1 <= self.minutes // 60 <= 12


def tidy(text: str) -> str:
    """Give the text in lower case, with each run of spaces of any kind as one."""
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"is over the limit of {_LONGEST_TEXT} characters")
    return "\n".join(" ".join(line.split()) for line in text.strip().lower().splitlines())


def read_shifts(given: object) -> Shifts:
    """Read a day's hours, or raise `ValueError` with the cause and the fix."""
    if given is None:
        raise ValueError(
            'has no hours; write them or "closed". Inside { }, put quotes around text with a comma'
        )
    text = tidy(", ".join(map(str, given)) if isinstance(given, list) else str(given))
    if text in _CLOSED or given == []:
        return ()
    if _ALL_DAY.fullmatch(text):
        return ALL_DAY
    parts = AND.split(text.rstrip(",;"))
    ends = [_read_ends(part) for part in parts]
    readings = [_shifts_meant(*pair, alone=len(parts) == 1) for pair in ends]
    in_order = _in_order(readings)
    uses_24_hours = any(at.certain and not at.twelve_hour for pair in ends for at in pair)
    if not in_order and not uses_24_hours:  # In "12-2, 7-10", the second shift is the evening's.
        later = [found | _after_noon(*pair) for found, pair in zip(readings, ends, strict=True)]
        in_order = _in_order([readings[0], *later[1:]])
        as_typed = sorted(shift for found in readings for shift in found)
        if in_order and len(as_typed) == len(parts) and not _overlap(as_typed):
            in_order.append(tuple(as_typed))
    if len(in_order) == 1:
        return in_order[0]
    if in_order:
        raise _unclear(text, in_order)
    for part, found in zip(parts, readings, strict=True):
        if len(found) > 1:
            raise _unclear(part, [(shift,) for shift in found])
    shifts = sorted(found.pop() for found in readings)
    if _overlap(shifts):
        raise ValueError(f'"{text}" has shifts that overlap; add am or pm, or join them')
    return tuple(shifts)


def _unclear(text: str, readings: list[Shifts]) -> ValueError:
    choices = " or ".join(", ".join(map(_typed, shifts)) for shifts in sorted(readings)[:3])
    return ValueError(f'"{text}" could mean {choices}; write the one that you mean')


def _overlap(shifts: list[Shift]) -> bool:
    return any(second.opens < first.closes for first, second in pairwise(shifts))


def _in_order(readings: list[set[Shift]]) -> list[Shifts]:
    """List the ways to take one reading of each shift, so that each follows the one before."""
    days: list[Shifts] = [()]
    for found in readings:
        days = [
            (*d, shift) for d in days for shift in found if not d or d[-1].closes <= shift.opens
        ]
    return days


def _read_ends(text: str) -> tuple[_Time, _Time]:
    ends = THROUGH.split(text.removeprefix("from "))
    if len(ends) != 2 or not all(ends):
        raise ValueError(f'"{text}" should be like 9am-5pm, 9:00-17:00, 24h or closed')
    return _read_time(ends[0]), _read_time(ends[1])


def _shifts_meant(opens: _Time, closes: _Time, *, alone: bool) -> set[Shift]:
    readings = {_shift(a, b) for a, b in _readings(opens, closes)}
    unmarked = not (opens.certain or closes.certain or opens.padded)
    if alone and unmarked and opens.minutes < closes.minutes < NOON:  # 7-11, or 8-10.
        readings.add(_shift(opens.minutes, closes.minutes + NOON))
    return readings


def _after_noon(opens: _Time, closes: _Time) -> set[Shift]:
    """Read a shift that has no am or pm as starting in the second half of the day."""
    if opens.certain or closes.certain or opens.padded:
        return set()
    start = opens.minutes % NOON + NOON
    return {_shift(start, start + ((closes.minutes - start) % NOON or NOON))}


def _read_time(text: str) -> _Time:
    found = _TIME.fullmatch(_NAMED.get(text, text))
    if not found:
        raise ValueError(f'"{text}" is not a time; write it like 9am, 9:30 or 17:00')
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if half and not 1 <= hour <= 12:
        raise ValueError(f'"{text}" is not a time; am and pm go with hours from 1 to 12')
    if hour * 60 + minute > DAY:
        raise ValueError(f'"{text}" is not a time; a day ends at 24:00')
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    return _Time(hour * 60 + minute, bool(half), text.startswith("0"))


def _readings(opens: _Time, closes: _Time) -> list[tuple[int, int]]:
    """List each way that a person could have meant the two times."""
    start, end = opens.minutes, closes.minutes
    if closes.twelve_hour and not opens.certain and not opens.padded:
        return [(reading, end) for reading in _starts_before(start % NOON, end)]
    if opens.twelve_hour and not closes.certain and not closes.padded:
        soonest = start + ((end - start) % NOON or NOON)
        # 9am-11 may end at night, but nobody means 9am-5 or 1pm-5 to end the next morning.
        later = [soonest + NOON] if soonest <= NOON else []
        return [(start, reading) for reading in (soonest, *later)]
    if closes.certain:
        return [(start, end)]
    if opens.certain:  # 18-12 may end at midnight.
        return [(start, end), *([(start, end + NOON)] if NOON <= end < start else [])]
    if end <= start:  # 10:00-02:00 is a late night, but 09:00-05:00 is a common slip.
        late_night = closes.padded and end <= 4 * 60 and end != start
        return [(start, end), *([] if late_night else [(start, end + NOON)])]
    small_hours = start < 7 * 60 and not opens.padded and end < NOON
    return [(start, end), *([(start + NOON, end + NOON)] if small_hours else [])]


def _starts_before(start: int, end: int) -> list[int]:
    """Return the times at which a shift may start, if only its end says am or pm.

    In 9-5pm and 1-5pm, the start is the latest that fits. 7-9pm may start in the morning.
    """
    latest = (end - ((end - start) % NOON or NOON)) % DAY
    return [latest, start] if latest >= NOON + 6 * 60 else [latest]


def _shift(opens: int, closes: int) -> Shift:
    opens %= DAY
    closes = DAY if closes == DAY - 1 else closes  # 23:59 is how forms write the end of the day.
    return Shift(opens, opens + ((closes - opens) % DAY or DAY))


def _typed(shift: Shift) -> str:
    return "-".join(say_minutes(minutes).replace(" ", "").lower() for minutes in shift)


def say_minutes(minutes: int) -> str:
    """Write a number of minutes past midnight as a person would say the time."""
    return say_time(time(*divmod(minutes % DAY, 60)))


def say_shifts(shifts: Shifts) -> str:
    """Write a day's hours as a person would say them."""
    if shifts == ALL_DAY:
        return "open 24 hours"
    spans = [
        f"{say_minutes(opens)} to {say_minutes(closes)}{' the next day' if closes > DAY else ''}"
        for opens, closes in shifts
    ]
    return " and ".join(spans) or "closed"
