"""Runs an agent inside a test or a script: the real dispatcher, no server, and no records."""

import time
from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from offhook.dispatch.dispatcher import Dispatcher
from offhook.loading.agent import Agent
from offhook.loading.host import AgentHost, SharedResources
from offhook.loading.registry import SkillRegistry
from offhook.outbound.client import HttpClient
from offhook.protocol.requests import Parties
from offhook.simulator.conversation import SAMPLE_PARTIES, Conversation
from offhook.skill.outcome import Outcome
from offhook.skill.skill import Skill
from offhook.store.calls import read_state
from offhook.store.database import CallKey
from offhook.store.drivers import Sqlite
from offhook.store.erasure import erase
from offhook.store.store import Store

if TYPE_CHECKING:
    import httpx


class Harness:
    """Use it with `async with`. It starts one call; `new_call` starts another.

    `config` is a YAML file or the same as a dictionary, `skills` are added to it, and those
    in `without` left out. `env` replaces the environment, `transport` the network, `now` the clock.
    Without `caching`, every lookup asks its service again.
    """

    conversation: Conversation
    dispatcher: Dispatcher

    def __init__(
        self,
        *skills: Skill,
        config: str | Path | Mapping[str, Any] | None = None,
        without: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
        transport: "httpx.AsyncBaseTransport | None" = None,
        now: datetime | None = None,
        registry: SkillRegistry | None = None,
        caching: bool = True,
    ) -> None:
        self.now = now
        self._changes = {**dict.fromkeys(without), **{skill.id: skill for skill in skills}}
        self._http = HttpClient(transport, caching=caching)
        self._exits = AsyncExitStack()
        self.host = AgentHost(
            Path(config) if isinstance(config, str | Path) else {"prompt": "-", **(config or {})},
            SharedResources(
                SkillRegistry() if registry is None else registry, self._http, self._clock, env
            ),
        )

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as exits:
            self.store = await exits.enter_async_context(Store.open(Sqlite(None)))
            exits.push_async_callback(self._http.close)
            exits.push_async_callback(self.host.close)
            await self.host.load(self._changes)
            self.dispatcher = Dispatcher(self.store, counted=False, recorded=False)
            exits.push_async_callback(self.dispatcher.close)
            self.new_call()
            self._exits = exits.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    @property
    def agent(self) -> Agent:
        return self.host.agent

    def new_call(
        self,
        caller: str = SAMPLE_PARTIES.caller,
        dialled: str = SAMPLE_PARTIES.dialled,
        caller_name: str = "",
        *,
        outbound: bool = False,
    ) -> Conversation:
        parties = Parties(caller, dialled, outbound)
        self.conversation = Conversation(
            self.host, self.dispatcher, parties=parties, caller_name=caller_name
        )
        return self.conversation

    async def call(self, tool: str, /, **arguments: Any) -> Outcome:
        """Run a tool in the current call, as the model would."""
        return await self.conversation.run(tool, arguments)

    async def state(self) -> dict[str, Any]:
        """The current call's saved state."""
        call = CallKey(self.conversation.call_id, self.agent.id)
        return await self.store.database.read(partial(read_state, call=call))

    async def forget(self, conversation: Conversation) -> None:
        """Drop a finished call's state, so that a long-lived harness does not grow."""
        call = CallKey(conversation.call_id, self.agent.id)
        await self.store.database.write(partial(erase, calls=[call]))

    def _clock(self) -> float:
        return self.now.timestamp() if self.now else time.time()
