"""These tests run the Cal.com example that the page about appointments describes."""

import pytest

from offhook import Harness
from tests.fakes.cal_com import EVENT_TYPE, KEY, FakeCalCom
from tests.support.appointments import MONDAY
from tests.support.server import ROOT, offhook

CAL_COM = ROOT / "config/examples/cal-com/agent.yaml"
EVE, MORNING, EVENING = (f"2027-03-0{at}:00:00.000Z" for at in ("2T01", "2T15", "3T01"))
JO = {"name": "Jo", "email": "jo@example.com"}


def test_the_cal_com_scenarios_pass_with_no_network(tmp_path):
    done = offhook("test", CAL_COM, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def cal():
    with FakeCalCom([EVE, MORNING, EVENING]) as fake:
        yield fake


@pytest.fixture
async def agent(cal):
    env = {"CAL_API": f"{cal.url}/v2", "CAL_API_KEY": KEY, "CAL_EVENT_TYPE_ID": str(EVENT_TYPE)}
    async with Harness(config=CAL_COM, env=env, now=MONDAY) as harness:
        yield harness


async def test_cal_com_offers_the_whole_local_day_and_no_other(agent):
    assert (await agent.call("find_times", day="tomorrow")).response == (
        f"Free on Tuesday, March 2, 2027: 09:00 AM (id {MORNING}). 07:00 PM (id {EVENING})."
        " No other time is free that day."
    )


async def test_cal_com_books_once_then_moves_and_cancels_the_new_uid(agent, cal):
    for status in ("ok", "repeated"):
        assert (await agent.call("book_appointment", start=MORNING, **JO)).status == status
    assert "2027 at 7:00 PM" in (await agent.call("move_appointment", start=EVENING)).response
    assert cal.booked == [EVENING]
    assert (await agent.call("cancel_appointment")).ok
    assert cal.booked == []


async def test_cal_com_explains_a_time_that_was_just_taken(agent):
    await agent.call("book_appointment", start=MORNING, **JO)
    agent.new_call()
    assert "just taken" in (await agent.call("book_appointment", start=MORNING, **JO)).response


async def test_cal_com_does_not_call_a_pending_booking_confirmed(agent, cal):
    cal.status = "pending"
    said = (await agent.call("book_appointment", start=MORNING, **JO)).response
    assert said.startswith("Asked for, but not yet confirmed")
