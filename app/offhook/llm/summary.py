"""This module has a model sum up a simulated call, as the platform's does when a call ends."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from offhook.llm.language_model import TURN_SECONDS, LanguageModel
from offhook.llm.turn import AnswerToolbox, ModelFailure
from offhook.llm.values import Message
from offhook.loading.agent import Agent
from offhook.protocol.swml import HOOKS


@dataclass(frozen=True)
class CallSummary:
    """This is the model's answer to the post-prompt, and its arguments for the summary hook."""

    text: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    failure: ModelFailure | None = None


async def summarise(model: LanguageModel, agent: Agent, history: Sequence[Message]) -> CallSummary:
    """Summarise a call as the platform does.

    The model is asked only if the agent has a summary hook, since each request is billed.
    """
    name = HOOKS["summary"]
    if not (hook := agent.hooks.get(name)):
        return CallSummary()
    prompt = f"{agent.config.post_prompt.markdown()}\n\nThe call is over. Call {name} now."
    dialogue = model.dialogue(prompt, AnswerToolbox([replace(hook, name=name)]))
    turn = await dialogue.turn(_as_text(history), max_rounds=2, seconds=TURN_SECONDS)
    return CallSummary(turn.answer, turn.uses[0].arguments if turn.uses else {}, turn.failure)


def _as_text(history: Sequence[Message]) -> str:
    lines = ["This is the call."]
    for message in history:
        lines += (f"Tool {call.name}: {call.reply}" for call in message.tool_calls)
        lines.append(f"{'Caller' if message.role == 'user' else 'Agent'}: {message.content}")
    return "\n".join(lines)
