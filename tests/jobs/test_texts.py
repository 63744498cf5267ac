from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from offhook import Call, Harness, Skill, tool
from offhook.skill.callbacks import Callback, callback
from offhook.store.texts import set_opted_out
from tests.support.phone import CALLER, DIALLED

CHICAGO = ZoneInfo("America/Chicago")
NOON = datetime(2027, 3, 13, 12, tzinfo=CHICAGO)  # The clocks go forward that night.


class Texter(Skill):
    """Sends texts."""

    async def send(self, body="Hello", **options):
        await self.data.transaction(
            lambda data: data.send_text(to=CALLER, from_=DIALLED, body=body, **options)
        )

    @tool
    def listen(self, call: Call) -> str:
        """Give a callback's URL."""
        return call.callback_url(self.heard, {"line": 2})

    @callback
    async def heard(self, posted: Callback) -> None:
        await self.data.set("heard", posted)


@pytest.fixture
async def harness():
    async with Harness(Texter(), config={"timezone": CHICAGO.key}, now=NOON) as running:
        running.texter = running.agent.skills["texter"]
        yield running


def bodies(harness):
    return [text.body for text in harness.runtime.texts.collected]


async def test_a_key_replaces_or_cancels_a_waiting_text(harness):
    later = NOON + timedelta(hours=1)
    for body, key in [("Monday", "a"), ("Tuesday", "a"), ("Cancelled", "b")]:
        await harness.texter.send(body, at=later, key=key)
    assert await harness.texter.data.transaction(lambda data: data.cancel_text("b"))
    await harness.advance(3599)
    assert bodies(harness) == []
    await harness.advance(2)
    assert bodies(harness) == ["Tuesday"]


async def test_a_daytime_text_waits_for_eight_across_a_change_of_the_clocks(harness):
    await harness.texter.send(at=NOON.replace(hour=21), daytime_only=True)
    await harness.advance(19 * 3600 - 1)
    assert (harness.now.hour, bodies(harness)) == (7, [])
    await harness.advance(2)
    assert bodies(harness) == ["Hello"]


async def test_a_daytime_text_that_expires_in_the_night_is_dropped(harness):
    night = NOON.replace(hour=22)
    await harness.texter.send(at=night, expires_at=night + timedelta(hours=2), daytime_only=True)
    await harness.advance(86_400)
    assert (bodies(harness), await harness.inbox()) == ([], [])


async def test_a_text_that_expired_while_no_server_ran_is_shown_to_a_person(harness):
    await harness.texter.send("Code 4321", expires_at=NOON + timedelta(minutes=5), sensitive=True)
    harness.now += timedelta(hours=1)
    await harness.run_jobs()
    [item] = await harness.inbox()
    assert (item.kind, item.title) == ("failed_text", f"A text to {CALLER} was not sent.")
    assert (bodies(harness), "4321" in str(item.details)) == ([], False)


async def test_a_stop_after_a_text_was_queued_ends_it(harness):
    await harness.texter.send(at=NOON + timedelta(hours=1))
    stop = partial(set_opted_out, person=CALLER, line=DIALLED, is_opted_out=True)
    await harness.store.database.write(stop)
    await harness.advance(7200)
    assert bodies(harness) == []
    assert not await harness.texter.data.read(lambda data: data.may_text(CALLER, DIALLED))
    assert await harness.texter.data.read(lambda data: data.may_text(CALLER, "+12025550101"))


@pytest.mark.parametrize("body", ["", " ", "a" * 1601])
async def test_a_body_that_no_text_can_hold_is_refused_at_once(harness, body):
    with pytest.raises(ValueError, match="1 to 1600"):
        await harness.texter.send(body)


async def test_a_callback_gets_the_posted_json_and_its_call(harness):
    url = (await harness.call("listen")).response
    await harness.runtime.call_back(harness.agent.id, url, {"state": "finished"})
    heard = await harness.texter.data.get("heard")
    assert (heard["data"], heard["context"]) == ({"state": "finished"}, {"line": 2})
    assert (heard["call_id"], heard["person"]) == (harness.conversation.call_id, CALLER)
