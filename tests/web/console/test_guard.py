"""Who gets in, and what no request can do."""

import json
from urllib.parse import urlencode

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support import clinic, postgres
from tests.support.fuzz import json_values
from tests.support.phone import client
from tests.support.programs import need
from tests.support.server import ADMIN, PASSWORD
from tests.web.console.visitor import HOSTILE, PAGES, page_of, post, visit

GETS = (*PAGES, "/call", "/call.json", "/elsewhere")
POSTS = ("/url", "/replay", "/playground/run", "/playground/answer", "/playground/chat")


@pytest.mark.parametrize("who", ["nobody", "a guesser", "the operator", "half of each", "a call"])
def test_only_the_admin_gets_in(office, who):
    server, call = office.server, httpx.URL(office.hostile.swaig_url)
    login = {
        "nobody": None,
        "a guesser": ("admin", "pässword"),
        "the operator": ("signalwire", PASSWORD),
        "half of each": ("admin", PASSWORD),
        "a call": (call.username, call.password),
    }[who]
    requests = [("GET", f"/console{path}") for path in GETS] + [("GET", "/metrics")]
    for method, path in requests + [("POST", f"/console{path}") for path in POSTS]:
        headers = {"origin": server.base}
        reply = client.request(method, server.base + path, auth=login, headers=headers)
        assert reply.status_code == 401, path
        assert reply.headers["www-authenticate"].startswith("Basic")
        assert "offhook url" in reply.text


def test_the_admins_login_opens_no_webhook(office):
    for path in ("/", "/swaig", "/post_prompt"):
        assert client.post(office.server.base + path, json={}, auth=ADMIN).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"origin": "null"},
        {"origin": "https://elsewhere.example"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
    ids=str,
)
def test_another_site_cannot_post(office, headers):
    for path in POSTS:
        reply = client.post(f"{office.server.base}/console{path}", auth=ADMIN, headers=headers)
        assert reply.status_code == 403
        assert PASSWORD not in reply.text


@pytest.mark.parametrize("path", [*GETS, "/login", "/static/base.css"])
def test_every_reply_has_the_policy_and_no_password(office, path):
    page = visit(office.server, path)
    headers = page.response.headers
    policy = dict(rule.split(maxsplit=1) for rule in headers["content-security-policy"].split(";"))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["script-src"] == policy["form-action"] == "'self'"
    assert "unsafe" not in str(policy)
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["cache-control"] == "no-store" or "static" in path
    assert PASSWORD not in page.html
    assert ADMIN[1] not in page.html


def test_a_callers_text_stays_text(office):
    call = page_of(office.server, office.hostile)
    found = visit(office.server, "/calls", q=HOSTILE)
    for page in (call, found, visit(office.server), visit(office.server, agent=HOSTILE)):
        assert not page.all("#hit, body script, [href^=javascript]")
    for place in ("h1", ".prose", ".said p", "dt", "dd"):
        assert HOSTILE in call.texts(place), place
    assert HOSTILE in call.texts(".step code")[0] + call.texts(".step code")[1]
    assert found.all("[name=q]")[0].attributes["value"] == HOSTILE
    assert found.follow(HOSTILE).text == call.text


NAMES = "q agent status since until before id part queued span tool rehearsal hop"
odd_text = st.text(max_size=20) | st.sampled_from(
    [
        *("", "\0", "%", "-1", "9" * 5000, "0001-01-01", "9999-12-31", "NaN", "1e999", "../x"),
        *('[1e308,"",""]', '[0,"\\ud800",""]', '"\\ud800"', '["\\ud800"]', '{"\\ud800":1}'),
        *("[" * 400 + "]" * 400, '{"a":' * 400 + "1" + "}" * 400, "[" * 5000, '{"a":NaN}'),
    ]
)


@settings(max_examples=200)
@given(st.sampled_from(GETS), st.dictionaries(st.sampled_from(NAMES.split()), odd_text, max_size=2))
@example("/calls", {"since": "0001-01-01", "until": "9999-12-31"})
@example("/playground", {"rehearsal": "x", "hop": "-99"})
def test_no_address_breaks_a_page(office, path, query):
    valid = {"agent": "agent", "id": office.ids[0]}
    assert visit(office.server, path, **valid | query).status in (200, 400, 404, 410)


@settings(max_examples=100)
@given(
    st.sampled_from(["argument.count", "argument.notes", "argument.extra", "caller"]),
    odd_text | json_values.map(json.dumps),
)
@example("argument.notes", '["\\ud800"]')
@example("argument.extra", '{"\\ud800":1}')
@example("argument.extra", '{"a":' * 400 + "1" + "}" * 400)
@example("argument.extra", '{"a":' * 900 + "1" + "}" * 900)
@example("argument.count", "9" * 5000)
def test_no_typed_value_breaks_the_playground(office, field, text):
    form = {"argument.size": "small", "argument.count": "1", field: text}
    post(f"{office.server.base}/console/playground/start-over")
    page = post(f"{office.server.base}/console/playground/run?tool=order", data=form)
    assert page.status == 200
    is_refused = field == "caller" and page.all("[name=caller][aria-invalid]")
    assert is_refused or page.texts("#latest .badge") in (["OK"], ["Bad arguments"])


@pytest.mark.parametrize("body", [b"", b"\xff\xfe=%ff&&==%", b'{"a":1}', b"a=1&" * 50_000])
def test_no_body_breaks_a_form(office, body):
    query = urlencode({"tool": "order", "agent": "agent", "id": office.ids[0]})
    for path in POSTS:
        assert post(f"{office.server.base}/console{path}?{query}", content=body).status < 500


def test_a_huge_form_is_refused(office):
    page = post(f"{office.server.base}/console/playground/chat", data={"text": "a" * 300_000})
    assert (page.status, "256 KiB" in page.text) == (413, True)


def test_without_the_database_each_page_does_what_it_can(serve):
    need(postgres.programs(), "PostgreSQL")
    with postgres.Cluster() as cluster:
        env = {"OFFHOOK_DATABASE_URL": cluster.new_database()}
        server = serve(clinic.YAML, files=clinic.FILES, env=env)
        generated = serve(env=env | {"OFFHOOK_ADMIN_PASSWORD": None})
        cluster.stop()

        overview, calls = visit(server, "/overview"), visit(server, "/calls")
        assert "database is unavailable" in overview.text
        assert "Serving" in overview.text
        assert (calls.status, calls.texts("h1")) == (503, ["Database unavailable"])
        assert "database-password" not in overview.html + calls.html
        assert visit(server, "/playground").texts("h1") == ["Database unavailable"]
        assert visit(generated).texts("h1") == ["Database unavailable"]
        assert "offhook_store_up 0.0" in client.get(f"{server.base}/metrics", auth=ADMIN).text

        cluster.start()
        assert "No calls yet" in visit(server, "/calls").text
        assert visit(generated).status == 401
