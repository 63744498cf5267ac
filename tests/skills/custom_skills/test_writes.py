"""An HTTP write happens once, whatever the upstream and the templates do."""

import asyncio

import pytest
from aiohttp import web

from offhook.dispatch import writes
from tests.fakes.http import FakeHttp, drop, hang, trickle
from tests.support.custom_tools import with_tool
from tests.support.server import free_port


def booking(url, method="POST", **more):
    request = {"method": method, "url": url, "query": {"slot": "{{ args.slot }}"}}
    return with_tool(**{"parameters": ["slot"], "request": request, "response": "Booked."} | more)


async def statuses(harness, times=2):
    return [(await harness.call("act", slot="a")).status for _ in range(times)]


def keys(upstream):
    return [seen.headers.get("Idempotency-Key") for seen in upstream.requests]


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
async def test_a_write_is_sent_once_with_a_key_of_its_own(upstream, method):
    async with booking(upstream.url, method, actions=[{"say": "Done"}]) as harness:
        lost = await harness.conversation.run("act", {"slot": "a"}, lose_reply=True)
        resent, repeated = [await harness.call("act", slot="a") for _ in range(2)]
        await harness.call("act", slot="b")
    assert (resent.status, resent.reply) == ("replayed", lost.reply)
    assert (repeated.status, repeated.actions) == ("repeated", [])
    first, second = keys(upstream)
    assert first and second and first != second


async def test_parallel_requests_share_one_write(upstream):
    async with booking(upstream.url) as harness:
        outcomes = await asyncio.gather(*(harness.call("act", slot="a") for _ in range(10)))
    assert {outcome.response for outcome in outcomes} == {"Booked."}
    assert len(upstream.requests) == 1


async def test_one_day_said_in_two_ways_is_one_write(upstream):
    async with booking(upstream.url, parameters=[{"name": "slot", "type": "date"}]) as harness:
        await harness.call("act", slot="tomorrow")
        assert (await harness.call("act", slot="2027-03-02")).status == "repeated"


@pytest.mark.parametrize(
    ("method", "options", "sent", "has_key"),
    [
        ("GET", {}, 2, False),
        ("POST", {"writes": False}, 2, False),
        ("GET", {"writes": True}, 1, True),
        ("POST", {"repeatable": True}, 2, True),
    ],
)
async def test_the_tool_can_say_what_is_a_write(upstream, method, options, sent, has_key):
    async with booking(upstream.url, method, **options) as harness:
        await statuses(harness)
    assert [bool(key) for key in keys(upstream)] == [has_key] * sent


@pytest.mark.parametrize("status", [400, 409, 429])
async def test_a_refused_write_may_run_again_under_a_new_key(upstream, status):
    upstream.script = [web.Response(status=status)]
    async with booking(upstream.url) as harness:
        assert await statuses(harness, 3) == ["failed", "ok", "repeated"]
    assert len(set(keys(upstream))) == 2


async def test_a_write_that_never_connected_may_run_again():
    port = free_port()
    async with booking(f"http://127.0.0.1:{port}") as harness:
        assert await statuses(harness, 1) == ["failed"]
        with FakeHttp(port=port):
            assert await statuses(harness, 1) == ["ok"]


@pytest.mark.parametrize("answer", [500, 503, 303, drop, hang, trickle])
async def test_a_write_with_an_unknown_outcome_is_never_resent(upstream, answer, monkeypatch):
    monkeypatch.setattr(writes, "LONGEST_WRITE", 1)
    moved = {"Location": "/done"}
    upstream.script = [answer if callable(answer) else web.Response(status=answer, headers=moved)]
    async with booking(upstream.url, errors={"default": "It failed."}) as harness:
        assert "needs checking" in (await harness.call("act", slot="a")).response
        assert await statuses(harness) == ["unknown", "unknown"]
    assert len(upstream.requests) == 1


async def test_a_slow_write_goes_on_and_its_result_is_collected(upstream):
    async def held(request, seen):
        while not released:
            await asyncio.sleep(0.01)
        return web.json_response({"id": 7})

    released, upstream.script = False, [held]
    async with booking(upstream.url, timeout=0.1, save={"id": "{{ result.id }}"}) as harness:
        assert await statuses(harness) == ["in_progress", "in_progress"]
        released = True
        while (outcome := await harness.call("act", slot="a")).status == "in_progress":
            pass
        assert (outcome.response, await harness.state()) == ("Booked.", {"id": 7})
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("body", ['{"other": 1}', '{"id": null}', "<p>Log in</p>", "[" * 5000, ""])
@pytest.mark.parametrize(
    "part", [{"response": "No. {{ result.id }}"}, {"save": {"id": "#{{ result.id }}"}}]
)
async def test_a_write_whose_answer_lacks_its_details_has_an_unknown_outcome(upstream, body, part):
    upstream.script = [web.Response(text=body)]
    async with booking(upstream.url, actions=[{"say": "Thanks"}], **part) as harness:
        outcome = await harness.call("act", slot="a")
        assert (outcome.status, outcome.actions) == ("unknown", [])
        assert await statuses(harness, 1) == ["unknown"]
        assert [item.kind for item in await harness.inbox()] == ["unknown_write"]


async def test_a_write_stands_when_only_an_action_cannot_be_filled(upstream):
    actions = [{"send_sms": {"body": "Booked {{ result.id }}"}}, {"say": "Thanks"}]
    async with booking(upstream.url, actions=actions) as harness:
        outcome = await harness.call("act", slot="a")
    assert outcome.status == "ok"
    assert "send_sms step did not happen: result.id is missing" in outcome.response
    assert [next(iter(action)) for action in outcome.actions] == ["say", "set_global_data"]


@pytest.mark.parametrize(
    ("answer", "options", "words"),
    [
        ({"ok": False, "error": "Taken"}, {}, "The service did not do that. It said: Taken"),
        ({"success": False}, {"errors": {"default": "No luck."}}, "No luck."),
        (
            {"status": "refused"},
            {
                "fail_when": "{{ result.status == 'refused' }}",
                "errors": {200: "{{ result.status }}"},
            },
            "refused",
        ),
    ],
)
async def test_a_200_that_says_no_is_a_failure_and_can_be_retried(upstream, answer, options, words):
    upstream.script = [web.json_response(answer), web.json_response({"status": "booked"})]
    async with booking(upstream.url, **options) as harness:
        outcome = await harness.call("act", slot="a")
        assert (outcome.status, outcome.response) == ("failed", words)
        assert await statuses(harness) == ["ok", "repeated"]


async def test_fail_when_takes_the_place_of_the_usual_flags(upstream):
    upstream.script = [web.json_response({"ok": False})]
    async with booking(upstream.url, fail_when="{{ result.error is defined }}") as harness:
        assert await statuses(harness, 1) == ["ok"]


async def test_a_lookup_may_put_a_false_flag_into_its_own_words(upstream):
    upstream.script = [web.json_response({"ok": False})]
    async with booking(
        upstream.url, "GET", response="{{ 'Free' if result.ok else 'Full' }}"
    ) as harness:
        assert (await harness.call("act", slot="a")).response == "Full"


async def test_a_read_whose_reply_template_fails_says_why_and_saves_nothing(upstream):
    tool = {"response": "{{ result.id }}", "save": {"seen": True}}
    async with booking(upstream.url, "GET", **tool) as harness:
        outcome = await harness.call("act", slot="a")
        assert (outcome.status, await harness.state()) == ("failed", {})
    assert outcome.response == "That could not be done, because result.id is missing."
