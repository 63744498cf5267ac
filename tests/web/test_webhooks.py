import base64
import json
import re
import socket
import time

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.protocol.credentials import GrantKind, Keys
from offhook.protocol.requests import Parties
from offhook.protocol.signature import sign
from tests.support import clinic
from tests.support.fuzz import mutations
from tests.support.oracle import ai_of, assert_valid
from tests.support.phone import client, sample, swaig_body
from tests.support.server import ADMIN, PASSWORD, Server, write
from tests.support.waiting import wait_for

YAML = """
prompt: Hi.
hooks: {start: who}
skills:
  math:
  clinic:
  open: {use: clinic, prefix: open, secure: false}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("webhooks")
    write(folder / "agent.yaml", YAML)
    write(folder / "skills/clinic.py", clinic.SKILL)
    running = Server(folder).start()
    yield running
    assert running.stop() == 0


def webhook_of(response):
    return ai_of(response.json())["SWAIG"]["defaults"]["web_hook_url"]


def test_a_document_is_valid_and_has_a_password_of_the_calls_own(server):
    phone = server.dial()
    assert_valid(phone.document)
    assert PASSWORD not in json.dumps(phone.document)
    assert re.fullmatch(r"[\w-]{43}", httpx.URL(phone.swaig_url).password)


def test_a_call_runs_from_the_document_alone(server):
    phone = server.dial()
    assert phone.says("startup_hook") == "+12025550143 to +12025550100"
    assert phone.call("calculate", expression="0.1+0.2") == {"response": "The answer is 0.3."}
    assert phone.call("hangup_hook") == {"response": ""}
    assert phone.report().status_code == 200


def test_the_model_is_told_what_is_wrong_with_its_tool_call(server):
    phone = server.dial()
    assert phone.says("gone") == "The tool gone is no longer available."
    assert "expression: is required" in phone.says("calculate")


@pytest.mark.parametrize("path", ["/", "/swaig", "/swaig/", "/post_prompt", "/metrics"])
@pytest.mark.parametrize("login", [None, ("signalwire", "wrong"), ("call", "a" * 43)])
def test_without_valid_credentials_there_is_a_challenge(server, path, login):
    body = swaig_body("c", "calculate", {"expression": "1"})
    method = "GET" if path == "/metrics" else "POST"
    response = client.request(method, server.base + path, json=body, auth=login)
    assert response.status_code == 401
    assert response.headers["www-authenticate"].startswith("Basic")


def test_call_credentials_open_that_call_and_nothing_else(server):
    ours, theirs = server.dial(), server.dial()
    theirs.call("note", field="name", value="Ann")
    login = httpx.URL(ours.swaig_url)
    login = login.username, login.password

    assert ours.send("recall", call_id=theirs.call_id).status_code == 401
    assert ours.report(call_id=theirs.call_id).status_code == 401
    smuggled = ours.send("recall", call_id=theirs.call_id, conversation_id=ours.call_id)
    assert smuggled.json() == {"response": "{}"}
    assert client.post(server.base, json={"call_id": ours.call_id}, auth=login).status_code == 401
    assert client.post(ours.swaig_url, json=sample("get_signature")).status_code == 401
    assert client.get(f"{server.base}/metrics", auth=login).status_code == 401
    assert client.get(f"{server.url}/metrics").status_code == 401
    assert client.get(server.base, auth=ADMIN).status_code == 401


def test_the_operators_credentials_work_too_and_still_know_the_dialled_number(server):
    phone = server.dial(dialled="+12025550177")
    for _ in range(2):  # Before the fetch is written, and after.
        reply = client.post(f"{server.url}/swaig/", json=swaig_body(phone.call_id, "who")).json()
        assert reply == {"response": "+12025550143 to +12025550177"}
        server.record(phone.call_id)


def test_long_sip_addresses_are_known_without_lengthening_the_url(server):
    address = f"sip:{'a' * 150}@example.com"
    phone = server.dial(dialled=address)
    assert len(phone.swaig_url) < 100
    assert phone.says("who").endswith(address)


def test_a_fetch_that_names_no_call_gets_a_token_for_any(server):
    url = webhook_of(client.get(server.url))
    client.post(url, json=swaig_body("one", "count"))
    counts = [
        client.post(url, json=swaig_body(id, "count")).json()["response"] for id in ("one", "b")
    ]
    assert counts == ["2", "1"]
    bound = webhook_of(client.get(server.url, params={"call_id": "one"}))
    assert client.post(bound, json=swaig_body("b", "count")).status_code == 401


def test_get_signature_lists_the_named_functions_with_working_urls(server):
    asked = sample("get_signature") | {"functions": ["calculate", "absent"]}
    [function] = client.post(f"{server.url}/swaig", json=asked).json()
    assert_valid(function, "UserSWAIGFunction")
    body = swaig_body("any", "calculate", {"expression": "2^3"})
    assert client.post(function["web_hook_url"], json=body).json()["response"].endswith("8.")
    assert client.post(function["web_hook_url"], json=asked).json() == [function]
    assert client.post(f"{server.base}/swaig", json=asked).status_code == 401


def test_an_open_tool_never_touches_a_calls_state_or_record(server):
    phone = server.dial()
    phone.call("note", field="name", value="Ann")

    def anonymously(function, **arguments):
        return client.post(
            f"{server.base}/swaig", json=swaig_body(phone.call_id, function, arguments)
        )

    assert anonymously("open_recall").json() == {"response": "{}"}
    assert anonymously("open_note", field="name", value="Eve").status_code == 200
    assert anonymously("open_book", slot="x").json() == anonymously("open_book", slot="x").json()
    assert (anonymously("recall").status_code, anonymously("absent").status_code) == (401, 401)
    assert clinic.effects(server.folder).count("book x None") == 1
    phone.call("recall")
    record = server.record(phone.call_id, lambda record: len(record["tool_calls"]) >= 2)
    assert [done["tool"] for done in record["tool_calls"]] == ["note", "recall"]
    assert record["state"] == {"patient": {"name": "Ann"}}


def test_forwarded_headers_shape_only_their_own_reply(server):
    headers = {
        "x-forwarded-proto": "https",
        "x-forwarded-host": "phone.example.com, inner",
        "x-forwarded-prefix": "/voice",
    }
    forwarded = webhook_of(client.get(server.url, headers=headers))
    assert re.fullmatch(r"https://.*@phone\.example\.com/voice/swaig", forwarded)
    as_apache = {"x-forwarded-host": "a.example.com"}
    assert webhook_of(client.get(server.url, headers=as_apache)).startswith("https://")
    standard = {"forwarded": 'for=a;proto=https;host="b.example.com"'}
    assert webhook_of(client.get(server.url, headers=standard)).endswith("@b.example.com/swaig")
    assert webhook_of(client.get(server.url)).endswith(f"@127.0.0.1:{server.port}/swaig")
    assert client.get(server.url, headers={"x-forwarded-host": '${envs.x}"'}).status_code == 400


def test_limits_on_bodies(server):
    def chunks(mebibytes):
        return (b" " * 2**20 for _ in range(mebibytes))

    assert client.post(f"{server.url}/swaig", content=chunks(33)).status_code == 413
    assert client.post(f"{server.url}/post_prompt", content=b" " * (2**25 + 1)).status_code == 413
    assert client.post(f"{server.base}/swaig", content=chunks(2)).status_code == 401
    malformed = client.post(f"{server.url}/swaig", content=b'{"function": }')
    assert (malformed.status_code, "line 1 column 14" in malformed.text) == (400, True)
    assert client.get(f"{server.url}/swaig").status_code == 405


@pytest.mark.parametrize("depth", [90, 400, 990, 100_000])
def test_deep_nesting_never_gives_a_server_error(server, depth):
    nested = "[" * depth + "]" * depth
    for path, body in (
        ("swaig", f'{{"call_id":"d","function":"book","argument":{{"slot":"a","x":{nested}}}}}'),
        (
            "swaig",
            f'{{"call_id":"d","function":"count","argument":{{"x":["{PASSWORD}",{nested}]}}}}',
        ),
        ("post_prompt", f'{{"call_id":"d{depth}","global_data":{{"x":["{PASSWORD}",{nested}]}}}}'),
    ):
        assert client.post(f"{server.url}/{path}", content=body).status_code in (200, 400)
    assert server.cli("calls", "export").returncode == 0


def test_a_slow_sender_holds_up_no_one(server):
    login = base64.b64encode(f"signalwire:{PASSWORD}".encode())
    body = json.dumps(swaig_body("slow", "calculate", {"expression": "2"})).encode()
    head = (
        b"POST /swaig HTTP/1.1\r\nHost: a\r\nAuthorization: Basic %s\r\nContent-Length: %d\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port)) as slow:
        slow.sendall(head % (login, len(body)) + body[:10])
        assert server.dial().says("calculate", expression="1") == "The answer is 1."
        slow.sendall(body[10:])
        assert b"The answer is 2." in slow.recv(4096)


@given(st.data(), st.sampled_from(["swml_fetch", "swaig_call", "get_signature", "post_prompt"]))
def test_no_generated_request_gives_a_server_error(server, data, name):
    usual = swaig_body("fuzz", "book", {"slot": "a"}) if name == "swaig_call" else sample(name)
    path = {"swml_fetch": "/", "post_prompt": "/post_prompt"}.get(name, "/swaig")
    body = json.dumps(data.draw(mutations(usual)))
    response = client.post(server.url + path, content=body)
    assert response.status_code in (200, 400, 401)
    assert "went wrong" not in response.text


def test_each_request_is_one_json_line_without_arguments_or_secrets(server):
    phone = server.dial()
    phone.call("calculate", expression="987654321")
    wait_for(lambda: server.log.count(phone.call_id) == 2)
    lines = [json.loads(line) for line in server.log.splitlines()]
    ours = [
        (line["route"], line.get("tool")) for line in lines if line.get("call_id") == phone.call_id
    ]
    assert ours == [("/", None), ("/swaig", "calculate")]
    for private in ("987654321", PASSWORD, httpx.URL(phone.swaig_url).password):
        assert private not in server.log


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_signature_must_be_for_the_public_url_and_a_fetch_needs_one(serve, everywhere):
    env = {"SIGNALWIRE_SIGNING_KEY": "signing-key", "SWML_PROXY_URL_BASE": "https://a.example/x/"}
    server = serve(
        clinic.YAML, files=clinic.FILES, env=env | {"OFFHOOK_REQUIRE_SIGNATURES": str(everywhere)}
    )
    body = json.dumps(swaig_body("c", "count")).encode()

    def status(path, signed_for=None):
        signature = signed_for and {
            "X-SignalWire-Signature": sign("signing-key", signed_for, body, "sha1")
        }
        return client.post(server.url + path, content=body, headers=signature).status_code

    assert status("/") == 403
    assert status("/", "https://a.example/x") == status("/x/", "https://a.example/x/") == 200
    assert status("/swaig?a=%3D", "https://a.example/x/swaig?a=%3D") == 200
    assert status("/swaig", "https://b.example/x/swaig") == 403
    assert status("/swaig") == (403 if everywhere else 200)


KEYS = Keys("user", "password", "key")


def basic(login):
    return b"Basic " + base64.b64encode(login)


@given(st.text(min_size=1), st.text("+1sip:@é", max_size=30), st.data())
def test_a_token_is_good_only_unchanged_and_for_its_agent(call_id, caller, data):
    login = KEYS.issue(GrantKind.CALL, "a", call_id, Parties(caller, "+1"), 60)
    grant = KEYS.check(basic(login), "a")
    assert (grant.call_among("other-id", call_id), grant.parties) == (
        call_id,
        Parties(caller, "+1"),
    )
    assert KEYS.check(basic(login), "b") is None
    at = data.draw(st.integers(0, len(login) - 1))
    other = data.draw(st.integers(0, 255).filter(lambda byte: byte != login[at]))
    assert KEYS.check(basic(login[:at] + bytes([other]) + login[at + 1 :]), "a") is None


def test_a_token_that_was_accepted_before_still_expires(monkeypatch):
    header = basic(KEYS.issue(GrantKind.CALL, "a", "c", Parties(), 60))
    assert KEYS.check(header, "a")
    monkeypatch.setattr("offhook.protocol.credentials.time", lambda: time.time() + 62)
    assert KEYS.check(header, "a") is None


@given(st.binary(max_size=80))
def test_no_header_is_taken_for_credentials(noise):
    assert not any(KEYS.check(header, "a") for header in (noise, b"Basic " + noise, basic(noise)))


def test_a_token_outlasts_the_longest_call_and_then_expires(server):
    password = httpx.URL(server.dial().swaig_url).password
    expiry = int.from_bytes(base64.urlsafe_b64decode(password + "=")[1:5])
    assert expiry > time.time() + 14_400
    assert KEYS.check(basic(KEYS.issue(GrantKind.CALL, "a", "c", Parties(), -1)), "a") is None
