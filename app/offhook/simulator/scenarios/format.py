"""This module defines what a scenario file holds: its settings, scenarios, steps and mocks."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from offhook.protocol.model import Model, OneOrMore
from offhook.simulator.conversation import SAMPLE_PARTIES
from offhook.simulator.far_ends import FarEnds
from offhook.simulator.scenarios.patterns import (
    CallExpectations,
    Expectations,
    GoalExpectations,
    RequestPattern,
    ScenarioModel,
)
from offhook.skill.fields import Duration

USUAL_TIME = datetime(2027, 1, 4, 10)
"""Scenarios that give no time run on this Monday morning."""

_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I %p")
_TIMES = [clock + zone for zone in ("", "%z", " %z") for clock in _CLOCKS]


def _moment(given: Any) -> datetime:
    text = " ".join(re.sub(r"(?<=\d)[Tt](?=\d)|,|(?<=\d)(?=[AaPp][Mm])", " ", str(given)).split())
    for day, time in product(_DAYS, _TIMES):
        with suppress(ValueError):
            return datetime.strptime(text, f"{day} {time}")
    raise ValueError("should be a date and a time, like 2027-03-01 14:30")


Moment = Annotated[datetime, BeforeValidator(_moment)]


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
    """This is one step. It may move the clock, does at most one thing, and checks `expect`."""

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
    """These are the settings that a file gives all its scenarios, or a scenario itself."""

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
