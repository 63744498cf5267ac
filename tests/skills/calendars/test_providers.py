"""This tests what is particular to each kind of calendar, and the option that chooses one."""

import asyncio
import re
import uuid
from contextlib import suppress

import httpx
import pytest
from aiohttp import web
from pydantic import ValidationError

from offhook import OptionError, redact
from offhook_skills.appointments.calendars import feed
from offhook_skills.appointments.calendars.interface import (
    CalendarError,
    NewCalendarEvent,
    WritableCalendar,
)
from offhook_skills.appointments.calendars.webdav import may_have_login
from tests.fakes.google_calendar import failure
from tests.support.caldav import PASSWORD
from tests.support.calendars import Entry, FeedStaff, agent_for, at, ics

EVENT = Entry(at(2, 9)).as_ics()[0]
CALENDAR = "<resourcetype><collection/><c:calendar/></resourcetype>"
LOGIN = {"username": "ben", "password": PASSWORD}


def kind(name):
    return pytest.mark.parametrize("staff", [name], indirect=True)


def found(href, properties):
    status = "<status>HTTP/1.1 200 OK</status>"
    return f"<href>{href}</href><propstat><prop>{properties}</prop>{status}</propstat>"


def multistatus(*responses):
    names = 'xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"'
    inner = "".join(f"<response>{response}</response>" for response in responses)
    return web.Response(status=207, text=f"<multistatus {names}>{inner}</multistatus>")


def redirect(to):
    return web.Response(status=301, headers={"Location": to})


def account(root, home):
    """Return the steps of a discovery, as iCloud and Nextcloud answer them."""
    kinds = "c:supported-calendar-component-set"
    tasks = f'<{kinds}><c:comp name="VTODO"/></{kinds}>'
    return [
        multistatus(
            found(root, "<current-user-principal><href>/1/me/</href></current-user-principal>")
        ),
        multistatus(
            found("/1/me/", f"<c:calendar-home-set><href>{home}</href></c:calendar-home-set>")
        ),
        multistatus(found("/1/tasks/", CALENDAR + tasks), found("/1/diary/", CALENDAR)),
        multistatus(
            found("/1/diary/", "<getetag>1</getetag>"),
            found("/1/diary/a.ics", f"<c:calendar-data>{ics(EVENT)}</c:calendar-data>"),
        ),
    ]


async def count(calendar):
    return len(await calendar.busy(at(1), at(31)))


async def test_a_logins_only_calendar_is_found_from_the_servers_address(radicale, connect):
    made = radicale.new_calendar(username="one")
    made.put("a", ics(EVENT))
    assert await count(connect(made.options | {"caldav": radicale.url}, agent_for())) == 1


@pytest.mark.parametrize("name", ["radicale", "xandikos"])
async def test_one_of_several_calendars_must_be_named(request, connect, name):
    server = request.getfixturevalue(name)
    _, shop = (server.new_calendar(each, "several") for each in ("Home", "Shop"))
    shop.put("a", ics(EVENT))
    options = shop.options | {"caldav": server.url}
    with pytest.raises(CalendarError, match='one of "Home", "Shop"'):
        await count(connect(options, agent_for()))
    assert await count(connect(options | {"name": "shop"}, agent_for())) == 1


@pytest.mark.parametrize("name", ["radicale", "xandikos"])
async def test_a_mistyped_calendar_is_not_replaced_by_another(request, connect, name):
    made = request.getfixturevalue(name).new_calendar()
    with pytest.raises(CalendarError, match="not found"):
        await count(connect(made.options | {"caldav": made.url[:-2]}, agent_for()))


async def test_a_wrong_password_is_named(radicale, connect):
    options = radicale.new_calendar().options | {"password": "planted-wrong"}
    with pytest.raises(CalendarError, match="did not accept the login"):
        await count(connect(options, agent_for()))


async def test_icloud_leads_to_the_accounts_own_host(upstream, connect):
    upstream.script = account("/", "https://p42-caldav.icloud.com:443/1/")
    assert await count(connect({"caldav": "iCloud", **LOGIN}, agent_for(upstream))) == 1
    last = upstream.requests[-1]
    assert (last.headers["X-Asked-Host"], last.path) == ("p42-caldav.icloud.com", "/1/diary/")


@pytest.mark.parametrize("well_known", ["/remote.php/dav/", "http://cloud.example/remote.php/dav/"])
async def test_nextcloud_is_found_without_leaving_https(upstream, connect, well_known):
    upstream.script = [web.Response(status=405), redirect(well_known), *account("/dav/", "/1/")]
    calendar = connect({"caldav": "https://cloud.example", **LOGIN}, agent_for(upstream))
    assert await count(calendar) == 1
    assert upstream.requests[2].path == "/remote.php/dav/"


@pytest.mark.parametrize("by", ["redirect", "href"])
async def test_the_login_never_goes_to_another_site(upstream, connect, by):
    other = "https://other.example/1/"
    upstream.script = [redirect(other)] if by == "redirect" else account("/", other)
    with pytest.raises(CalendarError, match=r"points to https://other\.example;"):
        await count(connect({"caldav": "https://dav.example", **LOGIN}, agent_for(upstream)))
    assert {seen.headers["X-Asked-Host"] for seen in upstream.requests} == {"dav.example"}


@pytest.mark.parametrize(
    ("given", "to", "allowed"),
    [
        ("http://dav.example", "https://dav.example", True),
        ("https://dav.example", "http://dav.example", False),
        ("https://dav.example", "https://dav.example:8443", False),
        ("https://dav.example", "https://p1-caldav.icloud.com", False),
        ("https://caldav.icloud.com", "https://noticloud.com", False),
        ("https://caldav.icloud.com", "http://p1-caldav.icloud.com", False),
        ("https://fastmail.com", "https://caldav.fastmail.com", True),
    ],
)
def test_where_a_login_may_go(given, to, allowed):
    assert may_have_login(httpx.URL(given), httpx.URL(to)) is allowed


@pytest.mark.parametrize(
    "answer",
    [
        lambda: multistatus("<href>/c/</href><status>HTTP/1.1 507 Insufficient Storage</status>"),
        lambda: multistatus(found("/c/a.ics", "<getetag>1</getetag>")),
        lambda: web.Response(text="<html/>"),
        lambda: web.Response(status=207, text='<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'),
    ],
)
async def test_a_partial_caldav_answer_is_not_free_time(upstream, connect, answer):
    upstream.script = [multistatus(found("/c/", CALENDAR)), answer()]
    with pytest.raises(CalendarError):
        await count(connect({"caldav": f"{upstream.url}/c/"}, agent_for()))


async def test_the_owners_address_comes_from_the_server(upstream, connect):
    tag = "c:calendar-user-address-set"
    addresses = f"<{tag}><href>mailto:Ben@example.com</href></{tag}>"
    declined = ics(*Entry(at(2, 9), state="declined").as_ics())
    upstream.script = [
        multistatus(found("/c/", f"{CALENDAR}<owner><href>/ben/</href></owner>")),
        multistatus(found("/ben/", addresses)),
        multistatus(found("/c/a.ics", f"<c:calendar-data>{declined}</c:calendar-data>")),
    ]
    assert await count(connect({"caldav": f"{upstream.url}/c/"}, agent_for())) == 0


async def test_a_move_keeps_an_edit_that_staff_made_meanwhile(upstream, connect):
    upstream.script = [
        multistatus(found("/c/", CALENDAR)),
        web.Response(text=ics(EVENT), headers={"ETag": '"1"'}),
        web.Response(status=412),
        web.Response(text=ics(f"{EVENT} LOCATION:Upstairs"), headers={"ETag": '"2"'}),
        web.Response(status=204),
    ]
    calendar = connect({"caldav": f"{upstream.url}/c/"}, agent_for())
    assert await calendar.move("a" * 32, at(3, 9), at(3, 10))
    assert upstream.requests[-1].headers["If-Match"] == '"2"'
    assert b"LOCATION:Upstairs" in upstream.requests[-1].body


@kind("radicale")
async def test_a_feed_adds_busy_time_to_a_calendar_that_takes_bookings(staff, connect, upstream):
    private, id = FeedStaff(upstream), uuid.uuid4().hex
    private.events.append(f"UID:{id}@offhook DTSTART:20270305T090000 DURATION:PT1H")
    calendar = connect(staff.options | private.options, staff.agent)
    await calendar.create(NewCalendarEvent(id, at(3, 9), at(3, 10), "Haircut", ""))
    times = await calendar.busy(at(1), at(31))
    assert {(time.starts, time.event_id) for time in times} == {(at(3, 9), id), (at(5, 9), None)}
    private.withdraw()
    with pytest.raises(CalendarError):
        await count(calendar)


@kind("feed")
async def test_a_feed_takes_no_bookings_and_its_address_is_a_secret(staff, calendar):
    assert not isinstance(calendar, WritableCalendar)
    assert "planted" not in redact(staff.options["ics"])


@kind("feed")
async def test_a_feed_that_has_not_changed_is_not_sent_again(staff, calendar):
    first = web.Response(text="\ufeff" + ics(EVENT), headers={"ETag": '"1"'})
    staff.fake.script = [redirect("/moved.ics"), first, web.Response(status=304)]
    assert [await count(calendar), await count(calendar)] == [1, 1]
    assert staff.fake.requests[-1].headers["If-None-Match"] == '"1"'


@kind("feed")
async def test_a_slow_feed_is_ready_for_the_caller_after_one_who_gave_up(
    staff, calendar, monkeypatch
):
    monkeypatch.setattr(feed, "_SLOW_SECONDS", 0)
    staff.add(Entry(at(2, 9)))
    impatient = asyncio.create_task(count(calendar))
    await asyncio.sleep(0)
    impatient.cancel()
    assert [await count(calendar), await count(calendar)] == [1, 1]
    assert len(staff.fake.requests) == 1


@kind("feed")
async def test_a_huge_feed_is_refused_with_the_limit(staff, calendar):
    staff.fake.script = [web.Response(body=b" " * (21 * 2**20))]
    with pytest.raises(CalendarError, match="20 MB"):
        await count(calendar)


@kind("google")
@pytest.mark.parametrize(
    ("reason", "words"), [("rateLimitExceeded", "too many"), ("accessNotConfigured", "enabled")]
)
async def test_googles_403s_are_told_apart(staff, calendar, reason, words):
    staff.fake.script = [staff.fake.answer, failure(403, reason), failure(403, reason)]
    with pytest.raises(CalendarError, match=words):
        await count(calendar)


@kind("google")
async def test_a_booking_hidden_by_narrower_sharing_is_not_taken_for_deleted(staff, calendar):
    await calendar.create(NewCalendarEvent("a" * 32, at(3, 9), at(3, 10), "Haircut", "<a>"))
    assert staff.fake.events["a" * 32]["description"] == "&lt;a&gt;"
    staff.fake.role = "freeBusyReader"
    with pytest.raises(CalendarError, match="shared"):
        await calendar.read("a" * 32)


@kind("microsoft")
async def test_graphs_token_does_not_follow_a_link_elsewhere(staff, calendar):
    page = web.json_response({"value": [], "@odata.nextLink": "https://other.example/next"})
    staff.fake.script = [staff.fake.answer, page]
    with pytest.raises(CalendarError, match="points to"):
        await count(calendar)
    assert len(staff.fake.requests) == 2


@kind("microsoft")
async def test_a_wrong_secret_is_a_certain_failure_that_names_the_fix(staff, connect):
    calendar = connect(staff.options | {"client_secret": "planted-wrong"}, staff.agent)
    with pytest.raises(CalendarError, match="client_secret") as raised:
        await calendar.delete("a" * 32)
    assert not raised.value.uncertain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give one of"),
        ({"caldav": "icloud", "google": "a@example.com"}, "give caldav or google"),
        ({"google": "a@example.com", "username": "a"}, "username is an option of caldav"),
        ({"caldav": "dav.example.com"}, "an address like"),
        ({"caldav": "https://ben:pw@dav.example.com"}, "put the login in username"),
        ({"ics": ["file:///calendar.ics"]}, "https:// or webcal://"),
        ({"ics": "https://feed.example/\x01"}, "https:// or webcal://"),
        ({"google": "a@example.com"}, "set GOOGLE_APPLICATION_CREDENTIALS"),
        ({"google": "a@example.com", "credentials": "/absent.json"}, "cannot be read"),
        ({"google": "a@example.com", "credentials": __file__}, "not the JSON key"),
        ({"microsoft": "a@example.com"}, "give tenant, or set AZURE_TENANT_ID"),
    ],
)
async def test_a_faulty_option_is_explained_at_load(connect, tmp_path, options, message):
    with pytest.raises((ValidationError, OptionError), match=message):
        connect(options, agent_for(folder=tmp_path))


async def test_a_caldav_answer_that_lacks_any_piece_is_read_or_refused(upstream, connect):
    event = found("/c/a.ics", f"<c:calendar-data>{ics(EVENT)}</c:calendar-data>")
    upstream.script = [multistatus(found("/c/", CALENDAR)), multistatus(event)]
    calendar = connect({"caldav": f"{upstream.url}/c/"}, agent_for())
    assert await count(calendar) == 1
    for piece in re.finditer(r"<([\w:-]+)>[^<]*</\1>|(?<=>)[^<]+|</?[\w:-]+>|200", event):
        upstream.script = [multistatus(event[: piece.start()] + event[piece.end() :])]
        with suppress(CalendarError):
            assert await count(calendar) == 1
