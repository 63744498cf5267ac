"""What is forgotten, past its retention or private does not stay in the store."""

import sqlite3
import zlib
from contextlib import closing
from functools import partial
from time import time

import pytest

from offhook.calls.retention import erase_old_calls, mask_old_calls
from offhook.store import inbox, jobs, ledger, skill_data
from offhook.store.agents import Retention
from offhook.store.call_index import index_calls
from offhook.store.calls import add_private, read_state
from offhook.store.database import CallKey
from offhook.store.erasure import purge
from offhook.store.forgetting import forget_party
from offhook.store.migrations import tables_with
from offhook.store.records import read_record
from tests.store import loyalty
from tests.store.made_up import report, start, use_tool
from tests.support import history
from tests.support.waiting import wait_for

DAY = 86_400
GONE = "+12025550188"
OWNER = skill_data.Owner("agent", "skill")
JOB = jobs.Job("job", "agent", "", "skill", "thank", "", "{}", GONE, "lane", "", 15, 0)
WRITE = ledger.Write("call", 1, "id", "agent", "skill", "book", "{}", *["digest"] * 4)


def everything(sql):
    """Return all that the store holds, as text."""
    rows = [sql.run(f"SELECT * FROM {table}") for table in tables_with("agent")]
    originals = [zlib.decompress(row[0]) for row in sql.run("SELECT original FROM reports")]
    return str([rows, originals]).lower()


def in_files(folder, word):
    return any(word in file.read_bytes().lower() for file in folder.glob("offhook.db*"))


@pytest.fixture
def server(serve, database_env):
    return serve(loyalty.YAML, files=loyalty.FILES, env=database_env)


def test_forget_erases_data_jobs_and_items_and_waits_for_a_running_job(server, tmp_path):
    gone, kept = server.dial(caller=GONE), server.dial()
    kept.call("stamp", card="kept", after=3600)
    gone.call("stamp", card="unmistakable-later", after=3600)
    gone.call("complain", text="Unmistakable")
    with closing(history.connect(tmp_path, server.env)) as sql:
        gone.report()
        wait_for(lambda: sql.run("SELECT 1 FROM call_words"))
        gone.call("stamp", card="unmistakable-now", seconds=3)
        wait_for(lambda: sql.run("SELECT 1 FROM jobs WHERE name = 'thank' AND lease <> ''"))
        said = server.cli("calls", "forget", GONE)
        server.stop()  # A job that was still running would end now.
        assert said.stdout.startswith("Calls erased: 1.\nSkills' values, jobs and inbox items")
        assert "unmistakable" not in everything(sql) and GONE not in everything(sql)
        assert loyalty.cards(sql, "stamp") == {"kept"} and len(sql.run("SELECT 1 FROM jobs")) == 1
    if "OFFHOOK_DATABASE_URL" in server.env:
        assert "until it reuses the space or you run VACUUM FULL" in said.stderr
    else:
        assert not said.stderr and not in_files(tmp_path / ".offhook", b"istakable")


async def test_work_that_outlasts_forget_is_reported_and_brings_nothing_back(database):
    def begin(sql):
        report(sql, start(sql, "call", caller=GONE))
        start(sql, "call", agent="second", caller="", state={"note": "Unmistakable"})
        ledger.append(sql, WRITE._replace(arguments='{"name": "Unmistakable"}'))
        ledger.append(sql, WRITE._replace(call_id="call/open", agent="agent/open"))
        jobs.add(sql, [JOB])
        return jobs.take(sql, "lease", time(), ["agent"], [], 1)

    def end(sql):
        jobs.give_up(sql, attempt, "No.")
        return ledger.settle(sql, WRITE._replace(status="unknown"))

    [attempt] = await database.write(begin)
    assert (await forget_party(database, GONE, wait=0)).is_in_use
    assert not await database.write(end)
    assert not (await database.read(everything)).strip("[], ")


@pytest.mark.parametrize("database_env", [{}])
async def test_a_reader_delays_the_purge_of_the_files_until_it_ends(database, driver, tmp_path):
    await database.write(lambda sql: report(sql, start(sql, "call", caller=GONE), "Unmistakable"))
    await database.write(index_calls)
    with closing(sqlite3.connect(driver.name)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM calls").fetchall()
        erased = await forget_party(database, GONE)
        assert (erased.calls, erased.is_purged) == (1, False)
    assert await purge(database)
    assert not in_files(tmp_path / "data", b"istakable")


async def test_retention_erases_peoples_old_data_and_closed_work_and_nothing_else(database):
    old, coming = time() - 40 * DAY, time() + DAY

    def fill(sql):
        for key, person, needed in (
            ("old", GONE, old),
            ("booked", GONE, coming),
            ("menu", "", old),
        ):
            skill_data.put(sql, OWNER, skill_data.StoredValue(key, "1", person, needed, None))
        jobs.add(sql, [JOB._replace(id=id, due_at=old) for id in ("waiting", "dismissed")])
        for id in ("open", "resolved"):
            inbox.add(sql, inbox.NewItem(id, "agent", "", "message", "Ring back."))
        sql.run("UPDATE jobs SET status = 'dismissed' WHERE id = 'dismissed'")
        sql.run("UPDATE inbox SET resolved_at = ? WHERE id = 'resolved'", old)

    await database.write(fill)
    await erase_old_calls(database, Retention("agent", 3600, 30))
    left = "SELECT key FROM skill_data UNION SELECT id FROM jobs UNION SELECT id FROM inbox"
    rows = await database.read(lambda sql: sql.run(left))
    assert {name for (name,) in rows} == {"booked", "menu", "waiting", "open"}


async def test_a_call_that_is_long_over_is_masked_for_good_and_reads_the_same(database):
    old, retention = time() - 2 * DAY, Retention("agent", 3600, None)

    def fill(sql):
        call = start(sql, "call", at=old, state={"word": "swordfish", "city": "Salem"})
        use_tool(sql, call, "log_in", {"word": "swordfish"}, "Is it Swordfish?", at=old)
        write = WRITE._replace(arguments='{"word":"swordfish"}')
        ledger.append(sql, write)
        result = '{"reply":{"response":"swordfish"}}'
        ledger.settle(sql, write._replace(status="unknown", result=result))
        report(sql, call, "Says swordfish.", said="Swordfish.", outcomes={"word": "swordfish"})
        jobs.add(sql, [JOB._replace(call_id="call", skill="", payload='{"a":"swordfish"}')])
        add_private(sql, call, ["word"], ["swordfish"])
        report(sql, start(sql, "card", at=old, state={"note": "4111 1111 1111 1111"}))
        sql.run("UPDATE reports SET received_at = ?", old)
        report(sql, late := start(sql, "late", at=old, state={"pin": "2468"}))
        add_private(sql, late, ["pin"], ["2468"])
        index_calls(sql)

    await database.write(fill)
    read = partial(read_record, call=CallKey("call", "agent"))
    before = await database.read(read)
    await mask_old_calls(database, retention)
    assert await database.read(read) == before
    held = await database.read(everything)
    assert "salem" in held
    assert not [text for text in ("swordfish", "digest", "4111 1111") if text in held]
    assert await database.read(partial(read_state, call=CallKey("late", "agent"))) == {
        "pin": "2468"
    }
    await database.write(index_calls)
    still = await database.read(
        lambda sql: sql.run("SELECT call_id FROM calls WHERE private <> ''")
    )
    assert still == [("late",)]
