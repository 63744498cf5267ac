"""This module plays the platform's part in one call, for all that runs without SignalWire."""

import copy
import uuid
from dataclasses import replace
from typing import Any

import msgspec

from offhook.calls.reports import SETTLING_SECONDS, keep_report
from offhook.dispatch.dispatcher import Dispatcher
from offhook.dispatch.replies import saying
from offhook.dispatch.request import ToolRequest
from offhook.loading.host import AgentHost
from offhook.loading.opening import Opening
from offhook.protocol.contexts import Step
from offhook.protocol.requests import Parties
from offhook.protocol.script import document
from offhook.protocol.swml import HOOKS
from offhook.simulator.call_progress import CallProgress
from offhook.simulator.far_ends import FarEnds
from offhook.simulator.navigation import navigate, navigation_tools
from offhook.simulator.platform import Platform
from offhook.simulator.script import PlatformEvent, ScriptRun
from offhook.simulator.variables import expand, platform_variables
from offhook.skill.outcome import Outcome
from offhook.skill.tool import Tool
from offhook.store.calls import CallUpdate
from offhook.store.database import CallKey

# These are from the range that North America keeps for fiction.
SAMPLE_PARTIES = Parties(caller="+12025550143", dialled="+12025550100")
CALL_IS_OVER = "The call is over, so this was not run."

_WEBHOOKS = "https://offhook.invalid"


class Conversation:
    """This is one simulated call: `answer` it, `use` its tools as a model would, and `end` it."""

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
        self._began = host.info.now()
        self._tools_run: set[str] = set()
        self.call_id = call_id or str(uuid.uuid4())
        self.parties = parties
        self.caller_name = caller_name
        self.far_ends = FarEnds()
        self.platform_events: list[PlatformEvent] = []
        """These are the things that the platform has done on the line so far."""
        self.told = ""
        """The last reply's script told the model this, through `ai_response`."""
        self.transcript: list[tuple[str, str]] = []
        """Each role, `user` or `assistant`, and its words go into the report."""
        data = copy.deepcopy(dict(host.agent.global_data))
        caller = {"caller_id_name": caller_name, "caller_id_number": parties.caller}
        self.progress = CallProgress(global_data=data | caller, meta_data=copy.deepcopy(data))
        contexts = host.agent.contexts
        self.enter_context("default" if "default" in contexts else next(iter(contexts), ""))

    @property
    def platform(self) -> Platform:
        return Platform(self.progress, self._host.agent.contexts, self._host.agent.tools)

    @property
    def key(self) -> CallKey:
        return CallKey(self.call_id, self._host.agent.id)

    @property
    def global_data(self) -> dict[str, Any]:
        return self.progress.global_data

    @global_data.setter
    def global_data(self, data: dict[str, Any]) -> None:
        self.progress.global_data = data

    @property
    def meta_data(self) -> dict[str, Any]:
        return self.progress.meta_data

    @property
    def ended(self) -> str | None:
        """This is `hangup`, `stop`, `transfer`, `caller_hangup` or `turned_away`, once it is so."""
        return self.progress.ended

    @property
    def context(self) -> str | None:
        return self.progress.context or None

    @property
    def step(self) -> Step | None:
        return self.platform.step

    @property
    def prompt(self) -> str:
        """After `answer`, this is the prompt as the model now reads it, in Markdown."""
        return self.expand(self.progress.prompt)

    @property
    def greeting(self) -> str:
        return self.expand(self.progress.greeting)

    @property
    def active_tools(self) -> dict[str, Tool]:
        """Return the tools that the platform would offer the model now."""
        tools, toggled = self._host.agent.tools, self.progress.toggled
        return {name: tool for name, tool in tools.items() if toggled.get(name, tool.active)}

    def expand(self, text: str) -> str:
        """Fill in the platform's `${...}` variables."""
        return expand(text, self.platform.scope(self._variables())) if "{" in text else text

    def enter_context(self, name: str) -> None:
        self.platform.enter_context(name)

    def enter_step(self, name: str) -> None:
        self.platform.enter_step(name)

    async def answer(self) -> None:
        """Fetch the call's document, and run it up to the agent, who may never be reached."""
        opening, run = await self.opening(), self._script_run()
        if run.run(msgspec.json.decode(opening.document(_WEBHOOKS.encode()))) != "ai":
            self.progress.ended = "turned_away"
            return
        self.progress.prompt, self.progress.greeting = opening.prompt, opening.greeting
        self.global_data = run.ai.get("global_data", {}) | self.global_data

    async def opening(self) -> Opening:
        """Return what the platform's fetch would get for this call."""
        agent = self._host.agent
        return await self._dispatcher.open_call(agent, self.call_id, self.parties)

    async def briefing(self) -> str:
        """Return what the skills add to this call's prompt."""
        return (await self.opening()).briefing

    async def use(
        self, name: str, arguments: object = None, *, lose_reply: bool = False
    ) -> Outcome:
        """Call a tool if the model could now. The platform's own `next_step` is one of them."""
        self.told, agent = "", self._host.agent
        if self.ended:
            return saying("unavailable", CALL_IS_OVER)
        if own := navigation_tools(agent.contexts).get(name):
            return navigate(self.platform, own, arguments)
        if name in agent.tools and agent.tools[name].handler is None:
            return saying("unavailable", f"{name} runs on SignalWire, so only on a real call.")
        return await self.run(name, arguments, lose_reply=lose_reply)

    async def run(
        self,
        tool: str,
        arguments: object = None,
        *,
        any_tool: bool = False,
        lose_reply: bool = False,
    ) -> Outcome:
        """Send one request for a tool, even after the call's end, and carry out its actions.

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
            link=lambda agent, _: f"{_WEBHOOKS}/{agent}",
        )
        outcome = await self._dispatcher.dispatch(self._host.agent, request)
        self.told = ""
        self._tools_run.add(tool)
        if outcome.actions and not lose_reply:
            self._carry_out(outcome.actions, is_hook=tool in HOOKS.values())
        return outcome

    async def hook(self, moment: str, arguments: object = None) -> Outcome | None:
        """Run the `start`, `end` or `summary` hook, if the agent has one."""
        name = HOOKS[moment]
        has_hook = name in self._host.agent.hooks
        return await self.run(name, arguments, any_tool=True) if has_hook else None

    async def end(self, summary: str = "", summary_arguments: object = None) -> dict[str, Outcome]:
        """Hang up, unless the agent has, and return the outcomes of the closing hooks by moment.

        The report follows, with the model's `summary`, and leads to `call.completed`.
        """
        if self.ended == "turned_away":
            return {}
        self.progress.ended = self.ended or "caller_hangup"
        outcomes = {
            moment: await self.hook(moment, arguments)
            for moment, arguments in (("end", None), ("summary", summary_arguments))
            if HOOKS[moment] not in self._tools_run
        }
        await self._report(summary)
        return {moment: outcome for moment, outcome in outcomes.items() if outcome}

    def _carry_out(self, actions: list[dict[str, Any]], *, is_hook: bool) -> None:
        # A test may try one ending after another in the same call, so each script is run.
        before, self.progress.ended = self.ended, None
        platform_events, self.told = self.platform.apply(actions, self.far_ends, self._variables())
        self.platform_events += platform_events
        if self.ended == "stop" and not before:
            self._script_run().run(document(self._host.agent.config.after_ai))
        self.progress.ended = (before or self.ended) if is_hook else (self.ended or before)

    async def _report(self, summary: str) -> None:
        agent, parties = self._host.agent, self.parties
        body = {
            "call_id": self.call_id,
            "ai_session_id": self.call_id,
            "caller_id_name": self.caller_name,
            "call_start_date": int(self._began.timestamp() * 1e6),
            "call_end_date": int(agent.clock() * 1e6),
            "call_ended_by": "user" if self.ended == "caller_hangup" else "assistant",
            "call_log": [{"role": role, "content": text} for role, text in self.transcript],
            "post_prompt_data": {"raw": summary},
            "global_data": self.global_data,
            "SWMLVars": self.progress.variables,
        }
        # There are no replicas to wait for, so the report's jobs are due at once.
        hurried = replace(agent, clock=lambda: agent.clock() - SETTLING_SECONDS - 1e-3)
        seen = CallUpdate(self.key, agent.clock(), parties, self.caller_name)
        await keep_report(self._dispatcher.store, hurried, seen, body, False)

    def _variables(self) -> dict[str, Any]:
        return platform_variables(self._host.agent.config, self.call_id, self.parties, self._began)

    def _script_run(self) -> ScriptRun:
        scope = self.platform.scope(self._variables())
        return ScriptRun(self.far_ends, scope, self.progress.variables, self.platform_events)
