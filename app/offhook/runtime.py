"""This module assembles a running Offhook: the store, the agents, the dispatcher and the jobs.

The server, the commands, the harness and scenario tests all run on a `Runtime`. It starts its
parts in order, and stops them in reverse.
"""

import time
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

from offhook.calls.delivery import Deliverer
from offhook.calls.events import read_event
from offhook.calls.incoming_texts import IncomingText, receive_text
from offhook.calls.platform_watch import ANOMALY_SECONDS, REPORT_SWEEP_SECONDS, PlatformWatch
from offhook.calls.recovery import RECOVERY_SECONDS, recover
from offhook.calls.retention import RETENTION_SECONDS, apply_retention
from offhook.dispatch.dispatcher import Dispatcher
from offhook.jobs.callbacks import queue_callback
from offhook.jobs.skill_jobs import run_skill_job
from offhook.jobs.supervisor import Supervisor
from offhook.jobs.texts import TextSender
from offhook.jobs.worker import JobWorker
from offhook.loading.host import AgentHost, Config
from offhook.loading.registry import SkillRegistry
from offhook.loading.reloader import Reloader
from offhook.loading.shared_resources import SharedResources
from offhook.outbound.client import HttpClient
from offhook.skill.callbacks import REHEARSAL_SIGNER
from offhook.skill.events import Event
from offhook.skill.signalwire_account import SignalWireAccount
from offhook.skill.skill import Skill
from offhook.skill.texts import TEXTS
from offhook.store.drivers import Driver
from offhook.store.held_writes import HELD_RETRY_SECONDS
from offhook.store.jobs import Attempt, Job
from offhook.store.store import Store

Observer = Callable[[Job, Event | None], None]
"""This is told of each job that has run, and gets every event in place of its destinations."""


class Runtime:
    """This is everything that it takes to run agents, whatever asks for their tools."""

    def __init__(
        self,
        config: Config,
        shared: SharedResources,
        account: SignalWireAccount | None,
        observer: Observer | None,
    ) -> None:
        self.store = store = shared.store
        self.shared = shared
        self.reloader = Reloader(config, shared)
        signalwire = account.client(shared.http) if account and account.is_complete else None
        self.dispatcher = Dispatcher(store, signalwire, is_live=observer is None)
        self.jobs = JobWorker(store, self.reloader, self._perform, shared.clock)
        self.texts = TextSender(store.database, is_live=observer is None)
        self._deliverer = Deliverer(store.database, self.texts)
        self.supervisor = Supervisor()
        self._observer = observer

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        config: Config,
        driver: Driver,
        *,
        registry: SkillRegistry | None = None,
        env: Mapping[str, str] | None = None,
        http: HttpClient | None = None,
        clock: Callable[[], float] = time.time,
        account: SignalWireAccount | None = None,
        observer: Observer | None = None,
    ) -> AsyncIterator["Runtime"]:
        """Assemble a runtime that has loaded nothing yet. `env` replaces the environment.

        With an `observer`, calls are only rehearsed: nothing is counted, recorded or delivered.
        """
        async with AsyncExitStack() as exits:
            store = await exits.enter_async_context(Store.open(driver))
            registry = SkillRegistry() if registry is None else registry
            shared = SharedResources(
                store, registry, http or HttpClient(), clock, env, observer is not None
            )
            runtime = cls(config, shared, account, observer)
            for part in (
                shared.http,
                runtime.reloader,
                runtime.jobs,
                runtime.dispatcher,
                runtime.supervisor,
            ):
                exits.push_async_callback(part.close)
            yield runtime

    async def load(self, changes: Mapping[str, Skill | None] | None = None) -> None:
        """Load the agents. `changes` adds skills to a single agent, or removes them with None."""
        await self.reloader.start(changes)

    def start_background_tasks(self) -> None:
        """Follow edits, run jobs and look after old calls, as a server does."""
        database, supervisor = self.store.database, self.supervisor
        supervisor.start("reload", self.reloader.watch)
        supervisor.start("jobs", self.jobs.run)
        supervisor.repeat("held writes", self.store.held.retry, HELD_RETRY_SECONDS)
        supervisor.repeat("recovery", partial(recover, database, self.reloader), RECOVERY_SECONDS)
        supervisor.repeat(
            "retention", partial(apply_retention, database, self.reloader), RETENTION_SECONDS
        )
        watch = PlatformWatch(database, self.dispatcher.anomalies)
        supervisor.repeat("anomalies", watch.judge_anomalies, ANOMALY_SECONDS)
        supervisor.repeat("reports", watch.look_for_missing_reports, REPORT_SWEEP_SECONDS)

    async def call_back(self, agent: str, url: str, data: Mapping[str, Any]) -> None:
        """In a rehearsal, post to a URL that `call.callback_url` made, and run its handler."""
        if (ticket := REHEARSAL_SIGNER.read(url.rpartition("=")[2], time.time())) is None:
            raise ValueError("this URL was not made by call.callback_url in a rehearsal")
        await queue_callback(self.store, agent, ticket, dict(data), self.shared.clock())
        await self.jobs.run_due()

    async def receive_text(self, agent: str, *, from_: str, to: str, body: str) -> str | None:
        """In a rehearsal, play a text to an agent's number, and return the reply if it gets one."""
        text = IncomingText(uuid.uuid4().hex, from_, to, body)
        return await receive_text(self.store, self.reloader.hosts[agent].agent, text)

    async def _perform(self, host: AgentHost, attempt: Attempt) -> None:
        agent, job = host.agent, attempt.job
        if job.skill == TEXTS:
            await self.texts.run_job(host.info, job)
            return
        queued = await read_event(self.store.database, job) if job.event else None
        if job.event and queued is None:
            return
        if job.skill:
            await run_skill_job(agent, job, queued.event if queued else None)
        elif queued and not self._observer:
            await self._deliverer.deliver(host, attempt, queued)
        if self._observer:
            self._observer(job, queued.event if queued else None)
