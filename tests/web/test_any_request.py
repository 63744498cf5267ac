"""Every route, with generated methods, queries, headers and bodies."""

import base64
import json
import socket

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support import clinic
from tests.support.fuzz import json_values, mutations
from tests.support.oracle import ai_of
from tests.support.phone import CALLER, client, sample, swaig_body
from tests.support.server import ADMIN, PASSWORD, Server, write

PAGES = "calls call call.json replay url static/base.css playground"
PLAYGROUND = "run answer swml chat"
PATHS = [
    *("/", "/swaig", "/post_prompt", "/health", "/ready", "/metrics", "/console"),
    *("/sms", "/callback", "/live_chat", "/live_chat/control", "/live_chat/swaig"),
    *(f"/console/{page}" for page in PAGES.split()),
    *(f"/console/playground/{page}" for page in PLAYGROUND.split()),
]
HEADERS = (
    "host x-forwarded-host x-forwarded-proto x-forwarded-prefix forwarded content-type origin"
    " sec-fetch-site x-signalwire-signature cookie accept if-none-match"
)
NAMES = "call_id id agent tool q status before after since page call message"
LISTENER = '''
from offhook import Call, Callback, Skill, callback, tool


class Listener(Skill):
    """Takes callbacks."""

    @tool
    async def address(self, call: Call) -> str:
        """Give a callback's URL."""
        return call.callback_url(self.posted)

    @callback
    async def posted(self, posted: Callback) -> None:
        pass
'''

noise = st.binary(max_size=20).map(lambda data: data.translate(None, b"\r\n"))
escaped = st.binary(max_size=6).map(lambda data: "".join(f"%{byte:02x}" for byte in data))
words = escaped | st.sampled_from(["agent", "book", "known", "-1", "1e999", "nan", "9" * 30])
forms = st.dictionaries(st.sampled_from(NAMES.split()), words, max_size=4).map(
    lambda form: "&".join(f"{name}={value}" for name, value in form.items())
)
logins = st.sampled_from([f"signalwire:{PASSWORD}", ":".join(ADMIN)]).map(str.encode)
requests = st.tuples(
    st.sampled_from(["GET", "POST", "HEAD", "PUT"]),
    st.tuples(st.sampled_from(PATHS), st.just("") | st.just("/") | escaped).map("".join),
    forms,
    logins | noise,
    st.dictionaries(st.sampled_from(HEADERS.split()), noise, max_size=2),
    forms.map(str.encode) | json_values.map(lambda value: json.dumps(value).encode()) | noise,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    write(folder / "agent.yaml", f"{clinic.YAML}  listener:\n")
    write(folder / "skills/listener.py", LISTENER)
    write(folder / "skills/clinic.py", clinic.SKILL)
    running = Server(folder).start()
    running.dial(call_id="known").report()
    yield running
    running.stop()


@given(requests)
@example(("GET", "/", "call_id=%ff%00", f"signalwire:{PASSWORD}".encode(), {}, b""))
@settings(max_examples=settings().max_examples * 5)
def test_no_request_gives_a_server_error_or_a_traceback(server, request_parts):
    method, path, query, login, odd_headers, body = request_parts
    headers = {
        "host": b"127.0.0.1",
        "authorization": b"Basic " + base64.b64encode(login),
        "content-type": b"application/x-www-form-urlencoded",
        "content-length": b"%d" % len(body),
        "sec-fetch-site": b"same-origin",
        "connection": b"close",
    } | odd_headers
    head = b"".join(b"%s: %s\r\n" % (name.encode(), value) for name, value in headers.items())
    logged = len(server.log)
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(
            b"%s\r\n%s\r\n%s" % (f"{method} {path}?{query} HTTP/1.1".encode(), head, body)
        )
        reply = connection.makefile("rb").read()
    assert int(reply.split()[1]) < 500
    assert "Traceback" not in server.log[logged:]


@pytest.fixture(scope="module")
def usual_posts(server):
    """These are addresses whose credentials are good, each with a body that it takes."""
    start = {"action": "start", "id": "", "caller": CALLER, "has_check_tool": True}
    chat = client.post(f"{server.url}/live_chat/control", json=start).json()
    ai = ai_of(client.post(f"{server.base}/live_chat", params=chat).json())
    check = swaig_body(chat["id"], ai["SWAIG"]["functions"][-1]["function"], {"code": "a"})
    posts = [
        (f"{server.url}/sms", sample("message_fetch")),
        (server.dial().says("address"), {"params": {"state": "finished", "duration": 3}}),
        (f"{server.url}/live_chat/control", start),
        (ai["SWAIG"]["defaults"]["web_hook_url"], check),
        (ai["post_prompt_url"], sample("post_prompt") | {"call_id": chat["id"]}),
    ]
    assert all(client.post(url, json=body).is_success for url, body in posts)
    return posts


@given(st.data())
def test_no_damaged_text_callback_or_live_chat_gives_a_server_error(server, usual_posts, data):
    url, usual = usual_posts[data.draw(st.integers(0, len(usual_posts) - 1))]
    logged = len(server.log)
    assert client.post(url, content=json.dumps(data.draw(mutations(usual)))).status_code < 500
    assert "Traceback" not in server.log[logged:]
