import os
import resource
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx
import pytest

from tests.support import clinic, postgres
from tests.support.clinic import effects
from tests.support.inbox import end_leases
from tests.support.phone import client, sample
from tests.support.programs import need
from tests.support.waiting import wait_for


@pytest.fixture(params=["postgres stops", "sqlite is locked", "the disk is full"])
def outage(request, serve, tmp_path):
    """A server, and a context in which its database fails."""
    if request.param == "postgres stops":
        need(postgres.programs(), "PostgreSQL")
        cluster = postgres.Cluster().__enter__()
        request.addfinalizer(cluster.__exit__)
        env = {"OFFHOOK_DATABASE_URL": cluster.new_database()}
        server = serve(clinic.YAML, files=clinic.FILES, env=env)
    else:
        need(hasattr(resource, "prlimit"), "Linux")
        server = serve(clinic.YAML, files=clinic.FILES)

    @contextmanager
    def failing():
        if request.param == "postgres stops":
            cluster.stop()
            yield
            cluster.start()
        elif request.param == "sqlite is locked":
            with closing(sqlite3.connect(tmp_path / ".offhook/offhook.db")) as other:
                other.execute("BEGIN IMMEDIATE")
                yield
        else:  # No file can be written past its first bytes, the log included.
            before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100, before[1]))
            yield
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)

    return server, failing


def test_an_outage_stops_only_what_needs_the_database_and_ends_by_itself(outage, tmp_path):
    server, failing = outage
    server.dial().call("count")
    with failing(), ThreadPoolExecutor() as pool:
        phone = server.dial()
        assert phone.says("calculate", expression="1") == "The answer is 1."
        assert phone.says("who") == "+12025550143 to +12025550100"
        book, count = pool.submit(phone.says, "book", slot="a"), pool.submit(phone.says, "count")
        report, ready = pool.submit(phone.report), pool.submit(client.get, f"{server.base}/ready")
        assert "cannot be done right now" in book.result()
        assert "cannot be done right now" in count.result()
        assert (report.result().status_code, ready.result().status_code) == (503, 503)
        assert client.get(f"{server.base}/health").status_code == 200
        assert effects(tmp_path) == []

    wait_for(lambda: client.get(f"{server.base}/ready").status_code == 200)
    assert phone.says("book", slot="a") == "Booked a."
    server.record(phone.call_id, lambda record: record["status"] == "reported")  # With no resend.
    assert phone.report().status_code == 200
    record = server.record(phone.call_id, lambda record: len(record["tool_calls"]) == 6)
    assert len(record["sessions"]) == 1
    assert "calculate" in [done["tool"] for done in record["tool_calls"]]
    assert "database-password" not in server.log


def test_a_write_that_ends_during_an_outage_is_reported_and_not_repeated(outage, tmp_path):
    server, failing = outage
    phone = server.dial()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(phone.send, "book", {"slot": "a", "seconds": 2})
        wait_for(lambda: effects(tmp_path))
        with failing():
            assert first.result().json()["response"] == "Booked a."
            assert phone.call("book", slot="a", seconds=2) == first.result().json()

    wait_for(lambda: "already done" in phone.says("book", slot="a", seconds=2))
    assert len(effects(tmp_path)) == 1


def test_every_acknowledged_report_survives_20_kills_and_is_delivered(replica, upstream):
    server = replica(f"prompt: a\ndeliver: [{{webhook: {{url: '{upstream.url}/calls'}}}}]")
    acknowledged, done = [], threading.Event()

    def stream():
        report = sample("post_prompt")
        for _ in range(20_000):
            report["call_id"] = os.urandom(8).hex()
            with suppress(httpx.TransportError):
                if client.post(f"{server.url}/post_prompt", json=report).is_success:
                    acknowledged.append(report["call_id"])
                    continue
            if done.wait(0.05):
                return

    with ThreadPoolExecutor() as pool:
        streams = [pool.submit(stream) for _ in range(3)]
        try:
            for kill in range(20):
                enough = len(acknowledged) + 5 + kill
                wait_for(lambda enough=enough: len(acknowledged) >= enough)
                server.kill()
                if kill < 19:
                    server.start()
        finally:
            done.set()
            server.kill()
        for finished in streams:
            finished.result()
    end_leases(server)
    server.start()

    stored = server.cli("calls", "list", "--limit", 100_000, "--status", "reported").stdout
    assert all(call_id in stored for call_id in acknowledged)
    delivered = {}

    def all_delivered():
        while upstream.requests:
            seen = upstream.requests.pop()
            delivered.setdefault(seen.json["data"]["call_id"], set()).add(
                seen.headers["webhook-id"]
            )
        return delivered.keys() >= set(acknowledged)

    wait_for(all_delivered, 60)
    assert {len(ids) for ids in delivered.values()} == {1}
