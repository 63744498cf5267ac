import asyncio
import email
import email.policy
from base64 import b64decode

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.fakes.oauth2 import FakeOAuth2
from tests.support.inbox import open_items
from tests.support.oracle import ai_of
from tests.support.phone import CALLER, DIALLED, client, sample
from tests.support.server import free_port
from tests.support.waiting import wait_for


class Mailbox:
    def __init__(self):
        self.envelopes = []
        self.busy = 1
        self.stalls = False
        self.hangs_up = False
        self.hangs_up_early = False
        self.tokens = set()
        self.logins = []

    async def handle_QUIT(self, server, session, envelope):
        await asyncio.sleep(60 * self.stalls)
        return "221 Bye"

    async def auth_XOAUTH2(self, server, arguments):
        user, bearer, *_ = b64decode(arguments[1]).decode().split("\x01")
        self.logins.append(user)
        return AuthResult(success=bearer.removeprefix("auth=Bearer ") in self.tokens, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.hangs_up_early:
            self.hangs_up_early = False
            server.transport.abort()
        if address.startswith("gone@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.busy:
            self.busy -= 1
            return "451 Try later"
        self.envelopes.append(envelope)
        if self.hangs_up:
            server.transport.abort()
        return "250 OK"


@pytest.fixture
def smtp():
    controller = Controller(
        Mailbox(), hostname="127.0.0.1", port=free_port(), auth_require_tls=False
    )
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


def test_a_call_that_the_agent_placed_is_mailed_under_the_number_that_it_rang(serve, smtp):
    env = {"SMTP_HOST": "127.0.0.1", "SMTP_PORT": str(smtp.port), "SMTP_FROM": "bot@example.com"}
    server = serve("name: Maple\nprompt: a\ndeliver: [{email: {to: a@example.com}}]", env=env)
    fetch = sample("swml_fetch")
    fetch["call"] |= {"call_id": "out", "direction": "outbound"}
    fetch["call"] |= {"from_number": DIALLED, "to_number": CALLER}
    report_url = ai_of(client.post(server.url, json=fetch).json())["post_prompt_url"]
    client.post(report_url, json=sample("post_prompt") | {"call_id": "out"}).raise_for_status()

    [envelope] = wait_for(lambda: smtp.handler.envelopes)
    assert email.message_from_bytes(envelope.content)["Subject"] == f"Maple: call to {CALLER}"


def test_a_refused_recipient_goes_to_the_inbox_and_no_other_is_mailed_twice(serve, smtp):
    address = f"to: [a@example.com, gone@example.com], host: 127.0.0.1, port: {smtp.port}"
    server = serve(f"prompt: a\ndeliver: [{{email: {{{address}}}}}]")
    smtp.handler.busy = 0
    phone = server.dial()
    phone.report()
    record = server.record(
        phone.call_id, lambda r: all(d["status"] != "pending" for d in r["deliveries"])
    )
    assert {sent["to"]: sent["status"] for sent in record["deliveries"]} == {
        "a@example.com": "delivered",
        "gone@example.com": "failed",
    }
    assert [envelope.rcpt_tos for envelope in smtp.handler.envelopes] == [["a@example.com"]]
    [item] = open_items(server)
    assert "550 No such user" in item.details["error"]


def test_mail_is_not_sent_in_the_clear_when_tls_is_wanted(serve, smtp):
    address = f"to: a@example.com, host: 127.0.0.1, port: {smtp.port}, security: starttls"
    server = serve(f"prompt: a\ndeliver: [{{email: {{{address}}}}}]")
    phone = server.dial()
    phone.report()
    record = server.record(phone.call_id, lambda record: record["delivery_failing"])
    assert "STARTTLS" in record["deliveries"][0]["error"]
    assert smtp.handler.busy == 1


def mailing(smtp, **options):
    address = {"to": "a@example.com", "host": "127.0.0.1", "port": smtp.port}
    return f"prompt: a\ndeliver: [{{email: {address | options}}}]"


def only_delivery(server):
    (phone := server.dial()).report()
    record = server.record(phone.call_id, lambda r: r["deliveries"][0]["status"] != "pending")
    return record["deliveries"][0]


def test_a_wrong_password_is_tried_once(serve, smtp):
    sent = only_delivery(serve(mailing(smtp, username="desk", password="wrong-password")))
    assert (sent["status"], sent["attempts"], " 535 " in sent["error"]) == ("failed", 1, True)


def test_a_mail_that_was_taken_is_delivered_though_quit_stalls(serve, smtp):
    smtp.handler.busy, smtp.handler.stalls = 0, True
    sent = only_delivery(serve(mailing(smtp)))
    assert (sent["status"], sent["attempts"], len(smtp.handler.envelopes)) == ("delivered", 1, 1)


def test_a_mail_cut_off_before_its_words_is_sent_again(serve, smtp):
    smtp.handler.busy, smtp.handler.hangs_up_early = 0, True
    sent = only_delivery(serve(mailing(smtp)))
    assert (sent["status"], sent["attempts"], len(smtp.handler.envelopes)) == ("delivered", 2, 1)


def test_a_mail_whose_answer_is_lost_is_not_sent_again(serve, smtp):
    smtp.handler.busy, smtp.handler.hangs_up = 0, True
    sent = only_delivery(serve(mailing(smtp)))
    assert (sent["status"], len(smtp.handler.envelopes)) == ("failed", 1)
    assert sent["error"].endswith("It may have been mailed.")


def test_an_oauth2_token_is_reused_until_it_is_refused(serve, smtp):
    with FakeOAuth2() as provider:
        smtp.handler.busy, smtp.handler.tokens = 0, provider.valid
        server = serve(mailing(smtp, oauth2=provider.options, **{"from": "Desk <d@example.com>"}))
        assert [only_delivery(server)["status"] for _ in range(2)] == ["delivered"] * 2
        assert (len(provider.grants), smtp.handler.logins[0]) == (1, "user=d@example.com")
        provider.valid.clear()
        assert (only_delivery(server)["attempts"], len(provider.grants)) == (1, 2)
    assert "planted" not in server.log
