"""iCalendar text is read rightly, or is refused with its cause."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from dateutil.rrule import rrulestr
from hypothesis import given
from hypothesis import strategies as st

from offhook_skills.appointments.calendars import ics_busy
from offhook_skills.appointments.calendars.ics_reading import IcsDocument, UnreadableIcs
from tests.support.calendars import TITLE, ZONE, at, ics

NINE = "UID:a DTSTART;TZID=America/Chicago:20270301T090000 DURATION:PT1H"
DAILY = f"{NINE} RRULE:FREQ=DAILY;COUNT=3"
ALL_DAY = "UID:a DTSTART;VALUE=DATE:20270301"


def custom_zone(winter, summer, rule="FREQ=YEARLY;INTERVAL=1;BYHOUR=2"):
    return f"""BEGIN:VTIMEZONE TZID:Customized
        BEGIN:STANDARD DTSTART:16010101T020000 TZOFFSETFROM:{summer} TZOFFSETTO:{winter}
        RRULE:{rule};BYDAY=1SU;BYMONTH=11 END:STANDARD
        BEGIN:DAYLIGHT DTSTART:16010101T020000 TZOFFSETFROM:{winter} TZOFFSETTO:{summer}
        RRULE:{rule};BYDAY=2SU;BYMONTH=3 END:DAYLIGHT END:VTIMEZONE"""


def busy(text):
    return ics_busy.busy_times([IcsDocument(text)], ZONE, at(1), at(31))


def read(text):
    """Return each span as its day and hours in the agent's timezone."""
    spans = {(time.starts.astimezone(ZONE), time.ends.astimezone(ZONE)) for time in busy(text)}
    return " ".join(f"{a.day}@{a.hour}-{b.day}@{b.hour}" for a, b in sorted(spans))


CASES = {
    "until in UTC": ([f"{NINE} RRULE:FREQ=DAILY;UNTIL=20270302T150000Z"], "1@9-1@10 2@9-2@10"),
    "until just short": ([f"{NINE} RRULE:FREQ=DAILY;UNTIL=20270302T145959Z"], "1@9-1@10"),
    "until a date": ([f"{NINE} RRULE:FREQ=DAILY;UNTIL=20270302;"], "1@9-1@10 2@9-2@10"),
    "all day until": ([f"{ALL_DAY} RRULE:FREQ=DAILY;UNTIL=20270302T000000Z"], "1@0-2@0 2@0-3@0"),
    "exception in UTC": ([f"{DAILY} EXDATE:20270301T150000Z,20270303T150000Z"], "2@9-2@10"),
    "exception by date": ([f"{DAILY} EXDATE;VALUE=DATE:20270302"], "1@9-1@10 3@9-3@10"),
    "exception at another hour": ([f"{NINE} EXDATE:20270301T090000Z"], "1@9-1@10"),
    "extra date": ([f"{NINE} RDATE:20270320T140000Z"], "1@9-1@10 20@9-20@10"),
    "extra period": ([f"{NINE} RDATE;VALUE=PERIOD:20270305T150000Z/PT3H"], "1@9-1@10 5@9-5@12"),
    "cancelled occurrence": (
        [DAILY, "UID:a RECURRENCE-ID:20270302T150000Z STATUS:CANCELLED"],
        "1@9-1@10 3@9-3@10",
    ),
    "busy occurrence of a free series": (
        [f"{DAILY} TRANSP:TRANSPARENT", f"{NINE} RECURRENCE-ID:20270302T150000Z"],
        "1@9-1@10",
    ),
    "occurrence without its series": ([f"{NINE} RECURRENCE-ID:20270302T150000Z"], "1@9-1@10"),
    "this and later": (
        [
            DAILY,
            "UID:a RECURRENCE-ID;RANGE=THISANDFUTURE:20270302T150000Z"
            " DTSTART:20270302T180000Z DURATION:PT2H",
        ],
        "1@9-1@10 2@12-2@14 3@12-3@14",
    ),
    "Outlook's moved day": (
        [
            f"{ALL_DAY} RRULE:FREQ=DAILY;COUNT=2",
            "UID:a RECURRENCE-ID;TZID=Asia/Tokyo:20270302T000000 DTSTART;VALUE=DATE:20270309",
        ],
        "1@0-2@0 9@0-10@0",
    ),
    "Windows timezone": (
        ['DTSTART;TZID="Eastern__Standard__Time":20270315T090000 DURATION:PT1H'],
        "15@8-15@9",
    ),
    "vendor's timezone": (
        ["DTSTART;TZID=/example.org/2005/Europe/Berlin:20270301T160000 DURATION:PT1H"],
        "1@9-1@10",
    ),
    "flight": (
        ["DTSTART;TZID=Asia/Tokyo:20270302T170000 DTEND;TZID=America/Chicago:20270302T140000"],
        "2@2-2@14",
    ),
    "hours over the change": (["DTSTART:20270314T010000 DURATION:PT3H"], "14@1-14@5"),
    "a day over the change": (["DTSTART:20270313T120000 DURATION:P1D"], "13@12-14@12"),
    "day that ends as it starts": ([f"{ALL_DAY} DTEND;VALUE=DATE:20270301"], "1@0-2@0"),
    "end and duration": (
        ["DTSTART:20270302T090000 DTEND:20270302T100000 DURATION:PT0S"],
        "2@9-2@10",
    ),
    "earlier version": ([f"{NINE} SEQUENCE:2", f"{DAILY} SEQUENCE:1"], "1@9-1@10"),
    "two events with one id": ([NINE, ALL_DAY], "1@0-2@0 1@9-1@10"),
    "no length": (["DTSTART:20270302T090000"], ""),
    "ends before it starts": (["DTSTART:20270302T100000 DTEND:20270302T090000"], "2@9-2@10"),
    "alarm's duration": ([f"{NINE} BEGIN:VALARM DURATION:PT9H END:VALARM"], "1@9-1@10"),
    "Outlook's free": ([f"{NINE} X-MICROSOFT-CDO-BUSYSTATUS:FREE"], ""),
    "old and endless": (
        ["DTSTART:19700131T090000 DURATION:PT1H RRULE:FREQ=MONTHLY;BYDAY=MO,TU;BYSETPOS=-1"],
        "30@9-30@10",
    ),
    "never comes": ([f"{NINE} RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"], "1@9-1@10"),
    "old fault": (["DTSTART;TZID=Nowhere:20100101T090000 DURATION:PT1H", NINE], "1@9-1@10"),
}


@pytest.mark.parametrize("case", CASES)
def test_events_take_the_time_that_a_calendar_would_show(case):
    events, expected = CASES[case]
    assert read(ics(*events)) == expected


def test_each_file_keeps_its_own_meaning_of_a_custom_timezone():
    event = "DTSTART;TZID=Customized:20270308T090000 DURATION:PT1H RRULE:FREQ=WEEKLY;COUNT=2"
    assert read(ics(event, before=custom_zone("-0600", "-0500"))) == "8@9-8@10 15@9-15@10"
    assert read(ics(event, before=custom_zone("-0800", "-0700"))) == "8@11-8@12 15@11-15@12"


def test_a_free_busy_file_gives_its_busy_periods():
    periods = """BEGIN:VFREEBUSY DTSTART:20270101T000000Z DTEND:20280101T000000Z
        FREEBUSY:20270302T150000Z/PT1H,20270303T150000Z/20270303T170000Z
        FREEBUSY;FBTYPE=FREE:20270304T150000Z/PT1H END:VFREEBUSY"""
    assert read(ics(before=periods)) == "2@9-2@10 3@9-3@11"


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\r\n", "\n"),
        lambda text: text.replace("\r\n", "\r"),
        lambda text: text.replace("\r\n", "  \r\n\r\n").strip(),
        lambda text: text.replace("DTSTART", "dtst\r\n\tart").replace("VEVENT", "vevent"),
        lambda text: text + text,
    ],
)
def test_a_file_saved_another_way_reads_the_same(retype):
    assert read(retype(ics(DAILY))) == "1@9-1@10 2@9-2@10 3@9-3@10"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not an iCalendar file"),
        (f"<html>{TITLE}</html>", "not an iCalendar file"),
        (ics(NINE).removesuffix("END:VCALENDAR\r\n"), "cut off"),
        (ics(NINE).replace("END:VEVENT", ""), "END that cannot be read"),
        (ics("DTSTART:tomorrow"), "DTSTART that cannot be read, on line 8"),
        (ics("DTEND:20270301T090000"), "line 4 whose"),
        (ics(NINE.replace("Chicago", "Nowhere")), "line 4 whose"),
        (ics(f"{NINE} RRULE:FREQ=DAILY;INTERVAL=0"), "repeats cannot be read"),
        (ics(f"{NINE} RRULE:FREQ=YEARLY;RSCALE=HEBREW"), "repeats cannot be read"),
        (ics(f"{NINE} RRULE:FREQ=SECONDLY"), "by the minute"),
        (ics("DTSTART:19700101T000000 DURATION:PT1H RRULE:FREQ=HOURLY"), "100,000 times"),
        (
            ics(
                NINE.replace("America/Chicago", "Customized"),
                before=custom_zone("-0600", "-0500", "FREQ=SECONDLY"),
            ),
            "timezone",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_refused_without_its_title(text, cause):
    with pytest.raises(UnreadableIcs, match=cause) as raised:
        busy(text)
    assert TITLE not in str(raised.value)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MOST_EVENTS", "events"), ("MOST_SECONDS", "seconds")]
)
def test_work_stops_at_its_limits(monkeypatch, limit, cause):
    monkeypatch.setattr(ics_busy, limit, -1)
    with pytest.raises(UnreadableIcs, match=cause):
        busy(ics(DAILY))


@given(
    st.datetimes(datetime(2023, 1, 1), datetime(2027, 3, 20)),
    st.sampled_from(["DAILY", "WEEKLY;BYDAY=SU,TH", "MONTHLY;BYDAY=-1FR", "YEARLY;BYWEEKNO=10"]),
    st.integers(1, 3),
)
def test_a_series_matches_a_plain_expansion_of_its_rule(start, frequency, interval):
    start = start.replace(microsecond=0, fold=0, tzinfo=UTC)
    rule = f"FREQ={frequency};INTERVAL={interval}"
    minute = timedelta(minutes=1)
    starts = {start, *rrulestr(rule, dtstart=start).between(at(1) - minute, at(31))}
    found = busy(ics(f"DTSTART:{start:%Y%m%dT%H%M%SZ} DURATION:PT1M RRULE:{rule}"))
    assert sorted(t.starts for t in found) == sorted(s for s in starts if s + minute > at(1))


@given(
    st.sampled_from(list(CASES)), st.integers(0, 400), st.integers(0, 9), st.text("09:;=,/-PTZ\n")
)
def test_a_damaged_file_is_read_or_refused(case, place, cut, text):
    whole = ics(*CASES[case][0])
    with suppress(UnreadableIcs):
        times = busy(whole[:place] + text + whole[place + cut :])
        assert all(time.starts < time.ends for time in times)


@pytest.mark.parametrize("zone", ["America", "x" * 300], ids=["folder", "long"])
def test_a_timezone_that_names_a_folder_or_no_file_is_unknown(zone):
    with pytest.raises(UnreadableIcs, match="timezone"):
        busy(ics(NINE.replace("America/Chicago", zone)))
