"""This module says how a tool call ended."""

from dataclasses import dataclass
from typing import Any, Literal

Status = Literal[
    "ok",
    "replayed",  # A write was resent, and got its first reply again.
    "repeated",  # The model asked again for a write that it knows was done.
    "in_progress",  # A write passed its deadline and is still running.
    "unknown",  # A write may or may not have happened.
    "invalid",  # The arguments were refused.
    "unmet",  # The call's state lacks something that the tool requires.
    "unconfigured",  # The skill lacks a key.
    "unavailable",  # There is no such tool, or it is switched off.
    "failed",  # The tool raised ToolError.
    "error",  # The tool crashed.
    "timeout",
    "refused",  # The database is unavailable.
]
SUCCESSES = frozenset({"ok", "replayed", "repeated"})


@dataclass(slots=True)
class Outcome:
    """This is the end of one tool call: its status and its reply."""

    status: Status
    reply: dict[str, Any]
    """This is the body for the platform: redacted, cut to length and defused."""
    result: object = None
    """This is what the handler returned, if it ran for this request. Nothing is removed from it."""

    @property
    def ok(self) -> bool:
        return self.status in SUCCESSES

    @property
    def response(self) -> str:
        """This is the text for the model."""
        response = self.reply["response"]
        return response if isinstance(response, str) else "\n".join(response.values())

    @property
    def actions(self) -> list[dict[str, Any]]:
        return self.reply.get("action", [])  # type: ignore[no-any-return]
