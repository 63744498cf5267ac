"""A recorded call becomes a scenario that passes with no network and names nobody."""

import json
import sqlite3
from contextlib import closing

from aiohttp import web
from hypothesis import given

from offhook.simulator.scenarios.personal_details import PersonalDetails
from tests.fakes.http import FakeHttp
from tests.support.fuzz import json_values
from tests.support.server import offhook, write

AGENT = """
prompt: Hi.
skills:
  math:
  desk:
    use: custom_skills
    tools:
      - name: book
        description: Book.
        parameters: [{name: full_name, required: true}, {name: slot, required: true}]
        request:
          method: POST
          url: ${DESK_URL}/bookings?key=${DESK_KEY}
          json: {name: "{{ args.full_name }}", slot: "{{ args.slot }}"}
        response: Booked {{ result.id }} for {{ result.patient.name }}.
        errors: {409: That is taken.}
"""
PATIENT = {"name": "Marisol Okafor", "email": "mo@mail.test", "phone": "(312) 555-0177"}


async def desk(request, seen):
    if seen.json["slot"] == "taken":
        return web.Response(status=409, text="x" * 20_000)
    return web.json_response({"id": "B7", "patient": PATIENT, "access_token": "planted-token"})


def test_a_recorded_call_replays_with_no_network_and_no_personal_details(serve, tmp_path):
    with FakeHttp(desk) as service:
        env = {"DESK_URL": f"{service.url}/v1", "DESK_KEY": "planted-key-123"}
        server = serve(AGENT, env=env)
        phone = server.dial(caller="+13125550177")
        phone.says("calculate", expression="6 * 7")
        phone.says("book", full_name="Marisol Okafor", slot="taken")
        phone.send("book", {"full_name": "Marisol Okafor", "slot": "noon"})
        phone.says("book", full_name="Marisol Okafor", slot="noon")
        server.stop()
    with closing(sqlite3.connect(next(tmp_path.rglob("offhook.db")))) as database:
        stored = [detail for (detail,) in database.execute("SELECT detail FROM tool_calls")]
    refusal = {"request": "POST /v1/bookings", "status": 409, "omitted_bytes": 20_000}
    assert [refusal] in [json.loads(detail).get("requests") for detail in stored]
    assert "planted" not in "".join(stored)

    scenario = offhook("calls", "to-test", phone.call_id, cwd=tmp_path).stdout
    for detail in ("Marisol", "Okafor", "mail.test", "0177"):
        assert detail not in scenario
    write(tmp_path / "tests/replay.yaml", scenario)
    assert "1 passed, 0 failed" in offhook("test", cwd=tmp_path).stdout, scenario
    write(tmp_path / "agent.yaml", AGENT.replace("POST", "PUT"))
    assert "no mock answers PUT" in offhook("test", cwd=tmp_path).stdout


def test_a_detail_gets_one_stand_in_however_it_is_written():
    data = {"first_name": "José", "dob": "1971-02-03", "address": {"line1": "9 Elm Rd"}}
    text = "JOSÉ of 9 Elm Rd, born 1971-02-03, on 312.555.0177 or +13125550177, on 2027-01-04"
    assert PersonalDetails("+13125550177", data).replaced(text) == (
        "Alex of 1 Example Street, born 1990-01-01, on +12025550143 or +12025550143, on 2027-01-04"
    )


def test_free_text_loses_its_personal_details():
    data = {
        "message": "Tell Priya that my biopsy came back.",
        "echo": "Noted: Tell Priya that my biopsy came back.",
        "query": "my name is Ines Duarte, can you deliver to 41 N Birch Ave today?",
        "reason": "cleaning",
    }
    assert PersonalDetails("", data).replaced(data) == {
        "message": "Made-up words 1.",
        "echo": "Noted: Made-up words 1.",
        "query": "my name is Alex Sample, can you deliver to 1 Example Street today?",
        "reason": "cleaning",
    }


@given(json_values)
def test_any_data_keeps_its_type(value):
    assert type(PersonalDetails("", {"name": value}).replaced(value)) is type(value)
