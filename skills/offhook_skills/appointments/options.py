"""This module defines the skill's options: its services, its staff and its rules."""

from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from offhook import OneOrMore, Options, SkillConfig
from offhook.skill.fields import Duration
from offhook.skill.hours import Holidays, Week
from offhook_skills.appointments.calendars import CalendarOptions

_MINUTE = timedelta(minutes=1)


def _between(least: str, shortest: timedelta, days: int) -> AfterValidator:
    def check(length: timedelta) -> timedelta:
        if length % _MINUTE or not shortest <= length <= timedelta(days):
            raise ValueError(f"should be whole minutes, from {least} to {days}d")
        return length

    return AfterValidator(check)


def _as_price(given: Any) -> Any:
    if isinstance(given, float | Decimal):
        return f"{given:.2f}"
    return str(given) if type(given) is int else given


def _as_week(given: Any) -> Any:
    return given if isinstance(given, dict) else {"daily": given}


def _by_name(given: Any) -> Any:
    """Accept a list of names, a name with nothing after it, and a number as a room's name."""
    given = [given] if isinstance(given, str) else given
    if isinstance(given, list) and all(isinstance(name, str | int) for name in given):
        given = dict.fromkeys(given)
    if not isinstance(given, dict):
        return given
    return {str(name): {} if entry is None else entry for name, entry in given.items()}


Length = Annotated[Duration, _between("1m", _MINUTE, 7)]
Name = Annotated[str, Field(pattern=r"\S", max_length=80, coerce_numbers_to_str=True)]


class ServiceOptions(Options):
    """These options describe one thing that can be booked."""

    duration: Length = Field(description="How long it takes, such as 45m.")
    price: Annotated[str, BeforeValidator(_as_price)] | None = Field(
        None, description="What callers are told it costs, such as $40."
    )
    staff: OneOrMore[Name] = Field([], description="Who can do it; by default, everyone.")
    description: str | None = Field(None, description="What it is, for the model.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, dict | ServiceOptions) else {"duration": value}


class StaffOptions(Options):
    """These options describe one person, room or van that takes one appointment at a time."""

    hours: Week | None = Field(None, description="Working hours, if they are not the usual ones.")
    breaks: Annotated[Week, BeforeValidator(_as_week)] | None = Field(
        None, description="A daily break such as 12pm-1pm, or breaks by day."
    )
    days_off: Holidays = Field([], description="Days away, written as holidays are.")
    calendar: CalendarOptions | None = Field(
        None, description="An outside calendar; by default, Offhook's own diary."
    )


class AppointmentsConfig(SkillConfig):
    """These are the options under `appointments`."""

    services: Annotated[
        dict[Name, ServiceOptions], Field(min_length=1), BeforeValidator(_by_name)
    ] = Field(
        {"appointment": {"duration": "30m"}},
        validate_default=True,
        description="What can be booked, by name, each with its duration.",
    )
    staff: Annotated[dict[Name, StaffOptions], BeforeValidator(_by_name)] = Field(
        {}, description="People, rooms or vans, by name. Without them there is one calendar."
    )
    calendar: CalendarOptions | None = Field(
        None, description="An outside calendar, for a business that lists no staff."
    )
    hours: Week | None = Field(None, description="Hours by day; by default, business_hours.")
    holidays: Holidays = Field([], description="Days that are closed, besides business_hours'.")
    every: Length = Field(
        "15m", validate_default=True, description="The step between start times, from opening."
    )
    buffer: Annotated[Duration, _between("0", timedelta(), 1)] = Field(
        "0", validate_default=True, description="The gap to keep between appointments."
    )
    notice: Annotated[Duration, _between("0", timedelta(), 365)] = Field(
        "30m", validate_default=True, description="How soon a caller's appointment may start."
    )
    horizon: Annotated[Duration, _between("1m", _MINUTE, 730)] = Field(
        "90d", validate_default=True, description="How far ahead callers may book."
    )
    confirm: bool = Field(
        False, description="Text the customer each booking, move or cancellation."
    )
    remind: Annotated[Duration, _between("1m", _MINUTE, 60)] | None = Field(
        None, description="Text a reminder this long before, such as 24h."
    )
    from_: str | None = Field(
        None,
        alias="from",
        description="The number that texts come from; by default, the one called.",
    )
    ask_for: str | None = Field(
        None, min_length=1, description="What each booking's note must hold, such as the address."
    )
    business: str | None = Field(
        None, description="The name that texts begin with; by default, the agent's."
    )
    requires: OneOrMore[str] = Field(
        [], description="State that a call needs before it can see, move or cancel appointments."
    )

    @field_validator("remind", mode="before")
    @classmethod
    def _may_be_off(cls, given: Any) -> Any:
        return None if given is False else given

    @property
    def members(self) -> dict[str, StaffOptions]:
        """This is the staff. A business that lists none has one member, whose name is empty."""
        return self.staff or {"": StaffOptions(calendar=self.calendar)}

    def staff_for(self, service: str) -> list[str]:
        """List who can do a service. Anyone can do one that has since been removed."""
        offered = self.services.get(service)
        named = {name.casefold() for name in offered.staff} if offered else set()
        return [name for name in self.staff or [""] if not named or name.casefold() in named]
