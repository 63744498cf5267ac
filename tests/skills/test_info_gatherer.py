import asyncio
from datetime import UTC, datetime

import pytest

from tests.support.custom_tools import load_error, with_skills
from tests.support.oracle import assert_valid, document_of

FIELDS = [
    {"name": "full_name", "description": "Full name", "required": True},
    {"name": "insured", "type": "yes_no", "required": True},
    {"name": "email", "type": "email"},
    {"name": "phone", "type": "phone"},
    {"name": "day", "type": "date"},
    {"name": "reason", "type": "choice", "choices": ["check_up", "toothache"]},
    {"name": "zip", "validation": r"^\d{5}$"},
]


def gatherer(fields=FIELDS, skills=None, settings=None, **options):
    skills = {"info_gatherer": {"fields": fields, **options}, **(skills or {})}
    return with_skills(skills, **settings or {})


def booking(url):
    request = {"method": "POST", "url": url, "json": {"who": "{{ state.gathered_info.full_name }}"}}
    tool = {
        "name": "book",
        "description": "Books.",
        "requires": "gathered_info",
        "request": request,
    }
    return {"custom_skills": {"tools": [tool]}}


async def says(harness, **details):
    return (await harness.call("save_info", **details)).response


async def test_a_caller_gives_and_corrects_one_field_at_a_time():
    async with gatherer(confirmation_message="All set.") as harness:
        assert await says(harness, full_name="Anne", email="", phone=None) == (
            "Saved full_name: Anne. Still needed: insured (insured)."
        )
        assert await says(harness, insured="no") == "Saved insured: no. All set."
        await says(harness, full_name="Ann", day="tomorrow", reason="Check-up")
        assert (await harness.call("get_gathered_info")).response == (
            "Saved so far: full_name: Ann; insured: no; day: Tuesday, March 2, 2027;"
            " reason: check_up. Nothing more is required."
        )
        details = {"full_name": "Ann", "insured": False, "day": "2027-03-02", "reason": "check_up"}
        assert await harness.state() == {"gathered_info": details}
        harness.new_call()
        assert "Nothing has been saved" in (await harness.call("get_gathered_info")).response


async def test_a_bad_value_loses_neither_the_others_nor_the_earlier_one():
    async with gatherer() as harness:
        mixed = await says(harness, zip="01234", day="3/4")
        correction = await harness.call("save_info", zip="123")
        assert await harness.state() == {"gathered_info": {"zip": "01234"}}
        assert "no detail was given" in await says(harness)
    assert mixed.startswith("Saved zip: 01234. Not saved: day could be Thursday, March 4")
    assert correction.status == "failed"
    assert "The earlier zip: 01234 is still saved" in correction.response


async def test_requires_holds_only_once_every_required_field_is_in(upstream):
    async with gatherer(skills=booking(upstream.url)) as harness:
        await says(harness, full_name="Ann", email="ann@example.com")
        early = await harness.call("book")
        await says(harness, insured=False)
        assert (await harness.call("book")).status == "ok"
        await says(harness, zip="01234")
        assert (await harness.call("book")).status == "repeated"
    assert (early.status, len(upstream.requests)) == ("unmet", 1)
    assert "Still needed: insured" in early.response


async def test_parallel_saves_lose_nothing():
    details = {f"field_{n}": str(n) for n in range(12)}
    async with gatherer(list(details), store_globally=True) as harness:
        await asyncio.gather(*(says(harness, **{name: details[name]}) for name in details))
        assert await harness.state() == {"gathered_info": details}
        assert harness.conversation.global_data["gathered_info"] == details


async def test_details_stay_out_of_global_data_by_default():
    async with gatherer() as harness:
        assert (await harness.call("save_info", full_name="Ann")).actions == []


async def test_dates_and_phones_follow_the_agents_timezone_and_region():
    harness = gatherer(settings={"timezone": "Australia/Sydney"})
    harness.now = datetime(2027, 3, 1, 20, tzinfo=UTC)
    async with harness:
        await says(harness, day="tomorrow", phone="0491 570 156")
        saved = (await harness.state())["gathered_info"]
    assert saved == {"day": "2027-03-03", "phone": "+61491570156"}


async def test_another_tool_can_fill_in_what_is_known():
    known = {"gathered_info": {"full_name": "Ann", "day": "soon", "id": 7}}
    tools = [{"name": "look_up", "description": "Looks up.", "save": known}]
    async with gatherer(skills={"custom_skills": {"tools": tools}}) as harness:
        await harness.call("look_up")
        assert (await harness.call("get_gathered_info")).response == (
            "Saved so far: full_name: Ann; day: soon. Still needed: insured (insured)."
        )


async def test_the_document_describes_every_field():
    async with gatherer(purpose="For booking.") as harness:
        assert_valid(document_of(harness.agent))
        schema = harness.agent.tools["save_info"].parameters.schema
        assert "For booking." in harness.agent.prompt
        assert "full_name: Full name (required)" in harness.agent.prompt
    assert list(schema["properties"]) == [field["name"] for field in FIELDS]
    assert "required" not in schema


async def test_two_gatherers_need_their_own_names_or_their_own_key():
    other = {"use": "info_gatherer", "prefix": "spouse_", "fields": ["full_name"]}
    assert "state_key of its own" in await load_error(gatherer(skills={"spouse": other}))
    async with gatherer(skills={"spouse": other | {"state_key": "spouse"}}) as harness:
        await harness.call("spouse_save_info", full_name="Bo")
        assert await harness.state() == {"spouse": {"full_name": "Bo"}}


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ({"name": "full name"}, "such as full_name"),
        ({"name": "a", "type": "emial"}, 'did you mean "email"?'),
        ({"name": "a", "type": "choice"}, 'needs "choices"'),
        ({"name": "a", "type": "date", "minimum": "soon"}, 'minimum: "soon"'),
        ({"name": "a", "type": "number", "minimum": "2", "maximum": "1"}, "above the maximum"),
    ],
)
async def test_a_faulty_field_is_a_load_error(field, words):
    assert words in await load_error(gatherer([field]))


@pytest.mark.parametrize("nothing", [None, ""])
async def test_saving_nothing_in_place_of_the_details_starts_over(nothing):
    reset = {"name": "reset", "description": "Resets.", "save": {"gathered_info": nothing}}
    skills = {"info_gatherer": {"fields": ["city", "street"]}, "custom_skills": {"tools": [reset]}}
    async with with_skills(skills) as harness:
        await harness.call("save_info", city="Salem")
        await harness.call("reset")
        assert "Nothing has been saved" in (await harness.call("get_gathered_info")).response
        await harness.call("save_info", street="Elm St")
        assert await harness.state() == {"gathered_info": {"street": "Elm St"}}
