import csv
import io
import json
import re

import httpx
import pytest

from tests.support import clinic
from tests.support.phone import client, sample
from tests.support.server import ADMIN

YAML = clinic.YAML + 'params: {save_conversation: true, conversation_id: "c-${call.from}"}\n'


@pytest.fixture
def server(serve, database_env):
    return serve(YAML, files=clinic.FILES, env=database_env)


def answer(text):
    return {"raw": text, "parsed": [json.loads(text)] if text.startswith("{") else []}


@pytest.fixture
def phone(server):
    """This call used two tools, and its report was posted twice."""
    phone = server.dial()
    phone.call("note", field="name", value="Ann")
    phone.call("book", slot="a")
    log = [{"command_name": "book", "url": phone.swaig_url}]
    first = {"SWMLVars": {"record_call_url": "https://example.com/a.wav"}, "swaig_log": log}
    for _ in range(2):
        assert phone.report(**first, global_data=phone.global_data).status_code == 200
    return phone


@pytest.fixture
def record(server, phone):
    return server.record(phone.call_id, lambda record: len(record["tool_calls"]) == 2)


def test_a_record_holds_what_the_report_said_once(record):
    assert (record["caller"], record["dialled"]) == ("+12025550143", "+12025550100")
    assert (record["caller_name"], record["status"]) == ("OKAFOR MARISOL", "reported")
    assert (record["started_at"], record["ended_at"]) == (
        "2026-09-21T14:13:20.123000Z",
        "2026-09-21T14:15:29.395000Z",
    )
    assert record["summary"].startswith("Marisol Okafor confirmed")
    assert record["transcript"][1]["text"].startswith("Hi, I'm calling about my bike")
    assert (record["recording_url"], record["global_data"]) == ("https://example.com/a.wav", {})
    assert len(record["sessions"]) == 1


def test_a_record_holds_what_the_tools_did(record):
    assert record["state"] == {"patient": {"name": "Ann"}, "booking": "a"}
    book = record["tool_calls"][1]
    assert (book["arguments"], book["outcome"], book["actions"]) == ({"slot": "a"}, "ok", ["say"])
    assert book["duration_ms"] > 0


def test_the_original_report_is_kept_without_the_calls_password(server, phone):
    original = server.cli("calls", "show", phone.call_id[:8], "--report").stdout
    assert f'"url":"{server.base}/swaig"' in original
    assert httpx.URL(phone.swaig_url).password not in original


def test_a_second_sessions_report_joins_the_same_record(server, phone):
    phone.report(ai_session_id="second", post_prompt_data=answer('{"booked": true}'))
    record = server.record(phone.call_id)
    assert (len(record["sessions"]), record["summary_data"]) == (2, {"booked": True})
    assert len(json.loads(server.cli("calls", "list", "--json").stdout)) == 1


def test_a_call_without_a_report_still_has_a_record(server):
    record = server.record(server.dial().call_id)
    assert (record["status"], record["dialled"]) == ("open", "+12025550100")


def test_a_voicemail_that_only_the_reports_name_reaches_the_inbox_once(server):
    phone, url = server.dial(), "https://example.com/voicemail.mp3"
    for session in ("first", "second"):
        phone.report(ai_session_id=session, SWMLVars={"record_url": url})
    [item] = client.get(f"{server.base}/api/v1/inbox", auth=ADMIN).json()["items"]
    assert (item["kind"], item["person"]) == ("voicemail", phone.caller)
    assert item["details"] == {"recording_url": url}


def test_a_conversation_is_recalled_only_for_its_own_caller(server):
    def recall(phone):
        asked = {"action": "fetch_conversation", "call_id": phone.call_id}
        return client.post(phone.report_url, json=asked | conversation).json()

    conversation = {"conversation_id": "c-+12025550143"}
    assert recall(server.dial()) == {}
    server.dial().report(**conversation, post_prompt_data=answer("Wants ${envs.x}."))
    stranger = server.dial(caller="+12025550199")
    stranger.report(**conversation, post_prompt_data=answer("Planted."))

    assert recall(server.dial()) == {"conversation_summary": "Wants $ {envs.x}."}
    assert recall(stranger) == {}


def test_a_callers_text_stays_text_in_exports_and_terminals(server):
    phone = server.dial()
    summary = "=cmd()\x00\x1b[2J;@SUM(1)\n\t+1 \ud83d é"
    body = sample("post_prompt") | {"call_id": phone.call_id, "caller_id_name": " -1+1"}
    client.post(phone.report_url, content=json.dumps(body | {"post_prompt_data": answer(summary)}))

    exported = server.cli("calls", "export", "--format", "csv").stdout
    [row] = csv.DictReader(io.StringIO(exported.removeprefix("\ufeff")))
    assert row["summary"] == "'=cmd()\x1b[2J;'@SUM(1)\n\t'+1 ? é"
    assert (row["caller"], row["caller_name"]) == ("'+12025550143", "' -1+1")
    assert not re.search(r'(^|[;\t])"? *[-+=@]', exported, re.MULTILINE)
    assert json.loads(server.cli("calls", "export").stdout)["summary"].startswith("=cmd()")
    for command in (["list"], ["show", phone.call_id]):
        assert "\x1b" not in server.cli("calls", *command).stdout


def test_forget_erases_one_persons_calls_and_no_others(server, tmp_path):
    gone, kept = server.dial(caller="+12025550188"), server.dial()
    gone.call("note", field="name", value="Unmistakable")
    for phone in (gone, kept):
        phone.report()
    server.record(gone.call_id, lambda record: len(record["tool_calls"]) == 2)

    assert server.cli("calls", "forget", "+12025550100").returncode == 1  # The agent's own number.
    assert server.cli("calls", "forget", "+1 (202) 555-0188").stdout == "Calls erased: 1.\n"
    listed = json.loads(server.cli("calls", "list", "--json").stdout)
    assert [call["call_id"] for call in listed] == [kept.call_id]
    for file in tmp_path.glob(".offhook/*"):
        assert b"Unmistakable" not in file.read_bytes()


@pytest.mark.parametrize(
    ("who", "theirs", "others"),
    [
        (
            "+12025550188",
            ["12025550188", "sips:+12025550188;npdi@a.example", "+12025550188@b.example"],
            ["+120255501889", "sip:9@12025550188.example"],
        ),
        (
            "ann@a.example",
            ["sip:ann@A.example:5060;transport=tls", '"Ann" <sip:ann@a.example>'],
            ["sip:ann@b.example", "sip:joann@a.example"],
        ),
    ],
)
def test_forget_finds_a_person_however_their_address_is_spelt(server, who, theirs, others):
    for caller in theirs + others:
        server.dial(caller=caller).report()
    assert server.cli("calls", "forget", who).stdout == f"Calls erased: {len(theirs)}.\n"
    listed = json.loads(server.cli("calls", "list", "--json").stdout)
    assert sorted(call["caller"] for call in listed) == sorted(others)
