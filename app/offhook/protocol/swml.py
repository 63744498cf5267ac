"""This module defines the parts of a SWML document, as an operator writes them."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from offhook.protocol.model import Model, OneOrMore, listed
from offhook.protocol.prompt import NonEmptyText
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


class Answer(Model):
    """These are the options of the `answer` verb."""

    max_duration: int | None = Field(None, ge=7, description="Longest call, in seconds.")
    codecs: str | None = None


class Recording(Model):
    """These options say how the whole call is recorded."""

    format: AudioFormat = "wav"
    stereo: bool | None = None
    direction: Direction | None = None
    beep: bool | None = None
    control_id: str | None = None
    max_length: int | None = Field(None, gt=0)
    status_url: str | None = None


class Pronunciation(Model):
    """The voice says `with` wherever the text has `replace`."""

    replace: NonEmptyText
    with_: str = Field(alias="with")
    ignore_case: bool | None = None


class Language(Model):
    """This is a language that the agent speaks, with its voice."""

    name: NonEmptyText
    codes: NonEmptyText | Annotated[list[NonEmptyText], Field(min_length=1, max_length=3)] = Field(
        alias="code"
    )
    voice: NonEmptyText
    listen_language: NonEmptyText | list[NonEmptyText] | None = None
    model: str | None = None
    engine: str | None = None
    params: dict[str, Any] | None = None
    auto_emotion: bool | None = None
    auto_speed: bool | None = None
    pronounce: OneOrMore[Pronunciation] | None = None
    function_fillers: OneOrMore[str] | None = None
    speech_fillers: OneOrMore[str] | None = None
    turn_fillers: OneOrMore[str] | None = None

    @property
    def code(self) -> str:
        """This is the first code, for whatever can use only one."""
        return listed(self.codes)[0]


class MultilingualVoice(Model):
    """This is the voice for one language code, or for `default`."""

    language: NonEmptyText
    voice: NonEmptyText | None = None
    model: str | None = None
    engine: str | None = None
    params: dict[str, Any] | None = None


# The platform translates a plain list, and speaks phrases that are listed by language as they are.
TranslatedFillers = dict[str, OneOrMore[str]] | OneOrMore[str]


class Multilingual(Model):
    """With this, the agent follows the caller into whichever language they speak."""

    languages: OneOrMore[MultilingualVoice] = Field(min_length=1)
    allowed: OneOrMore[str] | None = Field(None, description="The only codes to switch to.")
    start_language: str | None = None
    min_switch_words: int | None = Field(None, ge=1)
    engine: str | None = None
    model: str | None = None
    provider: str | None = None
    fillers: TranslatedFillers | None = None
    function_fillers: TranslatedFillers | None = None
    turn_fillers: TranslatedFillers | None = None

    @model_validator(mode="after")
    def _has_a_voice(self) -> Self:
        defaults = (entry for entry in self.languages if entry.language == "default")
        base = next(defaults, self.languages[0])
        if not base.voice:  # The platform would quietly speak English alone.
            raise ValueError(f'the language "{base.language}" needs a voice')
        return self


class Hint(Model):
    """This is a word for speech recognition, with an optional correction of what it hears."""

    hint: NonEmptyText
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


class Include(Model):
    """An include names functions that another SWAIG server provides."""

    url: NonEmptyText
    functions: OneOrMore[str]
    meta_data: dict[str, Any] | None = None


class PlatformMcpServer(Model):
    """The platform calls this MCP server itself."""

    url: NonEmptyText
    headers: dict[str, str] | None = None
    resources: bool | None = None
    resource_vars: dict[str, Any] | None = None
