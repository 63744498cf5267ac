"""The playground's calls. Each has a database of its own in memory, so it leaves no record."""

import asyncio
import secrets
from collections import OrderedDict, deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any

import msgspec
from fastapi import HTTPException
from starlette.types import ASGIApp

from offhook.dispatch.dispatcher import Dispatcher
from offhook.dispatch.receipts import is_receipt, without_receipts
from offhook.dispatch.replies import saying
from offhook.dispatch.request import ToolRequest
from offhook.dispatch.writes import LONGEST_WRITE
from offhook.llm.chat import Chat, Notice
from offhook.loading.agent import Agent
from offhook.loading.host import AgentHost
from offhook.simulator.conversation import SAMPLE_PARTIES, Conversation
from offhook.skill.outcome import Outcome
from offhook.store.calls import read_state
from offhook.store.database import CallKey
from offhook.store.drivers import Sqlite
from offhook.store.record_types import Line, RecordedToolCall
from offhook.store.store import Store
from offhook.telemetry.redaction import display_json
from offhook.web.console import relay
from offhook.web.console.wording import cut

MOST_REHEARSALS = 16
MOST_TURNS = 200
EVENTS_KEPT = 100

_LONGEST_SHOWN = 16_000
_NOT_ALLOWED = "This was not run: it changes something, and writes are off in this rehearsal."


@dataclass
class Turn:
    """One press of a button."""

    may_write: bool
    ran: list[RecordedToolCall] = field(default_factory=list)

    @property
    def held_back(self) -> list[str]:
        """The writes that it asked for, and that were not run."""
        return list(dict.fromkeys(done.tool for done in self.ran if done.outcome == "held_back"))


@dataclass(frozen=True)
class Question:
    """A try that waits for the operator's word. It can be answered once."""

    tool: str
    arguments: dict[str, Any]
    shown: dict[str, Any]
    writes: list[str]
    id: str = field(default_factory=lambda: secrets.token_hex(8))


# A context variable, so that a write which outlives its request keeps that request's answer.
_turn: ContextVar[Turn] = ContextVar("turn")


class _Watcher(Dispatcher):
    """Holds writes back here, where those that a model or another tool asks for pass too."""

    async def dispatch(self, agent: Agent, request: ToolRequest) -> Outcome:
        tool, turn, began = agent.tool(request.tool), _turn.get(), monotonic()
        if tool and tool.writes and not turn.may_write:
            outcome, status = saying("unavailable", _NOT_ALLOWED), "held_back"
        else:
            outcome = await super().dispatch(agent, request)
            status = outcome.status
        arguments = _shown(request.arguments or {})
        actions = [
            cut(display_json(action), _LONGEST_SHOWN)
            for action in outcome.actions
            if not is_receipt(action)
        ]
        took = (monotonic() - began) * 1000
        turn.ran.append(
            RecordedToolCall(request.tool, None, status, took, arguments, outcome.response, actions)
        )
        return outcome


class Rehearsal:
    def __init__(self, id: str, host: AgentHost, store: Store, caller: str) -> None:
        self.id = id
        self.host = host
        self.events: deque[Line | RecordedToolCall | Notice] = deque(maxlen=EVENTS_KEPT)
        self.dispatcher = _Watcher(store, is_live=False)
        parties = msgspec.structs.replace(SAMPLE_PARTIES, caller=caller or SAMPLE_PARTIES.caller)
        self.conversation = Conversation(host, self.dispatcher, parties=parties)
        self.question: Question | None = None
        self.typed: dict[str, dict[str, str]] = {}
        """Each tool's form, as it was last sent."""
        self.chat: Chat | None = None
        self.chat_may_write = False
        self._store = store
        self._turns = 0
        self._one_at_a_time = asyncio.Lock()

    @asynccontextmanager
    async def turn(self, *, may_write: bool) -> AsyncIterator[Turn]:
        async with self._one_at_a_time:
            if self._turns >= MOST_TURNS:
                raise HTTPException(410, f"A rehearsal ends after {MOST_TURNS} turns.")
            self._turns += 1
            turn = Turn(may_write)
            outer = _turn.set(turn)
            try:
                yield turn
            finally:
                _turn.reset(outer)

    async def run(self, tool: str, arguments: dict[str, Any], *, may_write: bool) -> None:
        """Try a tool. If it would write and may not, ask."""
        async with self.turn(may_write=may_write) as turn:
            self.question = None
            await self.conversation.run(tool, arguments, any_tool=True)
            if turn.held_back:
                self.question = Question(tool, arguments, _shown(arguments), turn.held_back)
            else:
                self.events += turn.ran

    async def data(self) -> dict[str, Any]:
        """What the call carries, fit to be shown."""
        call = CallKey(self.conversation.call_id, self.host.id)
        return {
            "State": _shown(await self._store.database.read(partial(read_state, call=call))),
            "Global data": _shown(without_receipts(self.conversation.global_data)),
        }


class Rehearsals:
    """Those of this process. The one that has been unused longest gives way to a new one."""

    def __init__(self, app: ASGIApp) -> None:
        self.worker = secrets.token_hex(4)
        """Names this process, and begins the id of each of its rehearsals."""
        self._listen = partial(relay.listen, self.worker, app)
        self._listening: asyncio.Task[object] | None = None
        self._open: OrderedDict[str, tuple[Rehearsal, AsyncExitStack]] = OrderedDict()
        self._closing: set[asyncio.Task[None]] = set()

    def find(self, id: str, host: AgentHost) -> Rehearsal | None:
        if id not in self._open or self._open[id][0].host is not host:
            return None
        self._open.move_to_end(id)
        return self._open[id][0]

    async def begin(self, host: AgentHost, caller: str) -> Rehearsal:
        self._listening = self._listening or asyncio.create_task(self._listen())
        await asyncio.shield(self._listening)
        exits = AsyncExitStack()
        store = await exits.enter_async_context(Store.open(Sqlite(None)))
        rehearsal = Rehearsal(f"{self.worker}-{secrets.token_hex(8)}", host, store, caller)
        exits.push_async_callback(rehearsal.dispatcher.close, LONGEST_WRITE)
        self._open[rehearsal.id] = rehearsal, exits
        if len(self._open) > MOST_REHEARSALS:
            _, (_, oldest) = self._open.popitem(last=False)
            task = asyncio.create_task(oldest.aclose())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)
        return rehearsal


def _shown(value: object) -> Any:
    return msgspec.json.decode(display_json(value))
