"""This module plays one turn of a rehearsal on the simulator.

A turn has a database of its own in memory, so the call is never listed, counted or reported.
Skills keep their real data, since a write that the operator allows runs for real.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

import msgspec
from fastapi import HTTPException

from offhook.dispatch.dispatcher import Dispatcher
from offhook.dispatch.receipts import is_receipt
from offhook.dispatch.replies import saying
from offhook.dispatch.request import ToolRequest
from offhook.dispatch.tool_run import ToolRun
from offhook.dispatch.writes import LONGEST_WRITE
from offhook.llm.memory import CallMemory
from offhook.llm.values import Memory
from offhook.loading.agent import Agent
from offhook.loading.host import AgentHost
from offhook.loading.subscriptions import REHEARSAL_PREFIX
from offhook.simulator.conversation import SAMPLE_PARTIES, Conversation
from offhook.skill.outcome import Outcome
from offhook.store.calls import add_private, read_state_and_private
from offhook.store.drivers import Sqlite
from offhook.store.store import Store
from offhook.telemetry.private_values import PrivateValues
from offhook.telemetry.redaction import display_json
from offhook.web.console.rehearsal import (
    LARGEST_REHEARSAL,
    Rehearsal,
    RehearsalEntry,
    RehearsalStore,
)
from offhook.web.console.wording import cut

HELD_BACK = "This was not run: it changes something, and writes are off in this rehearsal."
INTERRUPTED = "The server stopped during the last turn. If that was a write, it may have run."

_EDITED = "The agent was edited. The rehearsal carries on with the new version."
_TOO_LARGE = "This rehearsal has grown too large, so nothing was run. Start over."
_LONGEST_SHOWN = 16_000


class RehearsalDispatcher(Dispatcher):
    """This notes each tool that runs, and holds writes back, whichever tool or model asks."""

    def __init__(self, store: Store, *, may_write: bool) -> None:
        super().__init__(store, is_live=False)
        self._may_write = may_write
        self.ran: list[RehearsalEntry] = []

    async def dispatch(self, agent: Agent, request: ToolRequest) -> Outcome:
        began = monotonic()
        outcome = await super().dispatch(agent, request)
        took = (monotonic() - began) * 1000
        entry = tool_entry(request.tool, request.arguments, outcome.status, outcome.response, took)
        shown = (display_json(action) for action in outcome.actions if not is_receipt(action))
        entry.actions = [cut(action, _LONGEST_SHOWN) for action in shown]
        self.ran.append(entry)
        return outcome

    async def run_write(
        self, run: ToolRun, given: dict[str, Any], arguments: dict[str, Any]
    ) -> Outcome:
        if self._may_write:
            return await super().run_write(run, given, arguments)
        # Nobody should be asked to allow a write whose prerequisites would refuse it anyway.
        await run.draft.load()
        dry_run = msgspec.structs.replace(run, tool=replace(run.tool, handler=_do_nothing))
        outcome = await dry_run.handle(arguments, LONGEST_WRITE)
        return saying("unavailable", HELD_BACK) if outcome.ok else outcome


async def _do_nothing(*_: object) -> None:
    """This stands in for the handler of a write that is held back."""


def tool_entry(
    tool: str, arguments: object, status: str, reply: str, milliseconds: float
) -> RehearsalEntry:
    if reply == HELD_BACK:
        status = "held_back"
    return RehearsalEntry("tool", reply, tool, status, milliseconds, for_display(arguments or {}))


def for_display(value: object) -> Any:
    return msgspec.json.decode(display_json(value))


@asynccontextmanager
async def rehearsal_turn(
    rehearsals: RehearsalStore, rehearsal: Rehearsal, host: AgentHost, *, may_write: bool
) -> AsyncIterator[tuple[Conversation, RehearsalDispatcher]]:
    """Give the call as the last turn left it, and save it afterwards. Hold the lock meanwhile."""
    if len(msgspec.json.encode(rehearsal)) > LARGEST_REHEARSAL:
        raise HTTPException(413, _TOO_LARGE)
    is_edited = rehearsal.version not in ("", host.agent.version)
    if rehearsal.is_running:
        rehearsal.add(RehearsalEntry("failure", INTERRUPTED))
    rehearsal.turns += 1
    if is_edited:
        rehearsal.add(RehearsalEntry("notice", _EDITED))
    rehearsal.version, rehearsal.is_running, rehearsal.pending = host.agent.version, True, None
    await rehearsals.save(rehearsal)

    async with Store.open(Sqlite(None)) as store:
        database, dispatcher = store.database, RehearsalDispatcher(store, may_write=may_write)
        parties = msgspec.structs.replace(SAMPLE_PARTIES, caller=rehearsal.caller)
        call = Conversation(
            host, dispatcher, call_id=REHEARSAL_PREFIX + rehearsal.id, parties=parties
        )
        memory, private = CallMemory(database, call), PrivateValues.decode(rehearsal.private)
        await memory.restore(Memory.model_validate(rehearsal.memory), {})
        await database.write(lambda sql: add_private(sql, call.key, private.names, private.values))
        call.progress = rehearsal.progress or call.progress
        if rehearsal.progress is None or (is_edited and not call.ended):
            await call.answer()
        try:
            yield call, dispatcher
        finally:
            await dispatcher.close(LONGEST_WRITE)
        remembered = await memory.remember()
        _, private = await database.read(partial(read_state_and_private, call=call.key))
    rehearsal.memory = {"state": remembered.state, "writes": remembered.writes}
    rehearsal.progress, rehearsal.private = call.progress, private.encode()
    rehearsal.is_running = False
    await rehearsals.save(rehearsal)
