"""This module runs a chat, in which someone types as the caller and a model plays the agent."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING, Any

from offhook.config.agent import ChatModel
from offhook.errors import OptionError
from offhook.llm.call_toolbox import CallToolbox
from offhook.llm.language_model import MAX_ROUNDS, TURN_SECONDS, LanguageModel
from offhook.llm.model_choice import open_model
from offhook.llm.summary import summarise
from offhook.llm.turn import ModelFailure, RequestedToolCall
from offhook.llm.values import Message, ToolCall
from offhook.loading.host import AgentHost
from offhook.simulator.conversation import Conversation
from offhook.simulator.wording import ENDINGS, describe_event
from offhook.skill.outcome import Outcome, Status
from offhook.telemetry.redaction import map_strings, scrub

if TYPE_CHECKING:
    from offhook.llm.dialogue import Dialogue


@dataclass(frozen=True)
class Speech:
    """This is what the agent said to the caller."""

    text: str


@dataclass(frozen=True)
class ToolUse:
    """This is a tool or a hook that ran, with its reply."""

    name: str
    arguments: Mapping[str, Any]
    reply: str
    status: Status
    milliseconds: float


@dataclass(frozen=True)
class ChatNotice:
    """This says what the platform would have done, such as a transfer, or why the model failed."""

    text: str
    failed: bool = False


ChatEvent = Speech | ToolUse | ChatNotice


class Chat:
    """This is one call with a model. Its events hold no secrets, and a failure is an event too.

    Without a `model`, the YAML's is used, else the first provider whose key is set.
    """

    def __init__(
        self,
        host: AgentHost,
        conversation: Conversation,
        model: ChatModel | LanguageModel | None = None,
    ) -> None:
        self._host = host
        self._conversation = conversation
        self._choice = model or host.agent.config.model or ChatModel(name="")
        self._model: LanguageModel | None = None
        self._dialogue: Dialogue | None = None
        self._turns = asyncio.Lock()
        self._described = len(conversation.platform_events)
        self.history: list[Message] = []
        """This is the dialogue so far, from which `resume` carries on."""
        self.model = ""
        """This is PROVIDER:NAME, once the chat has started."""
        self.ended = False

    async def start(self) -> list[ChatEvent]:
        """Answer, run the start hook and greet. If the model cannot be used, end and say why."""
        if failure := await self._open_model():
            return failure
        if not (self._conversation.progress.prompt or self._conversation.ended):
            await self._conversation.answer()
        events: list[ChatEvent] = list(self._notices())
        if not self._conversation.ended:
            began = monotonic()
            if outcome := await self._conversation.hook("start"):
                events += self._hook_events("start", {}, outcome, began)
        if self._conversation.ended:
            return events + await self._finish()
        if greeting := scrub(self._conversation.greeting):
            self._conversation.transcript.append(("assistant", greeting))
            events.append(Speech(greeting))
        self._begin_dialogue()
        return events

    async def resume(self, history: Sequence[Message]) -> list[ChatEvent]:
        """Carry on a call that was answered elsewhere. Only a failure gives an event."""
        self.history = list(history)
        self._conversation.transcript = [(m.role, m.content) for m in history if m.content]
        if not (failure := await self._open_model()):
            self._begin_dialogue()
        return failure

    async def say(
        self, text: str, show: Callable[[ChatEvent], object] | None = None
    ) -> list[ChatEvent]:
        """Speak as the caller, and get all that happens until it is the caller's turn again.

        With `show`, what the model says and does goes there instead, as it happens.
        """
        events: list[ChatEvent] = []
        transcript = self._conversation.transcript

        def watch(step: str | RequestedToolCall) -> None:
            for event in (
                self._shown(step) if isinstance(step, RequestedToolCall) else [Speech(scrub(step))]
            ):
                if isinstance(event, Speech):
                    transcript.append(("assistant", event.text))
                (show or events.append)(event)

        async with self._turns:
            if self.ended or not self._dialogue:
                return [ChatNotice("No call is in progress.")]
            if not text.strip():
                return []
            transcript.append(("user", text))
            turn = await self._dialogue.turn(
                text, max_rounds=MAX_ROUNDS, seconds=TURN_SECONDS, watch=watch
            )
            calls = [ToolCall(name=u.name, args=u.arguments, reply=u.told) for u in turn.uses]
            if calls or turn.answer:
                answer = Message(role="assistant", content=turn.answer, tool_calls=calls)
                self.history += [Message(role="user", content=text), answer]
            if turn.failure:
                events.append(ChatNotice(str(turn.failure), failed=True))
            return events + (await self._finish() if self._conversation.ended else [])

    async def hang_up(self) -> list[ChatEvent]:
        """Hang up as the caller, which runs the closing hooks and sends the report."""
        async with self._turns:
            return [] if self.ended else await self._finish()

    async def _open_model(self) -> list[ChatEvent]:
        try:
            choice = self._choice
            if isinstance(choice, ChatModel):
                choice = await open_model(self._host, choice)
            self._model = choice
            self._model.require_key()
        except (OptionError, ModelFailure) as error:
            self.ended = True
            return [ChatNotice(scrub(str(error)), failed=True)]
        self.model = str(self._model.endpoint)
        return []

    def _begin_dialogue(self) -> None:
        assert self._model is not None
        toolbox = CallToolbox(self._host, self._conversation)
        prompt = toolbox.prompt()
        if greeting := scrub(self._conversation.greeting):
            prompt += f"\n\nYou have already greeted the caller with: {greeting}"
        self._dialogue = self._model.dialogue(prompt, toolbox, self.history)

    async def _finish(self) -> list[ChatEvent]:
        assert self._model is not None
        self.ended, conversation = True, self._conversation
        events: list[ChatEvent] = [ChatNotice(ENDINGS[conversation.ended or "caller_hangup"])]
        summary = await summarise(self._model, self._host.agent, self.history)
        if summary.failure:
            events.append(ChatNotice(f"The call has no summary. {summary.failure}", failed=True))
        began = monotonic()
        for moment, outcome in (await conversation.end(summary.text, summary.arguments)).items():
            arguments = summary.arguments if moment == "summary" else {}
            events += self._hook_events(moment, arguments, outcome, began)
        return events

    def _hook_events(
        self, moment: str, arguments: dict[str, Any], outcome: Outcome, began: float
    ) -> Iterator[ChatEvent]:
        name = getattr(self._host.agent.config.hooks, moment)
        return self._shown(
            RequestedToolCall(name, arguments, outcome, "", (monotonic() - began) * 1000)
        )

    def _shown(self, use: RequestedToolCall) -> Iterator[ChatEvent]:
        arguments, outcome = map_strings(use.arguments, scrub), use.outcome
        yield ToolUse(
            scrub(use.name), arguments, scrub(outcome.response), outcome.status, use.milliseconds
        )
        yield from (Speech(scrub(str(act["say"]))) for act in outcome.actions if "say" in act)
        yield from self._notices()

    def _notices(self) -> list[ChatNotice]:
        fresh = self._conversation.platform_events[self._described :]
        self._described += len(fresh)
        return [ChatNotice(scrub(words)) for words in map(describe_event, fresh) if words]
