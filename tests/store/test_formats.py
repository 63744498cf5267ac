"""What an earlier release stored, or an operator backed up, opens whole."""

import gzip
import json
import os
import re
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from offhook.store import inbox, jobs
from offhook.store.call_lists import CallSearch, count_calls
from offhook.store.migrations import MIGRATIONS
from tests.fakes.http import FakeHttp
from tests.store import loyalty
from tests.store.saving import (
    BOOKING_YAML,
    DESK,
    FILES,
    FORMATS,
    GENERATED,
    PORTS,
    YAML,
    log_in,
    records,
)
from tests.support import clinic, history, postgres
from tests.support.phone import client
from tests.support.server import ROOT, clean_env, offhook
from tests.support.waiting import wait_for


def restore(name, database_env, folder):
    """Put a saved database in place, and return what was noted beside it."""
    url = database_env.get("OFFHOOK_DATABASE_URL")
    saved = FORMATS / f"{name}-{'postgres' if url else 'sqlite'}.gz"
    data = gzip.decompress(saved.read_bytes())
    if url:
        psql = [postgres.programs() / "psql", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(psql, input=data, check=True, capture_output=True)
    else:
        (folder / ".offhook").mkdir()
        (folder / ".offhook/offhook.db").write_bytes(data)
    return json.loads(saved.with_suffix(".json").read_text())


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def version(request):
    return request.param


@pytest.fixture
def saved(version, database_env, tmp_path):
    return restore(version, database_env, tmp_path)


@pytest.fixture
def upgraded(saved, database_env, serve, upstream):
    return serve(YAML, files=FILES, env=database_env | GENERATED | {"RECEIVER": upstream.url})


def test_a_saved_database_opens_whole(version, saved, database_env, tmp_path):
    exported = offhook("calls", "export", cwd=tmp_path, env=database_env).stdout
    [record], [then] = map(json.loads, exported.splitlines()), saved["records"]
    assert {field: record[field] for field in then} == then
    with closing(history.connect(tmp_path, database_env)) as sql:
        assert sql.run("SELECT name, is_indexed FROM calls") == [("Zoë", 1)]
        assert count_calls(sql, CallSearch(text="zoe okafor bike")) == 1
        if version > 1:
            assert count_calls(sql, CallSearch(outcomes={"booked": True})) == 1
            assert loyalty.cards(sql, "stamp") == loyalty.cards(sql, "noted") == {"saved"}
            assert "thank" in [job.name for job in jobs.waiting(sql, "agent")]
            assert inbox.count_open(sql) == 2


def test_a_saved_databases_logins_still_work(version, saved, upgraded):
    assert log_in(upgraded) == saved["logins"]
    assert client.get(f"{upgraded.base}/api/v1/calls", auth=DESK).is_success == (version > 1)


def test_a_saved_calls_writes_do_not_run_again(saved, upgraded, tmp_path):
    log_in(upgraded)
    phone = upgraded.dial(call_id=saved["records"][0]["call_id"])
    assert phone.says("book", slot="a") == "Booked a."
    assert "check" in phone.says("book", slot="crash")
    assert not clinic.effects(tmp_path)


def test_a_saved_calls_deliveries_can_be_sent_again(saved, upgraded, upstream):
    upgraded.cli("calls", "replay")
    wait_for(lambda: len(upstream.requests) == len(saved["records"][0]["deliveries"]) == 2)


def test_a_call_and_a_delivery_carry_on_through_an_upgrade(database_env, serve, tmp_path):
    then = restore("1-at-work", database_env, tmp_path)
    with FakeHttp(port=PORTS["postgres" if database_env else "sqlite"]) as receiver:
        server = serve(BOOKING_YAML, env=database_env | {"RECEIVER": receiver.url})
        phone = server.dial(call_id="in-progress")
        phone.global_data = then["global_data"]
        assert phone.says("book", slot="lost") == then["lost"] == "Booked lost, reference R-lost."
        for slot in ("lost", "heard"):
            assert re.search(f"(?is)already.*R-{slot}", phone.says("book", slot=slot))
        record = server.record("waiting", lambda record: not record["delivery_failing"])
        assert server.record("in-progress")["state"] == {"booking": "R-lost"}
        server.stop()
    assert [sent["status"] for sent in record["deliveries"]] == ["delivered"]
    assert {seen.path for seen in receiver.requests} == {"/calls"}
    ids = [
        r.headers["webhook-id"] for r in receiver.requests if r.json["data"]["call_id"] == "waiting"
    ]
    assert ids == [then["delivery"]]


def test_the_documented_backup_restores(database_env, serve, tmp_path):
    kind = "PostgreSQL" if database_env else "SQLite"
    page = (ROOT / "docs/operating.md").read_text()
    back_up, restore = re.search(rf"^\| {kind} \| `(.*)` \| `(.*)` \|", page, re.MULTILINE).groups()
    folders = (Path(sys.executable).parent, postgres.programs(), os.environ["PATH"])
    env = clean_env(database_env | {"PATH": os.pathsep.join(map(str, filter(None, folders)))})

    server = serve(loyalty.YAML, files=loyalty.FILES, env=database_env | GENERATED)
    logins = log_in(server)
    phone = server.dial(call_id="before")
    phone.call("stamp", card="before", after=3600)
    phone.report()
    subprocess.run(back_up, shell=True, cwd=tmp_path, env=env, check=True)
    phone.call("stamp", card="after", after=3600)
    server.dial(call_id="after").report()
    server.kill()
    subprocess.run(restore, shell=True, cwd=tmp_path, env=env, check=True)

    assert log_in(server.start()) == logins
    assert [record["call_id"] for record in records(server)] == ["before"]
    with closing(history.connect(tmp_path, database_env)) as sql:
        assert loyalty.cards(sql, "stamp") == {"before"}
        assert [job.name for job in jobs.waiting(sql, "agent")].count("thank") == 1
        assert count_calls(sql, CallSearch(text="bike")) == 1


def test_a_backup_is_private_and_never_empty_or_overwritten(tmp_path):
    assert offhook("backup", "a.db", cwd=tmp_path).returncode == 1
    assert not list(tmp_path.iterdir())
    offhook("url", ".", cwd=tmp_path)
    assert offhook("backup", "a.db", cwd=tmp_path).returncode == 0
    assert stat.S_IMODE((tmp_path / "a.db").stat().st_mode) == 0o600
    assert "exists" in offhook("backup", "a.db", cwd=tmp_path).stderr
    assert (tmp_path / "a.db").stat().st_size
