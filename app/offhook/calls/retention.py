"""Closes calls whose report never came, and deletes those past their retention."""

import asyncio
from contextlib import suppress
from functools import partial
from time import time

from offhook.calls.reports import targets
from offhook.loading.agent import Agent
from offhook.loading.reloader import Reloader
from offhook.store import erasure, outbox
from offhook.store.calls import close_unreported
from offhook.store.database import Database, StoreUnavailable
from offhook.store.drivers import Connection

UPKEEP_SECONDS = 60
REPORT_GRACE = 600
"""How long after the longest possible call its report is still waited for."""

_DAY = 86_400


async def keep_up(database: Database, reloader: Reloader) -> None:
    while True:
        for agent in reloader.agents():
            with suppress(StoreUnavailable):
                await tidy(database, agent)
        await asyncio.sleep(UPKEEP_SECONDS)


async def tidy(database: Database, agent: Agent) -> None:
    config = agent.config
    over = time() - config.longest_call - REPORT_GRACE

    def close_a_batch(sql: Connection) -> bool:
        closed = close_unreported(sql, agent.id, over, database.driver.skip_locked)
        for call in closed:
            outbox.enqueue(sql, call, "", targets(config))
        return bool(closed)

    while await database.write(close_a_batch):
        pass
    if agent.has_open_tools:
        await database.write(partial(erasure.erase_unrecorded_writes, agent=agent.id, before=over))
    if config.retention_days:
        before = min(time() - config.retention_days * _DAY, over)
        while await database.write(partial(erasure.erase_older, agent=agent.id, before=before)):
            pass
