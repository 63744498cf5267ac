"""These look into the store of a real server, from outside it."""

import asyncio
from functools import partial

from offhook.config.environment import Settings
from offhook.store.inbox import InboxSearch, list_items
from offhook.store.store import Store


def in_store(server, query):
    async def run():
        env = server.env | {"OFFHOOK_DATA_DIR": str(server.folder / ".offhook")}
        async with Store.open(Settings.from_env(env).driver()) as store:
            return await store.database.write(query)

    return asyncio.run(run())


def open_items(server):
    return in_store(server, partial(list_items, search=InboxSearch()))[0]


def end_leases(server):
    """Spare a test the wait until the leases on a dead process's jobs and writes run out."""
    expire = "UPDATE ledger SET alive_until = started_at WHERE status = 'running'"
    in_store(server, lambda sql: sql.run(expire))
    in_store(server, lambda sql: sql.run("UPDATE jobs SET leased_until = 0"))
