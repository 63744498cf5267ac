"""This module defines what a scenario file holds."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from offhook.protocol.model import Model, OneOrMore
from offhook.simulator.conversation import SAMPLE_PARTIES
from offhook.simulator.far_ends import FarEnds
from offhook.skill.fields import Duration
from offhook.skill.outcome import Status

USUAL_TIME = datetime(2027, 1, 4, 10)
"""Scenarios that give no time run on this Monday morning."""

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


class ScenarioModel(Model):
    """This is the base of a scenario's parts, and refuses a key with no value.

    Elsewhere such a key counts as left out. Here that would pass without a check.
    """

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        keys = {field.alias or name for name, field in cls.model_fields.items()}
        for key, item in value.items() if isinstance(value, dict) else ():
            if item is None and key in keys:
                raise ValueError(f'"{key}" has no value; check the indentation under it')
        return value

    def __str__(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_unset=True)


class RequestPattern(ScenarioModel):
    """This describes a request. What it leaves out may be anything."""

    method: Annotated[str, AfterValidator(str.upper)] | None = None
    url: str
    """This is the whole URL, or only its path. `*` stands for any text."""
    query: Fields | None = None
    headers: dict[str, str | None] | None = None
    json_: Any = Field(None, alias="json")
    form: Fields | None = None

    def __str__(self) -> str:
        return f"{self.method or ''} {self.url}".strip()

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
    """This is the answer to the requests that match."""

    request: RequestPattern
    status: int = Field(200, ge=200, le=599)
    headers: dict[str, str] = {}
    json_: Any = Field(None, alias="json")
    text: str | None = None
    fail: Literal["unreachable", "timeout", "broken"] | None = None
    once: bool = False
    """After one answer, the next mock that matches takes over."""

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


Named = OneOrMore[Annotated[Any, BeforeValidator(_action)]]


class TextPattern(ScenarioModel):
    """This describes a text message. Words alone are short for `says`."""

    to: str | None = None
    from_: str | None = Field(None, alias="from")
    says: Words | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return super().shorthand({"says": value} if isinstance(value, str) else value)


class ItemPattern(ScenarioModel):
    """This describes an item in the inbox. A name alone is short for `kind`."""

    kind: str | None = None
    says: Words | None = None
    details: dict[str, Any] | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return super().shorthand({"kind": value} if isinstance(value, str) else value)


class WordsPattern(ScenarioModel):
    """This describes a prompt, a greeting or speech. Words alone are short for `says`."""

    says: Words | None = None
    never_says: Words | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return super().shorthand(value if isinstance(value, dict) else {"says": value})


class CallExpectations(ScenarioModel):
    """These are about the call and what came of it, and so need no tool's reply."""

    requests: OneOrMore[RequestPattern] | None = None
    state: dict[str, Any] | None = None
    global_data: dict[str, Any] | None = None
    step: str | None = None
    prompt: WordsPattern | None = None
    greeting: WordsPattern | None = None
    heard: dict[str, WordsPattern] | None = None
    ended: Literal[False, "hangup", "stop", "transfer", "caller_hangup", "turned_away"] | None = (
        None
    )
    events: Named | None = None
    jobs: Named | None = None
    texts: OneOrMore[TextPattern] | None = None
    inbox: OneOrMore[ItemPattern] | None = None


class Expectations(CallExpectations):
    """These must hold after a step."""

    status: Status | None = None
    says: Words | None = None
    never_says: Words | None = None
    response: str | None = None
    matches: Annotated[str, AfterValidator(_has_words), AfterValidator(_pattern)] | None = None
    actions: Named | None = None


class GoalExpectations(CallExpectations):
    """These must hold after a simulated caller's whole call."""

    calls: Named | None = None
    never_calls: OneOrMore[str] = []


class NewCall(ScenarioModel):
    """This starts another call. What it leaves out is as in the scenario."""

    caller: str | None = None
    caller_name: str | None = None
    dialled: str | None = None
    outbound: bool | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        if value is True:
            return {}
        return super().shorthand(value if isinstance(value, dict) else {"caller": value})


class HangUp(ScenarioModel):
    """This ends the call, with the summary that the platform's model would have written."""

    summary: str = ""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return super().shorthand({} if value is True else value)


class ScenarioStep(ScenarioModel):
    """A step may move the clock, then does at most one thing, then checks what it expects."""

    call: str | None = None
    hook: Literal["start", "end", "summary"] | None = None
    new_call: NewCall | None = None
    hang_up: HangUp | None = None
    args: dict[str, Any] = {}
    now: Moment | None = None
    wait: Duration | None = None
    http: OneOrMore[Mock] = []
    lose_reply: bool = False
    far_ends: FarEnds | None = None
    expect: Expectations = Field(default_factory=Expectations)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        acts = sum(map(bool, (self.call, self.hook, self.new_call, self.hang_up)))
        if acts > 1 or not (acts or self.now or self.wait or self.expect.model_fields_set):
            raise ValueError(
                'a step needs either "call", with a tool\'s name, or one of "hook", "new_call",'
                ' "hang_up" and "wait"'
            )
        if self.now and self.wait is not None:
            raise ValueError('give "now" or "wait", not both')
        if not (self.call or self.hook):
            stray = self.expect.model_fields_set - CallExpectations.model_fields.keys()
            stray |= self.model_fields_set & {"lose_reply", *["args"] * (not self.hang_up)}
            if stray:
                raise ValueError(f'"{min(stray)}" is about a tool, so the step needs "call"')
        return self

    @property
    def label(self) -> str:
        if self.call or self.hook:
            return self.call or f"the {self.hook} hook"
        if self.new_call or self.hang_up:
            return "a new call" if self.new_call else "hanging up"
        return "waiting" if self.now or self.wait else "checking"


class ScenarioSettings(Model):
    """A file sets these for all its scenarios, and a scenario for itself."""

    now: Moment = USUAL_TIME
    caller: str = SAMPLE_PARTIES.caller
    caller_name: str = ""
    dialled: str = SAMPLE_PARTIES.dialled
    outbound: bool = False
    global_data: dict[str, Any] = {}
    http: OneOrMore[Mock] = []


class Scenario(ScenarioSettings):
    """A scenario is one test. It starts with no calls, skill data or jobs from any other."""

    name: str = Field(min_length=1)
    steps: OneOrMore[ScenarioStep] = Field([], min_length=1)
    persona: str = "An ordinary customer."
    goal: str | None = None
    """With a goal, a model plays the caller, in a call that follows any steps."""
    expect: GoalExpectations | None = None
    runs: int = Field(3, ge=1, le=100)
    pass_rate: float = Field(1, gt=0, le=1)
    max_turns: int = Field(12, ge=1, le=100)

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        stray = self.model_fields_set & {"persona", "expect", "runs", "pass_rate", "max_turns"}
        if self.goal and not (self.expect and self.expect.model_fields_set):
            raise ValueError('a scenario with a "goal" needs "expect", or it would check nothing')
        if stray and not self.goal:
            raise ValueError(f'"{min(stray)}" is for a simulated caller, which needs a "goal"')
        if not (self.goal or self.steps):
            raise ValueError('a scenario needs "steps", or a "goal" for a simulated caller')
        return self

    def within(self, file: ScenarioSettings) -> Self:
        """Return this scenario with the file's settings, where it has none of its own."""
        unset: Iterable[str] = ScenarioSettings.model_fields.keys() - self.model_fields_set
        inherited = {name: getattr(file, name) for name in unset}
        joined = {"global_data": file.global_data | self.global_data, "http": self.http + file.http}
        return self.model_copy(update=inherited | joined)


class ScenarioFile(ScenarioSettings):
    """This is a whole file of scenarios for one agent."""

    agent: str | None = None
    env: dict[str, str] = {}
    without: OneOrMore[str] = []
    scenarios: OneOrMore[Scenario] = Field(min_length=1)
