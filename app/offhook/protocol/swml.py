"""The parts of a SWML document, as an operator writes them."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from offhook.protocol.model import Model, OneOrMore
from offhook.protocol.prompt import Text, Wording
from offhook.protocol.script import Verb as Verb
from offhook.protocol.script import document as document
from offhook.protocol.verb_parameters import AudioFormat, Direction

NativeFunction = Literal["check_time", "wait_seconds", "wait_for_user", "adjust_response_latency"]
BuiltInFunction = Literal[
    NativeFunction,
    "next_step",
    "change_context",
    "get_visual_input",
    "get_ideal_strategy",
    "hangup",
    "pause_conversation",
]
HOOKS = {"start": "startup_hook", "end": "hangup_hook", "summary": "summarize_conversation"}
RESERVED_FUNCTIONS = frozenset(
    (*get_args(BuiltInFunction), *HOOKS.values())
) | {"start_hook", "stop_hook", "gather_submit", "check_for_input"}  # fmt: skip

# Phrases by language code. A plain list serves every language.
Fillers = Annotated[
    dict[str, OneOrMore[str]],
    BeforeValidator(lambda value: value if isinstance(value, dict) else {"default": value}),
]


class Answer(Model):
    max_duration: int | None = Field(None, ge=7, description="Longest call, in seconds.")
    codecs: str | None = None


class Recording(Model):
    format: AudioFormat = "wav"
    stereo: bool | None = None
    direction: Direction | None = None
    beep: bool | None = None
    control_id: str | None = None
    max_length: int | None = Field(None, gt=0)
    status_url: str | None = None


class Language(Model):
    name: Text
    code: Text
    voice: Text
    model: str | None = None
    params: dict[str, Any] | None = None
    function_fillers: OneOrMore[str] | None = None
    speech_fillers: OneOrMore[str] | None = None


class Hint(Model):
    """A word for speech recognition, with an optional correction of what it hears."""

    hint: Text
    pattern: str | None = None
    replace: str | None = None
    ignore_case: bool | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Hint) else {"hint": value}

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.pattern is None) != (self.replace is None):
            raise ValueError('"pattern" and "replace" go together')
        return self


class Pronunciation(Model):
    replace: Text
    with_: str = Field(alias="with")
    ignore_case: bool | None = None


class Include(Model):
    url: Text
    functions: OneOrMore[str]
    meta_data: dict[str, Any] | None = None


class PlatformMcpServer(Model):
    url: Text
    headers: dict[str, str] | None = None
    resources: bool | None = None
    resource_vars: dict[str, Any] | None = None


class Step(Wording):
    name: Text
    step_criteria: str | None = None
    functions: Annotated[
        OneOrMore[str] | None, BeforeValidator(lambda value: [] if value == "none" else value)
    ] = None
    valid_steps: OneOrMore[str] | None = None
    valid_contexts: OneOrMore[str] | None = None
    skip_user_turn: bool | None = None
    end: bool | None = None

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.text or self.pom):
            raise ValueError(f'step "{self.name}" needs "text", or sections under "pom"')
        if self.name == "next":
            raise ValueError('a step cannot be named "next"')
        if self.end and self.valid_steps:
            raise ValueError(f'step "{self.name}" cannot have both "end" and "valid_steps"')
        return self


class Context(Wording):
    steps: list[Step] = Field(min_length=1)
    isolated: bool | None = None
    enter_fillers: Fillers | None = None
    exit_fillers: Fillers | None = None
