"""The API's routes, on a real server with the skill from docs/staff-views.md."""

import json
import re
from itertools import product

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis import checks
from schemathesis.specs.openapi import checks as openapi_checks

from tests.support import businesses
from tests.support.businesses import ANA, HIRE, WEEK, add_item, api
from tests.support.manual import read_page
from tests.support.phone import client
from tests.support.server import ADMIN

VANS = "/agents/joy/skills/vans"
NEGATIVE = schemathesis.GenerationMode.NEGATIVE
CHECKS = [
    checks.not_a_server_error,
    openapi_checks.status_code_conformance,
    openapi_checks.content_type_conformance,
    openapi_checks.response_schema_conformance,
]


def items(server, path, auth=ADMIN, **query):
    return api(server, "GET", path, auth, params=query).raise_for_status().json()["items"]


def act(server, name, **body):
    return api(server, "POST", f"{VANS}/actions/{name}", ANA, json=body)


def test_each_user_lists_their_own_agents(shop):
    assert [agent["id"] for agent in items(shop, "/agents")] == ["joy", "rival"]
    assert [agent["name"] for agent in items(shop, "/agents", ANA)] == ["Joyful"]


def test_a_call_is_as_the_command_shows_it(shop):
    assert api(shop, "GET", "/calls/call-joy").json() == shop.record("call-joy")


def test_a_call_is_not_found_by_the_start_of_its_id(shop):
    assert api(shop, "GET", "/calls/call-j").status_code == 404


def test_a_call_that_two_agents_took_needs_its_agent_only_for_who_sees_both(shop):
    for agent in ("joy", "rival"):
        shop.dial(f"/{agent}", call_id="both/ways").report().raise_for_status()
    assert api(shop, "GET", "/calls/both%2Fways").status_code == 409
    assert api(shop, "GET", "/calls/both%2Fways?agent=rival").json()["agent"] == "rival"
    assert api(shop, "GET", "/calls/both%2Fways", ANA).json()["agent"] == "joy"


def test_calls_can_be_searched_and_filtered(shop):
    assert [call["call_id"] for call in items(shop, "/calls", q="joyful")] == ["call-joy"]
    assert {call["agent"] for call in items(shop, "/calls", agent="rival")} == {"rival"}
    assert items(shop, "/calls", until="2001-01-01T00:00:00Z") == []


@pytest.mark.parametrize("path", ["/calls", "/inbox", f"{VANS}/views/hires"])
def test_pages_add_up_to_the_whole_list(shop, path):
    act(shop, "add", arguments=HIRE | {"van": "Blue", "name": "Bo"}).raise_for_status()
    whole, paged, cursor = items(shop, path, **WEEK), [], ""
    while cursor is not None:
        page = api(shop, "GET", path, params=WEEK | {"limit": 1, "cursor": cursor}).json()
        paged, cursor = paged + page["items"], page["next"]
    assert paged == whole
    assert len(whole) > 1


def test_the_first_to_resolve_an_item_stays_on_it_until_it_is_reopened(shop):
    add_item(shop, "twice", "joy", "Ring back.")
    api(shop, "POST", "/inbox/twice/resolve", ANA, json={"note": "Rang."}).raise_for_status()
    item = api(shop, "POST", "/inbox/twice/resolve").json()
    assert (item["resolved_by"], item["note"]) == ("ana", "Rang.")
    assert item in items(shop, "/inbox", status="resolved")
    assert item not in items(shop, "/inbox")
    assert api(shop, "POST", "/inbox/twice/reopen").json() in items(shop, "/inbox")


def test_another_sites_page_cannot_post_with_the_browsers_login(shop):
    for headers in ({"origin": "https://elsewhere.example"}, {"sec-fetch-site": "cross-site"}):
        assert api(shop, "POST", "/inbox/item-joy/resolve", headers=headers).status_code == 403


def test_a_body_that_is_not_marked_as_json_is_told_so(shop):
    reply = api(shop, "POST", "/inbox/item-joy/resolve", data={"note": "Rang."})
    assert (reply.status_code, "Content-Type" in reply.text) == (400, True)


def test_half_a_character_never_reaches_an_action(shop):
    body = json.dumps({"arguments": HIRE | {"name": "\ud800"}})
    headers = {"content-type": "application/json"}
    assert (
        api(shop, "POST", f"{VANS}/actions/add", content=body, headers=headers).status_code == 400
    )


def test_a_huge_body_is_refused(shop):
    reply = api(shop, "POST", "/inbox/item-joy/resolve", json={"note": "a" * 300_000})
    assert reply.status_code == 413


def test_a_view_describes_its_filters_and_its_calendar(shop):
    [view] = items(shop, "/views", ANA)
    assert view["parameters"]["properties"]["van"]["enum"] == ["Red", "Blue"]
    assert view["calendar"] == {"title": "name", "column": "van", "start": "start", "end": "end"}


def test_a_time_without_an_offset_is_the_agents(shop):
    [row] = items(shop, f"{VANS}/views/hires", ANA, van="Red", **WEEK)
    assert row["start"] == "2031-03-04T09:00:00-06:00"


def test_an_action_knows_its_user_and_its_row_and_can_refuse(shop):
    act(shop, "add", arguments={"van": "Red", "name": "Cy", "start": "2032-01-01T10:00"})
    assert act(shop, "cancel", row="Red-203201011000").json() == {"message": "Cancelled by ana."}
    again = act(shop, "cancel", row="Red-203201011000")
    assert (again.status_code, again.json()) == (409, {"error": "That hire is already cancelled."})


@pytest.mark.parametrize(
    "wrong",
    [
        {"van": "Green"},
        {"hours": "many"},
        {"colour": "red"},
        {"name": "a" * 10_001},
        {"start": "0001-01-01T00:00"},
    ],
)
def test_a_wrong_argument_is_refused(shop, wrong):
    assert act(shop, "add", arguments=HIRE | {"name": "Di"} | wrong).status_code == 400


def test_an_action_on_a_call_gets_its_caller_and_only_its_own_agents_calls(shop):
    assert act(shop, "regular", call_id="call-rival").status_code == 404
    act(shop, "regular", call_id="call-joy").raise_for_status()
    exported = shop.cli("data", "export", "--person", "+1 202 555 0143").stdout.splitlines()
    assert "regular:+12025550143" in [json.loads(line).get("key") for line in exported]


def test_a_feed_needs_its_address_and_no_login_until_it_is_renewed(shop):
    red, blue = (feed["url"] for feed in items(shop, "/agents/joy/feeds", ANA))
    assert client.get(red).text == "Joyful"
    assert client.get(red).headers["content-type"].startswith("text/plain")
    assert "Joyful" not in client.get(blue).text
    for wrong in (red[:-1], red.replace("/joy/", "/rival/"), red[:-1] + "é"):
        assert client.get(wrong).status_code == 404
    renewed = api(shop, "POST", "/agents/joy/feeds/renew", ANA).json()["items"][0]["url"]
    assert (client.get(red).status_code, client.get(renewed).text) == (404, "Joyful")
    assert red.rpartition("/")[2] not in shop.log


def test_the_manual_lists_every_route(shop):
    paths = api(shop, "GET", "/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    listed = re.findall(r"^\| `(\w+) (\S+)`", read_page("api.md"), re.MULTILINE)
    assert {f"{method} /api/v1{path}" for method, path in listed} == routes


@pytest.fixture(scope="module")
def expendable(tmp_path_factory):
    """This server is for these tests alone, since generated requests change what they find."""
    server = businesses.start(tmp_path_factory.mktemp("generated"))
    yield server
    server.stop()
    assert "Traceback" not in server.log


def test_every_reply_fits_the_openapi_document(expendable):
    described = schemathesis.openapi.from_url(f"{expendable.base}/api/v1/openapi.json", auth=ADMIN)
    answered = set()
    operations = [found.ok() for found in described.get_all_operations()]
    for operation in operations:

        @settings(max_examples=settings().max_examples // 10)
        @given(
            operation.as_strategy() | operation.as_strategy(generation_mode=NEGATIVE), st.booleans()
        )
        def drive(case, names_real_things):
            if names_real_things:
                kind = "call" if "/calls" in case.path else "item"
                name = "hires" if "/views" in case.path else "add"
                real = {"id": f"{kind}-joy", "agent": "joy", "skill": "vans", "name": name}
                case.path_parameters = {key: real[key] for key in case.path_parameters or {}}
            if case.call_and_validate(auth=ADMIN, checks=CHECKS).status_code not in (401, 404):
                answered.add(case.operation.label)

        drive()
    assert answered == {operation.label for operation in operations}


@pytest.mark.parametrize("form", ["replay", "resolve", "reopen", "retry", "action", "feeds"])
def test_no_odd_value_in_a_form_of_the_console_gives_a_server_error(expendable, form):
    usual = {"id": "call-joy" if form == "replay" else "item-joy", "agent": "joy", "skill": "vans"}
    usual |= {"name": "regular" if form == "feeds" else "add", "row": "", "call": "", "back": ""}
    usual |= {f"field.{name}": value for name, value in (HIRE | {"name": "Ann"}).items()}
    url, headers = f"{expendable.base}/console/{form}", {"origin": expendable.base}
    for name, odd in product(usual, ["a\0\r\nb", "9" * 5000]):
        values = usual | {name: odd}
        reply = client.post(url, params=values, data=values, auth=ADMIN, headers=headers)
        assert reply.status_code < 500, name


def test_a_time_past_the_end_of_the_calendar_is_refused_in_its_form(expendable):
    url = f"{expendable.base}/console/action?agent=joy&skill=vans&name=add"
    typed = {"field.start": "9999-12-31T23:59:59-23:00"}
    reply = client.post(url, data=typed, auth=ADMIN, headers={"origin": expendable.base})
    assert reply.status_code == 400
