"""A write that only looks like an earlier one is never reported as done without a way to run it."""

import msgspec
import pytest

from offhook import Call, Harness, Skill, SwaigFunctionResult, tool
from tests.dispatch.test_repeats import is_offer, posting, remembering
from tests.support.custom_tools import with_tool


def two_tools(url, first, second):
    specs = [posting(url), posting(url) | {"name": "other"}]
    for spec, request in zip(specs, (first, second), strict=True):
        spec["request"] |= request
    env = {"SALES_TOKEN": "sales-token-1", "DESK_TOKEN": "desk-token-22"}
    return with_tool(specs[1], env=env, **specs[0])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"headers": {"X-Office": "Salem"}}, {"headers": {"X-Office": "Dover"}}),
        ({}, {"headers": {"X-HTTP-Method-Override": "DELETE"}}),
        ({"query": {"to": "${SALES_TOKEN}"}}, {"query": {"to": "${DESK_TOKEN}"}}),
        ({"headers": {"X-Key": "${SALES_TOKEN}"}}, {"headers": {"X-Key": "${DESK_TOKEN}"}}),
    ],
)
async def test_requests_that_differ_in_a_fixed_header_or_a_key_are_put_to_the_model(
    upstream, first, second
):
    async with two_tools(upstream.url, first, second) as harness:
        await harness.call("act", slot="a")
        assert is_offer(await harness.call("other", slot="a"))
        assert len(upstream.requests) == 1
        assert (await harness.call("other", slot="a", again=True)).status == "ok"


async def test_two_tools_that_send_the_very_same_request_send_it_once(upstream):
    async with two_tools(upstream.url, {}, {}) as harness:
        await harness.call("act", slot="a")
        repeat = await harness.call("other", slot="a")
    assert repeat.status == "repeated" and not is_offer(repeat)


async def test_another_token_in_the_body_is_put_to_the_model(upstream):
    spec = posting(upstream.url, body={"hold": "{{ state.token }}"})
    async with with_tool(remembering("token"), **spec) as harness:
        for held in ("hold-for-monday", "hold-for-tuesday"):
            await harness.call("keep", value=held)
            outcome = await harness.call("act")
        assert is_offer(outcome)
        await harness.call("act", again=True)
    assert upstream.requests[-1].json == {"hold": "hold-for-tuesday"}


@pytest.mark.parametrize(
    ("source", "keeping"),
    [
        ("state", {"save": {"sent": "{{ result.ok }}"}}),
        ("global_data", {"actions": [{"set_global_data": {"sent": "{{ result.ok }}"}}]}),
    ],
)
async def test_a_write_is_not_made_new_by_what_it_saved_itself(upstream, source, keeping):
    spec = posting(upstream.url, body={"all": f"{{{{ {source} }}}}"}, **keeping)
    async with with_tool(**spec) as harness:
        await harness.call("act")
        assert is_offer(await harness.call("act"))
    assert len(upstream.requests) == 1


class Courier(Skill):
    def __init__(self):
        super().__init__()
        self.sent = []

    @tool
    async def move(self, street: str, call: Call) -> None:
        call.state["details"] = {"name": "Ann", "street": street}

    @tool(writes=True)
    async def collect(self, call: Call) -> str:
        self.sent.append(msgspec.json.encode(call.state["details"]))
        return f"Thank you, {call.state['details']['name']}."

    @tool(writes=True)
    async def deliver(self, call: Call) -> str:
        self.sent.append(call.global_data["details"]["day"])
        return "Booked."

    @tool(writes=True)
    async def count(self, call: Call) -> SwaigFunctionResult:
        self.sent.append(seen := call.global_data.get("seen", 0))
        return SwaigFunctionResult("Counted.").set_global_data({"seen": seen + 1})


async def test_a_refusal_that_python_returns_as_data_can_be_tried_again():
    async with with_tool(writes=True, handler_code='return {"success": False}') as harness:
        await harness.call("act")
        offer = await harness.call("act")
        assert is_offer(offer) and "already done" not in offer.response
        assert (await harness.call("act", again=True)).status == "ok"


async def test_a_change_to_a_mapping_that_was_sent_whole_is_put_to_the_model():
    async with Harness(Courier()) as harness:
        for street in ("Elm St", "Oak St"):
            await harness.call("move", street=street)
            outcome = await harness.call("collect")
    assert is_offer(outcome)


async def test_a_change_to_global_data_that_python_read_is_put_to_the_model():
    async with Harness(courier := Courier()) as harness:
        harness.conversation.global_data["details"] = {"day": "Monday"}
        await harness.call("deliver")
        harness.conversation.global_data["weather"] = "fine"
        assert not is_offer(await harness.call("deliver"))
        harness.conversation.global_data["details"] = {"day": "Tuesday"}
        assert is_offer(await harness.call("deliver"))
        await harness.call("deliver", again=True)
    assert courier.sent == ["Monday", "Tuesday"]


async def test_a_write_that_changes_the_global_data_that_it_read_is_not_run_twice():
    async with Harness(courier := Courier()) as harness:
        for _ in range(2):
            await harness.call("count")
    assert courier.sent == [0]
