"""This module defines what goes into an agent that was built in Python, and what comes out."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from offhook.protocol.result import SwaigFunctionResult
from offhook.skill.outcome import Status


class _Value(BaseModel):
    """This is the base of the input's and output's models.

    JSON from a JavaScript client may spell the fields in camel case, and leave them null.
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class Artifact(_Value):
    """This is something that a tool made for the user. The `content` of an image is base64."""

    type: Literal["file", "link", "text", "image"]
    name: str
    url: str | None = None
    content: str | None = None
    mime_type: str | None = None

    def described(self, response: str) -> "ArtifactResult":
        """Make a result that hands this to the user, while the model reads only `response`."""
        return ArtifactResult(response, self)


class ArtifactResult(SwaigFunctionResult):
    """This is a result that carries an artifact."""

    __slots__ = ("artifact",)

    def __init__(self, response: str, artifact: Artifact) -> None:
        super().__init__(response)
        self.artifact = artifact


class PastWrite(NamedTuple):
    """This is a write that may have acted. Users store these as lists, so the order is fixed."""

    fingerprint: str
    id: str
    skill: str
    tool: str
    arguments: str
    status: Literal["running", "succeeded", "failed", "unknown"]
    result: str
    given: str = ""
    effect: str = ""
    loose_effect: str = ""


class Memory(_Value):
    """This is what a run's tools left behind, for the run that resumes its history."""

    state: dict[str, Any] = {}
    writes: list[PastWrite] = []
    data_set: dict[str, Any] = {}
    data_unset: list[str] = []
    toggles: dict[str, bool] = {}
    context: str = ""
    step: str = ""


class ToolCall(_Value):
    """This is one tool that the model used, and how that ended."""

    name: str
    args: dict[str, Any] = {}
    result: Any = None
    """This is what the tool returned, as JSON without secrets, or else its reply."""
    duration_ms: float = 0
    status: Status = "ok"
    reply: str = ""
    """This is the text that the model read."""
    memory: Memory | None = Field(None, repr=False)
    """The last tool call of a run has this, if there is anything to remember."""


class TokenUsage(_Value):
    """This counts the tokens of one run."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    """These include hidden reasoning."""
    total_tokens: int = 0


class Message(_Value):
    """This is one turn of a conversation."""

    role: Literal["system", "user", "assistant", "model"]
    """`model` is Gemini's word for `assistant`."""
    content: str = ""
    tool_calls: list[ToolCall] = []


class InputContext(_Value):
    """This is the conversation so far, with any data of your own."""

    messages: list[Message] = []
    metadata: dict[str, Any] = {}


class AgentInput(_Value):
    """This is what one run is given."""

    task_id: str = ""
    user_id: str = ""
    user_email: str = ""
    data: Any = None
    integrations: dict[str, bool | None] = {}
    context: InputContext | None = None


class AgentOutput(_Value):
    """This is what one run gives back."""

    success: bool
    message: str
    """This is the model's answer or, without `success`, what went wrong."""
    data: dict[str, Any] = {}
    """This is the global data that tools set and, if the answer is a JSON object, its keys."""
    artifacts: list[Artifact] = []
    tool_calls: list[ToolCall] = []
    usage: TokenUsage = TokenUsage()
    messages: list[Message] = []
    """This is the conversation so far. Pass it back in `context` to carry on."""
