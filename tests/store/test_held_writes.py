from contextlib import suppress

from offhook.store.database import StoreUnavailable
from offhook.store.drivers import Sqlite
from offhook.store.store import Store


async def refused():
    raise StoreUnavailable("this one write is refused")


async def test_a_write_that_is_always_refused_holds_up_no_other(tmp_path):
    done = []

    async def write():
        done.append(1)

    async with Store.open(Sqlite(tmp_path)) as store:
        store.held.hold("first", refused, 1)
        store.held.hold("second", write, 1)
        for _ in range(2):
            with suppress(StoreUnavailable):
                await store.held.retry()
        assert done == [1]


async def test_a_held_write_gets_a_last_try_when_the_server_stops(tmp_path):
    done = []

    async def write():
        done.append(await store.database.write(lambda sql: 1))

    async with Store.open(Sqlite(tmp_path)) as store:
        store.held.hold("report", write, 1)
    assert done == [1]
