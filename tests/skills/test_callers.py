from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import ActionContext, ConfigError, Harness, ToolError
from offhook.simulator.scenarios.report import run_scenarios
from offhook_skills.callers.blocklist import Blocklist
from tests.support.oracle import assert_valid
from tests.support.phone import CALLER, client, sample
from tests.support.server import ADMIN, write
from tests.support.waiting import wait_for

PEST, OTHER_PEST = "+12025550166", "+12025550177"
AGENT = """\
timezone: America/Chicago
greeting: "Hello{% if caller.name %} again, {{ caller.name }}{% endif %}."
prompt: Take their details.
skills:
  info_gatherer:
    fields:
      - {name: full_name, description: Full name}
      - {name: code, description: Door code, sensitive: true, required: false}
  callers:
    remember:
      name: "{{ state.gathered_info.full_name }}"
      door: "{{ state.gathered_info.code | upper }}"
    block: [+12025550166, +1900*]
"""
SCENARIOS = """\
- name: a returning caller is greeted by name, with no tool call
  steps:
    - expect: {greeting: {says: Hello., never_says: again}, prompt: {never_says: probably}}
    - {call: save_info, args: {full_name: Dee Okafor, code: zulu77}}
    - new_call: true
      expect:
        greeting: Hello again, Dee Okafor.
        prompt: {says: [called once before, only probably], never_says: [zulu77, redacted, door"]}
    - {new_call: true, expect: {greeting: Dee Okafor, prompt: called 2 times before}}
    - {new_call: +12025550199, expect: {greeting: {never_says: Dee}}}
- name: withheld numbers share nothing
  steps:
    - new_call: anonymous
    - {call: save_info, args: {full_name: Dee Okafor}}
    - {new_call: anonymous, expect: {greeting: {never_says: Dee}, prompt: {never_says: before}}}
- name: a card number is not remembered, even under another name
  steps:
    - {call: save_info, args: {full_name: Dee 4111 1111 1111 1111}}
    - {new_call: true, expect: {prompt: {says: called once, never_says: "4111"}}}
- name: a blocked number or prefix is turned away
  steps:
    - {new_call: +12025550166, expect: {ended: turned_away}}
    - {new_call: +19005550100, expect: {ended: turned_away}}
    - {new_call: +12025550167, expect: {ended: false}}
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@asynccontextmanager
async def agent_with(**options):
    now = datetime(2027, 1, 4, 15, tzinfo=UTC)
    async with Harness(config={"skills": {"callers": options}}, now=now) as harness:
        yield harness


async def is_turned_away(harness, caller, **details):
    return bool((await harness.new_call(caller, **details).opening()).turned_away)


async def test_the_scenarios_pass(tmp_path):
    write(tmp_path / "agent.yaml", AGENT)
    write(tmp_path / "tests/callers.yaml", SCENARIOS)
    lines = []
    assert await run_scenarios(Path("agent.yaml"), "", lines.append), "\n".join(lines)


@pytest.mark.parametrize(
    ("entry", "blocked", "answered"),
    [
        ("(202) 555-0166", PEST, OTHER_PEST),
        (2025550166, f"sip:{PEST}@carrier.example", "sip:dee@carrier.example"),
        (PEST, "2025550166", "2025550177"),
        ("+1900", "+19005550100", "+19015550100"),
        ("+44 7700*", "+447700900123", "+441632960123"),
        ("Withheld", "anonymous", PEST),
        ("withheld", "", PEST),
        ("sip:Spam@example.com", "sip:spam@example.com", "sip:dee@example.com"),
    ],
)
async def test_an_entry_blocks_what_it_names_and_no_more(entry, blocked, answered):
    async with agent_with(block=entry) as harness:
        assert await is_turned_away(harness, blocked)
        assert not await is_turned_away(harness, answered)


async def test_a_call_that_we_place_is_never_turned_away():
    async with agent_with(block=[PEST]) as harness:
        assert not await is_turned_away(harness, CALLER, dialled=PEST, outbound=True)


FILES = {
    "lines.txt": f"# Pests, not {CALLER}\r\n{PEST}  # again\r\n\r\n202-555-0177\r\n".encode(),
    "notes.txt": "Bob: (202) 555-0166\n202.555.0177 sells windows, twice\n".encode("utf-16"),
    "one line.txt": f"{PEST}, {OTHER_PEST}".encode("utf-8-sig"),
    "titled.csv": "Blocked as of 2027-01-04;;\nQui;Numéro;Date\nZoé;12025550166;04/01/2027\n"
    'Al;="+12025550177";2027-01-03\n'.encode("cp1252"),
    "two.csv": f"Blocked,Told by\n{PEST},{CALLER}\n{OTHER_PEST},\n".encode(),
}


@pytest.mark.parametrize("name", [*FILES, "book.xlsx"])
async def test_a_file_is_read_as_people_save_it(tmp_path, name):
    if name in FILES:
        (tmp_path / name).write_bytes(FILES[name])
    else:
        book = openpyxl.Workbook()
        for row in (["Do not answer"], [], ["Number", "Why"], [12025550166, "spam"], [OTHER_PEST]):
            book.active.append(row)
        book.save(tmp_path / name)
    async with agent_with(block=name) as harness:
        results = [await is_turned_away(harness, one) for one in (PEST, OTHER_PEST, CALLER)]
        assert (results, harness.agent.warnings) == ([True, True, False], [])


@pytest.mark.parametrize(
    ("text", "said"), [("Number\n", "blocks nobody"), (f"{PEST}\nthat man", "line 2 has no phone")]
)
async def test_a_file_or_a_line_with_no_number_gets_a_warning(tmp_path, text, said):
    write(tmp_path / "a.txt", text)
    async with agent_with(block="a.txt") as harness:
        [warning] = harness.agent.warnings
        assert said in warning.message


@pytest.mark.parametrize(
    ("options", "file", "said"),
    [
        ({"block": "555-0166"}, "", "should be a whole phone number"),
        ({"block": "witheld"}, "", "withheld"),
        ({"block": "none.csv"}, "", "none.csv: The file cannot be opened"),
        ({"block": "a.csv"}, f"Number\n{PEST}\n1.20256E+10", 'line 3, "1.20256E+10" is not'),
        ({"block": "a.csv"}, f"555-0166\n{PEST}", 'line 1, "555-0166" is not'),
        ({"block": "a.csv"}, f"Home,Work\n{PEST},{CALLER}", '"Home" and "Work" hold'),
        ({"remember": {"pin": "{{ state.a }}"}}, "", "nothing sensitive"),
        ({"remember": {"a": "{{ state.password }}"}}, "", "nothing sensitive"),
        ({"remember": {"calls": "{{ state.a }}"}}, "", "choose another name"),
        ({"remember": {"a": "{{ stat.a }}"}}, "", 'did you mean "state"'),
        ({"lazy": True}, "", "cannot be lazy"),
    ],
)
async def test_a_mistake_is_a_load_error_that_names_its_cause(tmp_path, options, file, said):
    write(tmp_path / "a.csv", file)
    with pytest.raises(ConfigError) as error:
        async with agent_with(**options):
            pass
    assert said in str(error.value)


@given(st.text("0123456789+*() -.sip:@x\0é", max_size=20), st.text(max_size=20))
def test_any_text_is_an_entry_or_refused_and_any_caller_can_be_matched(entry, caller):
    blocklist = Blocklist("US")
    assert blocklist.match(caller) is None
    try:
        blocklist.add(entry)
    except ValueError:
        assert blocklist.match(entry) is None


async def test_staff_block_and_unblock_a_number():
    async with agent_with(block=OTHER_PEST) as harness:
        skill = harness.agent.skills["callers"]
        await skill.block_caller(ActionContext("ana", caller=PEST))
        assert (await harness.new_call(PEST).opening()).turned_away == "Blocked by ana."
        assert [row.id for row in await skill.blocked_numbers()] == [PEST]
        await skill.unblock_number(ActionContext("ana", row=PEST))
        assert not await is_turned_away(harness, PEST)
        assert await skill.blocked_numbers() == []
        with pytest.raises(ToolError, match="stays blocked"):
            await skill.unblock_caller(ActionContext("ana", caller=OTHER_PEST))
        with pytest.raises(ToolError, match="withheld"):
            await skill.block_caller(ActionContext("ana", caller="anonymous"))


DECLINE = [{"hangup": {"reason": "decline"}}]


@pytest.fixture
def server(serve, database_env):
    return serve(AGENT, env=database_env)


def fetched(server, call_id, caller):
    fetch = sample("swml_fetch")
    fetch["call"] |= {"call_id": call_id, "from": caller, "from_number": caller}
    return client.post(server.url, json=fetch).json()


def greeting(server):
    return server.dial().ai["params"]["static_greeting"]


@pytest.fixture
def first_call(server):
    """This call has ended, and the server remembers its caller."""
    phone = server.dial()
    phone.call("save_info", full_name="Dee ${envs.key}", code="zulu77")
    phone.report()
    phone.report(ai_session_id="a second session")
    wait_for(lambda: greeting(server) == "Hello again, Dee $ {envs.key}.")
    return phone


def test_a_blocked_call_is_declined_and_recorded(server):
    declined = fetched(server, "pest", PEST)
    assert_valid(declined)
    assert declined["sections"]["main"] == DECLINE
    record = server.record("pest")
    assert (record["status"], record["caller"]) == ("blocked", PEST)
    assert record["summary"] == f"Blocked, because {PEST} is on the list."
    assert record["ended_at"] and not record["deliveries"]


def test_a_call_of_two_sessions_is_remembered_once_without_its_secrets(server, first_call):
    prompt = server.dial().ai["prompt"]["text"].lower()
    assert "called once before" in prompt
    assert "zulu77" not in prompt


def test_staff_can_block_and_unblock_the_caller_of_a_call(server, first_call):
    def act(name):
        url = f"{server.base}/api/v1/agents/agent/skills/callers/actions/{name}"
        client.post(url, json={"call_id": first_call.call_id}, auth=ADMIN).raise_for_status()
        return fetched(server, "again", CALLER)["sections"]["main"]

    assert act("block_caller") == DECLINE
    assert act("unblock_caller") != DECLINE


def test_a_forgotten_caller_is_greeted_as_a_stranger(server, first_call):
    assert server.cli("calls", "forget", CALLER).returncode == 0
    assert greeting(server) == "Hello."
