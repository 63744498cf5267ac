"""These tests work the diary as staff do, through the desk that the console and the API share."""

import icalendar
import pytest

from offhook.calls import desk_feeds, desk_views
from offhook.calls.desk import ADMIN, Desk, DeskError
from offhook_skills.appointments import Appointments
from tests.support.appointments import OTHER, REST, Salon, march, reference_in

TWO = ["Ana", "Ben"]


def desk_of(salon):
    return Desk(ADMIN, salon.store, salon.runtime.reloader)


async def act(salon, action, row="", **arguments):
    offer = desk_views.find_action(desk_of(salon), salon.agent.id, "appointments", action)
    said = await desk_views.run_action(desk_of(salon), offer, arguments, row=row)
    await salon.run_jobs()
    return said


async def test_the_week_shows_who_is_coming():
    async with Salon(staff=TWO) as salon:
        reference = reference_in(await salon.book(staff="Ben"))
        [view] = desk_views.views(desk_of(salon))
        [row] = (await desk_views.read_view(view, {})).rows
        assert (await desk_views.read_view(view, {"staff": "Ana"})).rows == []
    assert (row["reference"], row["title"], row["staff"]) == (reference, "Jo: haircut", "Ben")
    assert row["start"] == "2027-03-03T10:00:00-06:00"


async def test_staff_add_outside_the_hours_and_the_customer_can_then_ring_about_it():
    async with Salon(staff=TWO, confirm=True, env=REST, **{"from": "+12025550100"}) as salon:
        form = {
            "name": "Sam",
            "start": "2027-03-07T18:10",
            "service": "haircut",
            "phone": "(202) 555-0144",
        }
        assert (
            await act(salon, "add", **form)
            == "Booked: haircut with Ana on Sunday, March 7 at 6:10 PM."
        )
        with pytest.raises(DeskError, match="They already have a haircut"):
            await act(salon, "add", **form)
        salon.new_call(OTHER)
        assert "Sam: haircut with Ana, Sunday, March 7 at 6:10 PM" in await salon.mine()
        assert [text.to for text in salon.runtime.texts.collected] == [OTHER]


async def test_adding_a_customer_without_a_number_twice_books_once():
    async with Salon(staff=TWO) as salon:
        form = {"name": "Sam", "start": march(3, 10), "service": "haircut"}
        await act(salon, "add", **form)
        with pytest.raises(DeskError, match="They already have a haircut"):
            await act(salon, "add", **form)


async def test_staff_move_and_cancel_but_never_onto_a_taken_time():
    async with Salon(staff=TWO) as salon:
        row = reference_in(await salon.book("10 AM", staff="Ana"))
        await salon.book("2 PM", staff="Ana")
        with pytest.raises(DeskError, match="That time is taken"):
            await act(salon, "move", row, start=march(3, 14, 30))
        assert "with Ben" in await act(salon, "move", row, start=march(3, 14, 30), staff="Ben")
        await act(salon, "cancel", row)
        with pytest.raises(DeskError, match="already cancelled"):
            await act(salon, "cancel", row)
        assert [event.data["by"] for event in salon.events[2:]] == ["staff", "staff"]
        assert await salon.starts() == [march(3, 14)]


async def test_a_block_keeps_callers_out_until_it_is_cancelled():
    async with Salon(staff=TWO) as salon:
        await salon.book("10 AM")
        for _ in range(2):
            said = await act(salon, "block", start=march(2), end=march(6), reason="Painting")
        assert said.endswith("still booked in it: 1.")
        assert "Saturday, March 6 at 9 AM" in await salon.find()
        block, _ = await salon.rows("Ana")
        assert (block.title, block.staff) == ("Blocked: Painting", "Everyone")
        await act(salon, "cancel", block.id)
        assert "tomorrow" in await salon.find()
        assert salon.event_types == ["booked"]


@pytest.mark.parametrize(
    ("start", "end"), [(march(3), march(2)), (march(3), "2031-01-01"), ("1900-01-01", "1900-01-02")]
)
async def test_a_block_of_an_absurd_span_is_refused(start, end):
    async with Salon() as salon:
        with pytest.raises(DeskError, match="must be"):
            await act(salon, "block", start=start, end=end)


async def test_renaming_a_member_does_not_free_their_booked_times():
    async with Salon(staff=["Ana"]) as salon:
        await salon.book()
        renamed = Appointments(services={"haircut": "45m"}, staff=["Ana B"])
        await salon.runtime.load({"appointments": renamed})
        salon.new_call(OTHER)
        assert "is not free" in (await salon.book()).response
        [row] = await salon.rows("Ana B")
        assert "with Ana B" in await act(salon, "move", row.id, start=row.start, staff="Ana B")


async def test_each_member_has_a_feed_in_which_a_callers_words_stay_text():
    async with Salon(staff=TWO) as salon:
        note = "a;b\r\nEND:VEVENT\r\nBEGIN:VEVENT"
        await salon.book(staff="Ben", note=note)
        feeds = {}
        for link in await desk_feeds.feed_links(desk_of(salon), salon.agent.id):
            token = link.path.rpartition("/")[2]
            text, _ = await desk_feeds.read_feed(desk_of(salon), salon.agent.id, token)
            feeds[link.part] = icalendar.Calendar.from_ical(text).walk("VEVENT")
    assert {name: len(events) for name, events in feeds.items()} == {
        "Everyone": 1,
        "Ana": 0,
        "Ben": 1,
    }
    [event] = feeds["Ben"]
    assert event.decoded("dtstart") == march(3, 10)
    assert event["description"].endswith("a;b END:VEVENT BEGIN:VEVENT")
