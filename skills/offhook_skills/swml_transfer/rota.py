"""This module reads a rota, and works out whose turn it is.

Turns change by the clock on the wall, so daylight saving does not move them.
"""

import calendar
import re
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, NaiveDatetime, Tag, model_validator

from offhook import OneOrMore, Options
from offhook.skill.fields import read_time
from offhook.skill.hours import weekday_keys


class RepeatingRota(Options):
    """These phones take a day or a week each. An entry that is a list rings all together."""

    daily: list[OneOrMore[str]] = Field([], description="The phones that take a day each.")
    weekly: list[OneOrMore[str]] = Field([], description="The phones that take a week each.")
    from_: NaiveDatetime = Field(
        alias="from", description="When the first one's turn begins, such as 2027-01-04 09:00."
    )

    @model_validator(mode="after")
    def _has_turns(self) -> Self:
        if bool(self.daily) == bool(self.weekly) or not all(self.turns):
            raise ValueError('give the phones under either "daily" or "weekly"')
        return self

    @property
    def turns(self) -> list[list[str]]:
        return self.daily or self.weekly

    def turn_at(self, now: datetime) -> int:
        length = timedelta(days=1 if self.daily else 7)
        return (now.replace(tzinfo=None) - self.from_) // length % len(self.turns)


def _time_of_day(given: object) -> time:
    """Read 9am, or 9:00 on the 24-hour clock."""
    if clock := re.fullmatch(r"([0-9]{1,2}):([0-9]{2})", text := str(given)):
        return time(int(clock[1]), int(clock[2]))
    try:
        return read_time(text)
    except ValueError:
        raise ValueError("should be a time of day, such as 8am or 17:30") from None


class WeekdayRota(Options):
    """This gives each day of the week its phones."""

    days: dict[str, OneOrMore[str]] = Field(description="The phones by day, as in {mon-fri: ...}.")
    changes_at: Annotated[time, BeforeValidator(_time_of_day, json_schema_input_type=str)] = Field(
        time(), description="When each day's turn begins. By default, midnight."
    )

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        """Gather the days, which are written beside `changes_at`, under `days`."""
        if not isinstance(value, dict) or "days" in value:
            return value
        own = {key: value[key] for key in value.keys() & {"changes_at"}}
        return own | {"days": {key: phones for key, phones in value.items() if key not in own}}

    @model_validator(mode="after")
    def _covers_the_week(self) -> Self:
        if open_days := [calendar.day_name[day] for day in range(7) if not self.turns[day]]:
            raise ValueError(f"give a phone for every day; {', '.join(open_days)} has none")
        return self

    @cached_property
    def turns(self) -> list[list[str]]:
        return [self.days[key] if key else [] for key in weekday_keys(self.days, "phones")]

    def turn_at(self, now: datetime) -> int:
        return (now.weekday() - (now.time() < self.changes_at)) % 7


def _kind_of(rota: Any) -> str:
    """Tell the two kinds of rota apart. Beside other days, `daily` stands for the rest of them."""
    if not isinstance(rota, dict):
        return "by weekday" if isinstance(rota, WeekdayRota) else "repeating"
    is_repeating = rota.keys() & {"weekly", "from"} or rota.keys() <= {"daily"}
    return "repeating" if is_repeating else "by weekday"


AnyRota = Annotated[
    Annotated[RepeatingRota, Tag("repeating")] | Annotated[WeekdayRota, Tag("by weekday")],
    Discriminator(_kind_of),
]
