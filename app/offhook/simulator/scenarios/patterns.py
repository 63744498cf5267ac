"""This module defines how a scenario writes what it expects: requests, words, texts and items."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from offhook.protocol.model import Model, OneOrMore
from offhook.skill.outcome import Status

_TARGET = re.compile(r"(?:([A-Za-z]+) +)?((?:https?://|/|\*)\S*)")


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return text


def _has_words(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty, so it would check nothing")
    return text


ExpectedWords = Annotated[
    OneOrMore[Annotated[str, AfterValidator(_has_words)]], Field(min_length=1)
]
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
    says: ExpectedWords | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return super().shorthand({"says": value} if isinstance(value, str) else value)


class ItemPattern(ScenarioModel):
    """This describes an item in the inbox. A name alone is short for `kind`."""

    kind: str | None = None
    says: ExpectedWords | None = None
    details: dict[str, Any] | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return super().shorthand({"kind": value} if isinstance(value, str) else value)


class WordsPattern(ScenarioModel):
    """This describes a prompt, a greeting or speech. Words alone are short for `says`."""

    says: ExpectedWords | None = None
    never_says: ExpectedWords | None = None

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
    says: ExpectedWords | None = None
    never_says: ExpectedWords | None = None
    response: str | None = None
    matches: Annotated[str, AfterValidator(_has_words), AfterValidator(_pattern)] | None = None
    actions: Named | None = None


class GoalExpectations(CallExpectations):
    """These must hold after a simulated caller's whole call."""

    calls: Named | None = None
    never_calls: OneOrMore[str] = []
