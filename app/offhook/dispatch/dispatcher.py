"""This module is the one way that a tool runs, whoever asks. Read `Dispatcher.dispatch` first."""

import asyncio
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from functools import partial
from time import monotonic, time
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from offhook.deadlines import DEFAULT_TIMEOUT
from offhook.dispatch.anomalies import AnomalyLog
from offhook.dispatch.briefings import open_call
from offhook.dispatch.idempotency import without_again
from offhook.dispatch.opt_outs import opened_without_stopped_texts
from offhook.dispatch.recorder import Recorder
from offhook.dispatch.replies import APOLOGY, NO_STORE, TOO_SLOW, saying
from offhook.dispatch.request import NOTHING, ToolRequest
from offhook.dispatch.state_draft import StateDraft
from offhook.dispatch.tool_run import ToolRun
from offhook.dispatch.writes import WriteRunner
from offhook.errors import ToolError
from offhook.loading.agent import Agent
from offhook.loading.opening import Opening
from offhook.outbound.exchanges import ExchangeLog, exchange_log
from offhook.protocol.contexts import Context
from offhook.protocol.requests import BadArguments, Parties, read_arguments
from offhook.protocol.swml import HOOKS
from offhook.signalwire.client import SignalWireClient
from offhook.skill.call import Call
from offhook.skill.outcome import Outcome
from offhook.skill.skill import Skill
from offhook.skill.state import State
from offhook.skill.tool import AGAIN, Tool
from offhook.store import jobs
from offhook.store.calls import read_parties
from offhook.store.database import CallKey, StoreUnavailable
from offhook.store.drivers import Connection
from offhook.store.store import Store
from offhook.telemetry import metrics
from offhook.telemetry.batches import Batcher
from offhook.telemetry.log import log
from offhook.telemetry.private_values import private_in_force
from offhook.telemetry.secrets import secrets_in_force

_LOOKUP_SECONDS = 0.25
_HOOK_NAMES = frozenset(HOOKS.values())


class Dispatcher:
    """This finds a tool, checks its arguments, runs it, and records what happened."""

    def __init__(
        self, store: Store, signalwire: SignalWireClient | None = None, *, is_live: bool = True
    ) -> None:
        """Make a dispatcher, which sends late results through `signalwire`.

        Only a live one counts and records its tool calls.
        """
        self.store = store
        self._database = store.database
        self._is_live = is_live
        self._recorder = Recorder(store.journal if is_live else None)
        self._counts = Batcher(metrics.count_tool_calls)
        self.anomalies = AnomalyLog()
        self._writes = WriteRunner(store, self._recorder, signalwire, self.anomalies)
        self._turns: WeakValueDictionary[CallKey, asyncio.Lock] = WeakValueDictionary()

    async def dispatch(self, agent: Agent, request: ToolRequest) -> Outcome:
        """Run a tool. Every failure comes back as an outcome that the model can act on."""
        began, at = monotonic(), time()
        tool, draft = agent.tool(request.tool), StateDraft(self._database, request.key(agent.id))
        outer_secrets = secrets_in_force.set(agent.secrets)
        outer_private = private_in_force.set(draft.private)
        request.exchanges = ExchangeLog() if self._is_live else None
        outer_log = exchange_log.set(request.exchanges)
        try:
            outcome, is_recorded = await self._answer(agent, tool, request, draft)
            seconds = monotonic() - began
            if not is_recorded:
                self._recorder.record(draft.call, request, outcome, at, seconds)
        finally:
            secrets_in_force.reset(outer_secrets)
            private_in_force.reset(outer_private)
            exchange_log.reset(outer_log)
        if self._is_live:
            self._counts.add(((agent.id, tool.name if tool else "", outcome.status), seconds))
        return outcome

    async def close(self, patience: float = 20) -> None:
        await self._writes.close(patience)
        self._recorder.flush()
        self._counts.flush()

    def open_call(self, agent: Agent, call_id: str, parties: Parties) -> Awaitable[Opening]:
        """Return how a call begins: its greeting, prompt and document. It has no state yet."""
        request = ToolRequest("", None, call_id, parties, "", agent.global_data)
        call = self._call(agent, request, StateDraft(self._database, None))
        if agent.document.sends_texts:
            return opened_without_stopped_texts(self._database, open_call(agent, call), agent, call)
        return open_call(agent, call)

    def _call(self, agent: Agent, request: ToolRequest, draft: StateDraft) -> Call:
        """Return what a skill may know of the call that a request belongs to."""
        parties = request.parties
        return Call(
            request.call_id,
            parties.caller,
            request.caller_name,
            parties.dialled,
            parties.outbound,
            request.global_data or NOTHING,
            request.meta_data or NOTHING,
            State(draft),
            _AgentInCall(self, agent, request),
            draft.private,
        )

    async def _answer(
        self, agent: Agent, tool: Tool | None, request: ToolRequest, draft: StateDraft
    ) -> tuple[Outcome, bool]:
        """Return the outcome, and whether it is on the record already, as a write's is."""
        if tool is None and request.tool in _HOOK_NAMES:
            return saying("ok", ""), False
        if tool is None or tool.handler is None:
            return saying("unavailable", f"The tool {request.tool} is no longer available."), False
        with agent.usage:
            try:
                if tool.sensitive:
                    await self._keep_private(tool, request, draft)
                if refusal := _refusal(agent, tool, request):
                    return refusal, False
                if draft.call and tool.takes_call and not request.parties_known:
                    await self._look_up_parties(draft.call, request)
                run = ToolRun(agent, tool, request, draft, self._call(agent, request, draft))
                if tool.writes:
                    return await self._write(run)
                ends = monotonic() + (tool.timeout or DEFAULT_TIMEOUT)
                return await self._read(run, ends) or await self._read_again(run, ends), False
            except BadArguments as error:
                return saying(
                    "invalid", f"{request.tool} was not run: {error}. Fix and retry."
                ), False
            except StoreUnavailable as error:
                log.error("state not saved", tool=request.tool, cause=str(error))
                return saying("refused", NO_STORE), False
            except Exception:
                log.exception("tool crashed", agent=agent.id, tool=request.tool)
                return saying("error", APOLOGY), False

    async def _write(self, run: ToolRun) -> tuple[Outcome, bool]:
        given = read_arguments(run.request.arguments)
        try:
            arguments = _checked(run.tool, given)
        except BadArguments:
            if outcome := await self._writes.answer_resend(run, given):
                return outcome, False
            raise
        return await self.run_write(run, given, arguments), True

    async def run_write(
        self, run: ToolRun, given: dict[str, Any], arguments: dict[str, Any]
    ) -> Outcome:
        """Run a write whose arguments have passed. The playground steps in here, to ask first."""
        return await self._writes.answer(run, given, arguments)

    async def _read_again(self, run: ToolRun, ends: float) -> Outcome:
        """Run a tool again, in its turn, because another tool changed what it read."""
        outcome = None
        if run.draft.call:
            async with self._turns.setdefault(run.draft.call, asyncio.Lock()):
                while outcome is None and monotonic() < ends:
                    outcome = await self._read(run, ends)
        return outcome or saying("timeout", TOO_SLOW)

    async def _read(self, run: ToolRun, ends: float) -> Outcome | None:
        """Run a tool that is not a write, and save its changes. None means its state was stale."""
        tool, draft = run.tool, run.draft
        arguments = _checked(tool, read_arguments(run.request.arguments))
        if tool.uses_state or tool.requires:
            await draft.load()
        outcome = await run.handle(arguments, ends - monotonic())
        if not tool.takes_call:
            return outcome
        changes, new_jobs = draft.changes() if run.keeps_changes else None, run.jobs()
        call = draft.call
        has_changes = call and changes and changes.after != changes.before
        if not (has_changes or new_jobs or (call and draft.has_unsaved_private)):
            return outcome

        def save(sql: Connection) -> bool:
            if call and changes and not changes.save(sql, call, force=False):
                return False
            draft.save_private(sql)
            jobs.add(sql, new_jobs)
            return True

        is_saved = await self._database.write(save, call)
        if new_jobs:
            self.store.jobs_added.set()
        return outcome if is_saved else None

    async def _keep_private(self, tool: Tool, request: ToolRequest, draft: StateDraft) -> None:
        """Store the sensitive arguments first, both as the model gave them and as they are read."""
        try:
            given = read_arguments(request.arguments)
        except BadArguments:  # Text that was cut off may hold them anywhere.
            request.arguments = None
            raise
        forms = [given]
        with suppress(BadArguments):
            forms.append(_checked(tool, given))
        values = [form[name] for form in forms for name in tool.sensitive if name in form]
        if values:
            draft.private.add(tool.sensitive, values)
            await self._database.write(draft.save_private, draft.call)

    async def _look_up_parties(self, key: CallKey, request: ToolRequest) -> None:
        """Call credentials carry the parties. Without them, the call's record may know."""
        found = self.store.journal.parties(key)
        if not found:
            with suppress(StoreUnavailable):
                found = await self._database.read(partial(read_parties, call=key), _LOOKUP_SECONDS)
        if found and found.dialled:
            request.parties = found


def _refusal(agent: Agent, tool: Tool, request: ToolRequest) -> Outcome | None:
    if request.active is not None and request.tool not in request.active:
        return saying("unavailable", f"The tool {request.tool} is not active at this point.")
    if missing := agent.missing_env.get(tool.skill):
        needs = " and ".join(missing)
        return saying("unconfigured", f"{tool.name} is not configured: it needs {needs}.")
    return None


def _checked(tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
    return tool.parameters.validate(without_again(tool, given) if AGAIN in given else given)


class _AgentInCall(msgspec.Struct):
    """This is `call.agent`, through which a tool reaches the rest of its agent."""

    _dispatcher: Dispatcher
    _agent: Agent
    _request: ToolRequest

    @property
    def skills(self) -> Mapping[str, Skill]:
        return self._agent.skills

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self._agent.tools

    @property
    def contexts(self) -> Mapping[str, Context]:
        return self._agent.contexts

    async def run(
        self, tool: str, arguments: object, global_data: Mapping[str, Any] | None = None
    ) -> Outcome:
        target = self._agent.tool(tool)
        if target and target.secure and not self._request.trusted:
            return saying("unavailable", f"The tool {tool} is not available.")
        data = self._request.global_data if global_data is None else global_data
        request = replace(
            self._request, tool=tool, arguments=arguments, global_data=data, active=None
        )
        return await self._dispatcher.dispatch(self._agent, request)

    def url_of(self, agent: str) -> str:
        link = self._request.link
        if link and (url := link(agent, self._request)):
            return url
        raise ToolError(f"The agent {agent} cannot be reached from here.")
