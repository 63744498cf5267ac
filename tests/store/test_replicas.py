"""Replicas that share a store lose nothing, however they die or are connected."""

import asyncio
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from time import time

import httpx
import psycopg
import pytest

from offhook.store.database import StoreUnavailable
from offhook.store.drivers import Sqlite, has_wal_reset_bug
from offhook.store.store import Store
from tests.store import loyalty
from tests.support import history, postgres
from tests.support.programs import need
from tests.support.waiting import wait_for


def two_replicas(serve, yaml, env):
    first = serve(yaml, files=loyalty.FILES, env=env, wait=False)
    return [serve(None, env=env), first.wait()]


def test_twenty_kills_lose_no_job_and_no_event(serve, database_env, upstream, tmp_path):
    deliver = f"deliver: [{{webhook: {{url: '{upstream.url}', events: [stamp.added]}}}}]"
    replicas = two_replicas(serve, loyalty.YAML + deliver, database_env)
    phone, numbers, told, is_over = replicas[0].dial(), count(), set(), threading.Event()

    def keep_stamping():
        while not is_over.wait(0.05):
            number = next(numbers)
            with suppress(httpx.TransportError):
                reply = phone.send("stamp", {"card": str(number)}, via=replicas[number % 2])
                told.update([str(number)] * ("Stamped." in reply.text))

    with closing(history.connect(tmp_path, database_env)) as sql, ThreadPoolExecutor() as pool:
        stamping = pool.submit(keep_stamping)
        try:
            for _ in range(10):
                enough = len(told) + 4
                wait_for(lambda enough=enough: len(told) >= enough)
                for replica in replicas:
                    wait_for(lambda: sql.run("SELECT 1 FROM jobs WHERE leased_until > ?", time()))
                    replica.kill()
                    replica.start(wait=False)
                # This spares the test the wait for the leases of the dead to end.
                sql.run(sql.driver.begin)
                sql.run("UPDATE jobs SET leased_until = 0 WHERE status = 'pending'")
                sql.run("COMMIT")
                for replica in replicas:
                    replica.wait()
        finally:
            is_over.set()
        stamping.result()
        wait_for(lambda: not sql.run("SELECT 1 FROM jobs WHERE status <> 'done'"), 40)
        assert told <= loyalty.cards(sql, "stamp") == loyalty.cards(sql, "thanked")
        delivered = {seen.json["data"]["card"] for seen in upstream.requests}
        assert told <= loyalty.cards(sql, "noted") == delivered


def test_a_thousand_parallel_changes_lose_no_update(serve, database_env):
    replicas = two_replicas(serve, loyalty.YAML, database_env)
    phone = replicas[0].dial()
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda n: phone.call("tally", via=replicas[n % 2]), range(1000))
        assert sorted(int(reply["response"]) for reply in replies) == list(range(1, 1001))


def test_the_store_works_through_pgbouncer_and_leaves_its_sessions_clean(serve, cluster, tmp_path):
    need(postgres.pgbouncer(), "PgBouncer")
    with cluster.pooled(cluster.new_database()) as url:
        env = {"OFFHOOK_DATABASE_URL": url}
        replicas = two_replicas(serve, loyalty.YAML, env)

        def call(number):
            phone = replicas[number % 2].dial()
            return phone.says("stamp", card=f"c{number}"), phone.report().status_code

        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(call, range(60))) == {("Stamped.", 200)}
        with closing(history.connect(tmp_path, env)) as sql:
            wait_for(lambda: len(loyalty.cards(sql, "thanked")) == 60)
        for replica in replicas:
            replica.stop()
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            for session in (one, other):
                setting = session.execute("SHOW idle_in_transaction_session_timeout").fetchone()
                assert setting == ("0",)
                assert not session.execute("SELECT * FROM pg_prepared_statements").fetchall()


async def test_an_sqlite_that_is_too_old_is_refused_before_any_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    async with Store.open(Sqlite(tmp_path)) as store:
        with pytest.raises(StoreUnavailable, match=r"needs SQLite 3\.35 or later"):
            await store.connect()
    assert not list(tmp_path.iterdir())


def test_the_releases_with_the_wal_reset_bug_are_known():
    assert all(map(has_wal_reset_bug, [(3, 40, 1), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)]))
    assert not any(map(has_wal_reset_bug, [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]))


async def test_with_that_bug_no_write_begins_until_a_checkpoint_has_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 51, 2))
    driver = Sqlite(tmp_path)
    async with Store.open(driver) as store:
        await store.connect()
        with closing(driver.connect()) as sql:
            sql.run(driver.begin)
            sql.run("INSERT INTO probe VALUES (1, 'a')")
            # This is the moment after a commit, when SQLite's own lock is free and it checkpoints.
            sql._connection.execute("COMMIT")
            write = store.database.start_write(lambda _: None)
            await asyncio.sleep(0.2)
            assert not write.done()
            sql.run("PRAGMA wal_checkpoint(PASSIVE)")
            await asyncio.wait_for(write, 20)
