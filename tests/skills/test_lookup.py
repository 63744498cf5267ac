import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.fakes.http import FakeHttp
from tests.support.custom_tools import load_error, with_skills
from tests.support.server import write
from tests.support.waiting import wait_for

TENANTS = """\
Tenants, March

Unit;Name;Balance;PIN;Phone
4B;Ann Lee;$120.50;0042;(202) 555-0111
007;Bo Kim;$0.00;9911;
7;Cy Day;$15.00;;202-555-0113
1-12;Di Fox;$1.00;1;202-555-0114
11-2;Ed Gil;$2.00;2;
101;Flo Ho;$3.50;N/A;
1001;Gus Ito;$4.00;;
"""
ACCOUNT = {"SIGNALWIRE_SPACE": "a", "SIGNALWIRE_PROJECT_ID": "b", "SIGNALWIRE_TOKEN": "token-1"}
REPORT = {
    "name": "report",
    "description": "-",
    "requires": "tenants",
    "response": "{{ state.tenants.Name }}",
}


@pytest.fixture
def tenants(tmp_path):
    def agent(env=None, **options):
        file = str(write(tmp_path / "tenants.csv", TENANTS))
        lookup = {"use": "lookup", "file": file, "by": "unit", "say": ["Balance"]} | options
        others = {"custom_skills": {"tools": [REPORT]}, "take_message": {}}
        return with_skills({"tenants": lookup, **others}, env)

    return agent


async def said(harness, value, code=None):
    return (await harness.call("look_up", value=value, code=code)).response


@pytest.mark.parametrize(
    ("value", "answer"),
    [
        ("4 b", "Unit 4B. Balance: $120.50."),
        ("unit #4B", "Unit 4B. Balance: $120.50."),
        ("007", "Unit 007. Balance: $0.00."),
        (7, "Unit 7. Balance: $15.00."),
        (7.0, "Unit 7. Balance: $15.00."),
        ("unit number four B", "Unit 4B. Balance: $120.50."),
        ("double oh seven", "Unit 007. Balance: $0.00."),
        ("one hundred one", "Unit 101. Balance: $3.50."),
        ("07", "No record has the Unit 07. Check it with the caller."),
        ("1-12", "Unit 1-12. Balance: $1.00."),
        ("112", "Several records have the Unit 112. Check it with the caller."),
    ],
)
async def test_only_the_chosen_columns_of_the_exact_row_are_said(tenants, value, answer):
    async with tenants() as harness:
        assert await said(harness, value) == answer


async def test_a_key_that_begins_with_its_heading_is_not_taken_for_another(tmp_path):
    file = str(write(tmp_path / "units.csv", "Unit,Balance\nUnit 1,$1\n1,$2\n"))
    async with with_skills({"lookup": {"file": file, "by": "Unit", "say": ["Balance"]}}) as harness:
        assert await said(harness, "unit 1") == "Unit Unit 1. Balance: $1."


async def test_wrong_tries_add_up_with_and_without_the_heading(tenants):
    async with tenants(verify={"column": "PIN"}) as harness:
        for value in ("4B", "unit 4B") * 2 + ("4B",):
            await said(harness, value, "1")
        assert "locked" in await said(harness, "Unit 4B", "0042")


async def test_proof_opens_one_row_for_later_tools_and_its_pin_is_not_saved(tenants):
    async with tenants(verify={"column": "PIN"}) as harness:
        assert (await harness.call("report")).status == "unmet"
        assert "$120.50" in await said(harness, "4B", "0 0 4 2")
        assert (await harness.call("report")).response == "Ann Lee"
        assert "0042" not in str(await harness.state())
        assert "$" not in await said(harness, "007")
        assert (await harness.call("report")).status == "unmet"
        assert "$120.50" in await said(harness, "4B")


@pytest.mark.parametrize("code", ["42", "9911", "-"])
async def test_a_nearly_right_pin_opens_nothing(tenants, code):
    async with tenants(verify={"column": "PIN"}) as harness:
        assert "$" not in await said(harness, "4B", code) + await said(harness, "7", code)


@pytest.mark.parametrize("verify", [{"column": "PIN"}, {"text": "Phone"}])
async def test_no_reply_shows_whether_a_key_exists(tenants, verify):
    async def replies(value):
        harness.new_call()
        codes = (None, *"345678", None)
        return [(await harness.call("look_up", value=value, code=code)).reply for code in codes]

    async with tenants(ACCOUNT, verify=verify) as harness:
        assert await replies("4B") == await replies("9Z")


async def test_five_wrong_tries_lock_a_row_for_an_hour_across_calls(tenants):
    async with tenants(verify={"column": "PIN"}) as harness:
        for value in ("4B", "4b", "4-B", "4 B", "4B"):
            harness.new_call()
            await said(harness, value, "1234")
        await harness.advance(3500)
        assert "locked" in await said(harness, "4B", "0042")
        assert "$0.00" in await said(harness, "007", "9911")
        await harness.advance(101)
        assert "$120.50" in await said(harness, "4B", "0042")


async def test_one_call_cannot_try_a_pin_on_row_after_row(tenants):
    async with tenants(verify={"column": "PIN"}) as harness:
        for number in range(10):
            await said(harness, f"x{number}", "9911")
        assert "locked" in await said(harness, "007", "9911")


@pytest.mark.parametrize("env", [ACCOUNT, {}])
async def test_a_texted_code_goes_to_the_rows_number_and_serves_that_call_alone(tenants, env):
    async with tenants(env, verify={"text": "Phone"}) as harness:
        asking = harness.conversation
        asked = [await harness.call("look_up", value="4B") for _ in range(2)]
        sent = f"{harness.runtime.texts.collected} {[outcome.actions for outcome in asked]}"
        [code] = re.findall(r"code is (\d{6})", sent)
        assert "+12025550111" in sent and code not in asked[0].response
        assert "$" not in await said(harness, "7", code)
        harness.new_call()
        assert "$" not in await said(harness, "4B", code)
        assert "$120.50" in (await asking.run("look_up", {"value": "4B", "code": code})).response


async def test_a_spoken_pin_opens_the_row_and_its_digits_become_private(tenants):
    async with tenants(verify={"column": "PIN"}) as harness:
        assert "$120.50" in await said(harness, "Unit 4B", "zero zero forty-two")
        await harness.call("take_message", message="My PIN is 0042.")
        [item] = await harness.inbox()
    assert item.details["message"] == "My PIN is [redacted]."


async def test_a_cell_that_says_there_is_no_pin_is_no_pin(tenants):
    async with tenants(verify={"column": "PIN"}) as harness:
        assert "do not match" in await said(harness, "101", "NA")


async def test_the_word_none_is_no_try(tenants):
    async with tenants(verify={"column": "PIN"}) as harness:
        assert "Ask the caller for the PIN" in await said(harness, "4B", "none")


async def test_a_code_does_not_open_a_row_whose_key_differs_only_in_punctuation(tenants):
    async with tenants(ACCOUNT, verify={"text": "Phone"}) as harness:
        await said(harness, "1-12")
        [code] = re.findall(r"code is (\d{6})", harness.texts[0].body)
        assert "$" not in await said(harness, "11-2", code)
        assert "$1.00" in await said(harness, "1-12", code)


async def test_opening_one_row_earns_no_more_tries_at_one_with_a_like_key(tenants):
    async with tenants(verify={"column": "PIN"}) as harness:
        for guess in "34567":
            harness.new_call()
            assert "$1.00" in await said(harness, "1-12", "1")
            await said(harness, "11-2", guess)
        assert "locked" in await said(harness, "11-2", "2")


async def test_a_code_that_was_lost_with_its_reply_is_sent_again(tenants):
    async with tenants(verify={"text": "Phone"}) as harness:
        await harness.conversation.run("look_up", {"value": "4B"}, lose_reply=True)
        resent = await harness.call("look_up", value="4B")
        [code] = re.findall(r"code is (\d{6})", str(resent.actions))
        assert "$120.50" in await said(harness, "4B", int(code))


async def test_texted_codes_are_capped(tenants):
    async with tenants(ACCOUNT, verify={"text": "Phone"}) as harness:
        for _ in range(5):
            harness.new_call()
            last = await said(harness, "4B")
        assert len(harness.runtime.texts.collected) == 3 and "Too many codes" in last


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "Flat"}, 'no column "Flat". There are: Unit, Name'),
        ({"say": ["PIN"], "verify": {"column": "pin"}}, 'cannot be in "by" or "say"'),
        ({"verify": {"column": "PIN", "text": "Phone"}}, 'either "column" or "text"'),
    ],
)
async def test_a_mistake_is_a_load_error(tenants, options, words):
    assert words in await load_error(tenants(**options))


def test_replicas_share_the_lock_follow_edits_and_record_no_pin(serve, database_env, tmp_path):
    yaml = (
        "prompt: a\nskills: {lookup: {file: a.csv, by: Unit, say: Balance, verify: {column: PIN}}}"
    )
    one = serve(yaml, files={"a.csv": TENANTS}, env=database_env, wait=False)
    two = serve(None, env=database_env)
    one.wait()

    def guess(n):
        return one.dial().call("look_up", value="4B", code=f"55{n:02}", via=(one, two)[n % 2])

    with ThreadPoolExecutor(8) as pool:
        assert sum("do not match" in str(reply) for reply in pool.map(guess, range(16))) == 4
    write(tmp_path / "a.csv", TENANTS.replace("$0.00", "$3.00"))
    phone = one.dial()
    wait_for(lambda: "$3.00" in phone.says("look_up", value="007", code="9911"))
    record = one.record(phone.call_id, lambda record: record["tool_calls"])
    assert record["tool_calls"][0]["arguments"] == {"value": "007", "code": "[redacted]"}


class FakeSheets(FakeHttp):
    """This answers as Google's token endpoint and `spreadsheets.values.get` are documented to."""

    rows = [["Tenants"], [], ["Unit", "Balance", "Note"], ["007", "$5.00"], ["8", "$6.00", "Late"]]
    is_shared = True

    async def answer(self, request, seen):
        if seen.path == "/token":
            return web.json_response({"access_token": "ya29.token", "expires_in": 3599})
        if not self.is_shared or seen.headers["Authorization"] != "Bearer ya29.token":
            error = {"code": 403, "message": "No permission", "status": "PERMISSION_DENIED"}
            return web.json_response({"error": error}, status=403)
        assert seen.path == "/v4/spreadsheets/abcdefghij12/values/'Ann''s tab'!A:ZZ"
        return web.json_response(
            {"range": "A1:ZZ1000", "majorDimension": "ROWS", "values": self.rows}
        )


async def test_a_google_sheet_is_followed_and_an_old_copy_is_never_used(tmp_path):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    with FakeSheets() as google:
        account = {"type": "service_account", "client_email": "a@example.com", "private_key": pem}
        write(tmp_path / "key.json", json.dumps(account | {"token_uri": f"{google.url}/token"}))
        lookup = {
            "google_sheet": "https://docs.google.com/spreadsheets/d/abcdefghij12/edit#gid=0",
            "sheet": "Ann's tab",
            "base_url": google.url,
            "by": "Unit",
            "say": ["Balance", "Note"],
        }
        env = {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "key.json")}
        async with with_skills({"lookup": lookup}, env) as harness:
            assert await said(harness, "007") == "Unit 007. Balance: $5.00; Note: not filled in."
            google.rows = [*google.rows[:3], ["007", "$0.00"], google.rows[4]]
            await harness.advance(31)
            assert "$0.00" in await said(harness, "007")
            google.is_shared = False
            await harness.advance(31)
            assert (await harness.call("look_up", value="007")).status == "failed"
