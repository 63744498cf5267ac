import json
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import ConfigError, Harness
from offhook_skills.swml_transfer.addresses import asked_address
from tests.support.oracle import assert_valid, document_of
from tests.support.phone import Phone, client, sample
from tests.support.server import write
from tests.support.waiting import wait_for

CHICAGO = ZoneInfo("America/Chicago")
MONDAY = datetime(2027, 3, 1, 10, tzinfo=CHICAGO)
SUNDAY = datetime(2027, 3, 7, 10, tzinfo=CHICAGO)
BILLING = {"name": "Billing", "destination": "+12025550111", "description": "Invoices"}
DESK = {"name": "front_desk", "destination": "sip:desk@pbx.example.com", "aliases": ["reception"]}
HOURS = {"business_hours": {"hours": {"mon-fri": "9am-5pm"}, "holidays": ["2027-03-02"]}}


def agent(*patterns, now=MONDAY, skills=None, **options):
    skills = {"swml_transfer": {"patterns": list(patterns), **options}, **(skills or {})}
    return Harness(config={"timezone": "America/Chicago", "skills": skills}, now=now, env={})


def play(reply, answering=()):
    """Follow the script as the platform would. Returns what was tried, and how it ended."""
    [action] = reply["action"]
    assert reply["post_process"] is True
    assert_valid({"SWML": action["SWML"]}, "Action")
    tried, result, verbs = [], None, list(action["SWML"]["sections"]["main"])
    while verbs:
        [(verb, given)] = verbs.pop(0).items()
        if verb == "connect":
            tried.append(given["to"])
            result = "connected" if given["to"] in answering else "failed"
        elif verb == "switch":
            assert given["variable"] == "connect_result"
            verbs[:0] = given["case"].get(result, given["default"])
        elif verb == "transfer":
            tried.append(given["dest"])
        elif verb == "hangup":
            return tried, "hung up"
    return tried, "gone" if action.get("transfer") else "back"


async def transfer(harness, destination, **more):
    return await harness.call("transfer_call", destination=destination, **more)


@pytest.mark.parametrize("name", ["billing", "BILLING", " Billing. "])
async def test_a_name_matches_in_any_case_and_is_announced_first(name):
    async with agent(BILLING, default_message="One moment.") as harness:
        outcome = await transfer(harness, name)
    assert '"One moment."' in outcome.response
    assert play(outcome.reply, ["+12025550111"]) == (["+12025550111"], "hung up")


@pytest.mark.parametrize("name", ["Front Desk", "front-desk", "Reception"])
async def test_spacing_and_aliases_find_a_destination(name):
    async with agent(BILLING, DESK) as harness:
        assert play((await transfer(harness, name)).reply)[0] == [DESK["destination"]]


async def test_the_models_message_stays_text_and_the_operators_outranks_it():
    async with agent(BILLING, DESK | {"message": "Calls are recorded."}) as harness:
        assert "Hold $ {x}" in (await transfer(harness, "billing", message="Hold ${x}")).response
        assert "recorded" in (await transfer(harness, "reception", message="Hold")).response


async def test_no_answer_brings_the_caller_back():
    async with agent(BILLING) as harness:
        outcome = await transfer(harness, "billing")
    assert play(outcome.reply) == (["+12025550111"], "back")
    assert "Nobody answered" in json.dumps(outcome.actions)


async def test_a_phone_transfer_that_nothing_returns_from_ends_the_agent():
    async with agent(BILLING | {"if_unanswered": "Please call later."}) as harness:
        outcome = await transfer(harness, "billing")
    assert outcome.actions[0]["transfer"] is True
    assert play(outcome.reply) == (["+12025550111"], "hung up")
    assert "say:Please call later." in json.dumps(outcome.actions)


async def test_a_destination_that_is_not_final_returns_the_caller_afterwards():
    async with agent(BILLING | {"final": False}) as harness:
        assert play((await transfer(harness, "billing")).reply, ["+12025550111"])[1] == "back"


async def test_fallbacks_ring_in_turn_once_each_and_only_without_an_answer():
    both = [BILLING["destination"], DESK["destination"]]
    async with agent(BILLING | {"fallback": "Reception"}, DESK | {"fallback": "billing"}) as h:
        reply = (await transfer(h, "billing")).reply
    assert play(reply, both) == (both[:1], "hung up")
    assert play(reply, both[1:]) == (both, "hung up")
    assert play(reply) == (both, "back")


async def test_a_fallback_to_a_script_leaves_the_agent_for_good():
    voicemail = {"name": "voicemail", "destination": "https://example.com/voicemail"}
    async with agent(BILLING | {"fallback": "voicemail"}, voicemail) as harness:
        reply = (await transfer(harness, "billing")).reply
    assert play(reply) == (["+12025550111", voicemail["destination"]], "gone")


@pytest.mark.parametrize("text", ["+12025550199", "+12025550111", "sip:a@example.com", "bill", ""])
async def test_only_names_are_dialled_by_default(text):
    async with agent(BILLING) as harness:
        outcome = await transfer(harness, text)
    assert (outcome.status, outcome.actions) == ("failed", [])
    assert "Choose from: Billing" in outcome.response


@pytest.mark.parametrize(
    ("text", "dialled"),
    [
        ("(202) 555-0199", "+12025550199"),
        ("+44 20 7946 0958", "+442079460958"),
        ("sip:ann@example.com", "sip:ann@example.com"),
        *(
            (text, None)
            for text in (
                *("my dentist", "call 202 555 0199", "1-800-FLOWERS", "555-0199", "911"),
                *("+1 900 555 0199", "https://example.com/a", "/private/a", "sip:${a}@example.com"),
            )
        ),
    ],
)
async def test_allow_arbitrary_dials_addresses_but_never_free_text(text, dialled):
    async with agent(allow_arbitrary=True) as harness:
        outcome = await transfer(harness, text)
    assert (play(outcome.reply)[0] if outcome.ok else outcome.actions) == [dialled] * bool(dialled)


@given(st.text() | st.from_regex(r"(sip:|\+|\()?[0-9a-z@.${} ()-]{0,20}", fullmatch=True))
def test_whatever_is_asked_for_only_a_plain_address_comes_out(text):
    address = asked_address(text, "US")
    assert address is None or address[1:].isdigit() or address.lower().startswith("sip")
    assert not set(address or "") & set("{} \n")


@pytest.mark.parametrize("limit", [{"hours": True}, {"hours": "business_hours"}])
async def test_a_destination_follows_the_agents_hours_and_holidays(limit):
    async with agent(BILLING | limit, skills=HOURS) as harness:
        assert (await transfer(harness, "billing")).ok
        harness.now = MONDAY.replace(day=2)
        closed = await transfer(harness, "billing")
        listed = await harness.call("list_transfer_destinations")
    assert (closed.status, closed.actions) == ("failed", [])
    assert "closed now, next open at 9 AM tomorrow, Wednesday, March 3" in closed.response
    assert "Billing: Invoices (closed now" in listed.response


async def test_a_closed_destination_is_passed_over_for_its_fallback():
    own = {"hours": {"weekdays": "9-17"}}
    async with agent(BILLING | own | {"fallback": "reception"}, DESK, now=SUNDAY) as harness:
        outcome = await transfer(harness, "billing", message="Here is billing.")
    assert play(outcome.reply)[0] == [DESK["destination"]]
    assert "Billing is closed" in outcome.response
    assert "Here is billing" not in outcome.response
    async with agent(BILLING | {"fallback": "reception"}, DESK | own, now=SUNDAY) as harness:
        assert play((await transfer(harness, "billing")).reply) == (["+12025550111"], "back")


async def test_credentials_go_to_the_platform_and_never_to_the_model():
    in_address = {"name": "a", "destination": "sip:desk:first-secret@pbx.example.com"}
    apart = DESK | {"username": "desk", "password": "second-secret", "from": "202-555-0100"}
    async with agent(in_address, apart) as harness:
        outcomes = [await transfer(harness, name) for name in ("a", "reception", "nobody")]
        outcomes.append(await harness.call("list_transfer_destinations"))
        heard = json.dumps([document_of(harness.agent), [o.response for o in outcomes]])
    assert "-secret" not in heard
    assert "pbx.example.com" not in heard
    assert play(outcomes[0].reply)[0] == [in_address["destination"]]
    assert outcomes[1].actions[0]["SWML"]["sections"]["main"][0]["connect"] == {
        "to": DESK["destination"],
        "from": "+12025550100",
        "timeout": 30,
        "username": "desk",
        "password": "second-secret",
    }


@pytest.mark.parametrize(
    ("patterns", "line", "words"),
    [
        ("- name: a\n  destination: Ann in billing", 6, "agent: NAME"),
        ("- name: a\n  destination: 555-0111", 6, "whole number"),
        ("- name: a", 5, 'either "destination" or "agent"'),
        ("- {name: a, agent: b}\n- {name: A, agent: b}", 6, "two destinations"),
        ("- name: desk\n  agent: b\n  fallback: dsk", 7, 'did you mean "desk"'),
        ("- name: a\n  agent: b\n  hours: true", 7, "no working business_hours"),
        ("- name: a\n  agent: b\n  hours:\n    mon: 9-5", 8, "could mean"),
        ("a: {agent: b}\nc:\n  agent: b\n  fallback: d", 8, "name of another"),
        ("a: {agent: b}\nc:\n  agent: b\n  fallbak: a", 8, 'did you mean "fallback"'),
        (
            "- {name: a, destination: +12025550111, ring_seconds: 200, fallback: b}\n"
            "- {name: b, destination: +12025550112, ring_seconds: 200, fallback: c}\n"
            "- {name: c, agent: c}",
            5,
            "lower ring_seconds",
        ),
    ],
)
async def test_a_wrong_destination_is_a_load_error_at_its_line(tmp_path, patterns, line, words):
    head = "prompt: Hi\nskills:\n  swml_transfer:\n    patterns:\n"
    file = write(tmp_path / "a.yaml", head + "".join(f"      {x}\n" for x in patterns.split("\n")))
    with pytest.raises(ConfigError) as raised:
        await Harness(config=file, env={}).__aenter__()
    assert [p.line for p in raised.value.problems if words in p.message] == [line], raised.value


async def test_an_open_tool_may_not_hand_out_a_login():
    with pytest.raises(ConfigError, match="anyone could read the login"):
        await agent(DESK | {"password": "second-secret"}, secure=False).__aenter__()


async def test_a_mapping_of_names_to_local_numbers_is_enough():
    config = {"region": "GB", "skills": {"swml_transfer": {"patterns": {"a": "020 7946 0958"}}}}
    async with Harness(config=config) as harness:
        assert play((await transfer(harness, "A")).reply)[0] == ["+442079460958"]


@pytest.fixture
def office(serve):
    front = """
        prompt: You are the front desk.
        skills:
          swml_transfer:
            patterns:
              - {name: sales, agent: sales}
              - {name: gone, agent: gone}
              - {name: either, agent: gone, fallback: sales}
    """
    files = {"agents/front.yaml": front, "agents/sales.yaml": "prompt: You sell."}
    return serve(None, "agents", files=files)


def test_one_agent_hands_a_call_to_another(office):
    phone = office.dial("/front")
    [url], ending = play(phone.call("transfer_call", destination="Sales"))
    assert ending == "gone"
    assert "You sell." in json.dumps(Phone(url, call_id=phone.call_id).ai["prompt"])


def test_a_handover_has_a_token_for_that_call_and_agent_alone(office):
    phone = office.dial("/front")
    [url], _ = play(phone.call("transfer_call", destination="Sales"))
    assert office.env["SWML_BASIC_AUTH_PASSWORD"] not in url
    assert client.post(url, json=sample("swml_fetch")).status_code == 401
    elsewhere = httpx.URL(url).copy_with(path="/front")
    assert client.post(elsewhere, json={"call_id": phone.call_id}).status_code == 401


def test_a_handovers_token_is_in_no_log_or_record(office):
    phone = office.dial("/front")
    [url], _ = play(phone.call("transfer_call", destination="Sales"))
    Phone(url, call_id=phone.call_id)

    def recorded():
        shown = office.cli("calls", "show", phone.call_id, "--agent", "front", "--json").stdout
        return "transfer_call" in shown and shown

    assert httpx.URL(url).password not in wait_for(recorded) + office.log


def test_an_agent_that_is_not_served_is_passed_over(office):
    phone = office.dial("/front")
    assert "cannot be reached" in phone.says("transfer_call", destination="gone")
    assert play(phone.call("transfer_call", destination="either"))[0][0].endswith("/sales")
    assert "needs gone.yaml" in office.log
