"""The YAML of `swml_transfer`."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, SecretStr, model_validator

from offhook import OneOrMore, Options, SkillConfig, keyed_by
from offhook.skill.hours import Holidays, Week

RING_SECONDS = 30


class Destination(Options):
    """A destination is one place that calls can be put through to."""

    name: str = Field(min_length=1, description="What the model asks for, in any case.")
    aliases: OneOrMore[str] = Field([], description="Other names for it.")
    description: str | None = Field(None, description="When to use it, for the model.")
    destination: str | None = Field(
        None, description="A phone number, a SIP address, or the URL of a SWML document."
    )
    agent: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$",
        description="Or another agent of this server: sales for sales.yaml.",
    )
    message: str | None = Field(None, description="What the caller hears first.")
    fallback: str | None = Field(
        None, description="The destination to try when this one is closed or does not answer."
    )
    if_unanswered: str | None = Field(
        None,
        min_length=1,
        description="If nobody answers, say this and hang up. By default the agent carries on.",
    )
    ring_seconds: int = Field(RING_SECONDS, ge=5, le=240, description="How long to let it ring.")
    final: bool = Field(
        True, description="If false, the caller comes back to the agent after the conversation."
    )
    follows: str | None = Field(
        None, description="Put calls through only in the hours of this business_hours skill."
    )
    hours: Week | None = Field(None, description="Put calls through only in these hours.")
    holidays: Holidays = Field([], description="Exceptions to its own hours.")
    from_: str | None = Field(None, alias="from", description="The caller ID that it sees.")
    username: str | None = Field(None, description="For a SIP address that needs a login.")
    password: SecretStr | None = Field(None, description="For a SIP address that needs a login.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        """`hours: business_hours` names the skill whose hours it follows."""
        hours = value.get("hours") if isinstance(value, dict) else None
        if hours is True:
            hours = "business_hours"
        if isinstance(hours, str) and re.fullmatch(r"[A-Za-z_][\w-]*", hours) and hours != "always":
            return {**value, "hours": None, "follows": hours}
        return value

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.destination) == bool(self.agent):
            raise ValueError(f'"{self.name}" needs either "destination" or "agent"')
        if self.hours and self.follows:
            raise ValueError(f'"{self.name}" takes either "hours" or "follows"')
        if self.holidays and not self.hours:
            raise ValueError(f'"{self.name}" has holidays, so it needs hours of its own')
        if self.password and re.search(r"[$%@]\{", self.password.get_secret_value()):
            raise ValueError("SignalWire would expand the ${, %{ or @{ in this password; change it")
        return self


def _named(name: str, rest: Any) -> Any:
    """`{billing: +15551234567}` is short for a list of named destinations."""
    return {"name": name, **(rest if isinstance(rest, dict) else {"destination": rest})}


class TransferConfig(SkillConfig):
    """These are the options of `swml_transfer`."""

    patterns: Annotated[
        list[Destination],
        keyed_by("name", _named, list[Destination] | dict[str, Any]),
    ] = Field([], description="The places that calls can be put through to.")
    allow_arbitrary: bool = Field(
        False, description="Let the model dial any phone number or SIP address, at your cost."
    )
    default_message: str = Field(
        "Please hold while I transfer you.", description="What the caller hears before a transfer."
    )
