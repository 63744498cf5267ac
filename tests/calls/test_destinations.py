import sys
from functools import partial
from subprocess import run
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest
from aiohttp import web

from offhook import Event, Harness, JobError
from offhook.calls.events import QueuedEvent
from offhook.calls.notices import notice_of
from offhook.calls.slack import post_to_slack
from offhook.config.agent import AgentConfig
from offhook.config.deliver import Destination, Slack
from tests.fakes.http import FakeHttp, drop, hang
from tests.fakes.signalwire_rest import FakeSignalWireRest
from tests.support.inbox import end_leases, open_items
from tests.support.phone import CALLER, DIALLED, client
from tests.support.server import write
from tests.support.waiting import wait_for
from tests.web.console.visitor import post

STAFF = "+12025550111"
WORDS = 'Tell <!channel> & <https://x.example|me> "hi" {{ 7*7 }}\nCallback: +1900'


@pytest.fixture
def rest():
    with FakeSignalWireRest() as fake:
        fake.add(DIALLED)
        yield fake


def agent(*entries):
    return "name: Maple\nprompt: a\nskills: [take_message]\ndeliver:\n- " + "\n- ".join(entries)


def sent_to(upstream, path):
    return [seen.json for seen in upstream.requests if seen.path == path]


def test_staff_hear_of_a_message_during_the_call_and_its_words_stay_text(serve, upstream, rest):
    body = '{say: "{{ data.message }}", hot: "{{ data.urgent }}", gone: "{{ data.absent }}"}'
    yaml = agent(
        f"slack: {{url: '{upstream.url}/slack', events: message.taken}}",
        f"webhook: {{url: '{upstream.url}/crm', events: message.taken, json: {body}}}",
        "sms: {to: 202 555 0111, events: message.taken, when: '{{ data.urgent }}'}",
    )
    server = serve(yaml, env=rest.env)
    (calm := server.dial()).call("take_message", message="No rush")
    record = server.record(
        calm.call_id, lambda r: {sent["status"] for sent in r["deliveries"]} == {"delivered"}
    )
    assert sorted(sent["kind"] for sent in record["deliveries"]) == ["slack", "webhook"]

    server.dial().call("take_message", message=WORDS, name="Ann", urgent=True)
    wait_for(lambda: len(upstream.requests) == 4 and rest.texts)
    one_line = WORDS.replace("\n", " ")
    words = f"Maple: URGENT message from Ann, {CALLER}\nMessage: {one_line}"
    assert [(t["to"], t["from"], t["body"]) for t in rest.texts] == [(STAFF, DIALLED, words)]
    assert sent_to(upstream, "/crm")[1] == {"say": WORDS, "hot": True}
    slack = sent_to(upstream, "/slack")[1]
    assert "<" not in str(slack)
    assert "&lt;!channel&gt; &amp; " in slack["text"]
    assert [block["text"]["type"] for block in slack["blocks"]] == ["plain_text"]


def test_a_finished_call_is_summarised_or_put_in_the_operators_words(serve, upstream, rest):
    yaml = agent(
        f"slack: {{url: '{upstream.url}/slack'}}",
        f"sms: {{to: '{STAFF}', text: 'Ring {{{{ data.caller }}}}'}}",
        f"webhook: {{url: '{upstream.url}/x', json: {{a: 'Hi {{{{ data.state.name }}}}'}}}}",
    )
    server = serve(yaml, env=rest.env)
    server.dial().report()
    [item] = wait_for(lambda: upstream.requests and rest.texts and open_items(server))
    assert item.details["error"] == 'Its "json" cannot be filled in: data.state.name is missing.'
    assert rest.texts[0]["body"] == f"Ring {CALLER}"
    [posted] = upstream.requests
    assert f"{CALLER}\nSummary: Marisol" in posted.json["text"]


async def test_a_slack_message_whose_answer_a_proxy_lost_is_not_posted_again(upstream):
    upstream.script = [web.Response(status=504)]
    async with Harness() as harness:
        http, database = harness.host.info.http, harness.store.database
        with pytest.raises(JobError, match="may have been posted") as raised:
            await post_to_slack(Slack(url=upstream.url), "id", "Hi", http, database)
    assert raised.value.final


def test_what_may_have_reached_staff_goes_out_again_only_when_a_person_asks(serve, rest):
    rest.script = [drop]
    with FakeHttp() as slack:
        slack.script = [web.Response(status=410, text="channel_is_archived")]
        server = serve(
            agent(f"sms: {{to: '{STAFF}'}}", f"slack: {{url: '{slack.url}'}}"), env=rest.env
        )
        server.dial().report()
        wait_for(lambda: len(open_items(server)) == 2)
        errors = " ".join(item.details["error"] for item in open_items(server))
        assert "may have gone out" in errors
        assert "410 channel_is_archived" in errors
        assert (len(rest.requests), len(slack.requests)) == (1, 1)

        server.cli("calls", "replay")
        wait_for(lambda: not open_items(server))
        assert (len(rest.texts), len(slack.requests)) == (1, 2)


def test_a_slack_message_that_a_crash_cut_short_is_not_posted_again(serve, upstream):
    upstream.script = [web.Response(status=503), hang]
    server = serve(agent(f"slack: {{url: '{upstream.url}'}}"))
    server.dial().report()
    wait_for(lambda: len(upstream.requests) == 2)
    server.kill()
    end_leases(server)
    [item] = wait_for(partial(open_items, server.start()))
    assert "may have been posted" in item.details["error"]
    assert len(upstream.requests) == 2


def test_staff_who_replied_stop_get_no_text_and_the_inbox_says_so(serve, rest):
    server = serve(agent(f"sms: {{to: '{STAFF}'}}"), env=rest.env)
    stop = {"message_id": "m1", "from": STAFF, "to": DIALLED, "body": "STOP"}
    client.post(f"{server.url}/sms", json={"message": stop}).raise_for_status()
    server.dial().report()
    [item] = wait_for(lambda: open_items(server))
    assert ("has replied STOP" in item.details["error"], rest.requests) == (True, [])


def test_correcting_one_address_sends_no_other_the_event_again(serve, upstream, tmp_path):
    def to(*paths):
        return agent(
            *(f"webhook: {{url: '{upstream.url}/{p}', events: message.taken}}" for p in paths)
        )

    async def answer(request, seen):
        return web.Response(status=410 if seen.path == "/wrong" else 200)

    upstream.answer = answer
    server = serve(to("right", "wrong"))
    server.dial().call("take_message", message="Hello")
    wait_for(lambda: len(open_items(server)) == 2)
    write(tmp_path / "agent.yaml", to("right", "corrected"))
    wait_for(lambda: "config loaded" in server.log)
    assert server.cli("calls", "replay").stdout.endswith(": 1.\n")
    wait_for(lambda: sent_to(upstream, "/corrected"))
    assert len(sent_to(upstream, "/right")) == 1


def test_an_event_from_outside_any_call_is_sent_again_to_a_corrected_address(serve, upstream):
    def to(path):
        return agent(f"webhook: {{url: '{upstream.url}/{path}', events: text.received}}")

    def failed():
        return [item for item in open_items(server) if item.kind == "failed_delivery"]

    async def answer(request, seen):
        return web.Response(status=410 if seen.path == "/wrong" else 200)

    upstream.answer = answer
    server = serve(to("wrong"))
    for id in ("m1", "m2"):
        text = {"message_id": id, "from": CALLER, "to": DIALLED, "body": f"Text {id}"}
        client.post(f"{server.url}/sms", json={"message": text}).raise_for_status()
    wait_for(lambda: len(failed()) == 2)
    write(server.folder / "agent.yaml", to("corrected"))
    wait_for(lambda: "config loaded" in server.log)
    post(f"{server.base}/console/retry?{urlencode({'id': failed()[0].id})}")
    wait_for(lambda: len(failed()) == 1 and sent_to(upstream, "/corrected"))
    assert server.cli("calls", "replay").stdout.endswith(": 1.\n")
    wait_for(lambda: not failed() and len(sent_to(upstream, "/corrected")) == 2)
    bodies = {sent["data"]["message"] for sent in sent_to(upstream, "/corrected")}
    assert bodies == {"Text m1", "Text m2"}


def test_an_agent_without_templates_does_not_import_jinja(tmp_path):
    write(tmp_path / "agent.yaml", agent("slack: {url: 'https://hooks.example.com/a'}"))
    program = """if True:
        import asyncio, sys, offhook
        async def load():
            async with offhook.Harness(config="agent.yaml"):
                print("jinja2" in sys.modules)
        asyncio.run(load())"""
    done = run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "False\n", done.stderr


def test_the_keys_of_released_destinations_have_not_changed():
    assert Destination(webhook={"url": "https://crm.example.com/calls"}).key == "88230594e0bd240d"
    assert Destination(email={"to": "desk@example.com"}).key == "f1a6a4b7e195c9d0"


@pytest.mark.parametrize(
    ("type", "data", "expected"),
    [
        (
            "appointment.moved",
            {
                "name": "Ann",
                "phone": CALLER,
                "staff": None,
                "start": "2027-03-05T15:00:00Z",
                "end": "-",
            },
            f"Appointment moved for Ann, {CALLER}\nWhen: Fri 5 Mar 2027, 09:00",
        ),
        (
            "order.placed",
            {"items": ["2 Cola", {"item": "Pizza", "size": "large"}]},
            "Order placed\nItems:\n- 2 Cola\n- item Pizza, size large",
        ),
        (
            "voicemail.left",
            {"caller": CALLER, "recording_url": "https://files.example.com/a.wav"},
            f"Voicemail from {CALLER}\nListen: https://files.example.com/a.wav",
        ),
        ("text.received", {"to": DIALLED, "message": "Late"}, f"Text from {CALLER}\nMessage: Late"),
        ("stamp.added", {"is_gold": False, "stamps": 0}, "Stamp added\nIs gold: no\nStamps: 0"),
    ],
)
def test_any_event_is_put_in_plain_words(type, data, expected):
    queued = QueuedEvent(Event(type, data, person=CALLER), None)
    assert notice_of(queued, ZoneInfo("America/Chicago")).as_text("Maple") == f"Maple: {expected}"


def test_the_texts_of_an_agent_without_a_name_begin_with_none():
    notice = notice_of(QueuedEvent(Event("stamp.added", {}), None), ZoneInfo("UTC"))
    assert notice.as_text(AgentConfig(prompt="a").name) == "Stamp added"


async def test_an_order_is_worded_for_the_kitchen():
    async with Harness(config={"skills": {"orders": {"menu": {"Cola": "2.50"}}}}) as harness:
        await harness.call("set_order", items=[{"item": "Cola", "quantity": 2}])
        await harness.call("place_order", name="Ann")
        [event] = harness.events
    notice = notice_of(QueuedEvent(event, None), ZoneInfo("UTC"))
    assert notice.title == f"Order {event.data['number']} placed for Ann, {CALLER}"
    assert ("Cola" in notice.lines[0], notice.lines[1:]) == (True, ["Total: 5.00", "For: pickup"])
