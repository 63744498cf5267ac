"""These tests book into an outside calendar that fails, and that staff change."""

import asyncio
from datetime import timedelta

import pytest

from offhook import ActionContext
from offhook_skills.appointments import base, staff_calendar
from tests.support.appointments import (
    CALLER,
    OTHER,
    REST,
    MemoryCalendar,
    Salon,
    march,
    reference_in,
)
from tests.support.caldav import radicale  # noqa: F401

BEN = {"Ben": {"calendar": {"caldav": "https://dav.example.com/ben/"}}}


@pytest.fixture
def calendar(monkeypatch):
    memory = MemoryCalendar()
    monkeypatch.setattr(base, "open_calendar", lambda options, agent: memory)
    return memory


@pytest.fixture
async def salon(calendar):
    async with Salon(staff=BEN, remind="24h", env=REST) as running:
        yield running


async def kinds(salon):
    return sorted(item.kind for item in await salon.inbox())


async def test_the_event_follows_a_booking_a_move_and_a_cancellation(salon, calendar):
    reference = reference_in(await salon.book(note="Short"))
    [event] = calendar.created
    assert (event.title, event.description) == (
        "haircut: Jo",
        f"{CALLER}\nShort\nReference {reference}",
    )
    assert (await salon.move("10:15 AM")).ok
    assert (calendar.starts, len(calendar.created)) == ([march(3, 10, 15)], 1)
    assert (await salon.cancel()).ok
    assert calendar.starts == []
    assert (await salon.book("10:15 AM")).ok


async def test_the_calendar_is_read_again_at_the_moment_of_booking(salon, calendar):
    assert "at 10 AM" in await salon.find(day="Wednesday", time="10")
    calendar.add(march(3, 10, 30), 60)
    assert "is not free" in (await salon.book("10 AM")).response
    assert calendar.created == []


async def test_racing_callers_make_one_event(salon, calendar):
    calls = [salon.new_call(f"+120255501{n}") for n in range(10, 30)]
    asked = {"day": "Friday", "time": "10 AM", "name": "Jo"}
    outcomes = await asyncio.gather(*(call.run("book_appointment", asked) for call in calls))
    assert (sum(outcome.ok for outcome in outcomes), len(calendar.created)) == (1, 1)


async def test_a_calendar_that_cannot_be_read_is_never_free(salon, calendar):
    calendar.is_down = True
    assert "cannot be read" in await salon.find()
    assert "cannot be read" in (await salon.book()).response
    assert [row.status for row in await salon.rows()] == ["unknown"]
    assert await kinds(salon) == ["unreadable_calendar"]
    calendar.is_down = False
    assert (await salon.book()).ok
    assert await kinds(salon) == []


async def test_a_calendar_that_hangs_is_not_waited_for(salon, calendar, monkeypatch):
    monkeypatch.setattr(staff_calendar, "READ_SECONDS", 0.01)
    monkeypatch.setattr(calendar, "busy", lambda start, end: asyncio.sleep(60))
    assert "cannot be read" in await salon.find()


async def test_other_staff_are_still_offered_while_one_calendar_is_down(calendar):
    calendar.is_down = True
    async with Salon(staff=BEN | {"Ana": None}) as salon:
        assert "4 PM. The times of Ben cannot be checked" in await salon.find(day="Friday")
        assert "with Ana" in (await salon.book()).response


async def test_a_refused_booking_frees_its_time_and_tells_staff(salon, calendar):
    calendar.faults = ["refuse"]
    assert (await salon.book()).status == "failed"
    assert (await salon.starts(), salon.events, await kinds(salon)) == ([], [], ["failed_booking"])
    assert (await salon.book()).ok


async def test_a_refused_move_keeps_the_old_time(salon, calendar):
    await salon.book()
    calendar.faults = ["refuse"]
    assert (await salon.move("2 PM")).status == "failed"
    assert await salon.starts() == calendar.starts == [march(3, 10)]
    assert "Free" in await salon.find(day="Wednesday", time="2 PM")


@pytest.mark.parametrize("fault", ["lose", "lose reply"])
async def test_a_lost_answer_is_settled_within_the_same_tool_call(salon, calendar, fault):
    calendar.faults = [fault]
    assert (await salon.book()).status == "ok"
    calendar.faults = [fault]
    assert (await salon.move("2 PM")).status == "ok"
    assert (calendar.starts, len(calendar.created), await kinds(salon)) == ([march(3, 14)], 1, [])


async def in_doubt(calendar, fault, write):
    calendar.faults, calendar.goes_down_on_write = [fault], True
    assert (await write).status == "unknown"
    calendar.goes_down_on_write = False


async def test_a_job_finds_that_a_doubtful_booking_went_through(salon, calendar):
    await in_doubt(calendar, "lose reply", salon.book())
    await salon.advance(120)
    assert (await kinds(salon), salon.events) == (["unknown_write"], [])
    calendar.is_down = False
    await salon.advance(600)
    assert (await kinds(salon), salon.event_types) == ([], ["booked"])
    assert [row.status for row in await salon.rows()] == ["booked"]


async def test_a_doubtful_booking_holds_its_time_until_a_job_finds_it_missing(salon, calendar):
    await in_doubt(calendar, "lose", salon.book())
    calendar.is_down = False
    salon.new_call(OTHER)
    assert not (await salon.book()).ok
    await salon.advance(60)
    [item] = await salon.inbox()
    assert (item.kind, item.details["callback"]) == ("failed_booking", CALLER)
    assert (await salon.book()).ok


async def test_the_item_that_takes_a_doubts_place_is_marked_with_its_customer(salon, calendar):
    await in_doubt(calendar, "lose", salon.book())
    calendar.is_down = False
    await salon.advance(60)
    assert [(item.kind, item.person) for item in await salon.inbox()] == [
        ("failed_booking", CALLER)
    ]


@pytest.mark.parametrize("fault", ["lose", "lose reply"])
@pytest.mark.parametrize("wait", [0, 60])
async def test_asking_again_finishes_a_doubtful_booking_once(salon, calendar, fault, wait):
    await in_doubt(calendar, fault, salon.book())
    calendar.is_down = False
    await salon.advance(wait)
    assert (await salon.book()).status == "ok"
    await salon.advance(3_000)
    assert (calendar.starts, salon.event_types) == ([march(3, 10)], ["booked"])
    assert await kinds(salon) == []


@pytest.mark.parametrize(("fault", "hour"), [("lose", 10), ("lose reply", 14)])
async def test_a_doubtful_move_holds_both_times_until_it_is_settled(salon, calendar, fault, hour):
    await salon.book()
    await in_doubt(calendar, fault, salon.move("2 PM"))
    calendar.is_down = False
    salon.new_call(OTHER)
    assert not (await salon.book("10 AM")).ok and not (await salon.book("2 PM")).ok
    await salon.advance(60)
    assert await salon.starts() == calendar.starts == [march(3, hour)]


async def test_cancelling_a_doubtful_booking_removes_its_event(salon, calendar):
    await in_doubt(calendar, "lose reply", salon.book())
    assert (await salon.cancel()).ok
    calendar.is_down = False
    await salon.advance(60)
    assert (calendar.starts, await kinds(salon)) == ([], [])


async def test_a_cancellation_reaches_a_calendar_that_was_down(salon, calendar):
    await salon.book()
    calendar.is_down = True
    assert (await salon.cancel()).ok
    calendar.is_down = False
    await salon.advance(60)
    assert calendar.starts == []


async def test_a_move_to_other_staff_takes_the_event_along(calendar):
    async with Salon(staff=BEN | {"Ana": None}) as salon:
        await salon.book(staff="Ben")
        assert "with Ana" in (await salon.move("10 AM", staff="Ana")).response
        assert calendar.starts == []
        assert "with Ben" in (await salon.move("11 AM", staff="Ben")).response
        assert calendar.starts == [march(3, 11)]


async def test_an_event_that_staff_move_frees_its_old_time(salon, calendar):
    await salon.book()
    calendar.drag(march(20, 15))
    salon.new_call(OTHER)
    assert (await salon.book()).ok
    assert "March 20" not in await salon.new_call().briefing()
    assert "Saturday, March 20 at 3 PM" in await salon.mine()
    assert [event.data["by"] for event in salon.events] == ["caller", "calendar", "caller"]


async def test_an_event_that_staff_delete_is_cancelled_and_gets_no_reminder(salon, calendar):
    await salon.book()
    await salon.advance_to(march(2, 9, 59))
    calendar.events.clear()
    await salon.advance_to(march(3, 9))
    assert (salon.sent, salon.event_types) == ([], ["booked", "cancelled"])
    assert "No appointment lies ahead" in await salon.mine()


@pytest.mark.parametrize("day", [4, 12])
async def test_the_reminder_follows_an_event_that_staff_move(salon, calendar, day):
    await salon.book(day="March 9")
    calendar.drag(march(day, 15))
    await salon.advance_to(march(day - 1, 14, 59))
    assert salon.sent == []
    await salon.advance_to(march(13))
    [text] = salon.runtime.texts.collected
    assert f"March {day} at 3 PM" in text.body


async def test_a_reminder_that_cannot_be_checked_goes_to_a_person(salon, calendar):
    await salon.book()
    calendar.is_down = True
    await salon.advance_to(march(3, 9))
    assert salon.sent == []
    assert any("No reminder was sent" in item.details["error"] for item in await salon.inbox())


async def test_watching_ends_after_the_last_event(salon):
    await salon.book()
    await salon.advance_to(march(4))
    runs = len(salon.finished_jobs)
    await salon.advance(timedelta(days=2))
    assert len(salon.finished_jobs) == runs


async def test_naming_another_calendar_cancels_nothing(salon, calendar):
    await salon.book()
    calendar.events.clear()
    salon.skill.occupancy.calendar_of(
        (await salon.skill.store.read(lambda d: d.between(0, 2**32)))[0].place
    ).digest = "another"
    assert "Wednesday, March 3 at 10 AM" in await salon.mine()
    assert (await salon.move("2 PM")).ok
    assert calendar.starts == [march(3, 14)]


async def test_staff_see_outside_events_as_busy_and_cannot_move_onto_them(salon, calendar):
    reference = reference_in(await salon.book())
    calendar.add(march(3, 14), 60)
    assert [row.title for row in await salon.rows()] == ["Jo: haircut", "Busy"]
    with pytest.raises(Exception, match="That time is taken"):
        await salon.skill.move(ActionContext("kim", reference), march(3, 14, 30))
    await salon.skill.move(ActionContext("kim", reference), march(3, 10, 5))
    assert calendar.starts == [march(3, 10, 5)]


async def test_a_whole_booking_on_radicale_survives_odd_characters_and_staffs_edits(radicale):  # noqa: F811
    dav = radicale.new_calendar()
    async with Salon(calendar=dav.options, remind="24h", env=REST) as salon:
        assert (await salon.book(name="Zo\x01ë; <b>", note="a\x00\uffff\nb")).ok
        assert (await salon.move("2 PM")).ok
        [event] = dav.events()
        assert (event["summary"], event.decoded("dtstart")) == ("haircut: Zo ë; <b>", march(3, 14))

        name = event["uid"].partition("@")[0]
        dav.put(name, dav.request("GET", f"{name}.ics").text.replace("20270303T", "20270305T"))
        assert "Friday, March 5 at 2 PM" in await salon.mine()
        dav.request("DELETE", f"{name}.ics")
        await salon.advance_to(march(6))
        assert (salon.event_types, salon.sent) == (["booked", "moved", "moved", "cancelled"], [])
