import time
from datetime import datetime
from typing import get_args
from zoneinfo import ZoneInfo

import httpx
import pytest
from aiohttp import web

from offhook.cli.calls import CallStatus
from offhook.web.api import calls as api_calls
from offhook.web.console.call_wording import STATUSES
from tests.support import clinic, history
from tests.support.phone import client, sample
from tests.support.waiting import wait_for
from tests.web.console import salon
from tests.web.console.visitor import page_of, visit

TWO_AGENTS = dict.fromkeys(["sales.yaml", "support.yaml"], "prompt: a\ntimezone: America/Chicago")


def listed(page):
    """The ids on this page and on every older one."""
    ids = [httpx.URL(link.attributes["href"]).params["id"] for link in page.all(".party a")]
    return ids + listed(page.follow("Older")) if page.all("[rel=next]") else ids


@pytest.fixture
def ids(database_env, tmp_path):
    return history.fill(tmp_path, 130, env=database_env, agents=("sales", "support"))


@pytest.fixture
def calls(ids, serve, database_env):
    """This is the first page of those calls."""
    return visit(serve(None, ".", files=TWO_AGENTS, env=database_env), "/calls")


def test_paging_shows_each_call_once_newest_first(calls, ids):
    assert len(calls.all("ol.calls li")) == 50
    assert "130 calls." in calls.text
    assert listed(calls.press("Search")) == ids[::-1]
    assert calls.follow("Older").follow("Newest").text == calls.text


def test_an_agents_list_and_its_searches_have_only_its_calls(calls, ids):
    assert listed(calls.follow("support")) == ids[::-2]
    assert listed(calls.follow("support").press("Search", status="needs_checking")) == []


def test_each_status_finds_its_calls(calls, ids):
    for status, place in ("needs_checking", -4), ("delivery_failing", -7), ("unreported", -9):
        assert listed(calls.press("Search", status=status)) == [ids[place]]
    completed = calls.press("Search", status="reported")
    assert "129 calls found." in completed.text
    assert all(badges.startswith("Completed") for badges in completed.texts(".status"))


def test_a_search_for_words_holds_from_page_to_page(calls, ids):
    found = listed(calls.press("Search", q="called about"))
    assert found == [id for id in ids[::-1] if id != ids[-9]]


def test_search_finds_a_call_however_it_is_typed(serve, database_env):
    server = serve("prompt: a\ntimezone: America/Chicago", env=database_env)
    evening = datetime(2026, 3, 1, 23, 30, tzinfo=ZoneInfo("America/Chicago")).timestamp()
    for id, caller, name, summary, began in [
        ("us", "+13125550177", "Ann Example", "Wants 100% of the fee back.", evening),
        ("uk", "+442079460123", "MÜLLER", "Asked about the fee_table.", evening + 3600),
    ]:
        details = {"caller_id_name": name, "post_prompt_data": {"raw": summary}}
        details |= {"call_log": [], "raw_call_log": [], "swaig_log": [], "global_data": {}}
        server.dial(call_id=id, caller=caller).report(
            **details, call_start_date=began * 1e6, SWMLCall={"from": caller}
        ).raise_for_status()
    form = visit(server, "/calls")

    for words, expected in {
        "(312) 555-0177": ["us"],
        "+1 312 555 0177": ["us"],
        "020 7946 0123": ["uk"],
        "0044 20 7946 0123": ["uk"],
        " back  ANN ": ["us"],
        "müller": ["uk"],
        "fee": ["uk", "us"],
        "Muller": ["uk"],
        "Example, Ann": ["us"],
        '"fee back"': ["us"],
        "ample": [],
        "ann table": [],
        "' OR 1=1 --": [],
    }.items():
        assert listed(form.press("Search", q=words)) == expected, words
    assert listed(form.press("Search", since="2026-03-01", until="2026-03-01")) == ["us"]
    assert listed(form.press("Search", since="2026-03-02")) == ["uk"]
    swapped = form.press("Search", since="2026-03-01", until="2026-02-01")
    assert (listed(swapped), "changed places" in swapped.text) == (["us"], True)
    assert "No calls match" in form.press("Search", q="zebra").text
    assert "2027-01-31" in form.press("Search", since="yesterday").text


def test_a_call_reads_as_a_conversation(serve, database_env):
    server = serve(clinic.YAML, files=clinic.FILES, env=database_env)
    phone, log = server.dial(), []

    def say(role, content):
        time.sleep(0.002)  # Records keep times to the millisecond.
        log.append({"role": role, "content": content, "timestamp": time.time() * 1e6})
        time.sleep(0.002)

    say("user", "I am Ann.")
    phone.call("note", field="name", value="Ann")
    say("assistant", "Booking you now.")
    phone.call("book", slot="Monday")
    phone.call("book", slot="crash")
    assert "In progress" in page_of(server, phone, "Needs checking").text
    phone.report(call_log=log, swaig_log=[], post_prompt_data={"raw": "Ann booked Monday."})

    wait_for(lambda: len(page_of(server, phone, "").all(".step")) == 3)
    page = page_of(server, phone, "Ann booked Monday.")
    assert page.texts(".said p, .step .what") == [
        *("I am Ann.", "Note", "Booking you now.", "Book", "Book")
    ]
    assert page.texts(".reply")[:2] == ["Noted.", "Booked Monday."]
    assert "Collected Patient name Ann Booking Monday" in page.text
    assert "Slot crash" in page.texts(".item")[0]
    assert page.follow("Download the record").response.json() == server.record(phone.call_id)
    assert visit(server, "/call", id=phone.call_id, agent="other").status == 404


def test_a_long_call_comes_in_parts(serve):
    server = serve("prompt: a")
    phone, lines = server.dial(), [f"Line {number}" for number in range(450)]
    phone.report(call_log=[{"role": "user", "content": line} for line in lines], swaig_log=[])
    first = page_of(server, phone)
    assert first.texts(".said p") + first.follow("Later").texts(".said p") == lines


def test_a_failed_delivery_is_sent_again_once(serve, database_env, upstream, tmp_path):
    async def refuse(request, seen):
        return web.Response(status=503)

    accept, upstream.answer = upstream.answer, refuse
    hook = f"{upstream.url}/hook?key=abcdef12"
    server = serve(f"prompt: a\ndeliver: [{{webhook: {{url: '{hook}'}}}}]", env=database_env)
    phone = server.dial()
    phone.report()
    assert "503" in page_of(server, phone, "Still failing").text
    sql = history.connect(tmp_path, database_env)
    give_up = "UPDATE jobs SET status = 'failed' WHERE lease = '' RETURNING 1"
    wait_for(lambda: sql.run(give_up))
    sql.close()
    failed = page_of(server, phone, "Failed")
    assert "abcdef12" not in failed.html

    still = failed.press("Send again")
    assert "503" in still.within("#deliveries", "Passed on").text
    assert still.all(".notice.good, #deliveries .good") == []
    page_of(server, phone, "Still failing")
    sql = history.connect(tmp_path, database_env)
    wait_for(lambda: sql.run(give_up))
    sql.close()

    upstream.answer, tries = accept, len(upstream.requests)
    failed.press("Send again")
    assert "Send again" not in page_of(server, phone, "Delivered").text
    assert "Delivered" in failed.press("Send again").text
    assert len(upstream.requests) == tries + 1
    assert len({seen.headers["webhook-id"] for seen in upstream.requests}) == 1


def test_the_search_and_the_agent_are_kept_on_the_way_to_a_call_and_back(serve, tmp_path):
    history.fill(tmp_path, 20, agents=("sales", "support"))
    overview = visit(serve(None, ".", files=TWO_AGENTS), "/overview").follow("support")
    found = overview.follow("Calls").press("Search", q="booked")
    assert "9 calls found" in found.text
    call = found.within(".party", "").follow("")
    assert call.follow("← Calls").html == found.html
    assert "10 calls." in call.follow("Calls").text

    everyone = found.follow("All agents")
    assert "19 calls found" in everyone.text
    assert "20 calls." in everyone.within(".party", "").follow("").follow("Calls").text


def test_a_call_has_one_date_everywhere_whatever_the_other_agents_timezones(serve):
    zones = {"east": "Asia/Tokyo", "west": "America/Los_Angeles"}
    files = {f"{id}.yaml": f"prompt: a\ntimezone: {zone}" for id, zone in zones.items()}
    server = serve(None, ".", files=files)
    began = datetime(2026, 3, 1, 20, 30, tzinfo=ZoneInfo("UTC")).timestamp()
    for number in range(110):
        id = ("east", "west")[number % 2]
        report = {"call_start_date": (began + number) * 1e6, "call_log": [], "swaig_log": []}
        server.dial(f"/{id}", call_id=f"{id}{number}").report(**report).raise_for_status()
    form = visit(server, "/calls")

    west = form.press("Search", since="2026-03-01", until="2026-03-01")
    assert listed(west) == [f"west{number}" for number in range(109, 0, -2)]
    assert "Sun 1 Mar 2026, 12:31 pm PST" in west.texts(".started")[0]
    assert "Sun 1 Mar 2026, 12:31 pm PST" in west.within(".party", "").follow("").text
    both = form.press("Search", since="2026-03-01", until="2026-03-02")
    assert "110 calls found" in both.text
    assert listed(both) == listed(form)


def test_the_heading_is_the_name_given_and_details_are_in_plain_words(shop):
    phone = shop.dial(caller="+13125550101")
    phone.call("save_info", full_name="Farid Haddad", email="farid@example.com")
    results = {"send_sms_result": "failed", "connect_result": "connected"}
    paid = {"pay_result": "too-many-failed-attempts"}
    phone.report(caller_id_name="WIRELESS CALLER", SWMLVars=results | paid)

    page = page_of(shop, phone)
    assert page.texts("h1") == ["Farid Haddad"]
    assert page.all(".heading a")[0].attributes["href"] == "tel:+13125550101"
    assert page.texts("#collected dl div") == ["Full name Farid Haddad", "Email farid@example.com"]
    assert page.texts("#summary .badge") == [
        *("Text not sent", "Transfer connected", "Payment not taken: too many failed attempts")
    ]
    details = page.texts("#details > dl dt")
    assert {"Wait for answers", "Agent minutes", "Tokens", "Agent version"} <= set(details)
    assert listed(visit(shop, "/calls", q="farid@example.com")) == [phone.call_id]


def test_the_hang_up_comes_after_the_goodbye(shop):
    phone = shop.dial()
    phone.report()
    said = page_of(shop, phone).texts(".said p, .step .what")
    assert said[said.index("Hang up") - 1] == "Thanks, Marisol. See you on Thursday."


@pytest.mark.parametrize(
    ("raw", "in_list", "on_page"),
    [
        ('Wants a trim.\n{"next_step": "ring"}', "Wants a trim.", "Wants a trim. Next step ring"),
        ('{"next_step": "ring", "paid": true}', "Next step: ring, Paid: Yes", "Next step ring"),
        ("## Note\n**Wants** a trim.", "Note Wants a trim.", "Note Wants a trim."),
    ],
)
def test_a_summary_is_readable_however_the_model_wrote_it(shop, raw, in_list, on_page):
    phone = shop.dial()
    phone.report(post_prompt_data={"raw": raw})
    assert page_of(shop, phone).texts("#summary")[0].startswith(f"Summary {on_page}")
    assert visit(shop, "/calls", q=phone.call_id).texts(".summary p") == [in_list]


def test_outcomes_are_shown_filtered_and_charted(serve):
    server = serve(salon.YAML, files=salon.FILES)
    answers = {"a": '{"booked": true, "mood": "good"}', "b": '{"booked": true}', "c": "No JSON."}
    for id, raw in answers.items():
        phone = server.dial(call_id=id)
        phone.report(post_prompt_data={"raw": raw}, call_start_date=time.time() * 1e6)
    assert page_of(server, phone).texts("#summary dl div") == ["Booked Not known", "Mood Not known"]

    form = visit(server, "/calls")
    assert form.texts(".tags") == ["Booked", "Booked Mood: good"]
    assert listed(form.press("Search", outcome="mood=good")) == ["a"]
    chart = form.follow("Overview").within(".outcome", "Booked")
    assert chart.texts("a") == ["Yes 2 67%", "Not known 1 33%"]
    assert listed(chart.follow("Yes")) == ["b", "a"]
    assert listed(chart.follow("Not known")) == ["c"]


def test_a_text_and_a_transfer_read_as_asked_for_and_not_as_done(serve):
    transfer = "{patterns: [{name: desk, destination: '+12025550111', fallback: voicemail}]}"
    texts = "{messages: {hi: Hello}}"
    server = serve(f"prompt: a\nskills: {{send_sms: {texts}, swml_transfer: {transfer}}}")
    phone = server.dial()
    phone.call("send_sms", message="hi")
    phone.call("transfer_call", destination="desk")
    page = page_of(server, phone, "Transfer call")
    assert page.texts(".step .what") == ["Send text", "Transfer call"]
    assert page.texts(".step .badge") == ["Asked for"] * 2
    assert page.all("#collected") == []


def test_an_outbound_call_shows_the_person_called(shop):
    parties = {"direction": "outbound", "from": "+12025550100", "to": "+442079460123"}
    report = sample("post_prompt") | {"call_id": "outbound", "SWMLCall": parties}
    client.post(f"{shop.url}/post_prompt", json=report | {"global_data": {}}).raise_for_status()
    page = visit(shop, "/call", id="outbound", agent="agent")
    assert page.texts("h1") == ["To +44 20 7946 0123"]
    assert page.all(".heading a")[0].attributes["href"] == "tel:+442079460123"


def test_a_blocked_call_is_listed_with_its_reason(serve):
    server, fetch = serve("prompt: a\nskills: {callers: {block: withheld}}"), sample("swml_fetch")
    fetch["call"] |= {"from": "+266696687", "from_number": "+266696687"}
    client.post(server.url, json=fetch).raise_for_status()

    wait_for(lambda: visit(server, "/calls").all(".party"))

    page = visit(server, "/calls").press("Search", status="blocked")
    assert page.texts(".status") == ["Blocked"]
    assert "Blocked, because the number was withheld." in page.follow("Withheld number").text


def test_the_console_the_api_and_the_commands_know_the_same_statuses():
    assert set(STATUSES) == set(CallStatus) == set(get_args(api_calls.CallStatus)) - {""}
