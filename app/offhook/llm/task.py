"""This module runs an agent that was built in Python once, from its input to its output."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any, Protocol, runtime_checkable

from pydantic_core import to_json, to_jsonable_python

from offhook.dispatch.receipts import without_receipts
from offhook.llm.call_toolbox import CallToolbox
from offhook.llm.language_model import LanguageModel
from offhook.llm.memory import CallMemory
from offhook.llm.turn import ModelFailure, ModelTurn, RequestedToolCall
from offhook.llm.values import (
    AgentInput,
    AgentOutput,
    Artifact,
    ArtifactResult,
    InputContext,
    Memory,
    Message,
    TokenUsage,
    ToolCall,
)
from offhook.protocol.requests import BadArguments, read_arguments
from offhook.protocol.result import SwaigFunctionResult
from offhook.simulator.conversation import Conversation
from offhook.simulator.harness import Harness
from offhook.telemetry.redaction import encodable, map_strings, redact

_FENCE = re.compile(r"\A```(?:json)?|```\Z")


@runtime_checkable
class ReadsInput(Protocol):
    """This is a skill whose tools read the input's data, so that the model need not see it all."""

    def abridge(self, name: str, text: str) -> str: ...


class AgentTask:
    """This is one run of `create_agent`'s handler, as one simulated call."""

    def __init__(self, harness: Harness, conversation: Conversation, given: AgentInput) -> None:
        agent = harness.agent
        self._loader = agent.loader
        self._conversation = conversation
        self._readers = [s for s in agent.skills.values() if isinstance(s, ReadsInput)]
        self._data = given.data
        self._context = given.context or InputContext()
        self._given = {
            **{name: value for name, value in given if name != "context"},
            "metadata": self._context.metadata,
        }
        conversation.global_data |= self._given
        self._memory = CallMemory(harness.store.database, conversation)
        self._toolbox = CallToolbox(harness.host, conversation)

    async def run(
        self, model: LanguageModel, system_prompt: str, max_rounds: int, seconds: float
    ) -> AgentOutput:
        ends = monotonic() + seconds
        history = list(self._context.messages)
        asked = history.pop().content if history and history[-1].role == "user" else ""
        question = "\n\n".join(filter(None, [asked.strip(), self._data_shown()]))
        try:
            model.require_key()
            if not question:
                raise ModelFailure("There is nothing to answer. Give data, or a user's message.")
        except ModelFailure as failure:
            return self._output(ModelTurn(failure=failure), [], self._context.messages)
        await self._conversation.answer()
        await self._conversation.hook("start")
        rules = [m.content for m in history if m.role == "system"]
        prompt = [self._toolbox.prompt(), self._conversation.expand(system_prompt), *rules]
        earlier = await self._resumed([m for m in history if m.role != "system"])
        dialogue = model.dialogue("\n\n".join(filter(None, prompt)), self._toolbox, earlier)
        turn = await dialogue.turn(question, max_rounds=max_rounds, seconds=ends - monotonic())
        calls = [_tool_call(use) for use in turn.uses]
        if calls:
            memory = Memory.model_validate(_plain(await self._memory.remember()))
            if memory != Memory() or any(map(_memory_in, history)):
                calls[-1] = calls[-1].model_copy(update={"memory": memory})
        await self._conversation.hook("end")
        return self._output(turn, calls, [*history, Message(role="user", content=redact(question))])

    def _data_shown(self) -> str:
        data = self._data
        if isinstance(data, str):
            return self._abridged("data", data)
        if isinstance(data, Mapping):
            data = {k: self._abridged(k, v) if isinstance(v, str) else v for k, v in data.items()}
        if data is None or data == {}:
            return ""
        return f"The input's data:\n{to_json(_plain(data)).decode()}"

    def _abridged(self, name: str, text: str) -> str:
        for reader in self._readers:
            text = reader.abridge(name, text)
        return text

    async def _resumed(self, history: list[Message]) -> list[Message]:
        """Put the call back as the history left it."""
        last = max((n for n, message in enumerate(history) if _memory_in(message)), default=-1)
        resumed = []
        for number, message in enumerate(history):
            resumed.append(await self._replayed(message, steps=number > last))
            if number == last and (memory := _memory_in(message)):
                await self._memory.restore(memory, self._given)
        return resumed

    async def _replayed(self, message: Message, *, steps: bool) -> Message:
        """Load the skills that it loaded, and perhaps take its steps, but run nothing else."""
        calls = []
        for call in message.tool_calls:
            again = self._toolbox.steers(call.name) if steps else call.name == self._loader
            if again and call.status == "ok":
                _, reply = await self._toolbox.use(call.name, call.args)
            else:
                reply = call.reply or to_json(_plain(call.result)).decode()
            calls.append(call.model_copy(update={"reply": reply}))
        return message.model_copy(update={"tool_calls": calls})

    def _output(
        self, turn: ModelTurn, calls: list[ToolCall], messages: list[Message]
    ) -> AgentOutput:
        if turn.answer or calls:
            messages = [*messages, Message(role="assistant", content=turn.answer, tool_calls=calls)]
        return AgentOutput(
            success=not turn.failure,
            message="\n\n".join(filter(None, [turn.answer, str(turn.failure or "")])),
            data=without_receipts(self._memory.data_set) | _as_object(turn.answer),
            artifacts=_named_apart(
                made for use in turn.uses for made in _artifacts(use.outcome.result)
            ),
            tool_calls=calls,
            usage=TokenUsage(
                prompt_tokens=turn.prompt_tokens,
                completion_tokens=turn.completion_tokens,
                total_tokens=turn.prompt_tokens + turn.completion_tokens,
            ),
            messages=messages,
        )


def _memory_in(message: Message) -> Memory | None:
    return next((call.memory for call in reversed(message.tool_calls) if call.memory), None)


def _tool_call(use: RequestedToolCall) -> ToolCall:
    result = use.outcome.result
    if result is None or isinstance(result, SwaigFunctionResult):  # Actions can hold credentials.
        result = use.outcome.response
    return ToolCall(
        name=use.name,
        args=use.arguments,
        result=_plain(result),
        duration_ms=use.milliseconds,
        status=use.outcome.status,
        reply=use.told,
    )


def _artifacts(result: object) -> Iterator[Artifact]:
    if isinstance(result, ArtifactResult):
        result = result.artifact
    for made in result if isinstance(result, list | tuple) else [result]:
        if isinstance(made, Artifact):
            yield Artifact.model_validate(_plain(made))


def _named_apart(artifacts: Iterable[Artifact]) -> list[Artifact]:
    """Number artifacts of one name, so that none overwrites another: chart.png, 2-chart.png."""
    named: dict[str, Artifact] = {}
    for artifact in artifacts:
        name, number = artifact.name, 1
        while name in named:
            number += 1
            name = f"{number}-{artifact.name}"
        named[name] = artifact.model_copy(update={"name": name})
    return list(named.values())


def _plain(value: object) -> Any:
    """Turn a value into JSON data without secrets."""
    data = to_jsonable_python(value, by_alias=False, bytes_mode="base64", fallback=str)
    return map_strings(data, lambda text: encodable(redact(text)))


def _as_object(answer: str) -> dict[str, Any]:
    with suppress(BadArguments):
        return read_arguments(_FENCE.sub("", answer))
    return {}
