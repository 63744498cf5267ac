"""This module defines the options of `swml_transfer`."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, SecretStr, model_validator

from offhook import OneOrMore, Options, SkillConfig, keyed_by
from offhook.skill.hours import Holidays, Week
from offhook.skill.templates import TemplateText
from offhook_skills.swml_transfer.rota import AnyRota

RING_SECONDS = 30
VOICEMAIL = "voicemail"


class Voicemail(Options):
    """These settings apply wherever a fallback is `voicemail`."""

    greeting: str = Field(
        "Nobody can take your call just now. Please leave a message after the beep.",
        min_length=1,
        description="What the caller hears before the beep.",
    )
    thanks: str = Field("Thank you. Goodbye.", min_length=1, description="What they hear after.")
    max_seconds: int = Field(180, ge=10, le=3600, description="The longest message.")


class TransferDestination(Options):
    """A destination is one place that calls can be put through to."""

    name: str = Field(min_length=1, description="What the model asks for, in any case.")
    aliases: OneOrMore[str] = Field([], description="Other names for it.")
    description: str | None = Field(None, description="When to use it, for the model.")
    destination: OneOrMore[str] = Field(
        [],
        description="A phone number, a SIP address, or the URL of a SWML document. The phones in a"
        " list ring together.",
    )
    rota: AnyRota | None = Field(None, description="Or phones that take turns.")
    agent: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$",
        description="Or another agent of this server: sales for sales.yaml.",
    )
    message: str | None = Field(None, description="What the caller hears first.")
    fallback: str | None = Field(
        None,
        description="What to try when this one is closed or does not answer: a name, or voicemail.",
    )
    if_unanswered: str | None = Field(
        None,
        min_length=1,
        description="If nobody answers, say this and hang up. By default the agent carries on.",
    )
    whisper: TemplateText | None = Field(
        None, description="What the person who answers hears first. It can use the model's summary."
    )
    accept: bool = Field(False, description="They must press 1, so that no machine takes the call.")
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
        """Read `hours: business_hours` as the name of the skill whose hours it follows."""
        hours = value.get("hours") if isinstance(value, dict) else None
        if hours is True:
            hours = "business_hours"
        if isinstance(hours, str) and re.fullmatch(r"[A-Za-z_][\w-]*", hours) and hours != "always":
            return {**value, "hours": None, "follows": hours}
        return value

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(map(bool, (self.destination, self.agent, self.rota))) != 1:
            raise ValueError(f'"{self.name}" needs either "destination" or "agent" or "rota"')
        if self.hours and self.follows:
            raise ValueError(f'"{self.name}" takes either "hours" or "follows"')
        if self.holidays and not self.hours:
            raise ValueError(f'"{self.name}" has holidays, so it needs hours of its own')
        if self.password and re.search(r"[$%@]\{", self.password.get_secret_value()):
            raise ValueError("SignalWire would expand the ${, %{ or @{ in this password; change it")
        return self


def _named(name: str, rest: Any) -> Any:
    """Expand one entry of a mapping such as `{billing: +15551234567}` into a destination."""
    return {"name": name, **(rest if isinstance(rest, dict) else {"destination": rest})}


class TransferConfig(SkillConfig):
    """These are the options of `swml_transfer`."""

    patterns: Annotated[
        list[TransferDestination],
        keyed_by("name", _named, list[TransferDestination] | dict[str, Any]),
    ] = Field([], description="The places that calls can be put through to.")
    allow_arbitrary: bool = Field(
        False, description="Let the model dial any phone number or SIP address, at your cost."
    )
    voicemail: Voicemail = Field(
        default_factory=Voicemail, description="How a message is recorded."
    )
    default_message: str = Field(
        "Please hold while I transfer you.", description="What the caller hears before a transfer."
    )
