"""This module gives skills and commands a language model, and loads pydantic-ai only then."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from offhook.deadlines import time_left
from offhook.dispatch.replies import saying
from offhook.errors import ToolError, require_extra
from offhook.llm.endpoint import PROVIDERS, Endpoint, find_endpoint
from offhook.llm.turn import CutOff, ModelFailure, Toolbox, affects_later_tools
from offhook.llm.values import Message
from offhook.skill.outcome import Outcome
from offhook.skill.skill import AgentInfo
from offhook.skill.tool import Tool
from offhook.telemetry.log import log

if TYPE_CHECKING:
    from offhook.llm.client import ModelClient
    from offhook.llm.dialogue import Dialogue

MAX_TOKENS = 4096
MAX_ROUNDS = 10
TURN_SECONDS = 120.0

# Time for the tool to explain a slow model itself, before its own deadline passes.
_MARGIN_SECONDS = 0.1

RunTool = Callable[[str, object], Awaitable[Outcome]]


@dataclass(frozen=True)
class LanguageModel:
    """This is a model that a skill can ask. Open it in `setup`; it needs no closing."""

    endpoint: Endpoint
    _client: "ModelClient | None"

    @classmethod
    async def open(
        cls,
        agent: AgentInfo,
        name: str | None = None,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        max_tokens: int = MAX_TOKENS,
        temperature: float | None = None,
        around_requests: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> Self:
        """Prepare the model that `name` gives as PROVIDER:NAME.

        This raises `OptionError`, but not for a missing key.

        Each request to the model is made inside the context that `around_requests` returns.
        """
        endpoint = find_endpoint(name, base_url, api_key, agent.env)
        require_extra("models", "pydantic_ai", PROVIDERS[endpoint.provider].library)
        if endpoint.missing_key:
            return cls(endpoint, None)

        def connect() -> "ModelClient":
            from offhook.llm import client, dialogue  # noqa: F401

            return client.ModelClient(
                endpoint, agent.http, max_tokens, temperature, around_requests
            )

        await agent.http.prepare()
        return cls(endpoint, await asyncio.to_thread(connect))

    def require_key(self) -> "ModelClient":
        """Raise `ModelFailure` if the key is missing, as `dialogue` does."""
        if self._client is None:
            raise ModelFailure(f"{self.endpoint} needs a key: set {self.endpoint.missing_key}.")
        return self._client

    def dialogue(
        self, prompt: str, toolbox: Toolbox, history: Iterable[Message] = ()
    ) -> "Dialogue":
        client = self.require_key()
        from offhook.llm.dialogue import Dialogue

        return Dialogue(client, prompt, toolbox, history)

    async def ask(
        self,
        question: str,
        *,
        system_prompt: str = "",
        tools: Collection[Tool] = (),
        run: RunTool | None = None,
        max_rounds: int = MAX_ROUNDS,
        timeout: float | None = None,
    ) -> str:
        """Return the answer, or raise `ToolError`.

        The model may call `tools`, and no others, through `run`: usually `call.agent.run`. The
        timeout is by default what is left of the running tool's deadline.
        """
        seconds = (timeout or time_left()) - _MARGIN_SECONDS
        try:
            dialogue = self.dialogue(system_prompt, _ListedTools(tools, run))
        except ModelFailure as failure:
            raise ToolError(failure.words) from None
        turn = await dialogue.turn(question, max_rounds=max_rounds, seconds=seconds)
        if not turn.failure:
            return turn.answer
        if isinstance(turn.failure, CutOff) and turn.answer:
            return f"{turn.answer}... [{turn.failure.words}]"
        log.warning("model failed", model=str(self.endpoint), cause=str(turn.failure))
        raise ToolError(turn.failure.words)


@dataclass(frozen=True)
class _ListedTools:
    """This `Toolbox` runs the tools that a skill has listed, and no others."""

    tools: Collection[Tool]
    run: RunTool | None
    closed = False

    def is_ordered(self, name: str) -> bool:
        return any(affects_later_tools(tool) for tool in self.tools if tool.name == name)

    async def use(self, name: str, arguments: object) -> tuple[Outcome, str]:
        if self.run and any(tool.name == name for tool in self.tools):
            outcome = await self.run(name, arguments)
        else:
            outcome = saying("unavailable", f"The tool {name} is not available.")
        return outcome, outcome.response
