"""This module asks the model, runs the tools that it wants, and asks again until it answers."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from time import monotonic

from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from offhook.dispatch.replies import saying
from offhook.llm.client import ModelClient
from offhook.llm.turn import CutOff, ModelFailure, ModelTurn, RequestedToolCall, Toolbox
from offhook.llm.values import Message
from offhook.protocol.requests import BadArguments, read_arguments
from offhook.telemetry.redaction import encodable, map_strings, redact

_OPENING = "(The conversation begins.)"  # Providers want the user to speak first.
_NOT_RUN = "This was not run, because the turn ended first."
_INTERRUPTED = "The turn's time ran out while this was running, so its result is not known."


class Dialogue:
    """This is one conversation with a model.

    Providers sign the model's reasoning, and refuse it if anything before it has changed. So the
    prompt and the tools are fixed here, and messages are only ever added.
    """

    def __init__(
        self, client: ModelClient, prompt: str, toolbox: Toolbox, history: Iterable[Message] = ()
    ) -> None:
        self._client = client
        self._toolbox = toolbox
        self._offer = ModelRequestParameters(
            instruction_parts=[InstructionPart(_sendable(prompt))] if prompt else None,
            function_tools=[
                ToolDefinition(
                    name=tool.name,
                    description=redact(tool.description),
                    parameters_json_schema=map_strings(tool.schema, redact),
                    strict=False,
                )
                for tool in toolbox.tools
            ],
        )
        self._messages = list(_recalled(history))
        if self._messages and isinstance(self._messages[0], ModelResponse):
            self._messages.insert(0, ModelRequest([UserPromptPart(_OPENING)]))

    async def turn(
        self,
        text: str,
        *,
        max_rounds: int,
        seconds: float,
        watch: Callable[[str | RequestedToolCall], object] = lambda _: None,
    ) -> ModelTurn:
        """Give the model a message, and run its tools until it answers.

        A failure comes back in the turn, and leaves the dialogue fit to go on.
        """
        turn = ModelTurn(watch)
        question = ModelRequest([UserPromptPart(_sendable(text))])
        self._messages.append(question)
        try:
            async with asyncio.timeout(seconds):
                await self._rounds(turn, max_rounds, monotonic() + seconds)
        except TimeoutError:
            turn.failure = ModelFailure("The model did not finish in time.")
        except ModelFailure as failure:
            turn.failure = failure
        finally:
            if self._messages[-1] is question:  # Kept, a refused question would be refused again.
                self._messages.pop()
        return turn

    async def _rounds(self, turn: ModelTurn, max_rounds: int, ends: float) -> None:
        for rounds_left in reversed(range(max_rounds)):
            response = await self._client.request(self._messages, self._offer, ends)
            turn.prompt_tokens += response.usage.input_tokens
            turn.completion_tokens += response.usage.output_tokens
            if response.finish_reason == "content_filter":
                raise ModelFailure("The model declined to answer.")
            text, calls = redact(response.text or "").strip(), response.tool_calls
            if text:
                turn.watch(text)
                turn.answer = "" if calls else text
            if response.finish_reason == "length":  # A call's arguments may be incomplete too.
                raise CutOff("The model's answer was cut off at its limit on tokens.")
            if not (text or calls):
                raise ModelFailure("The model gave no answer.")
            if calls and not rounds_left:
                break
            self._messages.append(response)
            if calls:
                await self._answer(calls, turn)
            if not calls or self._toolbox.closed:
                return
        raise ModelFailure(f"The model was stopped after {max_rounds} rounds without an answer.")

    async def _answer(self, calls: list[ToolCallPart], turn: ModelTurn) -> None:
        """Run the tools that the model asked for.

        Every call gets a result, even if time runs out, or the next request would be refused.
        """
        results = [
            ToolReturnPart(call.tool_name, _NOT_RUN, call.tool_call_id, outcome="failed")
            for call in calls
        ]
        self._messages.append(ModelRequest(results))
        work = zip(calls, results, strict=True)
        if len(calls) == 1 or any(self._toolbox.is_ordered(call.tool_name) for call in calls):
            for call, result in work:
                await self._use(call, result, turn)
        else:
            await asyncio.gather(*(self._use(call, result, turn) for call, result in work))

    async def _use(self, call: ToolCallPart, result: ToolReturnPart, turn: ModelTurn) -> None:
        use = RequestedToolCall(call.tool_name, {}, saying("timeout", _INTERRUPTED), _INTERRUPTED)
        with suppress(BadArguments):  # The dispatcher explains it to the model.
            use.arguments = map_strings(read_arguments(call.args), redact)
        turn.uses.append(use)
        began = monotonic()
        try:
            use.outcome, use.told = await self._toolbox.use(call.tool_name, call.args)
        finally:
            use.milliseconds = (monotonic() - began) * 1000
            result.content = use.told
            result.outcome = "success" if use.outcome.ok else "failed"
            turn.watch(use)


def _recalled(history: Iterable[Message]) -> Iterator[ModelMessage]:
    """Convert an earlier conversation, which may have been held with another provider's model."""
    ids = (f"earlier_{number}" for number in count())
    for message in history:
        for call, id in zip(message.tool_calls, ids, strict=False):
            yield ModelResponse([ToolCallPart(call.name, map_strings(call.args, _sendable), id)])
            yield ModelRequest([ToolReturnPart(call.name, _sendable(call.reply) or "Done.", id)])
        if text := _sendable(message.content).strip():
            asked = message.role == "user"
            yield ModelRequest([UserPromptPart(text)]) if asked else ModelResponse([TextPart(text)])


def _sendable(text: str) -> str:
    return encodable(redact(text))
