"""What reaches the upstream, and what the model hears of its answer."""

import base64
import json
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from aiohttp import web

from tests.fakes.http import FakeHttp, drop, hang, trickle
from tests.support.custom_tools import load_error, run_tool, with_tool
from tests.support.server import free_port

AWKWARD = [
    "../admin",
    "a&b=c",
    "x\r\nX-Admin: 1",
    "a/b?c#d",
    "@example.invalid/",
    "%2e%2e%2f",
    "1+1 = 2; ok",
    '"}, "admin": true',
    "back\\slash\0",
    "Zoë 🦷",
    "{{ 7 * 7 }} ${CLINIC_KEY}",
]


@pytest.mark.parametrize("value", AWKWARD)
async def test_a_value_arrives_whole_and_changes_nothing_around_it(upstream, value):
    request = {
        "method": "POST",
        "url": upstream.url + "/people/{{ args.v }}/notes?inline={{ args.v }}&fixed=1",
        "query": {"named": "{{ args.v }}"},
        "headers": {"X-Note": "<{{ args.v }}>", "Cookie": "who={{ args.v }}; role=caller"},
        "json": {"note": "{{ args.v }}", "joined": "<{{ args.v }}>"},
    }
    assert (await run_tool({"v": value}, request=request)).ok
    [seen] = upstream.requests
    url = urlsplit(seen.raw_path)
    assert [unquote(part) for part in url.path.split("/")] == ["", "people", value, "notes"]
    assert parse_qsl(url.query) == [("inline", value), ("fixed", "1"), ("named", value)]
    assert seen.json == {"note": value, "joined": f"<{value}>"}
    assert seen.headers["Host"] == f"127.0.0.1:{upstream.port}"
    assert unquote(seen.headers["X-Note"]) == unquote(f"<{value}>")
    assert "X-Admin" not in seen.headers
    assert [*map(unquote, seen.headers["Cookie"].split("; "))] == [f"who={value}", "role=caller"]


async def test_a_form_is_encoded_and_a_list_repeats_its_name(upstream):
    form = {"note": "{{ args.note }}", "tag": "{{ args.tags }}", "kind": ["a", "b"]}
    await run_tool(
        {"note": "a&b=c d+", "tags": ["x", "y"]},
        parameters=["note", {"name": "tags", "type": "list"}],
        request={"method": "post", "url": upstream.url, "form": form},
    )
    [seen] = upstream.requests
    assert seen.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert seen.body == b"note=a%26b%3Dc%20d%2B&tag=x&tag=y&kind=a&kind=b"


@pytest.mark.parametrize("value", ["..", ".", " .. "])
async def test_a_path_segment_of_dots_is_not_sent(upstream, value):
    outcome = await run_tool({"id": value}, request=upstream.url + "/people/{{ args.id }}/notes")
    assert (outcome.status, upstream.requests) == ("failed", [])
    assert "only dots" in outcome.response


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("{{ args.v }}", "no value can choose"),
        ("http://{{ args.v }}.invalid/", "no value can choose"),
        ("http://127.0.0.1{{ args.v }}", "no value can choose"),
        ("http://127.0.0.1:{{ args.v }}/", "no value can choose"),
        ("http://127.0.0.1{% if args.v %}/{% endif %}", "no value can choose"),
        ({"url": "http://127.0.0.1/", "headers": {"host": "{{ args.v }}"}}, "choose the host"),
        ("127.0.0.1/people", "should start with http://"),
        ("http://127.0.0.1:port/", "valid host and port"),
        ({"url": "http://127.0.0.1/", "json": {}}, 'needs a "method"'),
        ({"url": "http://127.0.0.1/", "method": "PUT", "json": {}, "form": {}}, "only one of"),
        ({"url": "http://127.0.0.1/", "method": "PUT", "json": '{"a": {{ args.v }}}'}, "mapping"),
        ({"url": "http://127.0.0.1/", "query": {"{{ args.v }}": "1"}}, "key cannot be a template"),
        ("http://127.0.0.1/{{ result.id }}", 'unknown name "result"'),
    ],
)
async def test_a_faulty_request_is_a_load_error(request_, words):
    assert words in await load_error(with_tool(parameters=["v"], request=request_))


async def test_a_lone_value_keeps_its_type_and_a_left_out_one_leaves_no_trace(upstream):
    kinds = {"n": "integer", "x": "number", "ok": "boolean", "zip": "text", "none": "text"}
    parameters = [{"name": name, "type": kind} for name, kind in kinds.items()]
    parameters.append({"name": "ids", "type": "list", "items": "integer"})
    lone = {p["name"]: f"{{{{ args.{p['name']} }}}}" for p in parameters}
    request = {
        "method": "POST",
        "url": upstream.url,
        "query": {"ok": lone["ok"], "none": lone["none"]},
        "headers": {"X-None": lone["none"]},
        "json": {
            **lone,
            "deep": [{"n": lone["n"]}, lone["none"], 5, None],
            "text": "#{{ args.n }}",
        },
    }
    given = {"n": "30", "x": 2.5, "ok": "no", "zip": "01234", "none": None, "ids": ["1", 2]}
    await run_tool(given, parameters=parameters, request=request)
    [seen] = upstream.requests
    typed = {"n": 30, "x": 2.5, "ok": False, "zip": "01234", "ids": [1, 2]}
    assert seen.body.decode() == json.dumps(typed | {"deep": [{"n": 30}, 5, None], "text": "#30"})
    assert seen.query == {"ok": "false"}
    assert "X-None" not in seen.headers


@pytest.mark.parametrize(
    ("part", "field"),
    [
        ({"query": {"phone": "{{ call.caller }}"}}, "call.caller"),
        ({"headers": {"X-From": "{{ call.caller }}"}}, "call.caller"),
        ({"json": {"who": "{{ state.patient.id }}"}}, "state.patient"),
        ({"json": {"note": "About {{ args.topic }}"}}, "args.topic"),
    ],
)
async def test_a_request_with_a_missing_field_is_reported_and_not_sent(upstream, part, field):
    request = {"method": "POST", "url": upstream.url, **part}
    async with with_tool(parameters=["topic"], request=request) as harness:
        harness.new_call(caller="")
        outcome = await harness.call("act")
    assert (outcome.status, upstream.requests) == ("failed", [])
    assert f"{field} is missing" in outcome.response


async def test_a_variable_is_data_and_a_slash_too_many_is_forgiven(upstream):
    env = {"API": upstream.url + "/", "API_KEY": "a+b&{{ 7 * 7 }}"}
    request = {
        "url": "${API}/find/{{ args.v | urlencode }}?key=${API_KEY}",
        "headers": {"X-Key": "${API_KEY} {{ args.v }}"},
        "auth": {"username": "zoë", "password": "${API_KEY}"},
    }
    await run_tool({"v": "a b"}, request=request, env=env)
    [seen] = upstream.requests
    assert (seen.path, seen.query) == ("/find/a b", {"key": env["API_KEY"]})
    assert seen.headers["X-Key"] == env["API_KEY"] + " a b"
    login = base64.b64decode(seen.headers["Authorization"].removeprefix("Basic "))
    assert login.decode() == "zoë:" + env["API_KEY"]


@pytest.mark.parametrize(
    ("body", "content_type", "response", "said"),
    [
        ('{"a": ["Zoë", null]}'.encode(), "application/json", None, '{"a": ["Zoë", null]}'),
        ('\ufeff{"a": "Zoë"}'.encode(), "text/plain", "{{ result.a }}", "Zoë"),
        ('{"a": "Zoë"}'.encode("latin-1"), "text/json; charset=latin1", "{{ result.a }}", "Zoë"),
        (b'{"a": "cut \\ud83e"}', "application/json", "{{ result.a }}", "cut ?"),
        (b'{"a": "cut \\ud83e"}', "application/json", None, '{"a": "cut ?"}'),
        (b'{"a": NaN, "b": Infinity}', "application/json", None, '{"a": null, "b": null}'),
        (b"[%d]" % 10**30, "application/json", "{{ result[0] }}", str(10**30)),
        (b"Open today", "text/plain", "{{ status }}: {{ result }}", "200: Open today"),
        (b"", "text/plain", None, "Done."),
        (b'{"a": "${x} {{ 1 }}"}', "application/json", "{{ result.a }}", "$ {x} {{ 1 }}"),
    ],
)
async def test_an_answer_becomes_the_result(upstream, body, content_type, response, said):
    upstream.script = [web.Response(body=body, headers={"Content-Type": content_type})]
    outcome = await run_tool(request=upstream.url, response=response, save={"all": "{{ result }}"})
    assert (outcome.status, outcome.response) == ("ok", said)


@pytest.mark.parametrize(
    ("status", "errors", "said"),
    [
        (409, {409: "Taken by {{ result.by }}.", "4xx": "No."}, "Taken by Ann."),
        (404, {409: "Taken.", "4XX": "No: {{ status }}."}, "No: 404."),
        (503, {"4xx": "No.", "default": "Later."}, "Later."),
        (409, {409: "{{ result.absent }}", "default": "Later."}, "Later."),
        (404, {}, "The service found no such record (HTTP 404)."),
        (500, {}, "The service could not do that (HTTP 500)."),
    ],
)
async def test_errors_are_worded_by_status_and_save_and_do_nothing(upstream, status, errors, said):
    upstream.script = [web.json_response({"by": "Ann"}, status=status)]
    tool = {"request": upstream.url, "errors": errors, "save": {"a": 1}, "actions": "hangup"}
    async with with_tool(**tool) as harness:
        outcome = await harness.call("act")
        assert (outcome.status, outcome.reply) == ("failed", {"response": said})
        assert await harness.state() == {}


async def flood(request, seen):
    response = web.StreamResponse()
    await response.prepare(request)
    for _ in range(100):
        await response.write(b"x" * 2**20)
    return response


@pytest.mark.parametrize(
    ("answer", "seconds", "words"),
    [
        (hang, 0.3, "in time|too long"),
        (trickle, 0.3, "in time|too long"),
        (drop, 8, "cut off"),
        (flood, 8, "too large"),
    ],
)
async def test_an_upstream_that_gives_no_whole_answer_fails_the_tool(
    upstream, answer, seconds, words
):
    upstream.script = [answer]
    outcome = await run_tool(request=upstream.url, timeout=seconds)
    assert outcome.status in ("failed", "timeout")
    assert any(phrase in outcome.response for phrase in words.split("|"))


async def test_an_upstream_that_is_down_gets_the_default_error():
    down = f"http://127.0.0.1:{free_port()}"
    assert (await run_tool(request=down)).response == "The service could not be reached."
    assert (await run_tool(request=down, errors={"default": "Later."})).response == "Later."


async def test_a_redirect_is_followed_within_the_service_only(upstream):
    def to(place):
        return web.Response(status=302, headers={"Location": place})

    with FakeHttp() as elsewhere:
        upstream.script = [to("/moved"), to(elsewhere.url)]
        outcome = await run_tool(request=upstream.url)
        assert [seen.path for seen in upstream.requests] == ["/", "/moved"]
        assert (outcome.status, elsewhere.requests) == ("failed", [])
    upstream.script = [to("/again") for _ in range(10)]
    assert "HTTP 302" in (await run_tool(request=upstream.url)).response
    assert upstream.script
