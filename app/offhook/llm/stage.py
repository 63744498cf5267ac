"""Shows a model the agent as the platform would: its prompt, its tools and its steps.

The platform rewrites the prompt and the tool list as a call goes on. Here they must stay as they
began, so the model is told of each change in the result of the tool that caused it.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field

from offhook.dispatch.replies import saying
from offhook.llm.effects import ending
from offhook.llm.turn import leaves_a_trace
from offhook.llm.variables import expand, prompt_variables
from offhook.loading.host import AgentHost
from offhook.protocol.requests import BadArguments, read_arguments
from offhook.simulator.conversation import Conversation
from offhook.skill.outcome import Outcome
from offhook.skill.parameters import Parameters
from offhook.skill.tool import Tool


def _own(name: str, description: str, argument: str, meaning: str) -> Tool:
    parameters = Parameters.typed({argument: Annotated[str, Field("", description=meaning)]})
    return Tool(name=name, description=description, parameters=parameters, handler=lambda *_: None)


_NEXT_STEP = _own(
    "next_step",
    "Move on from the current step, once it is done.",
    "step",
    "The step to go to. Leave it out if there is only one choice.",
)
_CHANGE_CONTEXT = _own(
    "change_context", "Move to another context.", "context", "The context to go to."
)


@dataclass(frozen=True)
class _View:
    """What the platform would be telling its model at one moment."""

    prompt: list[str]
    step: str
    inactive: list[str]


class Stage:
    """A `Toolbox` for one call."""

    def __init__(self, host: AgentHost, conversation: Conversation) -> None:
        self._agent = agent = host.agent
        self._conversation = conversation
        self._began = host.info.now()
        contexts = agent.config.contexts
        own = [_NEXT_STEP] * bool(contexts) + [_CHANGE_CONTEXT] * (len(contexts) > 1)
        self._own = {tool.name: tool for tool in own}
        self.tools = [*agent.tools.values(), *own]
        self.closed = False

    def prompt(self) -> str:
        """The system prompt. Call it when the dialogue begins."""
        self._told = view = self._view()
        parts = ["\n".join(view.prompt), view.step]
        if view.inactive:
            names = ", ".join(view.inactive)
            parts.append(f"These tools are off until a tool's result turns them on: {names}.")
        return "\n\n".join(filter(None, parts))

    def expand(self, text: str) -> str:
        if "{" not in text:
            return text
        return expand(text, prompt_variables(self._agent.config, self._conversation, self._began))

    def steers(self, name: str) -> bool:
        """Whether this tool does nothing but load a skill or change the step."""
        return name in self._own or name == self._agent.loader

    def is_ordered(self, name: str) -> bool:
        tool = self._agent.tools.get(name)
        return self.steers(name) or bool(tool and leaves_a_trace(tool))

    async def use(self, name: str, arguments: object) -> tuple[Outcome, str]:
        if self._conversation.ended:
            self.closed = True
            outcome = saying("unavailable", "The call is over, so this was not run.")
            return outcome, outcome.response
        outcome = await self._run(name, arguments)
        if ended := ending(outcome):
            self._conversation.ended = ended
            # With `post_process`, the agent speaks once more before the call ends.
            self.closed = not outcome.reply.get("post_process")
        return outcome, "\n\n".join([outcome.response, *self._asides(outcome), *self._changes()])

    async def _run(self, name: str, arguments: object) -> Outcome:
        if own := self._own.get(name):
            try:
                [target] = own.parameters.validate(read_arguments(arguments)).values()
            except BadArguments as error:
                return saying("invalid", f"{name} was not run: {error}. Fix and retry.")
            return self._move(own, target)
        tool = self._agent.tools.get(name)
        if tool and tool.handler is None:
            return saying("unavailable", f"{name} runs on SignalWire, so only on a real call.")
        return await self._conversation.run(name, arguments)

    def _move(self, tool: Tool, target: str) -> Outcome:
        choices = self._next_steps() if tool is _NEXT_STEP else self._next_contexts()
        if target == "next" and tool is _NEXT_STEP:
            target = self._following()
        target = target or (choices[0] if len(choices) == 1 else "")
        if target not in choices:
            allowed = f"Choose one of: {', '.join(choices)}." if choices else "There is none."
            return saying("invalid", f"You cannot go there from this step. {allowed}")
        if tool is _NEXT_STEP:
            self._conversation.enter_step(target)
        else:
            self._conversation.enter_context(target)
        return saying("ok", f"Moved to {target}.")

    def _following(self) -> str:
        steps = self._agent.config.contexts[self._conversation.context or "default"].steps
        after = (b for a, b in pairwise(steps) if a == self._conversation.step)
        return next((step.name for step in after), "")

    def _next_steps(self) -> list[str]:
        step = self._conversation.step
        if step is None or step.end:
            return []
        names = ["next"] if step.valid_steps is None else step.valid_steps
        return list(filter(None, (self._following() if n == "next" else n for n in names)))

    def _next_contexts(self) -> list[str]:
        step = self._conversation.step
        return (step and step.valid_contexts) or []

    def _view(self) -> _View:
        active = self._conversation.active_tools
        return _View(
            self.expand(self._agent.prompt).splitlines(),
            self.expand(self._step()),
            [name for name in self._agent.tools if name not in active],
        )

    def _step(self) -> str:
        step, context = self._conversation.step, self._conversation.context
        if step is None or context is None:
            return ""
        steps, contexts = ", ".join(self._next_steps()), ", ".join(self._next_contexts())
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
        was, now = self._told, self._view()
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
        """The actions that speak to the caller or to the model."""
        asides: list[Any] = []
        for action in outcome.actions:
            match action:
                case {"say": text}:
                    asides.append(f"The caller has just been told, word for word: {text}")
                case {"user_input": text}:
                    asides.append(f"The caller says: {text}")
                case {"context_switch": {"system_prompt": text, **more}}:
                    asides.append(f"These replace your instructions: {self.expand(text)}")
                    asides.append(more.get("user_prompt"))
        return list(filter(None, asides))
