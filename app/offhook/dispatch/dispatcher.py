"""The one way that a tool runs, whoever asks: find it, check it, run it, record it."""

import asyncio
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic, time
from typing import Any
from weakref import WeakValueDictionary

from offhook.deadlines import DEFAULT_TIMEOUT
from offhook.dispatch.handler import APOLOGY, NO_STORE, TOO_SLOW, attempt
from offhook.dispatch.idempotency import Claim, is_receipt
from offhook.dispatch.late_results import LateResults
from offhook.dispatch.replies import saying
from offhook.dispatch.request import NOTHING, ToolRequest
from offhook.dispatch.writes import Once, Write
from offhook.errors import ToolError
from offhook.loading.agent import Agent
from offhook.protocol.requests import BadArguments, read_arguments
from offhook.protocol.swml import HOOKS
from offhook.skill.call import Call
from offhook.skill.outcome import Outcome
from offhook.skill.skill import Skill
from offhook.skill.state import Draft, State
from offhook.skill.tool import Tool
from offhook.store.calls import CallUpdate, read_parties
from offhook.store.database import CallKey, StoreUnavailable
from offhook.store.store import Store
from offhook.store.writes import UNRECORDED
from offhook.telemetry import metrics
from offhook.telemetry.log import log
from offhook.telemetry.redaction import scrub_json

LONGEST_WRITE = 300.0
"""Seconds after which a write that is still running is stopped, with an unknown outcome."""

_LONGEST_ENTRY = 64 * 1024
_LOOKUP_SECONDS = 0.25
_HOOK_NAMES = frozenset(HOOKS.values())


class Dispatcher:
    def __init__(
        self,
        store: Store,
        late: LateResults | None = None,
        *,
        counted: bool = True,
        recorded: bool = True,
    ) -> None:
        """A rehearsal is neither `counted` in metrics nor `recorded` as a call's tool calls."""
        self._recorded = recorded
        self._counted = counted
        self._database = store.database
        self._journal = store.journal
        self._once = Once(store.database)
        self._late = late
        self._turns: WeakValueDictionary[CallKey, asyncio.Lock] = WeakValueDictionary()

    async def dispatch(self, agent: Agent, request: ToolRequest) -> Outcome:
        """Every failure comes back as an outcome that the model can act on."""
        began, at = monotonic(), time()
        tool = agent.tool(request.tool)
        with agent.usage:
            try:
                outcome = await self._run(agent, tool, request)
            except BadArguments as error:
                outcome = saying("invalid", f"{request.tool} was not run: {error}. Fix and retry.")
            except StoreUnavailable as error:
                log.error("state not saved", tool=request.tool, cause=str(error))
                outcome = saying("refused", NO_STORE)
            except Exception:
                log.exception("tool crashed", agent=agent.id, tool=request.tool)
                outcome = saying("error", APOLOGY)
        seconds = monotonic() - began
        if self._counted:
            metrics.count_tool_call(agent.id, tool.name if tool else "", outcome.status, seconds)
        self._record(agent, request, outcome, at, seconds)
        return outcome

    async def close(self, patience: float = 20) -> None:
        await self._once.close(patience)

    async def _run(self, agent: Agent, tool: Tool | None, request: ToolRequest) -> Outcome:
        if tool is None and request.tool in _HOOK_NAMES:
            return saying("ok", "")
        if tool is None or tool.handler is None:
            return saying("unavailable", f"The tool {request.tool} is no longer available.")
        if request.active is not None and request.tool not in request.active:
            return saying("unavailable", f"The tool {request.tool} is not active at this point.")
        if missing := agent.missing_env.get(tool.skill):
            needs = " and ".join(missing)
            return saying("unconfigured", f"{tool.name} is not configured: it needs {needs}.")
        arguments = tool.parameters.validate(read_arguments(request.arguments))
        key = request.key(agent.id)
        if key and not request.parties_known and tool.takes_call:
            await self._look_up_parties(key, request)
        if tool.writes:
            return await self._once.answer(self._write(agent, tool, arguments, request, key))
        ends = monotonic() + (tool.timeout or DEFAULT_TIMEOUT)
        outcome = await self._read(agent, tool, arguments, request, key, ends)
        if outcome or not key:
            return outcome or saying("error", APOLOGY)
        # Another tool changed what this one read. It is no write, so it can simply run again.
        async with self._turns.setdefault(key, asyncio.Lock()):
            while not outcome and monotonic() < ends:
                arguments = tool.parameters.validate(read_arguments(request.arguments))
                outcome = await self._read(agent, tool, arguments, request, key, ends)
        return outcome or saying("timeout", TOO_SLOW)

    async def _read(
        self,
        agent: Agent,
        tool: Tool,
        arguments: dict[str, Any],
        request: ToolRequest,
        key: CallKey | None,
        ends: float,
    ) -> Outcome | None:
        """Run a tool that is not a write, and save its state. None if that state went stale."""
        draft = Draft(self._database, key)
        # The first touch of state that was not loaded ahead blocks, so it is remembered.
        if tool.uses_state or tool.requires or tool.name in agent.state_users:
            await draft.load()
        call = self._call(agent, request, draft)
        outcome = await attempt(agent, tool, arguments, call, draft, ends - monotonic())
        if draft.used:
            agent.state_users.add(tool.name)
            save = draft.saver(force=False) if outcome.ok else None
            if save and not await self._database.write(save, key):
                return None
        return outcome

    def _write(
        self,
        agent: Agent,
        tool: Tool,
        arguments: dict[str, Any],
        request: ToolRequest,
        key: CallKey | None,
    ) -> Write:
        began = time()
        ledger_key = key or CallKey(request.call_id or str(uuid.uuid4()), agent.id + UNRECORDED)
        claim = Claim(ledger_key, tool, arguments, request.global_data or NOTHING)
        draft = Draft(self._database, key)
        call = self._call(agent, request, draft)
        call.idempotency_key = claim.attempt.id

        async def ended_late(outcome: Outcome) -> None:
            self._record(agent, request, outcome, time(), time() - began)
            if self._late and key:
                await self._late.send(key.call_id, tool.name, outcome)

        sighting = key and CallUpdate(key, began, request.parties, request.caller_name)
        run = partial(attempt, agent, tool, arguments, call, draft, LONGEST_WRITE)
        return Write(agent, tool, claim, sighting, draft, run, ended_late)

    def _call(self, agent: Agent, request: ToolRequest, draft: Draft) -> Call:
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
            _Switchboard(self, agent, request),
        )

    async def _look_up_parties(self, key: CallKey, request: ToolRequest) -> None:
        """Call credentials carry the parties. Without them, the call's record may know."""
        found = self._journal.parties(key)
        if not found:
            with suppress(StoreUnavailable, TimeoutError):
                query = self._database.read(partial(read_parties, call=key))
                found = await asyncio.wait_for(query, _LOOKUP_SECONDS)
        if found and found.dialled:
            request.parties = found

    def _record(
        self, agent: Agent, request: ToolRequest, outcome: Outcome, at: float, seconds: float
    ) -> None:
        if not (self._recorded and (key := request.key(agent.id))):
            return
        entry = {"arguments": request.arguments, "response": outcome.response}
        if actions := outcome.actions and [a for a in outcome.actions if not is_receipt(a)]:
            entry["actions"] = [_action_name(action) for action in actions]
        detail = scrub_json(entry)
        if len(detail) > _LONGEST_ENTRY:
            detail = scrub_json({name: scrub_json(part)[:8_000] for name, part in entry.items()})
        sighting = CallUpdate(key, at, request.parties, request.caller_name)
        self._journal.ran(sighting, request.tool, outcome.status, seconds * 1000, detail)


@dataclass(slots=True)
class _Switchboard:
    _dispatcher: Dispatcher
    _agent: Agent
    _request: ToolRequest

    @property
    def skills(self) -> Mapping[str, Skill]:
        return self._agent.skills

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self._agent.tools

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


def _action_name(action: dict[str, Any]) -> str:
    """Records name actions only: their values can hold a destination's credentials."""
    with suppress(KeyError, IndexError, TypeError, StopIteration):
        return str(next(iter(action["SWML"]["sections"]["main"][-1])))
    return next(iter(action), "")
