"""This module closes calls whose report never came, and masks and erases old ones."""

from functools import partial
from time import time

from offhook.calls.events import call_completed
from offhook.loading.agent import Agent
from offhook.loading.reloader import Reloader
from offhook.store import agents, erasure, jobs
from offhook.store.agents import Retention
from offhook.store.calls import close_unreported
from offhook.store.database import Database, Query
from offhook.store.drivers import Connection
from offhook.store.masking import mask_finished_calls

RETENTION_SECONDS = 60
REPORT_GRACE = 600
"""A report is still waited for this many seconds after the longest possible call."""

_DAY = 86_400


def retention_of(agent: Agent) -> Retention:
    return Retention(agent.id, agent.config.longest_call, agent.config.retention_days)


async def apply_retention(database: Database, reloader: Reloader) -> None:
    """Look after every agent's calls. One that no server runs keeps its last `retention_days`."""
    running = reloader.agents()
    for agent in running:
        await close_overdue_calls(database, agent)
    gone = await database.read(partial(agents.unseen_since, moment=time() - REPORT_GRACE))
    for retention in {one.agent: one for one in (*gone, *map(retention_of, running))}.values():
        await erase_old_calls(database, retention)
        await mask_old_calls(database, retention)
    await database.write(partial(erasure.erase_expired_data, now=time()))
    await erasure.purge(database)


async def close_overdue_calls(database: Database, agent: Agent) -> None:
    over = time() - agent.config.longest_call - REPORT_GRACE

    def close_a_batch(sql: Connection) -> bool:
        closed = close_unreported(sql, agent.id, over)
        for call in closed:
            event = call_completed(call, "", is_reported=False)
            jobs.add(sql, agent.subscriptions.jobs_for(event, time()))
        return bool(closed)

    while await database.write(close_a_batch):
        pass
    if agent.has_open_tools:
        await database.write(partial(erasure.erase_unrecorded_writes, agent=agent.id, before=over))


async def erase_old_calls(database: Database, retention: Retention) -> None:
    if retention.retention_days:
        age = max(retention.retention_days * _DAY, retention.longest_call + REPORT_GRACE)
        agent, before = retention.agent, time() - age
        await _in_batches(database, partial(erasure.erase_older, agent=agent, before=before))
        await database.write(partial(erasure.erase_older_data, agent=agent, before=before))


async def mask_old_calls(database: Database, retention: Retention) -> None:
    """Mask the private values of calls that ended over a day ago.

    A call's credentials outlast it by a day, and a late report must still be masked.
    """
    before = time() - retention.longest_call - _DAY
    await _in_batches(database, partial(mask_finished_calls, agent=retention.agent, before=before))


async def _in_batches(database: Database, remove: Query[int]) -> None:
    """Remove rows a batch at a time, and plan a purge.

    A purge rewrites the whole index of words, so one a day serves for all that is removed.
    """

    def a_batch(sql: Connection) -> int:
        if count := remove(sql):
            erasure.plan_purge(sql, (time() // _DAY + 1) * _DAY)
        return count

    while await database.write(a_batch):
        pass
