"""This module defines what happens between a user's message and the model's answer."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Protocol

from offhook.dispatch.replies import saying
from offhook.skill.outcome import Outcome
from offhook.skill.tool import Tool
from offhook.telemetry.redaction import scrub

_LONGEST_DETAIL = 300


class ModelFailure(Exception):
    """This says why a turn has no answer. `words` suit anyone, and the rest the operator."""

    def __init__(self, words: str, detail: str = "") -> None:
        detail = " ".join(scrub(detail).split())[:_LONGEST_DETAIL]
        super().__init__(f"{words} ({detail})" if detail else words)
        self.words = words


class CutOff(ModelFailure):
    """This means that the model reached its limit on tokens. It may have said something first."""


def affects_later_tools(tool: Tool) -> bool:
    """Say whether the tools that come after it in a round may depend on it."""
    return tool.writes or bool(tool.uses_state)


class Toolbox(Protocol):
    """This has the tools of one dialogue, and the way to the dispatcher."""

    @property
    def tools(self) -> Collection[Tool]:
        """Return every tool that the model may ever use, since the list cannot change later."""

    @property
    def closed(self) -> bool:
        """Say whether the model is to be asked nothing more."""

    def is_ordered(self, name: str) -> bool:
        """Say whether it matters if this tool runs before or after the others of its round."""

    async def use(self, name: str, arguments: object) -> tuple[Outcome, str]:
        """Run a tool. The text is what the model reads."""


@dataclass
class AnswerToolbox:
    """This `Toolbox` runs nothing: the model's first tool call is its answer, and ends the turn."""

    tools: Collection[Tool]
    closed: bool = False

    def is_ordered(self, name: str) -> bool:
        return True

    async def use(self, name: str, arguments: object) -> tuple[Outcome, str]:
        self.closed = True
        return saying("ok", "Noted."), "Noted."


@dataclass(slots=True)
class RequestedToolCall:
    """This is one tool call that the model asked for."""

    name: str
    arguments: dict[str, Any]
    outcome: Outcome
    told: str
    milliseconds: float = 0


@dataclass(slots=True)
class ModelTurn:
    """This is all that the model said and did in answer to one message."""

    watch: Callable[[str | RequestedToolCall], object] = lambda _: None
    """This is told of each thing that the model says, and of each tool as it ends."""
    uses: list[RequestedToolCall] = field(default_factory=list)
    answer: str = ""
    failure: ModelFailure | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
