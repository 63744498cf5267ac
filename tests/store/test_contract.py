"""Every test here runs on both SQLite and PostgreSQL."""

import asyncio
import stat
from contextlib import AsyncExitStack, closing
from functools import partial
from time import time

import pytest

from offhook import Harness
from offhook.calls.retention import close_overdue_calls, erase_old_calls, retention_of
from offhook.config.environment import Settings
from offhook.protocol.requests import Parties
from offhook.store import deliveries, inbox, jobs, migrations
from offhook.store.agents import Retention
from offhook.store.call_lists import CallSearch, list_calls
from offhook.store.calls import CallUpdate, change_state, note_calls, read_state
from offhook.store.database import CallKey
from offhook.store.records import read_record
from offhook.store.store import Store

CALL = CallKey("call", "agent")
DELIVERY = jobs.Job(
    "id", "agent", "call", "", "webhook", "call.completed", "{}", "", "key", "example.com", 15, 0
)
DAY = 86_400


async def add_calls(database, **ages):
    calls = [
        CallUpdate(CallKey(id, "agent"), time() - age, Parties("+1")) for id, age in ages.items()
    ]
    await database.write(partial(note_calls, updates=calls))


async def listed(database, **search):
    page = await database.read(partial(list_calls, search=CallSearch(**search)))
    return {call.call_id: call.status for call in page.calls}


def test_urgent_items_come_first_over_all_pages(sql):
    for id in "abcde":
        details = '{"urgent":true}' if id in "abd" else r'{"message":"\"urgent\":true"}'
        inbox.add(sql, inbox.NewItem(id, "agent", "", "message", "A message", details))
    pages, after = [], None
    for _ in range(3):
        search = inbox.InboxSearch(before=after, limit=2, urgent_first=True)
        items, after = inbox.list_items(sql, search)
        pages.append("".join(item.id for item in items))
    assert (pages, after) == (["db", "ae", "c"], None)


async def test_replicas_that_start_together_migrate_once_and_agree_on_secrets(driver):
    async with AsyncExitStack() as exits:
        stores = [await exits.enter_async_context(Store.open(driver)) for _ in range(6)]
        await asyncio.gather(*(store.connect(within=20) for store in stores))
        assert len(set(await asyncio.gather(*(store.secret("s") for store in stores)))) == 1


async def test_a_later_migration_keeps_the_data_and_a_failed_one_changes_nothing(
    database, driver, monkeypatch
):
    await add_calls(database, kept=0)
    shipped, added = migrations.MIGRATIONS, "ALTER TABLE calls ADD COLUMN extra TEXT"
    monkeypatch.setattr(migrations, "MIGRATIONS", (*shipped, f"{added}; nonsense"))
    with closing(driver.connect()) as sql, pytest.raises(driver.errors):
        migrations.migrate(sql, driver)
    monkeypatch.setattr(migrations, "MIGRATIONS", (*shipped, added))
    with closing(driver.connect()) as sql:
        migrations.migrate(sql, driver)
        assert sql.run("SELECT call_id, extra FROM calls") == [("kept", None)]


async def test_data_from_a_newer_release_is_refused_untouched(driver, tmp_path):
    with closing(driver.connect()) as sql:
        sql.run("CREATE TABLE offhook_format (version INTEGER)")
        sql.run("INSERT INTO offhook_format VALUES (999)")
    before = {file: file.read_bytes() for file in tmp_path.glob("data/*")}
    async with Store.open(driver) as store:
        with pytest.raises(migrations.NewerFormat, match="format 999"):
            await store.connect()
    assert {file: file.read_bytes() for file in tmp_path.glob("data/*")} == before
    with closing(driver.connect()) as sql:
        assert not sql.run(driver.has_table, "calls")


async def test_files_are_readable_by_their_owner_alone(tmp_path):
    async with Store.open(
        Settings.from_env({"OFFHOOK_DATA_DIR": str(tmp_path / "d")}).driver()
    ) as store:
        await store.connect()
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {"d": 0o700} | {f"offhook.db{end}": 0o600 for end in ("", "-wal", "-shm")}


async def test_one_querys_fault_costs_no_other_in_its_commit(database):
    def add(n, state):
        return {"total": state.get("total", 0) + 10 // n}

    writes = (
        database.write(partial(change_state, call=CALL, change=partial(add, n % 2)), CALL)
        for n in range(40)
    )
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert sum(isinstance(result, ZeroDivisionError) for result in results) == 20
    assert await database.read(partial(read_state, call=CALL)) == {"total": 200}


async def test_a_list_continues_where_its_page_ended(database):
    await add_calls(database, a=3, b=2, c=1)
    first = await database.read(partial(list_calls, search=CallSearch(limit=2)))
    assert [call.call_id for call in first.calls] == ["c", "b"]
    assert list(await listed(database, before=first.next)) == ["a"]
    assert await listed(database, agent="other") == {}


def take(database, lease, later=0):
    return database.write(lambda sql: jobs.take(sql, lease, time() + later, ["agent"], [], 10))


async def test_a_dead_process_loses_its_job_and_its_late_word_is_ignored(database):
    await database.write(partial(jobs.add, jobs=[DELIVERY]))
    taken = await asyncio.gather(*(take(database, "dead") for _ in range(3)))
    [dead] = [attempt for attempts in taken for attempt in attempts]
    [heir] = await take(database, "heir", later=25)
    assert (heir.job.id, heir.number) == (DELIVERY.id, 2)

    await database.write(partial(jobs.finish, attempt=dead))
    await database.write(partial(jobs.give_up, attempt=heir, error="No."))
    assert await database.read(deliveries.depth) == {"pending": 0, "failed": 1}
    assert await database.write(partial(jobs.start_over, id=DELIVERY.id, now=time()))
    assert await database.read(deliveries.depth) == {"pending": 1, "failed": 0}


async def test_a_job_that_is_replaced_while_it_runs_waits_for_that_attempt(database):
    job = DELIVERY._replace(skill="skill", call_id="")
    await database.write(partial(jobs.replace, job=job))
    [first] = await take(database, "first")
    await database.write(partial(jobs.replace, job=job._replace(payload="[2]")))
    assert await take(database, "second") == []
    await database.write(partial(jobs.finish, attempt=first))
    assert [attempt.job.payload for attempt in await take(database, "second")] == ["[2]"]


async def test_a_call_whose_delivery_gave_up_is_kept_until_it_is_dismissed(database):
    async def is_kept():
        await erase_old_calls(database, Retention("agent", 3600, retention_days=3))
        return "call" in await listed(database)

    await add_calls(database, call=4 * DAY)
    await database.write(partial(jobs.add, jobs=[DELIVERY]))
    [attempt] = await take(database, "lease")
    await database.write(partial(jobs.give_up, attempt=attempt, error="No."))
    assert await is_kept()
    await database.write(partial(inbox.resolve, id=DELIVERY.id, by="admin"))
    assert not await is_kept()


async def test_a_call_whose_report_never_comes_is_closed_and_delivered(database):
    await add_calls(database, call=DAY, live=3600)
    async with Harness(config={"deliver": [{"webhook": {"url": "http://127.0.0.1/"}}]}) as harness:
        await close_overdue_calls(database, harness.agent)
        await close_overdue_calls(database, harness.agent)
    assert await listed(database) == {"call": "unreported", "live": "open"}
    record = await database.read(partial(read_record, call=CALL))
    assert [sent.kind for sent in record.deliveries].count("webhook") == 1


async def test_records_stay_until_a_retention_period_is_set_and_they_are_delivered(database):
    await add_calls(database, old=400 * DAY, call=400 * DAY, recent=20 * DAY)
    await database.write(partial(jobs.add, jobs=[DELIVERY]))
    for config, left in (
        ({}, {"old", "call", "recent"}),
        ({"retention_days": 30}, {"call", "recent"}),
    ):
        async with Harness(config=config) as harness:
            await erase_old_calls(database, retention_of(harness.agent))
        assert set(await listed(database)) == left
