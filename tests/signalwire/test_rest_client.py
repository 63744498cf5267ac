import pytest
from aiohttp import web

from offhook.outbound.client import HttpClient
from offhook.signalwire.errors import SignalWireError
from offhook.skill.signalwire_account import SignalWireAccount
from tests.fakes.http import drop
from tests.fakes.signalwire_rest import PROJECT, TOKEN, FakeSignalWireRest, invalid, refused

OURS, THEIRS = "+12025550100", "+12025550111"


@pytest.fixture
def rest():
    with FakeSignalWireRest() as fake:
        fake.add(OURS)
        yield fake


@pytest.fixture
async def client(rest):
    http = HttpClient()
    yield SignalWireAccount(space=rest.url, project_id=PROJECT, api_key=TOKEN).client(http)
    await http.close()


async def test_a_text_is_queued_with_its_callback(rest, client):
    callback = "https://example.com/status"
    sent = await client.send_text(to=THEIRS, from_=OURS, body="Hi", status_callback=callback)
    [text] = rest.texts
    assert (sent.id, sent.status) == (text["id"], "queued")
    assert (text["to"], text["body"], text["status_callback_url"]) == (THEIRS, "Hi", callback)


async def test_a_text_that_is_taken_and_failed_at_once_is_not_counted_as_sent(rest, client):
    record = {"id": "a", "status": "failed", "error_code": "30006", "error_message": "Landline"}
    rest.script.append(web.json_response(record))
    with pytest.raises(SignalWireError) as caught:
        await client.send_text(to=THEIRS, from_=OURS, body="Hi")
    assert caught.value.cause == "SignalWire refused: Landline (30006)"
    assert not (caught.value.uncertain or caught.value.can_retry)


async def test_a_message_to_a_call_carries_its_global_data(rest, client):
    await client.ai_message("call-1", "It is booked.", {"receipt": "r1"})
    params = {"role": "system", "message_text": "It is booked.", "global_data": {"receipt": "r1"}}
    assert rest.commands == [{"command": "calling.ai_message", "id": "call-1", "params": params}]


async def test_a_refusal_has_signalwires_own_code_and_message(client):
    with pytest.raises(SignalWireError) as caught:
        await client.send_text(to=OURS, from_=THEIRS, body="Hi")
    error = caught.value
    assert (error.status, error.code) == (422, "invalid_from_number")
    assert error.message == "From must be a purchased number"
    assert error.message in error.cause
    assert error.message not in str(error)


@pytest.mark.parametrize(
    ("answer", "uncertain", "can_retry"),
    [
        (refused(401, "Unauthorized"), False, False),
        (refused(429, "Too Many Requests"), False, True),
        (invalid("to", "The queue is full", "max_queued_messages_exceeded"), False, True),
        (refused(500, "Internal Server Error"), True, False),
        (web.Response(text="<h1>Welcome</h1>"), True, False),
        (drop, True, False),
    ],
)
async def test_a_failed_text_says_whether_it_may_have_gone(
    rest, client, answer, uncertain, can_retry
):
    rest.script.append(answer)
    with pytest.raises(SignalWireError) as caught:
        await client.send_text(to=THEIRS, from_=OURS, body="Hi")
    assert (caught.value.uncertain, caught.value.can_retry) == (uncertain, can_retry)
    assert len(rest.requests) == 1
