import random
from datetime import date, datetime, timedelta
from itertools import combinations
from zoneinfo import ZoneInfo

import httpx
import pytest

from offhook.web.console.calendar_grid import CalendarEntry, day_grid
from tests.web.console.visitor import HOSTILE, page_of, visit

CHICAGO = ZoneInfo("America/Chicago")


def diary(server, day, **query):
    return visit(server, "/view", skill="salon", name="diary", day=day, **query)


def test_an_entry_is_added_on_the_day_shown_and_moved_from_its_own_form(shop):
    added = diary(shop, "2027-03-10").press("Add", name="Ada", stylist="Ben", at="11:30")
    assert added.texts("[role=status]") == ["Ada is booked."]
    assert added.texts(".day section") == ["Ana", "Ben Ada 11:30 am\N{EN DASH}12:30 pm", "Cy"]

    chosen = added.follow("Ada").within("#chosen", "Ada")
    assert chosen.all("[type=datetime-local]")[0].attributes["value"] == "2027-03-10T11:30"
    moved = chosen.press("Move", start="2027-03-14T09:00")
    assert "Moved by admin." in moved.text
    assert moved.all(".entry") == []
    week = moved.follow("Week")
    assert week.texts(".week li")[6] == "Sun 14 Ada 9:00\N{EN DASH}10:00 am Ben"
    assert week.press("Show", stylist="Ana").all(".entry") == []
    assert week.follow("→").all(".entry") == []
    assert week.follow("Sun 14").texts(".entry strong") == ["Ada"]


def test_a_refused_action_keeps_what_was_typed(shop):
    refused = diary(shop, "2027-04-05").press("Add", name="Nobody", stylist="Cy", at="10:00")
    assert (refused.status, refused.texts("main .notice")) == (409, ["Nobody cannot be booked."])
    again = refused.press("Add", name=HOSTILE)
    assert again.texts(".day section")[2] == f"Cy {HOSTILE} 10:00\N{EN DASH}11:00 am"
    assert again.all("main script, main img") == []


def test_a_wrong_day_or_filter_is_explained(shop):
    assert "2027-01-31" in diary(shop, "0001-01-01").text
    assert "Choose one of Ana, Ben, Cy" in diary(shop, "", **{"field.stylist": "Zed"}).text
    assert visit(shop, "/view", skill="salon", name="add").status == 404


@pytest.mark.parametrize(
    "odd", ["\0", "-1", "9" * 5000, "9999-12-31", "[1e999, 0]", "/call?back=/"]
)
def test_no_value_in_an_address_or_a_form_breaks_a_page(shop, odd):
    for path, names in {
        "": "agent show before",
        "/calls": "outcome before since back",
        "/view": "day span row after field.stylist",
        "/feeds": "agent back",
    }.items():
        for name in names.split():
            query = {"skill": "salon", "name": "diary", "agent": "agent", name: odd}
            assert visit(shop, path, **query).status in (200, 400, 404), (path, name)
    form = diary(shop, "2027-08-02")
    for name in ("day", "at", "stylist"):
        typed = {"name": "Nobody", "stylist": "Ana", "at": "09:00", name: odd}
        assert form.press("Add", **typed).status in (400, 409), name


def test_a_table_shows_typed_cells_and_only_the_actions_that_a_row_allows(shop):
    parcels = visit(shop).follow("Parcels")
    table = parcels.press(
        "Pack", items="Comb\n\nSoap", size="large", is_gift=None, due="2027-01-09"
    )
    assert table.texts("th") == ["What is in it", "Size", "Is gift", "Due", "Actions"]
    assert table.texts("td")[:4] == ["Comb Soap", "large", "No", "Sat 9 Jan 2027"]
    handed = table.press("Yes, hand over")
    assert handed.texts("tbody tr") == ["Comb Soap large No Sat 9 Jan 2027"]
    assert "Nothing to show" in handed.press("Show", **{"field.only_waiting": "true"}).text


def test_an_action_on_a_call_returns_to_that_call(shop):
    phone = shop.dial(caller="+13125550199")
    after = page_of(shop, phone, "In progress").press("Yes, note as a regular")
    assert "(312) 555-0199 is a regular." in after.text
    assert after.texts("h1") == ["(312) 555-0199"]


def test_a_feeds_address_works_until_new_ones_are_made(shop):
    feeds = diary(shop, "").follow("Subscribe")
    old = feeds.texts(".address code")[1]
    assert httpx.get(old, trust_env=False).text == "The visitors of Ben."
    new = feeds.press("Make new addresses").texts(".address code")[1]
    assert [httpx.get(url, trust_env=False).status_code for url in (old, new)] == [404, 200]


def test_every_entry_of_a_day_can_be_seen_and_covers_no_other():
    chance, day = random.Random(1), date(2027, 3, 14)
    midnight = datetime(2027, 3, 14, tzinfo=CHICAGO)
    for _ in range(300):
        entries = []
        for key in range(chance.randrange(8)):
            start = midnight + timedelta(minutes=5 * chance.randrange(-100, 288))
            end = start + timedelta(minutes=chance.choice([0, 5, 30, 90, 600, 2000]))
            entries.append(CalendarEntry(str(key), "", "", 0, start, end, {}))
        grid = day_grid(day, entries, [""], midnight)
        boxes = grid.columns[""]
        assert len(boxes) == sum(e.end > midnight or e.start >= midnight for e in entries)
        assert all(box.height > 0 and box.top + box.height <= grid.height for box in boxes)
        for one, other in combinations(boxes, 2):
            is_apart = one.top + one.height <= other.top or other.top + other.height <= one.top
            assert is_apart or one.left != other.left


@pytest.fixture
def built_ins(serve):
    skills = "appointments: {services: {cut: {duration: 45m}}, staff: {Ana: , Ben: }}, callers: "
    hours = "business_hours: {hours: {mon-sun: 9am-5pm}}"
    return serve(f"prompt: a\nskills: {{{hours}, {skills}}}")


@pytest.fixture
def with_ada(built_ins):
    """This is tomorrow's diary, just after staff have booked Ada with Ben."""
    tomorrow = visit(built_ins).follow("Appointments").follow("→")
    return tomorrow.press("Add", name="Ada", service="cut", staff="Ben", phone="202 555 0143")


def test_staff_book_an_appointment(with_ada):
    assert with_ada.texts(".day section") == ["Ana", "Ben Ada: cut 9:00\N{EN DASH}9:45 am"]
    chosen = with_ada.follow("Ada").within("#chosen", "Ada")
    assert chosen.texts("[href^=tel]") == ["(202) 555-0143"]
    assert "Reference" in chosen.texts("dt")


def test_staff_move_an_appointment_cancel_it_and_block_the_time(with_ada):
    moved = with_ada.follow("Ada").within("#chosen", "Ada").press("Move", staff="Ana")
    assert moved.texts(".day section")[1] == "Ben"
    blocked = moved.press("Yes, cancel").press("Block time", staff="Ben", reason="lunch")
    assert blocked.texts(".entry strong") == ["Blocked: lunch"]


def test_staff_block_and_unblock_a_callers_number(built_ins):
    call = page_of(built_ins, built_ins.dial(), "In progress")
    numbers = call.press("Yes, block this number").follow("Blocked numbers")
    assert numbers.texts("td")[0] == "(202) 555-0143"
    assert "Nothing to show" in numbers.press("Yes, unblock").text


def test_a_business_that_lists_no_staff_is_not_asked_for_any(serve):
    skill = "{services: {cut: {duration: 45m}}, hours: {mon-sun: 9am-5pm}}"
    page = visit(serve(f"prompt: a\nskills: {{appointments: {skill}}}")).follow("Appointments")
    assert page.all("[name='field.staff']") == []
    booked = page.follow("→").press("Add", name="Ada", service="cut")
    assert booked.texts(".day .entry strong") == ["Ada: cut"]
