"""These play calls from a platform that disagrees with Offhook, and look at the inbox."""

import asyncio
import uuid
from functools import partial
from time import time

import httpx
import pytest

from offhook import Offhook
from offhook.calls.platform_watch import OVERDUE_SECONDS, PlatformWatch
from offhook.dispatch import anomalies
from offhook.protocol import signature
from offhook.protocol.requests import Parties
from offhook.store import inbox
from offhook.store.calls import CallUpdate, note_calls
from offhook.store.database import CallKey
from offhook.store.journal import add_tool_calls
from tests.support import clinic
from tests.support.oracle import ai_of
from tests.support.phone import client, sample, swaig_body
from tests.support.server import PASSWORD, write
from tests.support.waiting import wait_for
from tests.web.console.visitor import visit

KEY = "PSK-signing-key-1"
BASE = "http://127.0.0.1"


class WatchedAgent:
    """This is an agent whose background tasks are stopped, so that a test says when to judge."""

    def __init__(self, app, http):
        self.http = http
        self.store = app.served.store
        self.log = app.served.runtime.dispatcher.anomalies
        self.sql = self.store.database.write

    async def dial(self):
        """Begin a call, and return a function that posts a tool call for it."""
        id, login = str(uuid.uuid4()), ("signalwire", PASSWORD)
        body = b'{"call":{"call_id":"%s"}}' % id.encode()
        signed = {"X-SignalWire-Sha256-Signature": signature.sign(KEY, f"{BASE}/", body)}
        fetched = await self.http.post(f"{BASE}/", content=body, auth=login, headers=signed)
        url = ai_of(fetched.json())["SWAIG"]["defaults"]["web_hook_url"]

        async def post(tool="book", slot="9", *, data=None, url=url, **options):
            body = swaig_body(id, tool, {"slot": slot}, global_data=data or {})
            return await self.http.post(url, json=body, **options)

        return post

    async def write_twice(self, *, echo, slot="10", pause=60):
        post = await self.dial()
        receipt = (await post()).json()["action"][-1]["set_global_data"]
        await self.sql(lambda sql: sql.run("UPDATE ledger SET alive_until = ?", time() - pause))
        await post(slot=slot, data=receipt if echo else None)
        await self.items()

    async def add_calls(self, count, minutes_ago, *, status="open", used_a_tool=False):
        at = time() - minutes_ago * 60
        calls = [CallKey(str(uuid.uuid4()), "agent") for _ in range(count)]

        def add(sql):
            note_calls(sql, [CallUpdate(call, at, Parties()) for call in calls])
            sql.run("UPDATE calls SET status = ? WHERE started_at = ?", status, at)
            add_tool_calls(
                sql, [(*call, at, "who", "ok", 1, "{}") for call in calls if used_a_tool]
            )

        await self.sql(add)

    async def items(self):
        while self.store.journal._writer:  # A call is recorded behind its reply.
            await asyncio.sleep(0.01)
        watch = PlatformWatch(self.store.database, self.log)
        await watch.judge_anomalies()
        await watch.look_for_missing_reports()
        return (await self.sql(partial(inbox.list_items, search=inbox.InboxSearch())))[0]

    async def resolve(self, item):
        await self.sql(partial(inbox.resolve, id=item.id, by="admin"))


@pytest.fixture
async def agent(tmp_path, monkeypatch, database_env):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(anomalies, "CHALLENGE_SECONDS", 0)
    write(tmp_path / "skills/clinic.py", clinic.SKILL)
    env = database_env | {"SWML_BASIC_AUTH_PASSWORD": PASSWORD, "SIGNALWIRE_SIGNING_KEY": KEY}
    app = Offhook(write(tmp_path / "agent.yaml", clinic.YAML), env=env)
    async with app.lifespan(), httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:
        await app.served.runtime.supervisor.close()
        yield WatchedAgent(app, http)


@pytest.mark.parametrize("second_slot", ["9", "10"])
async def test_receipts_missing_in_three_calls_are_shown_once_until_one_comes(agent, second_slot):
    counts = []
    for _ in range(4):
        await agent.write_twice(echo=False, slot=second_slot)
        counts.append(len(items := await agent.items()))
    assert counts == [0, 0, 1, 1]
    assert "swaig_set_global_data" in items[0].details["fix"]
    await agent.write_twice(echo=True)
    assert await agent.items() == []


async def test_lost_replies_parallel_writes_and_scattered_gaps_raise_no_alarm(agent):
    for slot in ("9", "9", "9", "10", "10", "10"):
        await agent.write_twice(echo=False, slot=slot, pause=1)
    assert await agent.items() == []
    for echo in (False, False, True, False, False):
        await agent.write_twice(echo=echo)
    assert await agent.items() == []


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"url": f"{BASE}/swaig"}, "Authorization header"),
        ({"url": f"{BASE}/post_prompt", "auth": ("call", "wrong")}, "SIGNALWIRE_SWAIG_SECRET"),
        ({"headers": {"X-SignalWire-Signature": "0" * 40}}, "SIGNALWIRE_SIGNING_KEY"),
    ],
)
async def test_refusals_in_two_calls_are_shown_and_count_anew_once_resolved(agent, options, fix):
    async def refuse_a_call():
        post = await agent.dial()
        for _ in range(3):
            assert (await post(**options)).status_code in (401, 403)
        return await agent.items()

    assert await refuse_a_call() == []
    [item] = await refuse_a_call()
    assert fix in item.details["fix"]
    await agent.add_calls(3, 40)  # Their missing reports have the same cause.
    assert await refuse_a_call() == [item]
    await agent.resolve(item)
    assert await refuse_a_call() == []
    assert [again.id for again in await refuse_a_call()] == [item.id]


async def test_strangers_and_answered_challenges_raise_no_alarm(agent):
    for number in range(3):
        post = await agent.dial()
        assert (await post(url=f"{BASE}/swaig")).status_code == 401
        assert (await post()).status_code == 200
        for body in (swaig_body(f"guess-{number}", "book"), {}, "call_id"):
            refused = await agent.http.post(f"{BASE}/swaig", json=body, auth=("admin", "guess"))
            assert refused.status_code == 401
    assert await agent.items() == []


async def test_three_overdue_reports_are_shown_until_one_comes(agent):
    await agent.add_calls(2, 50)
    await agent.add_calls(5, OVERDUE_SECONDS / 60 - 5)
    await agent.add_calls(5, 45, status="blocked")
    assert await agent.items() == []
    await agent.add_calls(1, 40, status="unreported")
    [item] = await agent.items()
    assert "offhook doctor" in item.details["fix"]
    await agent.add_calls(1, 1, status="reported")
    assert await agent.items() == []


async def test_callers_who_hang_up_at_once_are_not_taken_for_missing_reports(agent):
    await agent.add_calls(3, 200, used_a_tool=True)
    await agent.add_calls(1, 100, status="reported")
    await agent.add_calls(6, 90)
    assert await agent.items() == []
    await agent.add_calls(3, 80, used_a_tool=True)
    [item] = await agent.items()
    await agent.resolve(item)
    assert await agent.items() == []


def test_a_running_server_shows_the_problem_and_its_fix_in_the_console(serve):
    server = serve("prompt: Hello.\n")
    for phone in (server.dial(), server.dial()):
        server.record(phone.call_id)
        report = sample("post_prompt") | {"call_id": phone.call_id}
        client.post(httpx.URL(phone.report_url).copy_with(password="cut-short"), json=report)

    def shown():
        return " ".join(visit(server).texts(".item"))

    card = wait_for(shown)
    assert all(words in card for words in ("Setup problem", "refused", "SIGNALWIRE_SWAIG_SECRET"))
