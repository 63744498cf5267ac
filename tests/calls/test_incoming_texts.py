from functools import partial
from time import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import Harness, Skill, SwaigFunctionResult, Verbatim, tool
from offhook.calls.incoming_texts import understand
from offhook.store import erasure
from tests.support.phone import CALLER, DIALLED

MAP = {"name": "Maple", "skills": {"send_sms": {"messages": {"map": "We are on Elm Street."}}}}


@pytest.mark.parametrize(
    "body",
    ["STOP", " stop. ", "Stop!!", "STOPALL", "Stop all", "opt-out", "ARRÊT", "please stop", "Quit"],
)
def test_a_keyword_stops_texts_however_it_is_typed(body):
    assert understand(body) == ("stop", False)


@pytest.mark.parametrize(
    "body",
    [
        "CANCEL",
        "Please stop texting me",
        "don\u2019t text me again",
        "stop sending me these messages",
        "Take me off your list",
    ],
)
def test_a_stop_that_may_mean_more_also_goes_to_staff(body):
    assert understand(body) == ("stop", True)


@pytest.mark.parametrize(
    "body",
    [
        "Can I stop by at 3?",
        "Cancel my Tuesday please",
        "YES",
        "help me move it",
        "",
        "When start?",
    ],
)
def test_other_words_go_to_staff_and_change_nothing(body):
    assert understand(body) == (None, True)


@given(st.text())
def test_no_text_is_both_unanswered_and_unread(body):
    keyword, is_for_staff = understand(body)
    assert keyword or is_for_staff


async def text(harness, body, from_=CALLER):
    return await harness.runtime.receive_text(harness.agent.id, from_=from_, to=DIALLED, body=body)


async def test_stop_outlasts_retention_and_ends_with_start():
    async with Harness(config=MAP) as harness:
        assert (await text(harness, "STOP")).startswith("Maple: you will get no more texts")
        database = harness.store.database
        await database.write(partial(erasure.erase_older_data, agent="agent", before=time() + 1e9))
        await database.write(partial(erasure.erase_expired_data, now=time() + 1e9))

        refused = await harness.call("send_sms", message="map")
        assert (refused.status, refused.actions) == ("failed", [])
        assert refused.response.startswith("No text was sent")
        await text(harness, "start")
        assert "send_sms" in str((await harness.call("send_sms", message="map")).actions)


class Booker(Skill):
    """Books."""

    @tool(writes=True)
    def book(self, to: str) -> SwaigFunctionResult:
        """Book and confirm."""
        confirm = {"send_sms": {"to_number": Verbatim(to), "from_number": DIALLED, "body": "Hi"}}
        branch = {"cond": [{"when": "true", "then": [confirm, {"sleep": 1}]}]}
        return SwaigFunctionResult("Booked.").swml([confirm]).swml([branch])


@pytest.mark.parametrize("to", [CALLER, "(202) 555-0143", "%{call.from}"])
async def test_no_tool_texts_a_stopped_number_and_the_model_is_told(to):
    async with Harness(Booker()) as harness:
        await text(harness, "STOP")
        booked = await harness.call("book", to=to)
        assert (booked.ok, booked.response[:24]) == (True, "Booked.\nNo text was sent")
        [script] = [str(action) for action in booked.actions if "SWML" in action]
        assert ("send_sms" in script, "sleep" in script) == (False, True)
        assert "send_sms" in str((await harness.call("book", to="+12025550177")).actions)


@pytest.mark.parametrize("place", ["before_ai", "after_ai"])
async def test_the_document_itself_texts_no_stopped_number(place):
    welcome = {"to_number": "%{call.from}", "from_number": DIALLED, "body": "Welcome"}
    alert = welcome | {"to_number": "+12025550177", "body": "Ringing"}
    async with Harness(config={place: [{"send_sms": welcome}, {"send_sms": alert}]}) as harness:
        for keyword, is_sent in (("STOP", False), ("START", True)):
            await text(harness, keyword)
            document = (await harness.new_call().opening()).document(b"https://example.com")
            assert (b"Welcome" in document, b"Ringing" in document) == (is_sent, True)


async def test_a_card_number_in_a_text_is_masked():
    async with Harness() as harness:
        assert await text(harness, "My card is 4111 1111 1111 1111") is None
        [item] = await harness.inbox()
        assert (item.kind, item.person) == ("text", CALLER)
        assert "4111 1111" not in item.details["message"]
