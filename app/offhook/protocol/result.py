"""This module defines a tool's reply."""

from typing import Any

from offhook.protocol.verbs import Verbs


class SwaigFunctionResult(Verbs):
    """This holds text for the model to read, and actions for the platform to take.

    `instruction` reaches the model as a system message, apart from the facts in `response`.
    """

    __slots__ = ("instruction", "response")

    def __init__(
        self, response: str = "", *, instruction: str | None = None, post_process: bool = False
    ) -> None:
        super().__init__()
        self.response = response
        self.instruction = instruction
        self.post_process = post_process

    def to_dict(self) -> dict[str, Any]:
        reply: dict[str, Any] = {"response": self.response}
        if self.instruction:
            reply["response"] = {"tool_result": self.response, "tool_prompt": self.instruction}
        if self.actions:
            reply["action"] = list(self.actions)
            if self.post_process:
                reply["post_process"] = True
        return reply

    def __repr__(self) -> str:
        return f"SwaigFunctionResult({self.to_dict()!r})"
