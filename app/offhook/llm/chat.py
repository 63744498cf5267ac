"""A rehearsal: someone types as the caller, and a model of their choice plays the agent."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING, Any

from offhook.config.agent import ChatModel
from offhook.errors import OptionError
from offhook.llm.ask import MAX_ROUNDS, TURN_SECONDS
from offhook.llm.choice import open_model
from offhook.llm.effects import describe, verbs_of
from offhook.llm.stage import Stage
from offhook.llm.turn import ModelFailure, Use
from offhook.loading.host import AgentHost
from offhook.simulator.conversation import Conversation
from offhook.skill.outcome import Status
from offhook.telemetry.redaction import map_strings, scrub

if TYPE_CHECKING:
    from offhook.llm.loop import Dialogue

_ENDINGS = {
    "hangup": "The agent hung up.",
    "stop": "The agent's part of the call is over.",
    "transfer": "The call was transferred.",
}


@dataclass(frozen=True)
class Speech:
    """What the agent said to the caller."""

    text: str


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: Mapping[str, Any]
    reply: str
    status: Status
    milliseconds: float


@dataclass(frozen=True)
class Notice:
    """What the platform would have done, such as a transfer, or why the model `failed`."""

    text: str
    failed: bool = False


Event = Speech | ToolUse | Notice


class Chat:
    """Events hold no secrets, and a failure is an event too.

    Without a `model`, the YAML's is used, else the first provider whose key is set.
    """

    def __init__(
        self, host: AgentHost, conversation: Conversation, model: ChatModel | None = None
    ) -> None:
        self._host = host
        self._conversation = conversation
        self._choice = model or host.agent.config.model or ChatModel(name="")
        self._stage = Stage(host, conversation)
        self._dialogue: Dialogue | None = None
        self._turns = asyncio.Lock()
        self.model = ""
        """PROVIDER:NAME, once started."""
        self.ended = False

    async def start(self) -> list[Event]:
        """Run the start hook and greet. If the model cannot be used, the chat ends with why."""
        config = self._host.agent.config
        try:
            model = await open_model(self._host, self._choice)
            model.require_key()
        except (OptionError, ModelFailure) as error:
            self.ended = True
            return [Notice(scrub(str(error)), failed=True)]
        self.model = str(model.endpoint)
        events = await self._hook("start")
        prompt = self._stage.prompt()
        greeting = scrub(self._stage.expand(config.ai_params.get("static_greeting", "")))
        if self._conversation.ended:
            return events + await self._finish()
        if greeting:
            events.append(Speech(greeting))
            prompt += f"\n\nYou have already greeted the caller with: {greeting}"
        self._dialogue = model.dialogue(prompt, self._stage)
        return events

    async def say(self, text: str, show: Callable[[Event], object] | None = None) -> list[Event]:
        """Speak as the caller, and get all that happens until it is the caller's turn again.

        With `show`, what the model says and does goes there instead, as it happens.
        """
        events: list[Event] = []

        def watch(step: str | Use) -> None:
            for event in _shown(step) if isinstance(step, Use) else [Speech(scrub(step))]:
                (show or events.append)(event)

        async with self._turns:
            if self.ended or not self._dialogue:
                return [Notice("No call is in progress.")]
            if not text.strip():
                return []
            turn = await self._dialogue.turn(
                text, max_rounds=MAX_ROUNDS, seconds=TURN_SECONDS, watch=watch
            )
            if turn.failure:
                events.append(Notice(str(turn.failure), failed=True))
            return events + (await self._finish() if self._conversation.ended else [])

    async def hang_up(self) -> list[Event]:
        """Hang up as the caller, which runs the end hook."""
        async with self._turns:
            return [] if self.ended else await self._finish()

    async def _finish(self) -> list[Event]:
        self.ended = True
        words = _ENDINGS.get(self._conversation.ended or "", "The caller hung up.")
        return [Notice(words), *await self._hook("end")]

    async def _hook(self, moment: str) -> list[Event]:
        began = monotonic()
        if not (outcome := await self._conversation.hook(moment)):
            return []
        name = getattr(self._host.agent.config.hooks, moment)
        return list(_shown(Use(name, {}, outcome, "", (monotonic() - began) * 1000)))


def _shown(use: Use) -> Iterator[Event]:
    arguments, outcome = map_strings(use.arguments, scrub), use.outcome
    yield ToolUse(
        scrub(use.name), arguments, scrub(outcome.response), outcome.status, use.milliseconds
    )
    for action in outcome.actions:
        if "say" in action:
            yield Speech(scrub(str(action["say"])))
        yield from (Notice(scrub(words)) for words in map(describe, verbs_of(action)) if words)
