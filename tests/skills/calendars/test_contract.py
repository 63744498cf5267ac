"""Every kind of calendar keeps the promises of the one interface."""

import asyncio
import uuid
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from aiohttp import web

from offhook_skills.appointments.calendars.interface import (
    BusyTime,
    CalendarError,
    NewCalendarEvent,
)
from tests.fakes.google_calendar import failure
from tests.fakes.http import drop
from tests.support.calendars import HOUR, TITLE, Entry, at

DAY = timedelta(days=1)


def kinds(*names):
    return pytest.mark.parametrize("staff", names, indirect=True)


every = kinds("radicale", "xandikos", "google", "microsoft", "feed")
writable = kinds("radicale", "xandikos", "google", "microsoft")


async def spans(calendar, start=None, end=None):
    times = await calendar.busy(start or at(1), end or at(31))
    return sorted((time.starts, time.ends) for time in times)


async def book(calendar, title="Haircut"):
    event = NewCalendarEvent(uuid.uuid4().hex, at(2, 9), at(2, 10), title, "A <b>note</b>")
    await calendar.create(event)
    return event


@every
async def test_an_event_is_given_uncut_and_one_that_only_touches_is_not(staff, calendar):
    for hour in (8, 10, 12):
        staff.add(Entry(at(2, hour), 2 * HOUR))
    assert await calendar.busy(at(2, 10), at(2, 11)) == [BusyTime(at(2, 10), at(2, 12))]
    assert await spans(calendar, at(2, 11), at(2, 12)) == [(at(2, 10), at(2, 12))]


@every
async def test_a_series_keeps_its_hour_over_daylight_saving_with_its_exceptions(staff, calendar):
    staff.add(Entry(at(1, 9), weeks=5, changed={1: None, 3: at(24, 15)}))
    starts = [at(1, 9), at(15, 9), at(24, 15), at(29, 9)]
    assert await spans(calendar) == [(start, start + HOUR) for start in starts]


@every
async def test_a_series_follows_its_own_timezone(staff, calendar):
    staff.add(Entry(datetime(2027, 3, 8, 15, tzinfo=ZoneInfo("Europe/London")), weeks=4))
    starts = [start for start, _ in await spans(calendar)]
    assert starts == [at(8, 9), at(15, 10), at(22, 10), at(29, 9)]


@every
async def test_an_occurrence_moved_from_far_away_is_found(staff, calendar):
    staff.add(Entry(at(1, 9), weeks=2, changed={0: at(25, 9)}))
    assert await spans(calendar, at(25), at(26)) == [(at(25, 9), at(25, 10))]


@every
async def test_an_all_day_event_fills_the_agents_day_even_a_short_one(staff, calendar):
    staff.add(Entry(date(2027, 3, 7), DAY, weeks=2))
    assert await spans(calendar, at(14, 22), at(14, 23)) == [(at(14), at(15))]
    assert await spans(calendar, at(13, 22), at(13, 23)) == []


@kinds("radicale", "xandikos", "feed")
async def test_a_floating_time_is_the_agents(staff, calendar):
    staff.add(Entry(datetime(2027, 3, 8, 9), weeks=2))
    assert await spans(calendar, at(15, 9), at(15, 10)) == [(at(15, 9), at(15, 10))]


@every
async def test_cancelled_free_and_declined_events_take_no_time(staff, calendar):
    states = ["cancelled", "free", "declined", "tentative", "declined by another"]
    for hour, state in enumerate(states, 9):
        staff.add(Entry(at(2, hour), state=state))
    assert await spans(calendar) == [(at(2, 12), at(2, 13)), (at(2, 13), at(2, 14))]


@every
async def test_a_day_off_blocks_its_day_though_the_app_marked_it_free(staff, calendar):
    for day, title in enumerate(["Vacation in Peru", "Mum's vacation", "Kick off"], 2):
        staff.add(Entry(date(2027, 3, day), DAY, "free", title=title))
    staff.add(Entry(at(9, 9), state="free", title="Away"))
    assert await spans(calendar) == [(at(2), at(3))]


@kinds("google", "microsoft", "feed")
@pytest.mark.parametrize("status", [429, 503])
async def test_a_read_that_is_turned_away_gets_one_more_try(staff, calendar, status):
    staff.add(Entry(at(2, 9)))
    await spans(calendar)
    staff.fake.script = [web.Response(status=status, headers={"Retry-After": "0"})]
    assert await spans(calendar) == [(at(2, 9), at(2, 10))]


@kinds("google")
async def test_a_write_is_sent_again_after_throttling_alone(staff, calendar):
    await spans(calendar)
    staff.fake.script = [failure(403, "userRateLimitExceeded")]
    assert await calendar.read((await book(calendar)).id)
    staff.fake.script = [web.Response(status=503)]
    with pytest.raises(CalendarError):
        await book(calendar)


@every
async def test_a_calendar_that_has_gone_is_not_free(staff, calendar):
    assert await spans(calendar) == []
    staff.withdraw()
    with pytest.raises(CalendarError, match="not found"):
        await spans(calendar)


@every
async def test_many_callers_can_look_at_once(staff, calendar):
    staff.add(Entry(at(2, 9)))
    answers = await asyncio.gather(*(spans(calendar) for _ in range(12)))
    assert answers == [[(at(2, 9), at(2, 10))]] * 12


@kinds("google", "microsoft", "feed")
@pytest.mark.parametrize("status", [200, 204, 304, 403, 429, 503])
async def test_an_answer_that_is_no_calendar_is_an_error_that_quotes_nothing(
    staff, calendar, status
):
    await spans(calendar)
    page = {"status": status, "text": f"<h1>{TITLE}</h1>", "headers": {"Retry-After": "60"}}
    staff.fake.script = [web.Response(**page)]
    with pytest.raises(CalendarError) as raised:
        await spans(calendar)
    assert TITLE not in str(raised.value)
    assert "planted" not in str(raised.value)
    assert not raised.value.uncertain


@kinds("google", "microsoft")
async def test_a_page_that_fails_fails_the_whole_answer(staff, calendar):
    staff.add(Entry(at(1, 9), weeks=5))
    await spans(calendar)
    staff.fake.script = [staff.fake.answer, web.Response(status=500), web.Response(status=500)]
    with pytest.raises(CalendarError):
        await spans(calendar)


@writable
async def test_a_booking_is_made_once_and_is_known_by_its_id(staff, calendar):
    event = await book(calendar)
    await calendar.create(event)
    staff.add(Entry(at(2, 11)))
    ours = BusyTime(at(2, 9), at(2, 10), event.id)
    assert set(await calendar.busy(at(2), at(3))) == {ours, BusyTime(at(2, 11), at(2, 12))}
    assert await calendar.read(event.id) == ours


@writable
async def test_a_callers_words_stay_text(staff, calendar):
    title = "Zoë, <a>; \\ &\nEND:VEVENT\nSTATUS:CANCELLED"
    event = await book(calendar, title)
    await book(calendar, "Bell \x07 \uffff")
    assert staff.title_of(event.id) == title
    assert len(await spans(calendar)) == 2


@writable
async def test_where_staff_put_a_booking_is_the_truth_even_if_marked_free(staff, calendar):
    event = await book(calendar)
    staff.change(event.id, Entry(at(20, 14), state="free"))
    moved = BusyTime(at(20, 14), at(20, 15), event.id)
    assert await calendar.read(event.id) == moved
    assert await calendar.busy(at(1), at(31)) == [moved]


@writable
async def test_a_move_changes_only_the_times_even_of_an_all_day_event(staff, calendar):
    event = await book(calendar)
    staff.change(event.id, Entry(date(2027, 3, 5), DAY))
    assert await calendar.move(event.id, at(16, 9), at(16, 11))
    assert await calendar.busy(at(1), at(31)) == [BusyTime(at(16, 9), at(16, 11), event.id)]
    assert staff.title_of(event.id) == TITLE


@writable
@pytest.mark.parametrize("how", ["deleted", "cancelled"])
async def test_a_booking_that_staff_ended_is_gone_and_stays_gone(staff, calendar, how):
    event = await book(calendar)
    if how == "deleted":
        staff.remove(event.id)
    else:
        staff.change(event.id, Entry(at(2, 9), state="cancelled"))
    assert await calendar.read(event.id) is None
    assert not await calendar.move(event.id, at(3, 9), at(3, 10))
    assert await spans(calendar) == []


@writable
async def test_deleting_can_repeat(calendar):
    event = await book(calendar)
    for id in (event.id, event.id, uuid.uuid4().hex):
        await calendar.delete(id)
        assert await calendar.read(id) is None
    assert await spans(calendar) == []


@writable
async def test_a_lost_calendar_is_not_taken_for_a_deleted_booking(staff, calendar):
    event = await book(calendar)
    staff.withdraw()
    for attempt in (
        lambda: calendar.read(event.id),
        lambda: calendar.move(event.id, at(3, 9), at(3, 10)),
        lambda: calendar.delete(event.id),
        lambda: book(calendar),
    ):
        with pytest.raises(CalendarError):
            await attempt()


@kinds("google", "microsoft")
@pytest.mark.parametrize(("status", "uncertain"), [(None, True), (503, True), (429, False)])
async def test_a_write_is_uncertain_unless_it_was_refused(staff, calendar, status, uncertain):
    await spans(calendar)
    usual = staff.fake.answer

    async def failing(request, seen):
        if seen.method == "GET":
            return await usual(request, seen)
        return web.Response(status=status) if status else await drop(request, seen)

    staff.fake.answer = failing
    with pytest.raises(CalendarError) as raised:
        await book(calendar)
    assert raised.value.uncertain is uncertain


@kinds("google", "microsoft")
async def test_a_revoked_token_is_renewed_without_booking_twice(staff, calendar):
    await spans(calendar)
    staff.fake.tokens.clear()
    await book(calendar)
    assert len(staff.fake.events) == 1
