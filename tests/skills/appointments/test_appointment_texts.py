"""These tests follow confirmations and reminders."""

import pytest

from offhook_skills.appointments import Appointments
from tests.support.appointments import CALLER, LINE, REST, Salon, march

BOOKED = "Your haircut on Wednesday, March 3 at 10 AM is booked."


async def test_without_credentials_the_confirmation_is_an_action_of_the_call():
    async with Salon(confirm=True, business="Shear Joy") as salon:
        booked = await salon.book()
        assert salon.sent == []
    assert booked.response.endswith("A text is being sent.")
    [verb] = booked.actions[0]["SWML"]["sections"]["main"]
    assert verb["send_sms"] == {
        "to_number": CALLER,
        "from_number": LINE,
        "body": f"Shear Joy: {BOOKED}",
    }


async def test_with_credentials_each_change_is_texted_once():
    async with Salon(confirm=True, env=REST) as salon:
        assert "send_sms" not in str((await salon.book()).actions)
        await salon.book()
        await salon.move("2 PM")
        await salon.cancel()
        assert salon.sent == [
            BOOKED,
            "Your appointment has moved. It is now: haircut on Wednesday, March 3 at 2 PM.",
            "Your haircut on Wednesday, March 3 at 2 PM is cancelled.",
        ]


@pytest.mark.parametrize("env", [{}, REST])
@pytest.mark.parametrize("caller", [CALLER, "anonymous", "sip:jo@example.com"])
async def test_no_text_goes_to_one_who_said_stop_or_has_no_number(env, caller):
    async with Salon(confirm=True, remind="24h", env=env) as salon:
        await salon.runtime.receive_text(salon.agent.id, from_=CALLER, to=LINE, body="STOP")
        before = salon.sent
        salon.new_call(caller)
        booked = await salon.book()
        await salon.advance_to(march(4))
        assert booked.response.endswith("No text can be sent.")
        assert "send_sms" not in str(booked.actions)
        assert salon.sent == before


@pytest.mark.parametrize(
    ("remind", "time", "due"),
    [
        ("24h", "10 AM", march(2, 10)),
        ("3h", "9 AM", march(3, 8)),
        ("2h", "7 AM", march(2, 20, 30)),
        ("12h", "10 AM", march(3, 8)),
    ],
)
async def test_a_reminder_is_sent_once_and_by_day(remind, time, due):
    async with Salon(remind=remind, hours={"daily": "6am-6pm"}, env=REST) as salon:
        await salon.book(time)
        await salon.advance(due.timestamp() - salon.now.timestamp() - 1)
        assert salon.sent == []
        await salon.advance(2)
        assert len(salon.sent) == 1
        await salon.advance_to(march(5))
        [text] = salon.sent
    assert text.startswith(f"Reminder: haircut on Wednesday, March 3 at {time}.")


async def test_a_reminder_follows_a_move_and_a_cancellation():
    async with Salon(remind="24h", env=REST) as salon:
        await salon.book()
        await salon.move("2 PM", "Friday")
        await salon.advance_to(march(4, 15))
        assert ["Friday, March 5 at 2 PM" in text for text in salon.sent] == [True]
        await salon.move("2 PM", "March 10")
        await salon.cancel()
        await salon.advance_to(march(11))
        assert len(salon.sent) == 1


async def test_a_booking_made_inside_the_reminders_time_gets_none():
    async with Salon(remind="3d", env=REST) as salon:
        await salon.book()
        await salon.advance_to(march(4))
        assert salon.sent == []


@pytest.mark.parametrize("before", [None, "2h", "3d"])
async def test_earlier_bookings_follow_a_remind_that_is_set_or_changed(before):
    async with Salon(remind=before, env=REST) as salon:
        await salon.book(day="Friday")
        changed = Appointments(services={"haircut": "45m"}, remind="24h")
        await salon.runtime.load({"appointments": changed})
        await salon.advance_to(march(4, 9, 59))
        assert salon.sent == []
        await salon.advance_to(march(4, 10, 1))
        assert len(salon.sent) == 1
        await salon.advance_to(march(6))
        assert (len(salon.sent), await salon.inbox()) == (1, [])
