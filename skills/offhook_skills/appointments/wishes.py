"""This module reads the day and the time that a caller asks for, however loosely."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from offhook import ToolError
from offhook.skill.fields import is_placeholder, read_date, read_time, time_readings

_ANY = re.compile(
    r"(?:any ?(?:time|day|one|body)?|whenever|whoever|asap|as soon as possible|no preference"
    r"|none|(?:the )?(?:soonest|earliest|first|next)(?: available)?)?"
)
_WEEK = re.compile(r"(?:this |the |(next) )?(week|weekend)")
_PART = re.compile(r"\b(morning|afternoon|evening|lunch|(?:to)?night)(?:time)?")
_ONLY_PARTS = re.compile(
    rf"(?:{_PART.pattern}s?|\b(?:in|the|this|at|around|any|some|time|or|and)\b|[ ,.])+"
)
_EDGE_OF_PART = re.compile(r"(?:in the )?(early|late)[ -](?:in the )?(morning|afternoon)")
_BOUND = re.compile(
    r"(?:(?:any|some) ?time |(?:in the )?(?:morning|afternoon|evening),? )?"
    r"(after|from|not before|before|by|until|not after) (.+)"
)
_BETWEEN = re.compile(r"(?:between |from )?(.+?)(?: and | to | until | ?- ?(?=\d))(.+)")
_TIME_IN_DAY = re.compile(r"\bat (.+)")
_PARTS = {
    "morning": (time.min, time(11, 59)),
    "lunch": (time(11, 30), time(13, 30)),
    "afternoon": (time(12), time(16, 59)),
    **dict.fromkeys(("evening", "night", "tonight"), (time(17), time.max)),
}
_MIDDLES = {"morning": time(10), "afternoon": time(14, 30)}
_USUAL_DAY = time(7), time(19)
_SATURDAY = 5

IsWorking = Callable[[date | None, time], bool]


@dataclass(frozen=True)
class Wish:
    """This is when a caller would like to come. With nothing set, it is as soon as possible."""

    day: date | None = None
    is_one_day: bool = False
    """Otherwise `day` is only where the search begins, as for "next week"."""
    earliest: time = time.min
    latest: time = time.max

    @property
    def is_exact(self) -> bool:
        return self.earliest == self.latest


def means_any(text: str | None) -> bool:
    """Say whether words leave the choice open."""
    words = _plain(text)
    return bool(_ANY.fullmatch(words)) or is_placeholder(words)


class WishReader:
    """This reads a caller's words at one moment, and refuses with what the model should ask."""

    def __init__(self, now: datetime, language: str, is_working: IsWorking) -> None:
        self._now = now
        self._language = language
        self._is_working = is_working

    def exact(self, day: str, at: str) -> Wish:
        on = self._day(day)
        starts = self._time(at, on)
        return Wish(on, True, starts, starts)

    def loose(self, day: str | None, at: str | None) -> Wish:
        today, week = self._now.date(), _WEEK.fullmatch(_plain(day))
        on: date | None
        if week:
            monday = today - timedelta(today.weekday() - (7 if week[1] else 0))
            on = max(today, monday + timedelta(_SATURDAY if week[2] == "weekend" else 0))
        else:
            on = None if not day or means_any(day) else self._day(day)
        is_one_day = bool(on) and not week
        words = _plain(at)
        if means_any(at):  # A model may put it all in the day.
            if clock := _TIME_IN_DAY.search(_plain(day)):
                words = clock[1]
            elif part := _PART.search(_plain(day)):
                words = part[1]
            else:
                return Wish(on, is_one_day)
        return Wish(on, is_one_day, *self._range(words, on if is_one_day else None))

    def _range(self, words: str, day: date | None) -> tuple[time, time]:
        """Read the earliest and the latest start. Words that are half understood are refused."""
        if _ONLY_PARTS.fullmatch(words) and (parts := [_PARTS[p] for p in _PART.findall(words)]):
            return min(parts)[0], max(parts)[1]
        if edge := _EDGE_OF_PART.fullmatch(words):
            (first, last), middle = _PARTS[edge[2]], _MIDDLES[edge[2]]
            return (first, middle) if edge[1] == "early" else (middle, last)
        try:
            return (at := self._time(words, day)), at
        except ToolError as error:
            refusal = f'{error} It can also be "morning" or "after 3 PM".'
        with suppress(ToolError):
            if ends := _BETWEEN.fullmatch(words):
                first, last = self._time(ends[1], day), self._time(ends[2], day)
                if first <= last:
                    return first, last
        if bound := _BOUND.fullmatch(words):
            at = time(12, 30) if bound[2] == "lunch" else self._time(bound[2], day)
            if bound[1] in ("after", "from", "not before"):
                return at, time.max
            return time.min, (datetime.combine(self._now, at) - timedelta(minutes=1)).time()
        raise ToolError(refusal)

    def _day(self, words: str) -> date:
        try:
            return read_date(words, self._now, language=self._language)
        except ValueError as error:
            raise ToolError(f"The day {error}.") from None

    def _time(self, words: str, day: date | None) -> time:
        try:
            readings = time_readings(words, language=self._language)
            # If neither is in the hours, nothing is booked, and the likelier guides the offers.
            fitting = [at for at in readings if self._is_working(day, at)] or [
                at for at in readings if _USUAL_DAY[0] <= at < _USUAL_DAY[1]
            ]
            return read_time(words, language=self._language, fits=fitting.__contains__)
        except ValueError as error:
            raise ToolError(f"The time {error}.") from None


def _plain(text: str | None) -> str:
    return " ".join((text or "").lower().split())
