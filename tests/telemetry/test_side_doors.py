"""One call says private things in odd places, and every way out of the server is searched."""

import sqlite3
from contextlib import closing

import pytest
from aiohttp import web

from offhook.telemetry.private_values import PrivateValues
from tests.fakes.http import FakeHttp
from tests.support.phone import client
from tests.support.server import ADMIN, Server, write
from tests.support.waiting import wait_for

AGENT = """
prompt: a
skills:
  take_message:
  appointments: {services: {haircut: {duration: 45m}}, hours: {mon-sun: 9am-5pm}}
  orders: {menu: {tea: 3.00}}
  info_gatherer:
    fields: [{name: member, sensitive: true}, cookie, prior_authorization]
  custom_skills:
    tools:
      - {name: look_up, description: a, parameters: [number], response: Found.}
      - {name: check, description: a, parameters: [pin], response: Right.}
      - {name: crash, description: a, parameters: [note], handler_code: "int(args['note'])"}
      - name: doubt
        description: a
        parameters: [note]
        request: {method: POST, url: "${API}/fail", json: {note: "{{ args.note }}"}}
      - name: notify
        description: a
        request: {method: POST, url: "${API}/services/T024/Xy0hookKey9aBcDeFgH"}
        response: Sent.
deliver: [{webhook: {url: "${API}/calls"}}]
"""
NEVER_STORED = {
    "a card before a time": "4111 1111",
    "a card in a tool's arguments only": "378282246310005",
    "a card in the raw log only": "3566 0020",
    "a card in a traceback": "6011 1111",
    "a card in a booking's note": "4242 4242",
    "a card in an order's note": "5555 5555",
    "a webhook's address": "hookKey",
    "a key inside a service's credentials": "inner-key",
}
NEVER_SHOWN = NEVER_STORED | {
    "a PIN that became private later": "48213",
    "a sensitive value in other tools, and spaced out": "99017",
    "a social security number that only the transcript explains": "321549876",
}


async def answer(request, seen):
    status = 500 if seen.path == "/fail" else 200
    return web.json_response({"credentials": {"key": "inner-key-0123456789"}}, status=status)


def make_the_call(server):
    phone = server.dial(call_id="one")
    phone.call("save_info", member="M-99017", cookie="oatmeal", prior_authorization="approved")
    phone.call("doubt", note="member M-99017")
    phone.call("take_message", message="My PIN is 48213.", name="Ann")
    phone.call("check", pin="48213")
    for number in ("321549876", "378282246310005"):
        phone.call("look_up", number=number)
    phone.call("crash", note="6011 1111 1111 1117")
    phone.call("notify")
    note = "M-99017, card 4242 4242 4242 4242"
    assert "Booked" in phone.says(
        "book_appointment", day="tomorrow", time="10 AM", name="Ann", note=note
    )
    phone.call("set_order", items=[{"item": "tea", "note": "5555 5555 5555 4444"}])
    assert "Order 1" in phone.says("place_order", name="Ann")
    said = ["My social is 321549876.", "It is M 99017.", "4111 1111 1111 1111, 10am is fine."]
    log = [{"role": "user", "content": text} for text in said]
    tool = {"command_arg": '{"number":"378282246310005"}', "url": "https://example.com"}
    raw_log = [*log, {"role": "user", "content": "3566 0020 2036 0505"}]
    phone.report(call_log=log, raw_call_log=raw_log, swaig_log=[tool])


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("side-doors")
    write(folder / "agent.yaml", AGENT)
    with FakeHttp(answer) as service:
        server = Server(folder, env={"API": service.url}).start()
        try:
            make_the_call(server)
            [sent] = wait_for(lambda: [one for one in service.requests if one.path == "/calls"])
            found = {"delivery": sent.body.decode()}
            for path in ("inbox", "calls/one"):
                found[path] = client.get(f"{server.base}/api/v1/{path}", auth=ADMIN).text
            for command in ("calls show one --report", "calls to-test one", "data export"):
                found[command] = server.cli(*command.split()).stdout
        finally:
            server.stop()
    with closing(sqlite3.connect(next(folder.rglob("*.db")))) as store:
        return found | {"log": server.log, "store": "\n".join(store.iterdump())}


def test_nothing_private_comes_out_by_any_door(doors):
    assert all(len(text) > 300 for text in doors.values())
    leaks = [
        (door, what)
        for door, text in doors.items()
        for what, value in (NEVER_STORED if door == "store" else NEVER_SHOWN).items()
        if value in text
    ]
    assert leaks == []


def test_a_bakerys_cookie_and_an_insurers_authorization_are_not_private(doors):
    assert "oatmeal" in doors["delivery"] and "approved" in doors["delivery"]


def test_a_cookie_or_an_authorization_that_looks_like_a_key_is_private():
    private = PrivateValues()
    private.add_credentials({"cookie": "sid=a1", "Authorization": "Bearer b2", "credentials": "MD"})
    assert private.values == {"sid=a1", "Bearer b2"}
