import email
import email.policy
from itertools import count, takewhile

import pytest
from aiohttp import web
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

from offhook.jobs.worker import pause_after
from offhook.skill.jobs import GIVE_UP_SECONDS
from tests.fakes.http import FakeHttp, hang
from tests.support.server import free_port, write
from tests.support.waiting import wait_for

SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5LTAx"


def to_webhooks(*urls):
    entries = ", ".join(f"{{webhook: {{url: '{url}', secret: {SECRET}}}}}" for url in urls)
    return f"prompt: a\ndeliver: [{entries}]"


def test_a_delivery_is_signed_retried_and_keeps_its_id(serve, database_env, upstream):
    upstream.script.append(web.Response(status=500))
    server = serve(to_webhooks(f"{upstream.url}/hook?key=abcdef1"), env=database_env)
    phone = server.dial()
    phone.report()
    phone.report()

    record = server.record(phone.call_id, lambda r: r["deliveries"][0]["status"] == "delivered")
    first, second = upstream.requests
    event = Webhook(SECRET).verify(second.body, dict(second.headers))
    assert (event["type"], event["data"]["call_id"]) == ("call.completed", phone.call_id)
    assert event["data"]["summary"].startswith("Marisol")
    assert (
        first.headers["webhook-id"] == second.headers["webhook-id"] == record["deliveries"][0]["id"]
    )
    assert "abcdef1" not in server.log + str(record)


def test_retries_start_within_5_seconds_and_go_on_for_days():
    pauses = list(takewhile(lambda pause: pause < 2500, map(pause_after, count(1))))
    assert pauses[0] < 4
    assert pauses == sorted(set(pauses))
    assert GIVE_UP_SECONDS > 86_400


def test_replicas_send_each_call_once_and_a_stuck_receiver_holds_up_no_other(
    serve, database_env, upstream
):
    with FakeHttp(hang) as stuck:
        one = serve(to_webhooks(stuck.url, upstream.url), env=database_env)
        two = serve(None, env=database_env)
        phones = [one.dial() for _ in range(80)]
        for n, phone in enumerate(phones):
            phone.report(via=(one, two)[n % 2])
        wait_for(lambda: len(upstream.requests) >= 80)
        one.stop(), two.stop()

    sent = sorted(seen.json["data"]["call_id"] for seen in upstream.requests)
    assert sent == sorted(phone.call_id for phone in phones)


def test_a_failure_is_visible_and_a_replay_goes_to_the_corrected_address(serve, upstream, tmp_path):
    server = serve(to_webhooks(f"http://127.0.0.1:{free_port()}/"))
    phone = server.dial()
    phone.report()
    record = server.record(phone.call_id, lambda record: record["delivery_failing"])
    assert "could not be reached" in record["deliveries"][0]["error"]
    assert (
        "[delivery failing]" in server.cli("calls", "list", "--status", "delivery_failing").stdout
    )

    write(tmp_path / "agent.yaml", to_webhooks(upstream.url))
    wait_for(lambda: "config loaded" in server.log)
    assert server.cli("calls", "replay").stdout.endswith(": 1.\n")
    record = server.record(phone.call_id, lambda r: r["deliveries"][0]["status"] == "delivered")
    assert (len(record["deliveries"]), len(upstream.requests)) == (1, 1)


class Mailbox:
    def __init__(self):
        self.envelopes = []
        self.busy = 1

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.busy:
            self.busy -= 1
            return "451 Try later"
        self.envelopes.append(envelope)
        return "250 OK"


@pytest.fixture
def smtp():
    controller = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    controller.start()
    yield controller
    controller.stop()


def test_a_call_is_mailed_and_a_callers_name_adds_no_header(serve, smtp):
    env = {"SMTP_HOST": "127.0.0.1", "SMTP_PORT": str(smtp.port), "SMTP_FROM": "bot@example.com"}
    yaml = "name: Maple\nprompt: a\ndeliver: [{email: {to: a@example.com}}]"
    serve(yaml, env=env).dial().report(caller_id_name="Zoë\r\nBcc: e@x.example =?utf-8?q?=0A?=")

    [envelope] = wait_for(lambda: smtp.handler.envelopes)
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert (envelope.mail_from, envelope.rcpt_tos) == ("bot@example.com", ["a@example.com"])
    assert message["Subject"].startswith("Maple: call from Zoë Bcc: e@x.example")
    assert "Bcc" not in message
    assert "Marisol Okafor confirmed" in message.get_content()
    assert "Caller: Hi, I'm calling about my bike" in message.get_content()


def test_a_refused_recipient_gets_no_other_mailed_twice(serve, smtp):
    address = f"to: [a@example.com, gone@example.com], host: 127.0.0.1, port: {smtp.port}"
    server = serve(f"prompt: a\ndeliver: [{{email: {{{address}}}}}]")
    smtp.handler.busy = 0
    phone = server.dial()
    phone.report()
    record = server.record(phone.call_id, lambda r: any(d["attempts"] > 1 for d in r["deliveries"]))
    assert {sent["to"]: sent["status"] for sent in record["deliveries"]} == {
        "a@example.com": "delivered",
        "gone@example.com": "pending",
    }
    assert [envelope.rcpt_tos for envelope in smtp.handler.envelopes] == [["a@example.com"]]


def test_mail_is_not_sent_in_the_clear_when_tls_is_wanted(serve, smtp):
    address = f"to: a@example.com, host: 127.0.0.1, port: {smtp.port}, security: starttls"
    server = serve(f"prompt: a\ndeliver: [{{email: {{{address}}}}}]")
    phone = server.dial()
    phone.report()
    record = server.record(phone.call_id, lambda record: record["delivery_failing"])
    assert "STARTTLS" in record["deliveries"][0]["error"]
    assert smtp.handler.busy == 1
