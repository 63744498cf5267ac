"""This module holds the function that `AgentBuilder.build` returns, with its settings."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import SecretStr

from offhook.llm.endpoint import split_name
from offhook.llm.language_model import MAX_ROUNDS, MAX_TOKENS, TURN_SECONDS, LanguageModel
from offhook.llm.model_choice import choose_model, open_model
from offhook.llm.task import AgentTask
from offhook.llm.values import AgentInput, AgentOutput, InputContext, Message
from offhook.simulator.harness import Harness
from offhook.skill.skill import Skill

# A config needs a prompt. The system prompt stays out of it, or `${HOME}` would be filled in.
_PROMPT = "Be helpful and accurate."


@dataclass(frozen=True, kw_only=True)
class AgentSettings:
    """These are the keywords of `create_agent`."""

    name: str = "Agent"
    system_prompt: str = ""
    """With a `config`, it follows that agent's own prompt."""
    config: str | Path | Mapping[str, Any] | None = None
    """This is an agent's YAML file, or the same as a dictionary."""
    model: str | None = None
    """This is PROVIDER:NAME.

    By default it is the YAML's, or the first provider whose key is set.
    """
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    temperature: float | None = None
    max_tokens: int = MAX_TOKENS
    """This limits one reply of the model, hidden reasoning included."""
    max_rounds: int = MAX_ROUNDS
    """This is how often the model may be asked in one run."""
    timeout: float = TURN_SECONDS
    """One run may take this many seconds."""
    env: Mapping[str, str] | None = field(default=None, repr=False)
    """These are used in place of the process's variables and the `.env` files."""

    def __post_init__(self) -> None:
        for limit in ("max_tokens", "max_rounds", "timeout"):
            if getattr(self, limit) <= 0:
                raise ValueError(f"{limit} must be more than 0")
        if self.model:
            split_name(self.model)


@dataclass
class _SharedByRuns:
    """This holds what the runs on one event loop share, for as long as any is going."""

    users: int = 0
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    exits: AsyncExitStack = field(default_factory=AsyncExitStack)
    ready: tuple[Harness, LanguageModel] | None = None


class AgentHandler:
    """This is an async function from `AgentInput` to `AgentOutput`. Each run is a call.

    The skills are set up for a run and cleaned up after it. Inside `async with handler`, they
    stay up between runs.
    """

    def __init__(self, settings: AgentSettings, skills: Sequence[Skill]) -> None:
        self._settings = settings
        self._skills = skills
        self._shared: dict[asyncio.AbstractEventLoop, _SharedByRuns] = {}

    async def __call__(self, input: AgentInput | Mapping[str, Any] | str) -> AgentOutput:
        """Run the agent on an input, or on text as one message from the user.

        Faulty settings raise an exception, and any other failure is reported in the output.
        """
        if isinstance(input, str):
            input = AgentInput(context=InputContext(messages=[Message(role="user", content=input)]))
        given, settings = AgentInput.model_validate(input), self._settings
        async with self:
            ready = self._shared[asyncio.get_running_loop()].ready
            assert ready is not None
            harness, model = ready
            conversation = harness.new_call(caller="", dialled="")
            try:
                task = AgentTask(harness, conversation, given)
                return await task.run(
                    model, settings.system_prompt, settings.max_rounds, settings.timeout
                )
            finally:
                await harness.forget(conversation)

    async def __aenter__(self) -> Self:
        shared = self._shared.setdefault(asyncio.get_running_loop(), _SharedByRuns())
        shared.users += 1
        try:
            async with shared.changing:
                shared.ready = shared.ready or await self._open(shared.exits)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        loop = asyncio.get_running_loop()
        shared = self._shared[loop]
        shared.users -= 1
        if shared.users:
            return
        async with shared.changing:
            shared.ready = None
            await shared.exits.aclose()
        if not shared.users:
            self._shared.pop(loop, None)

    async def _open(self, exits: AsyncExitStack) -> tuple[Harness, LanguageModel]:
        settings = self._settings
        config = settings.config or {}
        if isinstance(config, Mapping):
            config = {"name": settings.name, "prompt": _PROMPT, **config}
        async with AsyncExitStack() as opening:
            harness = Harness(*self._skills, config=config, env=settings.env)
            await opening.enter_async_context(harness)
            choice = choose_model(harness.agent.config.model, settings.model, settings.base_url)
            if settings.api_key:
                choice = choice.model_copy(update={"api_key": SecretStr(settings.api_key)})
            model = await open_model(
                harness.host, choice, settings.temperature, settings.max_tokens
            )
            exits.push_async_exit(opening.pop_all())
        return harness, model
