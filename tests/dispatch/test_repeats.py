"""Two writes are the same if they would do the same. Where that is unclear, the model is asked."""

import asyncio
import json
from functools import partial

import pytest
from aiohttp import web

from offhook import Call, ConfigError, Harness, Skill, ToolError, tool
from offhook.store import ledger
from offhook.store.database import CallKey, StoreUnavailable
from offhook.store.erasure import erase
from tests.support.custom_tools import with_skills, with_tool
from tests.support.server import write
from tests.support.waiting import wait_for


def posting(url, name="act", body=None, **more):
    request = {
        "method": "POST",
        "url": f"{url}/{name}",
        "json": body or {"slot": "{{ args.slot }}"},
    }
    usual = {"name": name, "description": "Acts.", "parameters": ["slot"], "response": "Sent."}
    return usual | {"request": request} | more


def remembering(name):
    parameters = ["value"]
    return {
        "name": "keep",
        "description": "Keeps.",
        "parameters": parameters,
        "save": {name: "{{ args.value }}"},
    }


def paths(upstream):
    return [seen.path[1:] for seen in upstream.requests]


def is_offer(outcome):
    return outcome.status == "repeated" and "again: true" in outcome.response


async def test_a_repeat_after_another_write_is_offered_and_again_runs_it(upstream):
    async with with_tool(posting(upstream.url, "cancel"), **posting(upstream.url)) as harness:
        await harness.call("act", slot="a")
        await harness.call("cancel", slot="a")
        offer = await harness.call("act", slot="a")
        assert is_offer(offer) and 'After it came cancel {"slot":"a"}' in offer.response
        assert (await harness.call("act", slot="a", again=True)).status == "ok"
        assert (await harness.call("act", slot="a", again=True)).status == "repeated"
    assert paths(upstream) == ["act", "cancel", "act"]


async def test_again_is_not_an_answer_to_an_offer_that_never_arrived(upstream):
    async with with_tool(**posting(upstream.url)) as harness:
        await harness.call("act", slot="a")
        await harness.call("act", slot="b")
        for _ in range(2):
            asked = {"slot": "a", "again": True}
            assert is_offer(await harness.conversation.run("act", asked, lose_reply=True))
    assert len(upstream.requests) == 2


async def test_a_value_that_only_the_response_reads_does_not_make_a_new_write(upstream):
    async with with_tool(
        remembering("name"), **posting(upstream.url, response="{{ state.name }}")
    ) as harness:
        for name in ("Ann", "Anne"):
            await harness.call("keep", value=name)
            await harness.call("act", slot="a")
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("name", ["access_token", "ticket"])
async def test_a_renewed_credential_does_not_make_a_new_write(upstream, name):
    spec = posting(upstream.url)
    credential = f"{{{{ state.{name} }}}}"
    spec["request"] |= {"headers": {"Authorization": credential}, "query": {"t": credential}}
    async with with_tool(remembering(name), **spec) as harness:
        for token in ("first-token", "second-token"):
            await harness.call("keep", value=token)
            await harness.call("act", slot="a")
    assert len(upstream.requests) == 1


async def test_the_clock_and_the_idempotency_key_do_not_make_a_new_write(upstream):
    body = {"at": "{{ now }}", "key": "{{ call.idempotency_key }}", "all": "{{ global_data }}"}
    async with with_tool(**posting(upstream.url, body=body)) as harness:
        await harness.call("act")
        await harness.advance(60)
        assert (await harness.call("act")).status == "repeated"


async def test_changed_global_data_makes_a_new_request_and_a_new_text(upstream):
    day = "{{ global_data.day }}"
    skills = {
        "custom_skills": {"tools": [posting(upstream.url, body={"day": day})]},
        "send_sms": {"messages": {"when": f"See you {day}."}},
    }
    async with with_skills(skills) as harness:
        for name in ("Monday", "Tuesday"):
            harness.conversation.global_data["day"] = name
            await harness.call("act")
            assert name in str((await harness.call("send_sms", message="when")).actions)
    assert [seen.json["day"] for seen in upstream.requests] == ["Monday", "Tuesday"]


async def test_a_text_is_not_sent_again_after_another_text():
    async with with_skills(
        {"send_sms": {"messages": {"booked": "Booked.", "map": "Here."}}}
    ) as harness:
        sent = [
            await harness.call("send_sms", message=name) for name in ("booked", "map", "booked")
        ]
    assert ["send_sms" in str(outcome.actions) for outcome in sent] == [True, True, False]


async def test_a_text_that_waits_for_a_lookup_is_told_apart_by_what_it_reads(upstream):
    text = {"send_sms": {"body": "{{ result.ok }} {{ global_data.day }}"}}
    async with with_tool(request=upstream.url, actions=[text], save={"seen": True}) as harness:
        statuses = []
        for day in ("Monday", "Monday", "Tuesday"):
            harness.conversation.global_data["day"] = day
            statuses.append((await harness.call("act")).status)
    assert statuses == ["ok", "repeated", "ok"]


@pytest.mark.parametrize(("identity", "sent"), [(["slot"], 2), ([], 1)])
async def test_identity_names_the_arguments_that_decide(upstream, identity, sent):
    body = {"slot": "{{ args.slot }}", "note": "{{ args.note }}"}
    spec = posting(upstream.url, body=body, parameters=["slot", "note"], identity=identity)
    async with with_tool(**spec) as harness:
        for slot, note in (("a", "x"), ("a", "y"), ("b", "x")):
            await harness.call("act", slot=slot, note=note)
    assert len(upstream.requests) == sent


async def test_identity_must_name_a_parameter(upstream):
    with pytest.raises(ConfigError, match='identity: no parameter "slots"; did you mean "slot"'):
        await with_tool(**posting(upstream.url, identity=["slots"])).__aenter__()


async def test_a_declined_payment_can_be_asked_for_again():
    pay = {"pay": {"payment_connector_url": "https://pay.example.com", "charge_amount": "12.00"}}
    async with with_tool(actions=[pay]) as harness:
        assert (await harness.call("act")).response == "That has been asked for."
        offer = await harness.call("act")
        assert is_offer(offer) and "already asked for" in offer.response
        assert "pay" in str((await harness.call("act", again=True)).actions)


class Shop(Skill):
    def __init__(self):
        super().__init__()
        self.orders, self.keys = [], []

    @tool(writes=True)
    async def order(self, name: str, call: Call) -> str:
        self.orders.append((name, call.state.get("street")))
        return "Ordered."

    @tool
    async def move(self, street: str, call: Call) -> None:
        call.state["street"] = street

    @tool(writes=True, resumable=True)
    async def reserve(self, call: Call) -> str:
        self.keys.append(call.idempotency_key)
        if len(self.keys) == 1:
            raise ToolError("No answer.", uncertain=True)
        return "Reserved."

    @tool
    async def check_pin(self, call: Call) -> str:
        call.state["tries"] = _tries(call) + 1
        raise ToolError("Wrong.")

    @tool
    async def crash(self, call: Call) -> str:
        call.state["tries"] = 99
        raise RuntimeError


def _tries(call):
    return call.state.get("tries", 0)


@pytest.mark.parametrize(("name", "street"), [("ann  lee", "Elm St"), ("Ann Lee", "elm st")])
async def test_a_difference_of_case_or_spacing_is_put_to_the_model(name, street):
    async with Harness(shop := Shop()) as harness:
        await harness.call("move", street="Elm St")
        await harness.call("order", name="Ann Lee")
        await harness.call("move", street=street)
        assert is_offer(await harness.call("order", name=name))
        await harness.call("order", name=name, again=True)
    assert shop.orders == [("Ann Lee", "Elm St"), (name, street)]


async def test_going_back_to_an_earlier_value_is_put_to_the_model():
    async with Harness(shop := Shop()) as harness:
        for street in ("Elm St", "Oak St", "Elm St"):
            await harness.call("move", street=street)
            outcome = await harness.call("order", name="Ann")
    assert is_offer(outcome) and len(shop.orders) == 2


async def test_a_receipt_outlives_the_record_of_its_write():
    async with Harness(shop := Shop()) as harness:
        await harness.call("order", name="Ann")
        call = CallKey(harness.conversation.call_id, harness.agent.id)
        await harness.store.database.write(partial(erase, calls=[call]))
        assert is_offer(await harness.call("order", name="Ann"))
        assert len(shop.orders) == 1
        assert (await harness.call("order", name="Ann", again=True)).status == "ok"


async def test_a_resumable_write_runs_again_under_its_key_and_leaves_the_inbox():
    async with Harness(shop := Shop()) as harness:
        assert (await harness.call("reserve")).status == "unknown"
        assert len(await harness.inbox()) == 1
        assert (await harness.call("reserve")).status == "ok"
        assert (await harness.call("reserve")).status == "repeated"
        assert await harness.inbox() == []
    assert len(shop.keys) == 2 and len(set(shop.keys)) == 1


class Shaky(Skill):
    def __init__(self, first_try):
        super().__init__()
        self.first_try, self.keys = first_try, []

    @tool(writes=True, resumable=True)
    async def reserve(self, call: Call) -> str:
        self.keys.append(call.idempotency_key)
        if len(self.keys) == 1:
            await self.first_try()
        return "Reserved."


async def test_a_resumable_write_that_loses_the_database_asks_to_be_called_again():
    async def lose_the_database():
        raise StoreUnavailable("it is restarting")

    async with Harness(shaky := Shaky(lose_the_database)) as harness:
        assert "Call this tool again" in (await harness.call("reserve")).response
        assert (await harness.call("reserve")).status == "ok"
        assert await harness.inbox() == []
    assert len(set(shaky.keys)) == 1


async def test_a_request_that_sees_a_resumable_write_die_asks_to_be_called_again(monkeypatch):
    began, seen_running, read_again = asyncio.Event(), asyncio.Event(), ledger.read_again
    loop = asyncio.get_running_loop()

    async def die():
        began.set()
        await seen_running.wait()
        raise ToolError("Gone.", uncertain=True)

    def watched(sql, write):
        loop.call_soon_threadsafe(seen_running.set)
        return read_again(sql, write)

    monkeypatch.setattr(ledger, "read_again", watched)
    async with Harness(Shaky(die)) as harness:
        first = asyncio.create_task(harness.call("reserve"))
        await began.wait()
        # With other receipts, the request waits through the ledger, as another replica's would.
        harness.conversation.global_data = {"offhook_receipt_other": "1"}
        assert "Call this tool again" in (await harness.call("reserve")).response
        await first
        assert (await harness.call("reserve")).status == "ok"


async def test_state_is_kept_after_a_tool_error_but_not_after_a_crash():
    async with Harness(Shop()) as harness:
        await asyncio.gather(*(harness.call("check_pin") for _ in range(3)))
        await harness.call("crash")
        assert await harness.state() == {"tries": 3}


async def test_a_resend_is_replayed_even_if_a_reload_made_its_arguments_invalid(upstream, tmp_path):
    def config(*parameters):
        tools = [posting(upstream.url, parameters=["slot", *parameters])]
        return write(
            tmp_path / "a.yaml",
            json.dumps({"prompt": "-", "skills": {"custom_skills": {"tools": tools}}}),
        )

    async with Harness(config=config()) as harness:
        await harness.conversation.run("act", {"slot": "a"}, lose_reply=True)
        config({"name": "name", "required": True})
        await harness.host.load()
        assert (await harness.call("act", slot="a")).status == "replayed"
        assert (await harness.call("act", slot="b")).status == "invalid"


def slowly(status):
    async def answer(request, seen):
        await asyncio.sleep(1)
        return web.json_response({}, status=status)

    return answer


@pytest.fixture
def slow_server(serve, upstream):
    tools = [posting(upstream.url, timeout=0.2), posting(upstream.url, "cancel")]
    account = {"SIGNALWIRE_SPACE": upstream.url, "SIGNALWIRE_PROJECT_ID": "project"}
    yaml = json.dumps({"prompt": "-", "skills": {"custom_skills": {"tools": tools}}})
    return serve(yaml, env=account | {"SIGNALWIRE_API_TOKEN": "rest-token-1"})


def test_a_late_result_carries_its_receipt_and_has_one_entry(slow_server, upstream):
    upstream.script = [slowly(200)]
    phone = slow_server.dial()
    assert "in progress" in phone.says("act", slot="a")
    wait_for(lambda: len(upstream.requests) == 2)
    phone.global_data |= upstream.requests[1].json["params"]["global_data"]
    assert [done["outcome"] for done in slow_server.record(phone.call_id)["tool_calls"]] == ["ok"]
    phone.call("cancel", slot="a")
    assert "again: true" in phone.says("act", slot="a")


def test_a_failure_after_the_caller_has_gone_is_flagged(slow_server, upstream):
    upstream.script = [slowly(409)]
    phone = slow_server.dial()
    phone.call("act", slot="a")
    phone.report()
    record = slow_server.record(phone.call_id, lambda record: record["needs_checking"])
    assert record["problems"] == ["The caller was never told that act failed."]


async def test_a_slow_failure_that_the_model_collects_is_not_flagged(upstream):
    upstream.script = [slowly(409)]
    async with with_tool(**posting(upstream.url, timeout=0.1)) as harness:
        assert (await harness.call("act", slot="a")).status == "in_progress"
        while not await harness.inbox():
            await asyncio.sleep(0.05)
        assert (await harness.call("act", slot="a")).status == "failed"
        assert (await harness.call("act", slot="a")).status == "ok"
        assert await harness.inbox() == []
    assert len(upstream.requests) == 2


async def test_a_write_whose_outcome_cannot_be_stored_is_not_told_as_a_failure(monkeypatch):
    def broken(sql, write):
        raise RuntimeError

    monkeypatch.setattr("offhook.store.ledger.settle", broken)
    async with Harness(shop := Shop()) as harness:
        assert (await harness.call("order", name="Ann")).status == "unknown"
    assert len(shop.orders) == 1


async def test_a_write_that_reads_half_a_character_in_global_data_succeeds():
    code = "return str(len(call.global_data['name']))"
    async with with_tool(writes=True, handler_code=code) as harness:
        harness.conversation.global_data["name"] = "Ann\ud83d"
        assert [(await harness.call("act")).status for _ in range(2)] == ["ok", "repeated"]
