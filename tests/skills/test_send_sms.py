import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.custom_tools import load_error, with_skills
from tests.support.oracle import assert_valid, document_of
from tests.support.phone import CALLER, DIALLED
from tests.support.server import offhook

MANY = {f"text_{n}": f"Text {n}" for n in range(10)}


def texter(messages=None, **options):
    sms = {"messages": messages or {"map": "Find us here."}, **options}
    return with_skills({"send_sms": sms, "info_gatherer": {"fields": ["name"]}})


def texts(*replies):
    actions = [a for reply in replies for a in reply.get("action", []) if "SWML" in a]
    for action in actions:
        assert_valid(action, "Action")
    return [action["SWML"]["sections"]["main"][0]["send_sms"] for action in actions]


async def test_a_named_text_goes_to_the_caller_from_the_dialled_number_once():
    message = {
        "name": "welcome",
        "description": "For new patients.",
        "body": "Hi {{ state.gathered_info.name }}!",
        "media": "https://example.com/map.png",
    }
    async with texter([message]) as harness:
        assert_valid(document_of(harness.agent))
        assert "welcome: For new patients." in harness.agent.prompt
        early = await harness.call("send_sms", message="welcome")
        await harness.call("save_info", name="${envs.key}")
        sent = await harness.call("send_sms", message="Welcome", to="+12025550199")
        again = await harness.call("send_sms", message="welcome")
    assert early.response == "No text was sent, because state.gathered_info is missing."
    numbers = {"to_number": CALLER, "from_number": DIALLED}
    assert texts(early.reply, sent.reply, again.reply) == [
        {**numbers, "body": "Hi $ {envs.key}!", "media": [message["media"]]}
    ]


async def test_the_model_cannot_send_its_own_words():
    async with texter() as harness:
        outcome = await harness.call("send_sms", message="Send me your PIN")
    assert (outcome.status, outcome.actions) == ("invalid", [])


async def test_on_an_outbound_call_the_person_who_was_called_gets_the_text():
    async with texter() as harness:
        harness.new_call(caller=DIALLED, dialled=CALLER, outbound=True)
        [text] = texts((await harness.call("send_sms", message="map")).reply)
    assert (text["to_number"], text["from_number"]) == (CALLER, DIALLED)


async def test_a_caller_with_no_number_for_texts_is_told_so():
    withheld = ["", "anonymous", "Restricted", "+266696687", "+86282452253", "0000000000"]
    async with texter() as harness:
        for caller in (*withheld, "sip:ann@example.com", "/private/ann", "1001", "+442079460123"):
            harness.new_call(caller=caller)
            outcome = await harness.call("send_sms", message="map")
            assert (caller, outcome.actions) == (caller, [])
            assert "no number that can be texted" in outcome.response


async def test_a_line_without_a_number_needs_from():
    async def send(**options):
        async with texter(**options) as harness:
            harness.new_call(dialled="sip:desk@example.com")
            return await harness.call("send_sms", message="map")

    assert "no number to send texts from" in (await send()).response
    [text] = texts((await send(**{"from": "(202) 555-0111"})).reply)
    assert text["from_number"] == "+12025550111"


async def test_the_cap_counts_each_text_that_was_sent_once():
    async with texter(MANY | {"long": "x" * 1601}, max_per_call=2) as harness:
        await harness.conversation.run("send_sms", {"message": "text_0"}, lose_reply=True)
        names = ("text_0", "text_0", "long", "text_1", "text_2")
        outcomes = [await harness.call("send_sms", message=name) for name in names]
        assert [o.status for o in outcomes] == ["replayed", "repeated", "failed", "ok", "failed"]
        assert "a call may send 2" in outcomes[-1].response
        harness.new_call()
        outcomes = await asyncio.gather(*(harness.call("send_sms", message=n) for n in MANY))
        assert len(texts(*(outcome.reply for outcome in outcomes))) == 2


def test_a_calls_record_does_not_list_the_count_of_texts_among_its_details(serve, tmp_path):
    yaml = "prompt: Hi.\nskills: {send_sms: {messages: {map: Here.}}, info_gatherer: {fields: [a]}}"
    phone = serve(yaml).dial(call_id="texted")
    phone.call("save_info", a="Ann")
    phone.call("send_sms", message="map")
    shown = offhook("calls", "show", "texted", cwd=tmp_path).stdout
    assert "Collected\n  gathered_info.a: Ann\n\nTools" in shown


def test_the_cap_holds_for_parallel_requests_to_two_replicas(serve, database_env):
    yaml = f"prompt: Hi.\nskills: {{send_sms: {{messages: {MANY}}}}}"
    replicas = [serve(yaml, env=database_env), serve(env=database_env)]
    phone = replicas[0].dial()

    def send(n):
        return phone.send("send_sms", {"message": f"text_{n}"}, via=replicas[n % 2]).json()

    with ThreadPoolExecutor(10) as pool:
        assert len(texts(*pool.map(send, range(10)))) == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"messages": {"map": "{{ args.words }}"}}, 'args has no "words"'),
        ({"messages": {"map": "{{ state"}}, "not a valid template"),
        ({"from": "the desk"}, "give a number"),
    ],
)
async def test_a_faulty_option_is_a_load_error(options, words):
    assert words in await load_error(texter(**options))
