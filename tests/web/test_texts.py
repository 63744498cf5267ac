import json
import uuid
from functools import partial

import pytest
from aiohttp import web

from offhook.protocol.signature import sign
from offhook.store.texts import has_opted_out
from tests.fakes.http import drop, hang
from tests.fakes.signalwire_rest import FakeSignalWireRest, invalid
from tests.support.inbox import end_leases, in_store, open_items
from tests.support.phone import CALLER, DIALLED, client
from tests.support.waiting import wait_for

YAML = "name: Maple\nprompt: a\nskills: {texter: }"
SKILL = '''
    from offhook import Call, Callback, Skill, callback, tool

    class Texter(Skill):
        """Sends texts."""

        @tool(writes=True)
        async def send(self, body: str, call: Call) -> str:
            """Send a text."""
            text = {"to": call.caller, "from_": call.dialled, "body": body, "call": call}
            await self.data.transaction(lambda data: data.send_text(**text))
            return call.callback_url(self.recorded)

        @tool
        async def page(self, to: str, from_: str) -> None:
            """Text someone else."""
            await self.data.transaction(lambda data: data.send_text(to=to, from_=from_, body="Hi"))

        @callback
        async def recorded(self, posted: Callback) -> None:
            await self.data.transaction(
                lambda data: data.add_to_inbox("note", "Heard", posted.data, call=posted)
            )
'''


@pytest.fixture
def rest():
    with FakeSignalWireRest() as fake:
        fake.add(DIALLED)
        yield fake


def message(body, id=None):
    about = {"message_id": id or str(uuid.uuid4()), "direction": "inbound", "type": "sms"}
    return {"message": about | {"from": CALLER, "to": DIALLED, "body": body, "media": []}}


def step(response):
    [only] = response.raise_for_status().json()["sections"]["main"]
    return only


@pytest.fixture
def server(serve, database_env, rest):
    return serve(YAML, files={"skills/texter.py": SKILL}, env=database_env | rest.env)


def post(server, text):
    """Post an incoming text, and return the one step that answers it."""
    return step(client.post(f"{server.url}/sms", json=text))


def test_stop_holds_back_later_texts_until_start(server, rest):
    assert "no more texts" in post(server, message("Stop"))["reply"]["body"]
    server.dial().call("send", body="Unwanted")
    wait_for(lambda: "has replied STOP" in server.log)
    post(server, message("START"))
    server.dial().call("send", body="Wanted")
    assert [text["body"] for text in wait_for(lambda: rest.texts)] == ["Wanted"]


def test_help_gives_the_number_to_call_even_after_stop(server):
    post(server, message("Stop"))
    assert f"call {DIALLED}" in post(server, message("HELP"))["reply"]["body"]


def test_forgetting_a_person_keeps_their_stop(server):
    post(server, message("Stop"))
    server.dial().report()
    assert server.cli("calls", "forget", CALLER).returncode == 0
    assert in_store(server, partial(has_opted_out, person=CALLER, line=DIALLED))


def test_a_stop_that_is_posted_again_does_not_undo_a_later_start(server):
    post(server, stop := message("Stop"))
    server.dial().report()
    server.cli("calls", "forget", CALLER).check_returncode()
    post(server, message("START"))
    assert post(server, stop) == {"receive": {}}
    assert not in_store(server, partial(has_opted_out, person=CALLER, line=DIALLED))


def test_a_reply_reaches_the_inbox_once_however_often_it_is_posted(server):
    words = message("Running late")
    assert post(server, words) == post(server, words) == {"receive": {}}
    assert [item.details for item in open_items(server)] == [{"message": "Running late"}]


def test_a_text_needs_the_operators_login_and_is_signed_with_it(serve):
    files = {"agents/shop.yaml": "prompt: a"}
    server = serve(None, "agents", files=files, env={"SIGNALWIRE_SIGNING_KEY": "signing-key-1"})
    url, body = f"{server.url}/shop/sms", json.dumps(message("HELP")).encode()

    def status(to=url, key="signing-key-1", content=body):
        headers = {"x-signalwire-signature": sign(key, url, content, "sha1")} if key else {}
        return client.post(to, content=content, headers=headers).status_code

    assert status() == 200
    assert (status(key="another"), status(key=None)) == (403, 403)
    assert status(to=f"{server.base}/shop/sms") == 401
    assert status(content=b'{"call": {}}') == 400


def test_a_text_is_retried_only_if_it_certainly_did_not_go_out(serve, rest):
    server = serve(YAML, files={"skills/texter.py": SKILL}, env=rest.env)
    refusal = invalid("from", "The campaign is not active", "inactive_campaign")
    rest.script = [drop, web.Response(status=503), refusal, web.Response(status=429)]
    for count, body in enumerate(["dropped", "outage", "refused", "throttled"], 1):
        server.dial().call("send", body=body)
        wait_for(lambda count=count: len(rest.requests) == count)

    assert [text["body"] for text in wait_for(lambda: rest.texts)] == ["throttled"]
    items = {item.details["text"]: item for item in open_items(server)}
    assert {
        body: item.title.removeprefix(f"A text to {CALLER} ") for body, item in items.items()
    } == {
        "dropped": "may not have been sent.",
        "outage": "may not have been sent.",
        "refused": "was not sent.",
    }
    assert "The campaign is not active" in items["refused"].details["error"]
    assert len(rest.requests) == 5


def test_a_text_cut_short_by_a_crash_goes_to_the_inbox_and_not_out_again(serve, database_env, rest):
    server = serve(YAML, files={"skills/texter.py": SKILL}, env=database_env | rest.env)
    rest.script = [hang]
    server.dial().call("send", body="Hello")
    [seen] = wait_for(lambda: rest.requests)
    server.kill()
    end_leases(server)
    server.start()
    [item] = wait_for(lambda: open_items(server))
    assert (item.title, len(rest.requests)) == (f"A text to {CALLER} may not have been sent.", 1)

    client.post(seen.json["status_callback"], json={"status": "delivered"}).raise_for_status()
    wait_for(lambda: not open_items(server))


def test_callbacks_arrive_after_the_call_and_need_their_whole_url(serve, rest):
    server = serve(YAML, files={"skills/texter.py": SKILL}, env=rest.env)
    phone = server.dial()
    url = phone.says("send", body="Hello")
    phone.report()
    [sent] = wait_for(lambda: rest.texts)
    failure = sent | {"status": "undelivered", "error_code": 30006, "error_message": "Landline"}
    for body in (sent | {"status": "sent"}, failure, failure):
        client.post(sent["status_callback_url"], json=body).raise_for_status()
    client.post(url, json={"state": "finished"}).raise_for_status()
    for wrong in (url[:-4], url.partition("?")[0], url + "é"):
        assert client.post(wrong, json={"state": "forged"}).status_code == 403

    wait_for(lambda: len(open_items(server)) == 2)
    assert {
        item.kind: (item.call_id, item.person, item.details) for item in open_items(server)
    } == {
        "note": (phone.call_id, CALLER, {"state": "finished"}),
        "failed_text": (
            phone.call_id,
            CALLER,
            {"to": CALLER, "text": "Hello", "error": "Landline (30006)"},
        ),
    }


def test_a_fetch_leaves_out_the_documents_own_text_to_a_stopped_number(serve):
    welcome = {"to_number": "%{call.from}", "from_number": DIALLED, "body": "Welcome"}
    server = serve(json.dumps({"prompt": "a", "before_ai": [{"send_sms": welcome}]}))
    assert "Welcome" in str(server.dial().document)
    post(server, message("STOP"))
    assert "Welcome" not in str(server.dial().document)


def test_a_text_from_a_tool_that_takes_no_call_has_a_status_callback(serve, rest):
    server = serve(YAML, files={"skills/texter.py": SKILL}, env=rest.env)
    server.dial().says("page", to=CALLER, from_=DIALLED)
    [sent] = wait_for(lambda: rest.texts)
    assert "/callback?ticket=" in sent["status_callback_url"]
