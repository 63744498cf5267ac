"""Runs the examples of docs/custom-tools.md and docs/texts.md."""

from aiohttp import web

from offhook import Harness
from tests.docs.test_docs import blocks
from tests.support.custom_tools import MONDAY
from tests.support.server import ROOT, write

TOOLS = ROOT / "docs/custom-tools.md"
TEXTS = ROOT / "docs/texts.md"


def saved(folder, page, word):
    [example] = [block for block in blocks(page, "yaml") if word in block]
    return write(folder / "agent.yaml", f"prompt: Hi.\n{example}")


def example(folder, word, url="", page=TOOLS):
    env = {"CLINIC_API": url, "CRM_API": url, "CLINIC_KEY": "clinic-key"}
    return Harness(config=saved(folder, page, word), env=env, now=MONDAY)


async def test_a_booking_is_made_and_cancelled(tmp_path, upstream):
    booked = web.json_response({"id": "B7", "starts": "2027-03-04T14:30"})
    upstream.script = [web.Response(status=409), booked]
    async with example(tmp_path, "book_appointment", upstream.url) as harness:
        assert (await harness.call("cancel_appointment")).status == "unmet"
        taken, made = [await harness.call("book_appointment", slot=slot) for slot in "ab"]
        assert (await harness.call("cancel_appointment")).response == "Cancelled."
    assert taken.response == "That slot was just taken. Offer another."
    assert made.response == "Booked for Thursday, March 4, 2027 at 2:30 PM, reference B7."
    assert "Booked, reference B7." in str(made.actions)
    assert [seen.path for seen in upstream.requests[1:]] == ["/slots/b/bookings", "/bookings/B7"]
    assert upstream.requests[1].json == {"minutes": 30, "phone": "+12025550143"}


async def test_the_xml_example_sends_a_name_as_text(tmp_path, upstream):
    async with example(tmp_path, "add_to_waiting_list", upstream.url) as harness:
        await harness.call("add_to_waiting_list", patient="Ann & <Bo>")
    assert b"<Name>Ann &amp; &lt;Bo&gt;</Name>" in upstream.requests[0].body


async def test_the_oauth2_example_logs_in_and_sees_a_refusal(tmp_path, upstream):
    answers = {"access_token": "planted-token"}, {"status": "refused"}
    upstream.script = [web.json_response(answer) for answer in answers]
    async with example(tmp_path, "request_refill", upstream.url) as harness:
        reply = await harness.call("request_refill", prescription="12", pin="4821")
    assert reply.response == "The pharmacy cannot refill that. Offer to take a message."
    assert upstream.requests[1].headers["Authorization"] == "Bearer planted-token"


async def test_the_conditional_actions(tmp_path):
    async with example(tmp_path, "escalate") as harness:
        for urgent, ending in (("yes", "transfer"), ("no", "hangup")):
            call = harness.new_call()
            await harness.call("escalate", urgent=urgent)
            assert (call.ended, call.global_data["escalated"]) == (ending, True)


async def test_the_python_example(tmp_path):
    async with example(tmp_path, "handler_code") as harness:
        assert not (await harness.call("check_member_number", number="123456")).ok
        assert (await harness.call("check_member_number", number="123455")).ok
        assert await harness.state() == {"member": "123455"}


async def test_the_hooks(tmp_path, upstream):
    async with example(tmp_path, "hooks", upstream.url) as harness:
        for answer, said, person in (
            (web.json_response({"id": 7, "name": "Ann"}), "The caller is probably Ann.", 7),
            (web.Response(status=404), "The caller is not known.", None),
        ):
            upstream.script, call = [answer], harness.new_call()
            assert (await call.hook("start")).response == said
            await call.hook("end")
            assert (upstream.requests[-1].json, call.active_tools) == ({"person": person}, {})


async def test_a_reminder_is_sent_again_only_after_a_correction(tmp_path):
    async with example(tmp_path, "reminder", page=TEXTS) as harness:
        await harness.call("save_info", full_name="Ann", day="Friday")
        first = await harness.call("send_sms", message="reminder")
        await harness.call("save_info", email="ann@example.com")
        assert (await harness.call("send_sms", message="reminder")).status == "repeated"
        await harness.call("save_info", day="tomorrow")
        second = await harness.call("send_sms", message="reminder")
    assert "See you on Friday, March 5, 2027, Ann." in str(first.actions)
    assert "See you on Tuesday, March 2, 2027, Ann." in str(second.actions)
