"""This module runs an agent inside a test or a script, with no server and no records."""

import time
from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from offhook.config.problems import ConfigError, Problem
from offhook.loading.agent import Agent
from offhook.loading.host import AgentHost
from offhook.loading.registry import SkillRegistry
from offhook.loading.subscriptions import OBSERVER
from offhook.outbound.client import HttpClient
from offhook.protocol.requests import Parties
from offhook.runtime import Runtime
from offhook.simulator.conversation import SAMPLE_PARTIES, Conversation
from offhook.skill.events import Event
from offhook.skill.outcome import Outcome
from offhook.skill.skill import Skill
from offhook.skill.texts import Text
from offhook.store import jobs
from offhook.store.calls import read_state
from offhook.store.drivers import Sqlite
from offhook.store.erasure import erase
from offhook.store.inbox import InboxItem, InboxSearch, list_items
from offhook.store.jobs import Job

if TYPE_CHECKING:
    import httpx


class Harness:
    """This plays calls to a real runtime. Use it with `async with`.

    It starts one call; `new_call` starts another.

    `config` is a YAML file or the same as a dictionary, `skills` are added to it, and those
    in `without` left out. `env` replaces the environment, `transport` the network, `now` the clock.
    Without `caching`, every lookup asks its service again.
    """

    conversation: Conversation
    runtime: Runtime
    host: AgentHost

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
        self.events: list[Event] = []
        """These are the events so far. None of them is delivered."""
        self.finished_jobs: list[Job] = []
        """These are the skills' jobs and event handlers that have succeeded so far."""
        self._exits = AsyncExitStack()
        self._open = partial(
            Runtime.open,
            Path(config) if isinstance(config, str | Path) else {"prompt": "-", **(config or {})},
            Sqlite(None),
            registry=registry,
            env=env,
            http=HttpClient(transport, caching=caching),
            clock=self._clock,
            observer=self._observe,
        )

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as exits:
            self.runtime = await exits.enter_async_context(self._open())
            if not self.runtime.reloader.only:
                raise ConfigError(
                    [Problem(str(self.runtime.reloader.folder), 0, "name one YAML file")]
                )
            self.store, self.host = self.runtime.store, self.runtime.reloader.only
            await self.runtime.load(self._changes)
            self.new_call()
            self._exits = exits.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    @property
    def agent(self) -> Agent:
        return self.host.agent

    @property
    def texts(self) -> list[Text]:
        """These are the texts that skills have sent as jobs so far. None of them goes out."""
        return self.runtime.texts.collected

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
            self.host, self.runtime.dispatcher, parties=parties, caller_name=caller_name
        )
        return self.conversation

    async def call(self, tool: str, /, **arguments: Any) -> Outcome:
        """Run a tool in the current call, as the model would."""
        outcome = await self.conversation.run(tool, arguments)
        await self.run_jobs()
        return outcome

    async def end_call(self, summary: str = "", **summary_arguments: Any) -> dict[str, Outcome]:
        """End the current call with its closing hooks, its report and `call.completed`."""
        outcomes = await self.conversation.end(summary, summary_arguments)
        await self.run_jobs()
        return outcomes

    async def call_back(self, url: str, data: Mapping[str, Any]) -> None:
        """Post to a URL that `call.callback_url` made, as the platform would, and handle it."""
        await self.runtime.call_back(self.agent.id, url, data)

    async def receive_text(
        self, body: str, from_: str = SAMPLE_PARTIES.caller, to: str = SAMPLE_PARTIES.dialled
    ) -> str | None:
        """Play a text to the agent's number, and return the reply to it, if there is one."""
        reply = await self.runtime.receive_text(self.agent.id, from_=from_, to=to, body=body)
        await self.run_jobs()
        return reply

    async def run_jobs(self) -> None:
        """Run the jobs and event handlers that are due. `call` and `advance` do this themselves."""
        if self.store.jobs_added.is_set():  # No worker clears it here, so it means "ever".
            await self.runtime.jobs.run_due()

    async def advance(self, seconds: float | timedelta) -> None:
        """Move the clock forward, stopping to run each job at the time that it falls due."""
        zone = self.host.info.timezone
        length = seconds.total_seconds() if isinstance(seconds, timedelta) else seconds
        end = self._clock() + length
        while self._clock() < end:
            await self.run_jobs()
            _, due = await self.store.database.read(partial(jobs.look_ahead, now=self._clock()))
            # A datetime rounds to a microsecond, which must not leave it short of the job's time.
            self.now = datetime.fromtimestamp(min(due + 1e-6, end) if due else end, zone)
            end = end if due and due < end else self._clock()
        await self.run_jobs()

    async def inbox(self) -> list[InboxItem]:
        """Return the open items that need a person, newest first."""
        return (await self.store.database.read(partial(list_items, search=InboxSearch())))[0]

    async def state(self) -> dict[str, Any]:
        """Return the current call's saved state."""
        return await self.store.database.read(partial(read_state, call=self.conversation.key))

    async def forget(self, conversation: Conversation) -> None:
        """Drop a finished call's state, so that a long-lived harness does not grow."""
        await self.store.database.write(partial(erase, calls=[conversation.key]))

    def _observe(self, job: Job, event: Event | None) -> None:
        if job.skill:
            self.finished_jobs.append(job)
        elif event and job.name == OBSERVER:
            self.events.append(event)

    def _clock(self) -> float:
        return self.now.timestamp() if self.now else time.time()
