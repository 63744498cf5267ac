"""This module takes a country's public holidays from the `holidays` library."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any, Self

from pydantic import Field, model_validator

from offhook.protocol.model import OneOrMore, did_you_mean
from offhook.skill.fields.languages import fold
from offhook.skill.hours.week import DayHours
from offhook.skill.options import Options

_CODE = re.compile(r"[A-Z]{2}(?:-[A-Za-z0-9 ]+)?")
_YEARS_CHECKED = 5


class PublicHolidays(Options):
    """These options choose the public holidays of a country, or of one of its regions."""

    country: str = Field(description="A country code such as US, or with a region, US-TX.")
    region: str | None = Field(None, description="A state or province, by its code or name.")
    only: OneOrMore[str] = Field([], description="The holidays to keep, by name. All by default.")
    except_: OneOrMore[str] = Field(
        [], alias="except", description="The holidays that are ordinary days, by name."
    )
    observed: bool = Field(
        True, description="Whether a weekday that stands in for a weekend holiday counts too."
    )
    hours: DayHours = Field((), description="The hours on those days. Closed by default.")

    @staticmethod
    def is_meant_by(value: Any) -> bool:
        """Tell whether an entry of `holidays` names a country, and not a date."""
        if isinstance(value, dict):
            return "country" in value or any(_CODE.fullmatch(str(key)) for key in value)
        return isinstance(value, PublicHolidays) or bool(_CODE.fullmatch(str(value)))

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {"country": value}
        if len(value) != 1 or "country" in value:
            return value
        [(country, what)] = value.items()
        return {"country": country, **(what if isinstance(what, dict) else {"hours": what})}

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        this_year = datetime.now(UTC).year
        years = range(this_year, this_year + _YEARS_CHECKED)
        known = {_key(n): n for y in years for names in self._all_in(y).values() for n in names}
        for name in (*self.only, *self.except_):
            if _key(name) not in known:
                plain = sorted({found.partition(" (")[0] for found in known.values()})
                hint = did_you_mean(name, plain) or f"; there are: {', '.join(plain)}"
                raise ValueError(f'"{name}" is not a public holiday there{hint}')
        return self

    def name_on(self, day: date) -> str | None:
        """Give the name of the chosen holiday that falls on a day, if one does."""
        for name in self._all_in(day.year).get(day, ()):
            is_kept = not self.only or _key(name) in map(_key, self.only)
            if is_kept and _key(name) not in map(_key, self.except_):
                return name
        return None

    def _all_in(self, year: int) -> dict[date, list[str]]:
        country, _, region = self.country.partition("-")
        return _holidays_of(country.upper(), self.region or region, self.observed, year)


def _key(name: str) -> str:
    """Make "Thanksgiving" match "Thanksgiving Day", and a holiday match its observed day."""
    return re.sub(r" \(.*| day\b|\W", "", fold(name))


@lru_cache(maxsize=256)
def _holidays_of(country: str, region: str, observed: bool, year: int) -> dict[date, list[str]]:
    import holidays  # It takes about 0.1 s to load, which most agents need not pay.

    try:
        national = holidays.country_holidays(country)
    except NotImplementedError:
        raise ValueError(f'"{country}" is not a country code, such as US, CA or FR') from None
    regions = {
        fold(name): name for name in (*national.subdivisions, *national.subdivisions_aliases)
    }
    # Britain's national list lacks days that most of the country keeps, such as Easter Monday.
    if (region or country in ("GB", "UK")) and fold(region) not in regions:
        codes = ", ".join(national.subdivisions) or "none"
        raise ValueError(f"give one of the regions of {country}, which are: {codes}")
    own = national.default_language or "en"
    days = holidays.country_holidays(
        country,
        subdiv=regions.get(fold(region)),
        years=year,
        observed=observed,
        language=own if own.startswith("en") else "en_US",
    )
    return {day: days.get_list(day) for day in list(days)}
