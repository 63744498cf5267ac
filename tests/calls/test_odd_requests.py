"""The platform's less usual requests get the right answer from a real server."""

import json

import pytest

from tests.support.phone import client
from tests.support.server import Server, write

AGENT = """
prompt: a
hooks: {start: greet}
skills:
  custom_skills:
    tools: [{name: greet, description: a, response: It is Ann., instruction: Greet her.}]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd-requests")
    write(folder / "agent.yaml", AGENT)
    running = Server(folder).start()
    yield running
    running.stop()


def test_two_reports_that_name_no_session_are_both_kept_whatever_their_numbers(server):
    phone = server.dial()
    for summary, number in (("First.", "1e999"), ("Second.", "nan"), ("Second.", "nan")):
        report = {"call_id": phone.call_id, "post_prompt_data": {"raw": summary}, "total": "?"}
        body = json.dumps(report).replace('"?"', number)
        assert client.post(phone.report_url, content=body).status_code == 200
    sessions = server.record(phone.call_id)["sessions"]
    assert [session["summary"] for session in sessions] == ["First.", "Second."]


def test_a_start_hooks_instruction_is_sent_as_text(server):
    said = server.dial().says("startup_hook")
    assert isinstance(said, str) and "It is Ann." in said and "Greet her." in said


def test_an_outbound_call_is_listed_under_the_person_called(server):
    parties = {"direction": "outbound", "from": "+12025550100", "to": "+12025550177"}
    report = {"call_id": "outbound", "SWMLCall": parties}
    client.post(f"{server.url}/post_prompt", json=report).raise_for_status()
    [line] = [one for one in server.cli("calls", "list").stdout.splitlines() if "outbound" in one]
    assert "0177" in line and "0100" not in line
