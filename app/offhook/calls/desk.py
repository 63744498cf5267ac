"""This module reads and changes calls and the inbox on behalf of one user.

The console, the API and the commands all go through a `Desk`, so they agree on what a user may see.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from time import time

import msgspec

from offhook.calls.replay import replay
from offhook.config.logins import ADMIN_USER
from offhook.loading.agent import Agent
from offhook.loading.reloader import Reloader
from offhook.store import inbox, jobs
from offhook.store.call_lists import (
    CallSearch,
    CallsPage,
    count_calls,
    find_calls,
    list_calls,
    read_listings,
)
from offhook.store.database import CallKey
from offhook.store.drivers import Connection
from offhook.store.inbox import InboxItem, InboxSearch
from offhook.store.job_states import JobState, read_job_states
from offhook.store.record_types import Listing, Record
from offhook.store.records import read_record
from offhook.store.store import Store
from offhook.store.values import optional_datetime

LONGEST_NOTE = 2_000

_NO_CALL = "There is no such call. It may have been erased."


class DeskError(Exception):
    """This refuses a request, in words for the person who made it. `status` is its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class User:
    """This is someone who is logged in: the admin, or a front-desk user of some agents."""

    name: str
    agents: frozenset[str] | None
    """These are the ids of the user's agents. The admin has None, which means all of them."""

    @property
    def is_admin(self) -> bool:
        return self.agents is None

    def sees(self, agent: str) -> bool:
        return self.agents is None or agent in self.agents

    def among(self, wanted: Collection[str] | None) -> Collection[str] | None:
        """Narrow a choice of agents, where None means all, to those that the user may see."""
        return self.agents if wanted is None else [agent for agent in wanted if self.sees(agent)]


ADMIN = User(ADMIN_USER, None)


class AgentSummary(msgspec.Struct):
    """This is an agent as a list shows it."""

    id: str
    name: str
    timezone: str
    loaded_at: datetime | None


@dataclass(frozen=True)
class Desk:
    """This is what one user can read and do. What belongs to others seems not to exist."""

    user: User
    store: Store
    reloader: Reloader | None = None
    """A command that loads no agents leaves this out."""

    def running_agents(self) -> list[Agent]:
        running = self.reloader.agents() if self.reloader else []
        return sorted((one for one in running if self.user.sees(one.id)), key=lambda one: one.id)

    def agent(self, id: str) -> Agent:
        host = self.reloader.serving(id) if self.reloader and self.user.sees(id) else None
        if host is None:
            raise DeskError(404, "No agent with this id is running.")
        return host.agent

    def agents(self) -> list[AgentSummary]:
        hosts = self.reloader.hosts if self.reloader else {}
        return [
            AgentSummary(
                host.id, host.info.name, host.info.timezone.key, optional_datetime(host.loaded_at)
            )
            for host in (hosts[agent.id] for agent in self.running_agents())
        ]

    async def calls(self, search: CallSearch) -> CallsPage:
        allowed = replace(search, agents=self.user.among(search.agents))
        return await self.store.database.read(partial(list_calls, search=allowed))

    async def count_calls(self, search: CallSearch) -> int:
        allowed = replace(search, agents=self.user.among(search.agents))
        return await self.store.database.read(partial(count_calls, search=allowed))

    async def find_calls(self, id_or_start: str, agent: str = "") -> list[CallKey]:
        """Return the calls with this id or, failing that, a few whose id starts so."""
        agents = self.user.among([agent] if agent else None)
        find = partial(find_calls, id_or_start=id_or_start, agents=agents)
        return await self.store.database.read(find)

    async def call(self, id: str, agent: str = "") -> Record:
        """Return a whole call. The agent is needed only for a call that several agents took."""
        if not agent:
            agents = sorted(call.agent for call in await self.find_calls(id) if call.call_id == id)
            if len(agents) > 1:
                raise DeskError(409, f"Several agents took this call. Name one: {agents}.")
            agent = "".join(agents)
        read = partial(read_record, call=CallKey(id, agent))
        if self.user.sees(agent) and (record := await self.store.database.read(read)):
            return record
        raise DeskError(404, _NO_CALL)

    async def send_again(self, id: str, agent: str, job_id: str = "") -> int:
        """Queue a call's deliveries that have not arrived, and return how many they are."""
        if not self.user.sees(agent):
            raise DeskError(404, _NO_CALL)
        # If the call's own agent was renamed, a server with one agent knows what it has become.
        only = self.reloader.only if self.reloader else None
        sender = self.agent(only.id if only else agent)
        if not sender.config.deliver:
            raise DeskError(409, "The agent's YAML has nothing under deliver. Add a destination.")
        again = partial(replay, call=CallKey(id, agent), agent=sender, job_id=job_id)
        count = await self.store.database.write(again)
        self.store.jobs_added.set()
        return count

    async def inbox(self, search: InboxSearch) -> tuple[list[InboxItem], tuple[float, str] | None]:
        """Return a page of items, and the position that the next page continues from, if any."""
        allowed = replace(search, agents=self.user.among(search.agents))
        return await self.store.database.read(partial(inbox.list_items, search=allowed))

    async def item(self, id: str) -> InboxItem:
        return await self.store.database.read(partial(self._own_item, id=id))

    async def resolve(self, id: str, note: str = "") -> InboxItem:
        """Close an item. If someone else already has, their name and note stay."""
        if len(note) > LONGEST_NOTE:
            raise DeskError(400, f"A note may have {LONGEST_NOTE:,} characters at most.")
        note = note.replace("\0", "").strip()
        return await self._change(id, partial(inbox.resolve, by=self.user.name, note=note))

    async def reopen(self, id: str) -> InboxItem:
        return await self._change(id, inbox.reopen)

    async def retry(self, id: str) -> None:
        """Try an item's failed job or delivery again. The item goes once that succeeds."""
        item = await self.item(id)
        if not item.job_id or item.resolved_at:
            raise DeskError(409, "This item has nothing to try again, or is already done.")
        if item.kind == inbox.FAILED_DELIVERY:
            await self.send_again(item.call_id, item.agent, item.job_id)
        else:
            await self.store.database.write(partial(jobs.start_over, id=item.job_id, now=time()))
            self.store.jobs_added.set()

    async def open_count(self, agents: Collection[str] | None = None) -> int:
        count = partial(inbox.count_open, agents=self.user.among(agents))
        return await self.store.database.read(count)

    async def calls_and_jobs_of(
        self, items: Collection[InboxItem]
    ) -> tuple[dict[CallKey, Listing], dict[str, JobState]]:
        """Return the calls and the jobs that some of the user's items are about."""
        calls = {CallKey(item.call_id, item.agent) for item in items if item.call_id}
        ids = {item.job_id for item in items if item.job_id}
        return await self.store.database.read(
            lambda sql: (read_listings(sql, calls), read_job_states(sql, ids))
        )

    async def _change(
        self, id: str, change: Callable[[Connection, str], InboxItem | None]
    ) -> InboxItem:
        def checked(sql: Connection) -> InboxItem:
            before = self._own_item(sql, id)
            return change(sql, id) or before

        return await self.store.database.write(checked)

    def _own_item(self, sql: Connection, id: str) -> InboxItem:
        item = inbox.read_item(sql, id)
        if item is None or not self.user.sees(item.agent):
            raise DeskError(404, "The inbox has no such item.")
        return item
