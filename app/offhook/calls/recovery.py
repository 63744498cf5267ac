"""This module finds the work that a dead process or a removed agent has left, for a person.

The same frequent sweep indexes the calls that have ended.
"""

from time import time

from offhook.calls.retention import retention_of
from offhook.loading.reloader import Reloader
from offhook.store import agents, jobs, ledger
from offhook.store.call_index import index_ended_calls
from offhook.store.database import Database
from offhook.store.drivers import Connection

RECOVERY_SECONDS = 3.0
ABSENCE_SECONDS = 4 * RECOVERY_SECONDS
"""An agent that no server has run for this long is taken for gone, until it comes back."""


async def recover(database: Database, reloader: Reloader) -> None:
    running = [retention_of(agent) for agent in reloader.agents()]
    await database.write(lambda sql: agents.note_running(sql, running))

    def sweep(sql: Connection) -> int:
        now = time()
        jobs.revive(sql, now - ABSENCE_SECONDS, now)
        return jobs.strand(sql, now - ABSENCE_SECONDS) + ledger.flag_abandoned(sql)

    while await database.write(sweep):
        pass
    await index_ended_calls(database, RECOVERY_SECONDS)
