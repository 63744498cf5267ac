"""This module shows a model a simulated call: its prompt, its tools and its steps.

The platform rewrites the prompt and the tool list as a call goes on. Here they must stay as they
began, so the model is told of each change in the result of the tool that caused it.
"""

from dataclasses import dataclass
from typing import Any

from offhook.llm.turn import affects_later_tools
from offhook.loading.host import AgentHost
from offhook.simulator.conversation import Conversation
from offhook.simulator.navigation import navigation_tools
from offhook.skill.outcome import Outcome


@dataclass(frozen=True)
class _Instructions:
    """This is what the platform would be telling its model at one moment."""

    prompt: list[str]
    step: str
    inactive: list[str]


class CallToolbox:
    """This is the `Toolbox` of a model that plays the agent in one call."""

    def __init__(self, host: AgentHost, conversation: Conversation) -> None:
        self._agent = agent = host.agent
        self._conversation = conversation
        self._own = navigation_tools(agent.contexts)
        self.tools = [*agent.tools.values(), *self._own.values()]
        self.closed = False

    def prompt(self) -> str:
        """Return the system prompt. Call it when the dialogue begins."""
        self._told = view = self._instructions()
        parts = ["\n".join(view.prompt), view.step]
        if view.inactive:
            names = ", ".join(view.inactive)
            parts.append(f"These tools are off until a tool's result turns them on: {names}.")
        return "\n\n".join(filter(None, parts))

    def steers(self, name: str) -> bool:
        """Say whether this tool does nothing but load a skill or change the step."""
        return name in self._own or name == self._agent.loader

    def is_ordered(self, name: str) -> bool:
        tool = self._agent.tools.get(name)
        return self.steers(name) or bool(tool and affects_later_tools(tool))

    async def use(self, name: str, arguments: object) -> tuple[Outcome, str]:
        was_over = bool(self._conversation.ended)
        outcome = await self._conversation.use(name, arguments)
        if self._conversation.ended:
            # With `post_process`, the agent speaks once more before the call ends.
            self.closed = was_over or not outcome.reply.get("post_process")
        return outcome, "\n\n".join([outcome.response, *self._asides(outcome), *self._changes()])

    def _instructions(self) -> _Instructions:
        active = self._conversation.active_tools
        return _Instructions(
            self._conversation.prompt.splitlines(),
            self._conversation.expand(self._step()),
            [name for name in self._agent.tools if name not in active],
        )

    def _step(self) -> str:
        step, context = self._conversation.step, self._conversation.context
        if step is None or context is None:
            return ""
        platform = self._conversation.platform
        steps, contexts = ", ".join(platform.next_steps), ", ".join(platform.next_contexts)
        parts = (
            f"## Current step: {step.name}\n\nThis takes the place of any earlier step.",
            self._agent.config.contexts[context].markdown(),
            step.markdown(),
            step.step_criteria and f"The step is done when: {step.step_criteria}",
            steps and f"When it is done, call next_step. You may go to: {steps}.",
            contexts and f"You may call change_context to go to: {contexts}.",
            step.skip_user_turn and "Go on without waiting for the caller.",
        )
        return "\n\n".join(part for part in parts if isinstance(part, str) and part)

    def _changes(self) -> list[str]:
        was, now = self._told, self._instructions()
        self._told = now
        if was == now:
            return []
        old_lines = set(was.prompt)
        notes = {
            "Your instructions now say": " ".join(x for x in now.prompt if x not in old_lines),
            "These tools are now on": ", ".join(sorted({*was.inactive} - {*now.inactive})),
            "These tools are now off": ", ".join(sorted({*now.inactive} - {*was.inactive})),
        }
        step = [now.step] if now.step != was.step else []
        return [*step, *(f"{lead}: {text}" for lead, text in notes.items() if text)]

    def _asides(self, outcome: Outcome) -> list[str]:
        """Return the words of the actions that speak to the caller or to the model."""
        asides: list[Any] = []
        for action in outcome.actions:
            match action:
                case {"say": text}:
                    asides.append(f"The caller has just been told, word for word: {text}")
                case {"user_input": text}:
                    asides.append(f"The caller says: {text}")
                case {"context_switch": {"system_prompt": text, **more}}:
                    prompt = self._conversation.expand(text)
                    asides.append(f"These replace your instructions: {prompt}")
                    asides.append(more.get("user_prompt"))
        if told := self._conversation.told:
            asides.append(f"After that: {told}")
        return list(filter(None, asides))
