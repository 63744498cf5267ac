from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import ConfigError, Harness
from offhook.skill.fields import read_time
from offhook.skill.hours.holidays import Holiday, HolidayCalendar, read_day
from offhook.skill.hours.schedule import Schedule
from offhook.skill.hours.shifts import DAY, Shift, read_shifts
from offhook.skill.hours.week import DAYS, read_days
from tests.support.server import write

CHICAGO = ZoneInfo("America/Chicago")
CLINIC = {"mon-fri": "9-12, 13-17", "sat": "9am-noon"}


async def answer(now, hours=CLINIC, date=None, **options):
    config = {"timezone": CHICAGO.key, "skills": {"business_hours": {"hours": hours, **options}}}
    moment = datetime.fromisoformat(now)
    async with Harness(config=config, now=moment.replace(tzinfo=moment.tzinfo or CHICAGO)) as agent:
        return (await agent.call("get_business_hours", date=date)).response


@pytest.mark.parametrize(
    ("typed", "opens", "closes"),
    [
        *((text, 9, 17) for text in ("9am-5pm", "9-17", "9:00 – 17:00", "09.00—17.00", "9h-17h")),
        *((text, 9, 17) for text in ("9 A.M. to 5 P.M.", "0900-1700", "9-5pm", "9am-5", "9a-5p")),
        ("9:00\u202fAM\u2009–\u20095:00\u00a0PM", 9, 17),
        ("9:00-12:00", 9, 12),
        ("9-11am", 9, 11),
        ("1-5pm", 13, 17),
        ("12-5pm", 12, 17),
        ("9-noon", 9, 12),
        ("8-8pm", 8, 20),
        ("1pm-5", 13, 17),
        ("noon-midnight", 12, 24),
        ("18:00-24:00", 18, 24),
        ("10pm-2am", 22, 26),
        ("22-6", 22, 30),
        ("10:00-02:00", 10, 26),
        ("05:00-11:00", 5, 11),
        *((text, 0, 24) for text in ("24h", "Open 24 hours", "0-24", "00:00-23:59", "12am-12am")),
    ],
)
def test_hours_are_read_as_people_type_them(typed, opens, closes):
    assert read_shifts(typed) == (Shift(opens * 60, closes * 60),)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("9-5", "could mean 9am-5pm or 9am-5am"),
        *((text, "could mean") for text in ("09:00-05:00", "1-5", "7-9pm", "9am-11", "18-12")),
        *(
            (text, "could mean")
            for text in ("9-9", "12-5", "1-3, 5-9", "2pm-6pm, 9-12", "8-midnight", "10-2am")
        ),
        ("7-11", "could mean 7am-11am or 7am-11pm"),
        ("9-13, 12-17", "overlap"),
        ("9-25", "24:00"),
        ("9am-17pm", "1 to 12"),
        ("9:60-17", "not a time"),
        ("9", "like 9am-5pm"),
        ("by appointment", "like 9am-5pm"),
        ("9-17," * 100, "limit"),
    ],
)
def test_unclear_hours_are_refused_with_the_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        read_shifts(typed)


def test_a_short_morning_is_plain_beside_an_afternoon():
    assert read_shifts("8-11, 14-18") == (Shift(480, 660), Shift(840, 1080))


@pytest.mark.parametrize("typed", ["Christmas", "Closed for Christmas", "closed (Christmas)"])
async def test_a_holiday_may_say_why_it_is_closed(typed):
    assert "(Christmas): closed" in await answer("2028-12-25 10:00", holidays={"Dec 25": typed})


FORMS = ("{h12}:{m:02}{half}", "{h12}.{m:02} {HALF}", "{h12}:{m:02}\u202f{half[0]}.m.")
BARE = ("{h}:{m:02}", "{h:02}:{m:02}", "{h:02}{m:02}", "{h}h{m:02}")
quarters = st.integers(0, 95).map(lambda n: n * 15)
dashes = st.sampled_from(["-", " - ", "–", " — ", " to ", " until "])


def typed(minutes, form):
    h, m = divmod(minutes, 60)
    half = "pm" if h >= 12 else "am"
    return form.format(h=h, m=m, h12=h % 12 or 12, half=half, HALF=half.upper())


@given(quarters, quarters, st.sampled_from(FORMS), st.sampled_from(FORMS), dashes)
def test_any_shift_with_am_and_pm_is_read_back(opens, closes, first, second, dash):
    shift = Shift(opens, closes if closes > opens else closes + DAY)
    assert read_shifts(typed(opens, first) + dash + typed(closes, second)) == (shift,)


@given(quarters, quarters, st.sampled_from(BARE), dashes)
def test_a_shift_on_the_24_hour_clock_is_read_back_or_refused_never_misread(a, b, form, dash):
    try:
        assert read_shifts(typed(a, form) + dash + typed(b, form)) == (
            Shift(a, b if b > a else b + DAY),
        )
    except ValueError as error:
        assert "could mean" in str(error)


@given(st.text() | st.text("0123456789:.-–, apmh/", max_size=14))
def test_any_text_is_read_or_refused(text):
    for read in (read_shifts, read_days, read_day):
        try:
            found = read(text)
        except ValueError as error:
            assert type(error) is ValueError
        else:
            assert read is not read_shifts or all(0 <= a < b <= a + DAY for a, b in found)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        *((text, "01234") for text in ("mon-fri", "Monday – Friday", "Mo to Fr", "weekdays")),
        ("Tues, Thurs. & sat", "135"),
        ("fri-mon", "4560"),
        ("Sundays", "6"),
    ],
)
def test_days_are_read_as_people_type_them(text, days):
    assert read_days(text) == set(map(int, days))


@given(st.dates(date(2000, 1, 1), date(2099, 1, 1)))
def test_a_holiday_is_the_same_day_however_it_is_written(day):
    place = ("first", "2nd", "third", "fourth", "last")[(day.day - 1) // 7]
    forms = ("%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%b %d", f"{place} %A of %B")
    for form in forms:
        holidays = HolidayCalendar([Holiday(date=day.strftime(form))])
        assert [n for n in range(-20, 20) if holidays.on(day + timedelta(n))] == [0]


@pytest.mark.parametrize(
    ("now", "words"),
    [
        ("2027-03-01 09:00", "open now, until noon today"),
        ("2027-03-01 12:00", "closed now, next open at 1 PM today"),
        ("2027-03-01 16:59", "open now, until 5 PM today"),
        ("2027-03-01 17:00", "closed now, next open at 9 AM tomorrow, Tuesday, March 2"),
        ("2027-03-06 13:00", "closed now, next open at 9 AM on Monday, March 8"),
        ("2027-03-02 02:00+00:00", "Monday, March 1, 2027: 9 AM to noon and 1 PM to 5 PM"),
        ("2027-03-01 09:00", "Saturday 9 AM to noon; Sunday closed"),
    ],
)
async def test_it_says_whether_the_business_is_open_and_what_comes_next(now, words):
    assert words in await answer(now)


async def test_an_overnight_shift_belongs_to_the_day_it_starts():
    bar, options = {"fri-sat": "8pm-2am"}, {"holidays": ["2027-03-06"]}
    assert "open now, until 2 AM today" in await answer("2027-03-06 01:00", bar, **options)
    assert "8 PM on Friday, March 12" in await answer("2027-03-07 01:00", bar, **options)


async def test_shifts_that_meet_count_as_one():
    assert "until midnight on Friday, March 5" in await answer("2027-03-01 10:00", {"m-f": "24h"})
    assert "around the clock" in await answer("2027-03-01 10:00", "24/7")
    assert "no opening planned" in await answer("2027-03-01 10:00", {"daily": "closed"})


@pytest.mark.parametrize(
    ("now", "hours", "words"),
    [
        ("2027-03-12 14:30+00:00", "9-17", "closed now"),
        ("2027-03-15 14:30+00:00", "9-17", "open now"),
        ("2027-03-14 01:00", "2:30am-11am", "next open at 3:30 AM"),
        ("2027-11-07 01:30-06:00", "8pm-2am", "open now, until 2 AM"),
        ("2027-11-07 01:15-06:00", "8pm-1:30am", "closed now"),
    ],
)
async def test_hours_follow_the_clock_through_daylight_saving(now, hours, words):
    assert words in await answer(now, {"daily": hours})


@given(
    st.lists(st.tuples(quarters, st.integers(1, 96)) | st.none(), min_size=7, max_size=7),
    st.datetimes(datetime(2027, 4, 1), datetime(2027, 10, 1)),
)
def test_being_open_agrees_with_counting_the_minutes_of_the_week(week, moment):
    shifts = [(Shift(s[0], s[0] + s[1] * 15),) if s else () for s in week]
    open_minutes = {
        (day * DAY + minute) % (7 * DAY)
        for day, today in enumerate(shifts)
        for shift in today
        for minute in range(*shift)
    }
    local = moment.replace(tzinfo=UTC).astimezone(CHICAGO)
    minute = local.weekday() * DAY + local.hour * 60 + local.minute
    schedule = Schedule(dict(zip(DAYS, shifts, strict=True)), [], CHICAGO)
    assert schedule.is_open(moment.replace(tzinfo=UTC)) == (minute in open_minutes)


@pytest.mark.parametrize(
    ("day", "words"),
    [
        ("tomorrow", "Tuesday, March 2, 2027: 9 AM to noon and 1 PM to 5 PM"),
        ("Sunday", "Sunday, March 7, 2027: closed"),
        ("2027-11-25", "(Thanksgiving): closed. After that, next open at 9 AM on Friday"),
        ("December 24", "(a holiday): 9 AM to noon"),
        (
            "2027-12-31",
            "(Winter break): closed. After that, next open at 9 AM on Monday, January 3",
        ),
        ("2027-12-28", "10 AM to 2 PM"),
        ("whenever", "date"),
        ("9999-12-31", "date"),
    ],
)
async def test_a_given_date_gets_its_own_hours(day, words):
    holidays = {
        "fourth Thursday of November": "Thanksgiving",
        "Dec 24": "9-12",
        "Dec 25": {"until": "Jan 1", "name": "Winter break"},
        "2027-12-28": "10am-2pm",
    }
    assert words in await answer("2027-03-01 10:00", date=day, holidays=holidays)


async def test_a_narrower_entry_is_an_exception_and_a_branch_may_have_its_own_timezone():
    hours = {"wed": "closed", "mon-fri": "9-17"}
    assert "closed now" in await answer("2027-03-03 10:00", hours)
    assert "closed now" in await answer("2027-03-01 10:00", hours, timezone="America/Los_Angeles")


@pytest.mark.parametrize(
    ("options", "line", "words"),
    [
        ("hours:\n  mon: 9-17\n  tue: 9-5", 6, "could mean"),
        ("hours:\n  mon: 9-17\n  wensday: 9-17", 6, 'did you mean "wednesday"'),
        ("hours: {mon: 9-12, 13-17}", 4, "put quotes"),
        ("hours: {sat, sun: 9-12}", 4, "put quotes"),
        ("hours: {mon-wed: 9-12, wed-fri: 9-17}", 4, "both give hours for Wednesday"),
        ("hours: 9-17", 4, "by day"),
        ("hours: 24/7\nholidays:\n  - Dec 25\n  - 03/04/2027", 7, "day first or month first"),
        ("hours: 24/7\nholidays:\n  Dec 25: closed\n  Dec 26: 9-5", 7, "could mean"),
        ("hours: 24/7\nholidays: [2027-02-30]", 5, "not in the calendar"),
        ("hours: 24/7\nholidays: [{date: 2027-05-02, until: 2027-05-01}]", 5, "come after"),
        ("hours: 24/7\nholidays:\n  - Dec 25\n  - XX", 7, "not a country code"),
        ("hours: 24/7\nholidays: GB", 5, "ENG, NIR, SCT, WLS"),
        ("hours: 24/7\nholidays: {country: US, region: Texs}", 5, "regions of US"),
        ("hours: 24/7\nholidays:\n  US: {except: Colombus Day}", 6, 'mean "Columbus Day"'),
        ("hours: 24/7\nholidays: [Thanksgiving]", 5, "country: US, only"),
        ("hours: 24/7\ntimezone: Chicago", 5, "invalid timezone"),
    ],
)
async def test_wrong_hours_are_a_load_error_at_their_line(tmp_path, options, line, words):
    head = "prompt: Hi\nskills:\n  business_hours:\n"
    file = write(tmp_path / "a.yaml", head + "".join(f"    {x}\n" for x in options.split("\n")))
    with pytest.raises(ConfigError) as raised:
        await Harness(config=file).__aenter__()
    assert [p.line for p in raised.value.problems if words in p.message] == [line], raised.value


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("11:30 AM–2:30 PM, 6–10 PM", "11:30-14:30, 18-22"),
        ("9-12, 2-6", "9-12, 14-18"),
        ("9-1, 2-6", "9-13, 14-18"),
        ("12-2, 7-10", "12-14, 19-22"),
        ("11-2, 6-12", "11-14, 18-24"),
        ("14-18, 8-11", "8am-11am, 2pm-6pm"),
    ],
)
def test_the_order_of_shifts_leaves_one_reading(text, meant):
    assert read_shifts(text) == read_shifts(meant)


@pytest.mark.parametrize(
    ("holidays", "day", "words"),
    [
        (["Easter Monday"], "2027-03-29", "(Easter Monday): closed"),
        ({"Easter Monday": "10am-2pm"}, "2028-04-17", "(Easter Monday): 10 AM to 2 PM"),
        ([{"date": "Good Friday", "until": "Easter Monday"}], "2027-03-27", "holiday): closed"),
        (["New Year’s Day"], "2029-01-01", "Day): closed"),
        ("US", "2027-11-25", "(Thanksgiving Day): closed"),
        ("US", "2027-07-05", "(Independence Day (observed)): closed"),
        ({"US": {"observed": False}}, "2027-07-05", "2027: 9 AM"),
        ("US", "2027-03-02", "2027: 9 AM"),
        (["US-TX"], "2027-03-02", "(Texas Independence Day): closed"),
        ({"country": "GB", "region": "england"}, "2027-03-29", "(Easter Monday): closed"),
        ("GB-SCT", "2027-03-29", "2027: 9 AM"),
        ({"FR": "10am-noon"}, "2027-07-14", "(National Day): 10 AM to noon"),
        ({"country": "US", "except": ["Columbus Day"]}, "2027-10-11", "2027: 9 AM"),
        ({"country": "US", "only": "Thanksgiving"}, "2027-11-25", "Day): closed"),
        ({"country": "US", "only": "Thanksgiving"}, "2027-11-11", "2027: 9 AM"),
        (["US", {"Nov 11": "10am-2pm"}], "2027-11-11", "10 AM to 2 PM"),
    ],
)
async def test_named_and_public_holidays_are_known(holidays, day, words):
    assert words in await answer("2027-03-01 10:00", date=day, holidays=holidays)


async def test_a_time_is_not_taken_for_a_day():
    assert "should be one day" in await answer("2027-03-01 10:00", date="seven in the evening")


@pytest.mark.parametrize(
    ("hours", "day", "lengths"),
    [
        ("24h", date(2027, 3, 14), [23]),
        ("24h", date(2027, 11, 7), [25]),
        ("10pm-6am", date(2027, 3, 13), [7]),
        ("2am-3am, 9-12, 12-17", date(2027, 3, 14), [8]),
        ("9-12, 13-17", date(2027, 3, 1), [3, 4]),
    ],
)
def test_open_intervals_last_as_long_as_they_really_do(hours, day, lengths):
    intervals = Schedule({"daily": read_shifts(hours)}, [], CHICAGO).open_intervals(day)
    assert [(closes - opens) / timedelta(hours=1) for opens, closes in intervals] == lengths


def test_opening_hours_settle_morning_or_evening_unless_both_are_open():
    schedule = Schedule({"daily": read_shifts("8am-9pm")}, [], CHICAGO)
    fits = partial(schedule.is_open_at, date(2027, 3, 1))
    assert read_time("half past two", fits=fits) == time(14, 30)
    with pytest.raises(ValueError, match="8:30 AM or 8:30 PM"):
        read_time("eight thirty", fits=fits)
