"""These tests hold the arithmetic of free times to brute force, and to daylight saving."""

import asyncio
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from offhook_skills.appointments.occupancy import BusyTimes
from offhook_skills.appointments.options import AppointmentsConfig
from offhook_skills.appointments.search import TimeSearch
from offhook_skills.appointments.slots import WorkPeriod, free_starts, merged
from offhook_skills.appointments.wishes import Wish
from offhook_skills.appointments.working_hours import WorkingHours
from tests.support.appointments import Salon, march

CLOCK_CHANGES = [
    ("America/Chicago", date(2027, 3, 14)),
    ("America/Chicago", date(2027, 11, 7)),
    ("Europe/London", date(2027, 3, 28)),
    ("Europe/London", date(2027, 10, 31)),
    ("Australia/Lord_Howe", date(2027, 4, 4)),
    ("Australia/Lord_Howe", date(2027, 10, 3)),
    ("America/Santiago", date(2027, 4, 4)),
    ("America/Santiago", date(2027, 9, 5)),
]
spans = st.tuples(st.integers(0, 120), st.integers(1, 30)).map(lambda s: (s[0], s[0] + s[1]))


@given(
    spans, st.integers(0, 20), st.lists(spans, max_size=6), st.integers(1, 20), st.integers(1, 9)
)
def test_free_starts_are_exactly_the_steps_that_touch_nothing(period, more, taken, length, every):
    opens, closes = period
    found = free_starts([WorkPeriod(opens, closes, closes + more)], merged(taken), length, every)
    assert list(found) == [
        start
        for start in range(opens, closes, every)
        if start + length <= closes + more
        and all(start + length <= a or b <= start for a, b in taken)
    ]


class EmptyDiary:
    async def busy_times(self, staff, start, end):
        return BusyTimes({}, {}, set())


def search_on(zone, day, hours, minutes):
    config = AppointmentsConfig(hours={"daily": hours}, services={"visit": f"{minutes}m"})
    working = {"": WorkingHours(config, config.members[""], None, zone)}
    now = datetime.combine(day - timedelta(5), time(12), zone)
    return TimeSearch(config, EmptyDiary(), working, now, minutes * 60)


@settings(max_examples=60)
@given(
    st.sampled_from(CLOCK_CHANGES),
    st.integers(-1, 1),
    st.sampled_from(["24h", "10pm-6am", "1am-4am", "9am-5pm"]),
    st.sampled_from([15, 45, 120]),
    st.builds(time, st.sampled_from([0, 1, 2, 3, 9, 23]), st.sampled_from([0, 30, 45])),
)
def test_around_a_clock_change_an_offered_time_is_booked_as_it_is_said(
    change, shift, hours, minutes, at
):
    zone, day = ZoneInfo(change[0]), change[1] + timedelta(shift)
    search = search_on(zone, day, hours, minutes)

    async def check():
        offers = await search.offers(Wish(day, True, at, at)) + await search.offers(Wish(day, True))
        assert offers
        for start in offers:
            said = datetime.fromtimestamp(start, zone)
            named = datetime.combine(said.date(), time(said.hour, said.minute), zone)
            assert named.timestamp() == start
            assert await search.staff_free_at(named.date(), named.time()) == [""]

    asyncio.run(check())


@given(st.sampled_from(CLOCK_CHANGES), st.integers(-2, 2))
def test_daytime_hours_keep_to_the_clock_on_the_wall(change, shift):
    zone, day = ZoneInfo(change[0]), change[1] + timedelta(shift)
    offers = asyncio.run(search_on(zone, day, "9am-5pm", 60).offers(Wish(day, True)))
    assert offers == [datetime.combine(day, time(hour), zone).timestamp() for hour in (9, 12, 16)]


async def test_a_time_that_the_clocks_skip_is_not_booked():
    async with Salon(hours="24/7") as salon:
        refused = await salon.book("2:30 AM", "March 14")
        assert refused.response.startswith("Not booked. 2:30 AM")
        assert await salon.starts() == []


async def test_an_appointment_keeps_its_length_across_the_change_and_across_midnight():
    async with Salon(hours="24/7", services={"watch": "4h"}) as salon:
        assert (await salon.book("11 PM", "March 13")).ok
        [row] = await salon.rows()
        assert (row.start, row.end) == (march(13, 23), march(14, 4))
        assert not (await salon.book("3:45 AM", "March 14", name="Sam")).ok


WORDS = (
    "after before by next this week weekend any 3 12 noon midnight am lunch tonight today Friday"
)
phrases = st.lists(
    st.sampled_from([*WORDS.split(), "0001-01-01", "9999-12-31", "11:59 PM", "\x00", "٣"]),
    max_size=3,
).map(" ".join)


@settings(max_examples=8)
@given(st.lists(st.tuples(phrases, phrases), min_size=25, max_size=25))
def test_any_words_for_a_day_and_a_time_get_an_answer_or_a_question(requests):
    async def ask():
        async with Salon(hours="24/7") as salon:
            for day, at in requests:
                salon.new_call()
                found = await salon.call("find_times", day=day, time=at)
                moved = await salon.move(at, day, reference=day)
                statuses = {found.status, moved.status, (await salon.book(at, day)).status}
                assert statuses <= {"ok", "failed"}

    asyncio.run(ask())
