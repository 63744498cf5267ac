"""These tests book, move and cancel on Offhook's own diary."""

import asyncio

import pytest

from offhook import Call, ConfigError, Skill, tool
from offhook.store.erasure import erase_older_data
from tests.support.appointments import CALLER, OTHER, Salon, march, reference_in

TWO = {"Ana": None, "Ben": None}
SERVICES = {
    "haircut": {"duration": "45m", "price": "$40"},
    "colour": {"duration": "2h", "staff": "Ana"},
}


async def test_a_named_free_time_is_booked_in_one_tool_call():
    async with Salon(staff=TWO) as salon:
        booked = await salon.book("half past two", note="Short")
        reference = reference_in(booked)
        said = f"Booked: haircut with Ana, Wednesday, March 3 at 2:30 PM. Reference {reference}."
        assert booked.response == said
        [event] = salon.events
    assert (event.type, event.person) == ("appointment.booked", CALLER)
    assert event.data == {
        "reference": reference,
        "name": "Jo",
        "phone": CALLER,
        "service": "haircut",
        "staff": "Ana",
        "start": "2027-03-03T14:30:00-06:00",
        "end": "2027-03-03T15:15:00-06:00",
        "note": "Short",
        "by": "caller",
    }


async def test_the_prompt_has_the_services_prices_and_staff():
    async with Salon(services=SERVICES, staff=TWO) as salon:
        [section] = salon.skill.prompt_sections()
    assert section.bullets == [
        "haircut: 45 minutes, $40",
        "colour: 2 hours, with Ana",
        "Staff: Ana, Ben",
    ]


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        (
            {},
            "tomorrow, Tuesday, March 2 at 9 AM or 4 PM; Wednesday, March 3 at 9 AM.",
        ),
        ({"day": "Friday"}, "Free for haircut: Friday, March 5 at 9 AM, noon or 4 PM."),
        ({"day": "Friday", "time": "3"}, "Free for haircut: Friday, March 5 at 3 PM."),
        ({"day": "Friday afternoon"}, "Friday, March 5 at noon, 2 PM or 4 PM."),
        ({"day": "Friday", "time": "in the morning"}, "Friday, March 5 at 9 AM, 10 AM or 11 AM."),
        ({"day": "Friday", "time": "after 2"}, "Friday, March 5 at 2 PM, 3 PM or 4 PM."),
        (
            {"day": "Friday", "time": "before 11"},
            "March 5 at 9 AM or 10 AM; Saturday, March 6 at 9 AM.",
        ),
        ({"day": "next week", "time": "any time"}, "Tuesday, March 9 at 9 AM or 4 PM; Wednesday"),
        ({"day": "this weekend"}, "Free for haircut: Saturday, March 6 at 9 AM or 4 PM;"),
        (
            {"time": "11 AM"},
            "March 2 at 11 AM; Wednesday, March 3 at 11 AM; Thursday, March 4 at 11 AM.",
        ),
        (
            {"time": "evening"},
            "Nothing is free then. Nearest for haircut: tomorrow, Tuesday, March 2 at 4:15 PM;",
        ),
        (
            {"day": "Sunday"},
            "no such appointments on Sunday, March 7. Nearest for haircut: Tuesday, March 9",
        ),
        (
            {"day": "Friday", "time": "6"},
            "6 PM is outside the hours on Friday, March 5."
            " Nearest for haircut: Friday, March 5 at 3:15 PM, 3:45 PM or 4:15 PM.",
        ),
        ({"day": "2027-02-01"}, "That time has passed. Nearest for haircut: tomorrow"),
        (
            {"day": "9999-12-31", "time": "3"},
            "We book only up to Sunday, May 30. Nearest for haircut: Thursday, May 27",
        ),
        ({"day": "0001-01-01", "time": "3"}, "That time has passed."),
        ({"day": "blue"}, "The day should be one day"),
        ({"time": "blue"}, "The time should be one time of day"),
    ],
)
async def test_a_few_times_are_offered_near_what_was_asked(asked, answer):
    async with Salon() as salon:
        assert answer in await salon.find(**asked)


async def test_an_overlapping_time_is_refused_with_the_nearest_free_ones():
    async with Salon(buffer="15m") as salon:
        await salon.book("10 AM")
        salon.new_call(OTHER)
        refused = await salon.book("10:45 AM")
        assert refused.status == "failed"
        assert refused.response == (
            "Not booked. 10:45 AM is not free on Wednesday, March 3."
            " Nearest for haircut: Wednesday, March 3 at 11 AM, 11:30 AM or noon."
        )
        assert not (await salon.book("9:15 AM")).ok
        assert (await salon.book("9 AM")).ok


async def test_racing_callers_get_one_member_of_staff_each():
    async with Salon(staff=TWO) as salon:
        calls = [salon.new_call(f"+120255501{n}") for n in range(10, 20)]
        asked = [
            {"day": "Friday", "time": f"10:{n % 3 * 15:02} AM", "name": "Jo"} for n in range(10)
        ]
        outcomes = await asyncio.gather(
            *map(lambda c, a: c.run("book_appointment", a), calls, asked)
        )
        assert sorted(row.staff for row in await salon.rows()) == ["Ana", "Ben"]
    losers = [outcome.response for outcome in outcomes if not outcome.ok]
    assert len(losers) == 8
    assert all(
        "is not free on Friday, March 5. Nearest for haircut: Friday" in said for said in losers
    )


@pytest.mark.parametrize(
    ("options", "day", "time", "why"),
    [
        ({"notice": "2d"}, "tomorrow", "3 PM", "That is too soon."),
        ({"horizon": "7d"}, "March 9", "3 PM", "We book only up to Monday, March 8."),
        ({}, "Friday", "4:30 PM", "4:30 PM is not free"),
        ({}, "Friday", "10:10 AM", "Friday, March 5 at 9:45 AM, 10:15 AM or 10:45 AM"),
        ({"holidays": ["March 5"]}, "Friday", "3 PM", "no such appointments"),
        ({"hours": {"fri": "1pm-3pm"}}, "Friday", "10 AM", "outside the hours"),
        ({"staff": {"Ana": {"breaks": "12pm-1pm"}}}, "Friday", "11:30 AM", "is not free"),
        ({"staff": {"Ana": {"days_off": ["March 5"]}}}, "Friday", "3 PM", "no such appointments"),
        ({"staff": {"Ana": {"hours": {"sat": "9am-1pm"}}}}, "Friday", "3 PM", "Saturday, March 6"),
        (
            {
                "staff": {"Ana": {"hours": {"fri": "9am-9pm"}}},
                "opening": {"holidays": {"March 5": "9am-noon"}},
            },
            "Friday",
            "3 PM",
            "outside the hours",
        ),
    ],
)
async def test_a_time_outside_the_rules_is_not_booked(options, day, time, why):
    async with Salon(**options) as salon:
        assert why in (await salon.book(time, day)).response
        assert await salon.starts() == []


async def test_a_service_goes_only_to_those_who_do_it():
    async with Salon(services=SERVICES, staff=TWO) as salon:
        assert "Ask which service: haircut or colour" in (await salon.book()).response
        assert (
            "Ben does not do colour, but Ana can"
            in (await salon.book(service="colour", staff="ben")).response
        )
        assert (
            "should be one of: Ana, Ben"
            in (await salon.book(service="colour", staff="Cy")).response
        )
        assert "colour with Ana" in (await salon.book(service="Colour", staff="anyone")).response
        assert "Other services may differ" in await salon.find()


async def test_a_placeholder_is_not_a_name():
    async with Salon() as salon:
        assert "Ask for the caller's name" in (await salon.book(name="unknown")).response


async def test_the_same_wish_in_other_words_books_nothing_more():
    async with Salon(staff=TWO) as salon:
        await salon.book("10 AM")
        again = await salon.book("10:00", "2027-03-03", name="jo")
        assert "is already booked for haircut with Ana" in again.response
        assert (await salon.book("10 AM", name="Sam")).ok
        assert [row.name for row in await salon.rows()] == ["Jo", "Sam"]


async def test_book_cancel_and_book_again_asks_once_and_then_books():
    async with Salon() as salon:
        await salon.book()
        await salon.cancel()
        assert "again: true" in (await salon.book()).response
        assert await salon.starts() == []
        assert (await salon.book(again=True)).status == "ok"
        assert await salon.starts() == [march(3, 10)]
        assert "again: true" in (await salon.cancel()).response
        assert (await salon.cancel(again=True)).status == "ok"
        assert salon.event_types == ["booked", "cancelled", "booked", "cancelled"]


async def test_a_second_cancel_without_a_reference_spares_the_other_appointment():
    async with Salon() as salon:
        first, second = [reference_in(await salon.book(time)) for time in ("10 AM", "2 PM")]
        salon.new_call()
        assert "Ask which is meant" in (await salon.cancel()).response
        assert (await salon.cancel(reference=first)).ok
        assert (
            "Already cancelled: haircut, Wednesday, March 3 at 10 AM. To cancel"
            in (await salon.cancel()).response
        )
        assert await salon.starts() == [march(3, 14)]
        assert (await salon.cancel(reference=second)).ok


async def test_a_move_may_overlap_its_own_old_time():
    async with Salon(buffer="15m") as salon:
        await salon.book("10 AM")
        assert (await salon.move("10:15 AM")).response.startswith("Moved: haircut, Wednesday")
        assert "at that time already" in (await salon.move("quarter past ten")).response
        assert await salon.starts() == [march(3, 10, 15)]
        assert salon.events[-1].data["previous_start"] == "2027-03-03T10:00:00-06:00"


async def test_a_move_to_a_taken_time_keeps_the_old_one():
    async with Salon() as salon:
        await salon.book("2 PM")
        salon.new_call(OTHER)
        await salon.book("10 AM")
        refused = await salon.move("2 PM")
        assert "The appointment stays: haircut, Wednesday, March 3 at 10 AM." in refused.response
        assert await salon.starts() == [march(3, 10), march(3, 14)]


@pytest.mark.parametrize(("chosen", "is_moved"), [({}, True), ({"staff": "Ana"}, False)])
async def test_a_move_changes_staff_only_for_a_caller_who_chose_nobody(chosen, is_moved):
    async with Salon(staff=TWO) as salon:
        assert "with Ana" in (await salon.book("10 AM", **chosen)).response
        salon.new_call(OTHER)
        await salon.book("2 PM", staff="Ana")
        salon.new_call()
        assert ("Moved: haircut with Ben" in (await salon.move("2 PM")).response) == is_moved


async def test_another_number_cannot_reach_an_appointment_even_with_its_reference():
    async with Salon() as salon:
        reference = reference_in(await salon.book())
        for caller in (OTHER, "anonymous"):
            call = salon.new_call(caller)
            assert "haircut" not in (await call.briefing() or "") + await salon.mine()
            assert "No appointment of this caller" in await salon.mine(reference=reference)
            assert not (await salon.move("2 PM", reference=reference)).ok
            assert not (await salon.cancel(reference=reference)).ok
        assert await salon.starts() == [march(3, 10)]


async def test_a_withheld_caller_reaches_a_booking_by_its_reference_alone():
    async with Salon() as salon:
        salon.new_call("anonymous")
        booked = await salon.book()
        assert "digit by digit" in booked.response
        assert (await salon.move("11 AM")).ok
        salon.new_call("anonymous")
        assert "Ask for the reference" in (await salon.cancel()).response
        assert (await salon.cancel(reference=" ".join(reference_in(booked)))).ok


async def test_a_call_gets_five_wrong_references():
    async with Salon() as salon:
        salon.new_call("anonymous")
        reference = reference_in(await salon.book())
        salon.new_call("anonymous")
        for guess in range(5):
            await salon.mine(reference=str(guess))
        assert "Too many wrong references" in await salon.mine(reference=reference)


async def test_the_prompt_says_what_the_caller_has_booked():
    async with Salon() as salon:
        reference = reference_in(await salon.book())
        said = f"haircut, Wednesday, March 3 at 10 AM (reference {reference})"
        assert said in await salon.new_call().briefing()
        await salon.advance_to(march(3, 11))
        assert "haircut" not in (await salon.new_call().briefing() or "")


async def test_requires_guards_existing_appointments_but_not_booking():
    class Pin(Skill):
        @tool
        async def verify(self, call: Call) -> str:
            call.state["verified"] = True
            return "Verified."

    async with Salon(Pin(), requires="verified") as salon:
        assert (await salon.book()).ok
        assert "haircut" not in (await salon.new_call().briefing() or "")
        refused = (
            await salon.call("find_my_appointments"),
            await salon.move("2 PM"),
            await salon.cancel(),
        )
        assert {outcome.status for outcome in refused} == {"unmet"}
        await salon.call("verify")
        assert (await salon.cancel()).ok


@pytest.mark.parametrize("caller", [CALLER, "anonymous"])
async def test_retention_counts_from_the_appointment(caller):
    async with Salon() as salon:
        salon.new_call(caller)
        await salon.book()
        for day, name in ((3, "Jo"), (4, "Details erased")):
            before = march(day).timestamp()
            await salon.store.database.write(
                lambda sql, at=before: erase_older_data(sql, salon.agent.id, at)
            )
            assert [row.name for row in await salon.rows()] == [name]


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"services": {"cut": 45}}, "length of time with its unit"),
        ({"services": {"cut": "0"}}, "whole minutes, from 1m to 7d"),
        (
            {"services": {"cut": {"duration": "1h", "staff": "Anna"}}, "staff": TWO},
            'did you mean "ana"',
        ),
        ({"staff": ["Ana", "ana"]}, "the same name"),
        (
            {"staff": TWO, "calendar": {"ics": "https://example.com/a.ics"}},
            "a calendar of their own",
        ),
        (
            {"staff": {name: {"calendar": {"caldav": "https://example.com/"}} for name in TWO}},
            "share one",
        ),
        ({"notice": "100d"}, "longer than notice"),
        ({"from": "us"}, "give a number"),
        ({"opening": {"enabled": False}}, "give hours"),
        ({"opening": {"timezone": "Europe/Paris"}}, "put timezone: Europe/Paris at the top"),
    ],
)
async def test_a_mistake_in_the_options_stops_the_load(options, fault):
    with pytest.raises(ConfigError, match=fault):
        async with Salon(**options):
            pass


async def test_a_day_that_was_found_full_is_offered_once_a_time_is_freed():
    async with Salon(hours={"daily": "9am-9:45am"}, horizon="20d") as salon:
        booked = {day: await salon.book("9 AM", f"March {day}") for day in range(2, 22)}
        for _ in range(2):
            assert (await salon.find()).startswith("Nothing is free")
        await salon.cancel(reference=reference_in(booked[15]))
        assert "March 15 at 9 AM" in await salon.find()


async def test_days_that_are_full_for_a_long_service_are_offered_for_a_short_one():
    services = {"haircut": "45m", "colour": "2h"}
    async with Salon(hours={"daily": "9am-9:45am"}, services=services) as salon:
        for day in range(2, 8):
            await salon.book("9 AM", f"March {day}", service="haircut")
        assert (await salon.find(service="colour")).startswith("Nothing is free")
        assert "March 8 at 9 AM" in await salon.find(service="haircuts")


async def test_days_that_are_full_for_one_member_are_offered_with_another():
    async with Salon(hours={"daily": "9am-9:45am"}, horizon="6d", staff=["Ana", "Ben"]) as salon:
        for day in range(2, 8):
            await salon.book("9 AM", f"March {day}", staff="Ana")
        for day in range(2, 7):
            await salon.book("9 AM", f"March {day}", name="Sam", staff="Ben")
        assert (await salon.find(staff="Ana")).startswith("Nothing is free")
        assert "March 7 at 9 AM" in await salon.find(staff="Ben")


async def test_a_reference_may_be_given_in_words():
    digits = ["oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    async with Salon() as salon:
        salon.new_call("anonymous")
        said = " ".join(digits[int(digit)] for digit in reference_in(await salon.book()))
        salon.new_call("anonymous")
        assert (await salon.cancel(reference=said)).ok


@pytest.mark.parametrize(
    ("day", "time", "words"),
    [
        ("Friday at 3pm", None, "March 5 at 3 PM."),
        ("Friday", "late afternoon", "March 5 at 2:30 PM or 3:30 PM"),
        ("Friday", "between 2 and 4", "March 5 at 2 PM, 3 PM or 4 PM."),
        ("Friday", "2-4pm", "March 5 at 2 PM, 3 PM or 4 PM."),
        ("Friday", "ten to three", "March 5 at 2:15 PM, 2:45 PM or 3:15 PM."),
        ("Friday", "afternoon, after 3", "March 5 at 3 PM or 4 PM"),
        ("Friday", "any time after 3", "March 5 at 3 PM or 4 PM"),
        ("Friday", "mornings or afternoons", "March 5 at 9 AM, noon or 4 PM."),
        ("Friday", "lunchtime", "March 5 at 11:30 AM, 12:30 PM or 1:30 PM."),
        ("Friday", "not in the morning", "The time should be"),
    ],
)
async def test_no_part_of_a_wish_is_dropped_in_silence(day, time, words):
    async with Salon() as salon:
        assert words in await salon.find(day=day, time=time)


async def test_a_familys_appointments_are_told_apart_by_name():
    async with Salon(staff=TWO) as salon:
        await salon.book(name="Jo")
        await salon.book(name="Kit")
        asked = (await salon.cancel()).response
    assert "Jo: haircut with Ana" in asked and "Kit: haircut with Ben" in asked


async def test_a_business_can_demand_a_note():
    async with Salon(ask_for="The address of the job") as salon:
        assert not (await salon.book()).ok
        assert "The address of the job" in (await salon.book(note="none")).response
        assert (await salon.book(note="1 Elm St")).ok
    assert [event.data["note"] for event in salon.events] == ["1 Elm St"]


async def test_names_match_whatever_their_spaces_and_the_booked_name_is_saved():
    async with Salon(staff=["Dr. Example", "Ben"]) as salon:
        booked = await salon.book(service="hair cut", staff="Dr Example")
        assert "haircut with Dr. Example" in booked.response
        assert (await salon.state())["appointments"] == {"name": "Jo"}
