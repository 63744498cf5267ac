"""Plays the platform's part in one call, for everything that runs tools without SignalWire."""

import copy
import uuid
from collections.abc import Mapping
from typing import Any

from offhook.dispatch.dispatcher import Dispatcher
from offhook.dispatch.request import ToolRequest
from offhook.loading.host import AgentHost
from offhook.protocol.requests import Parties
from offhook.protocol.swml import HOOKS, Step
from offhook.skill.outcome import Outcome
from offhook.skill.tool import Tool

# From the range that North America keeps for fiction.
SAMPLE_PARTIES = Parties(caller="+12025550143", dialled="+12025550100")


class Conversation:
    """Carries global data, toggles and steps from one tool call to the next."""

    def __init__(
        self,
        host: AgentHost,
        dispatcher: Dispatcher,
        *,
        call_id: str | None = None,
        parties: Parties = SAMPLE_PARTIES,
        caller_name: str = "",
    ) -> None:
        self._host = host
        self._dispatcher = dispatcher
        self.call_id = call_id or str(uuid.uuid4())
        self.parties = parties
        self.caller_name = caller_name
        self.global_data: dict[str, Any] = copy.deepcopy(dict(host.agent.global_data))
        self.meta_data = copy.deepcopy(self.global_data)
        self.global_data |= {"caller_id_name": caller_name, "caller_id_number": parties.caller}
        self.ended: str | None = None
        """`hangup`, `stop` or `transfer`, once the AI's part is over."""
        self.context: str | None = None
        self.step: Step | None = None
        self.toggled: dict[str, bool] = {}
        contexts = host.agent.config.contexts
        self.enter_context("default" if "default" in contexts else next(iter(contexts), ""))

    @property
    def active_tools(self) -> dict[str, Tool]:
        """The tools that the platform would offer the model now."""
        return {
            name: tool
            for name, tool in self._host.agent.tools.items()
            if self.toggled.get(name, tool.active)
        }

    async def run(
        self,
        tool: str,
        arguments: object = None,
        *,
        any_tool: bool = False,
        lose_reply: bool = False,
    ) -> Outcome:
        """Call a tool as the model would, and apply its actions.

        `any_tool` skips toggles. With `lose_reply`, the reply never reaches the platform.
        """
        request = ToolRequest(
            tool,
            arguments,
            self.call_id,
            self.parties,
            self.caller_name,
            dict(self.global_data),
            dict(self.meta_data),
            active=None if any_tool else self.active_tools,
            link=lambda agent, _: f"https://offhook.invalid/{agent}",
        )
        outcome = await self._dispatcher.dispatch(self._host.agent, request)
        for action in () if lose_reply else outcome.actions:
            self._apply(action)
        return outcome

    async def briefing(self) -> str:
        """Return what the skills add to this call's prompt."""
        about = ToolRequest("", None, self.call_id, self.parties, global_data=self.global_data)
        return await self._dispatcher.briefing(self._host.agent, about)

    async def hook(self, moment: str) -> Outcome | None:
        """Run the `start` or `end` hook, if the agent has one."""
        name = HOOKS[moment]
        return await self.run(name, any_tool=True) if name in self._host.agent.hooks else None

    def enter_context(self, name: str) -> None:
        if context := self._host.agent.config.contexts.get(name):
            self.context = name
            self.enter_step(context.first_step)

    def enter_step(self, name: str) -> None:
        context = self._host.agent.config.contexts.get(self.context or "")
        steps = context.steps if context else []
        if name == "next" and self.step in steps[:-1]:
            name = steps[steps.index(self.step) + 1].name
        for step in steps:
            if step.name == name:
                self.step = step
                # A list resets the active set, toggles included. Without one it carries over.
                if step.functions is not None:
                    self.toggled = {n: n in step.functions for n in self._host.agent.tools}

    def _apply(self, action: Mapping[str, Any]) -> None:
        for name, value in action.items():
            match name:
                case "set_global_data":
                    self.global_data |= value
                case "set_meta_data":
                    self.meta_data |= value
                case "unset_global_data":
                    self.global_data.pop(value, None)
                case "unset_meta_data":
                    self.meta_data.pop(value, None)
                case "toggle_functions":
                    self.toggled |= {toggle["function"]: toggle["active"] for toggle in value}
                case "change_step":
                    self.enter_step(value)
                case "change_context":
                    self.enter_context(value)
                case "hangup" | "stop" | "transfer" if value:
                    self.ended = name
