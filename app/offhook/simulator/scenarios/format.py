"""What a scenario file holds."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from offhook.protocol.model import Model, OneOrMore
from offhook.simulator.conversation import SAMPLE_PARTIES
from offhook.skill.outcome import Status

USUAL_TIME = datetime(2027, 1, 4, 10)
"""A Monday morning, for scenarios that give no time."""

_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I %p")
_TIMES = [clock + zone for zone in ("", "%z", " %z") for clock in _CLOCKS]
_TARGET = re.compile(r"(?:([A-Za-z]+) +)?((?:https?://|/|\*)\S*)")


def _moment(given: Any) -> datetime:
    text = " ".join(re.sub(r"(?<=\d)[Tt](?=\d)|,|(?<=\d)(?=[AaPp][Mm])", " ", str(given)).split())
    for day, time in product(_DAYS, _TIMES):
        with suppress(ValueError):
            return datetime.strptime(text, f"{day} {time}")
    raise ValueError("should be a date and a time, like 2027-03-01 14:30")


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return text


def _has_words(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty, so it would check nothing")
    return text


Moment = Annotated[datetime, BeforeValidator(_moment)]
Words = Annotated[OneOrMore[Annotated[str, AfterValidator(_has_words)]], Field(min_length=1)]
Fields = dict[str, OneOrMore[str] | None]


class Strict(Model):
    """Elsewhere a key with no value counts as left out. Here that would pass without a check."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        keys = {field.alias or name for name, field in cls.model_fields.items()}
        for key, item in value.items() if isinstance(value, dict) else ():
            if item is None and key in keys:
                raise ValueError(f'"{key}" has no value; check the indentation under it')
        return value


class RequestPattern(Strict):
    """Describes a request. What it leaves out may be anything."""

    method: Annotated[str, AfterValidator(str.upper)] | None = None
    url: str
    """Whole, or only its path. `*` stands for any text."""
    query: Fields | None = None
    headers: dict[str, str | None] | None = None
    json_: Any = Field(None, alias="json")
    form: Fields | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        value = super().shorthand({"url": value} if isinstance(value, str) else value)
        if not (isinstance(value, dict) and isinstance(value.get("url"), str)):
            return value
        if not (found := _TARGET.fullmatch(value["url"].strip())):
            raise ValueError("should be like GET /slots or POST https://api.example.com/bookings")
        if found[1] and "method" in value:
            raise ValueError("gives the method twice")
        return {"method": found[1], **value, "url": found[2]}


class Mock(Model):
    """The answer to the requests that match."""

    request: RequestPattern
    status: int = Field(200, ge=200, le=599)
    headers: dict[str, str] = {}
    json_: Any = Field(None, alias="json")
    text: str | None = None
    fail: Literal["unreachable", "timeout", "broken"] | None = None

    @model_validator(mode="after")
    def _answers_one_way(self) -> Self:
        if sum(way is not None for way in (self.json_, self.text, self.fail)) > 1:
            raise ValueError('a mock takes only one of "json", "text" and "fail"')
        return self


def _action(given: Any) -> Any:
    if isinstance(given, str) or (
        isinstance(given, dict) and len(given) == 1 and None not in given.values()
    ):
        return given
    raise ValueError("each should be a name, or one name with its details indented under it")


class Expectations(Strict):
    status: Status | None = None
    says: Words | None = None
    never_says: Words | None = None
    response: str | None = None
    matches: Annotated[str, AfterValidator(_has_words), AfterValidator(_pattern)] | None = None
    actions: OneOrMore[Annotated[Any, BeforeValidator(_action)]] | None = None
    requests: OneOrMore[RequestPattern] | None = None
    state: dict[str, Any] | None = None
    global_data: dict[str, Any] | None = None
    step: str | None = None


class Step(Strict):
    call: str | None = None
    hook: Literal["start", "end", "summary"] | None = None
    args: dict[str, Any] = {}
    now: Moment | None = None
    http: OneOrMore[Mock] = []
    lose_reply: bool = False
    expect: Expectations = Field(default_factory=Expectations)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if bool(self.call) == bool(self.hook):
            raise ValueError('a step needs either "call", with a tool\'s name, or "hook"')
        return self


class Setting(Model):
    """What a file sets for all its scenarios, and a scenario for itself."""

    now: Moment = USUAL_TIME
    caller: str = SAMPLE_PARTIES.caller
    caller_name: str = ""
    dialled: str = SAMPLE_PARTIES.dialled
    outbound: bool = False
    global_data: dict[str, Any] = {}
    http: OneOrMore[Mock] = []


class Scenario(Setting):
    name: str = Field(min_length=1)
    steps: OneOrMore[Step] = Field(min_length=1)

    def within(self, file: Setting) -> Self:
        """This scenario with the file's settings, where it has none of its own."""
        unset: Iterable[str] = Setting.model_fields.keys() - self.model_fields_set
        inherited = {name: getattr(file, name) for name in unset}
        joined = {"global_data": file.global_data | self.global_data, "http": self.http + file.http}
        return self.model_copy(update=inherited | joined)


class ScenarioFile(Setting):
    agent: str | None = None
    env: dict[str, str] = {}
    without: OneOrMore[str] = []
    scenarios: OneOrMore[Scenario] = Field(min_length=1)
