"""A request can have any method and a raw body, in which a value stays text."""

import json
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.skill.templates import Compiler
from offhook_skills.custom_skills.raw_body import RawBody
from tests.support.custom_tools import load_error, run_tool, with_tool

awkward = st.lists(st.sampled_from([*"\"'\\<>&{}[],:=1é\n", "]]>", "true", "{{ 1 }}"])).map("".join)


def fill(source, content_type, value):
    compiler = Compiler("tools", 0, owner="act", parameters=["v"])
    body = RawBody(source, content_type, compiler)
    assert compiler.faults == []
    return body.text({"args": {"v": value}})


def post(url, body, content_type=None):
    headers = {"content-type": content_type} if content_type else {}
    return {"method": "POST", "url": url, "headers": headers, "body": body}


@given(awkward)
def test_text_stays_text_in_json(text):
    source = '{"a": "\\"{{ args.v }}", "b": {{ args.v }}, "c": {{ args.v | tojson }}}'
    body = fill(source, "application/vnd.api+json", text)
    assert json.loads(body) == {"a": f'"{text}', "b": text, "c": text}


@given(awkward)
def test_text_stays_text_in_xml(text):
    source = "<a x='{{ args.v }}'><b><![CDATA[<{{ args.v }}>]]></b><c>{{ args.v }}\x20</c></a>"
    root = ElementTree.fromstring(fill(source, "text/xml; charset=UTF-8", text))
    assert root.attrib == {"x": text.replace("\n", " ")}
    assert [child.text for child in root] == [f"<{text}>", f"{text} "]


@given(awkward)
def test_text_stays_text_in_a_form(text):
    body = fill("a={{ args.v }}&b=1", "application/x-www-form-urlencoded", text)
    assert parse_qsl(body, True) == [("a", text), ("b", "1")]


async def test_json_values_keep_their_types_and_a_variable_is_escaped(upstream):
    body = '[{{ args.n }}, {{ args.tags }}, {{ args.gone }}, "${SHOP}", {{ args.n * 1.1 }}]'
    await run_tool(
        {"n": 2, "tags": ["a"]},
        parameters=[{"name": "n", "type": "integer"}, {"name": "tags", "type": "list"}, "gone"],
        request=post(upstream.url, body, "application/json"),
        env={"SHOP": 'The "Joy"'},
    )
    assert upstream.requests[0].json == [2, ["a"], None, 'The "Joy"', 2.2]


async def test_a_plain_body_is_sent_as_it_is(upstream):
    await run_tool({"v": "Zoë <&>"}, request=post(upstream.url, "Call {{ args.v }}\n"))
    assert upstream.requests[0].body == "Call Zoë <&>\n".encode()
    assert upstream.requests[0].headers["Content-Type"] == "text/plain; charset=utf-8"


async def test_broken_json_is_not_sent(upstream):
    request = post(upstream.url, '{"a": {{ args.v }},}', "application/json")
    assert "not valid JSON" in (await run_tool({"v": "a"}, request=request)).response
    assert upstream.requests == []


async def test_the_body_decides_whether_a_write_is_the_same(upstream):
    request = post(upstream.url, "<a at='{{ now }}'>{{ args.v }}</a>", "text/xml")
    async with with_tool(parameters=["v", "unused"], request=request) as harness:
        for v, unused in ("a1", "a2", "b2"):
            await harness.call("act", v=v, unused=unused)
    assert [ElementTree.fromstring(seen.body).text for seen in upstream.requests] == ["a", "b"]


@pytest.mark.parametrize(("method", "sent"), [("propfind", 2), ("OPTIONS", 2), ("MERGE", 1)])
async def test_any_method_is_sent_and_is_a_write_unless_it_is_safe(upstream, method, sent):
    async with with_tool(request={"method": method, "url": upstream.url}) as harness:
        for _ in range(2):
            await harness.call("act")
    assert [seen.method for seen in upstream.requests] == [method.upper()] * sent


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"body": "<a>{{ args.v }}</a>"}, "give a Content-Type"),
        ({"headers": {"Content-Type": "text/csv"}}, "values can go only in"),
        ({"headers": {"Content-Type": "text/{{ args.v }}"}}, "no value may choose"),
        ({"headers": {"Content-Type": "text/xml; charset=latin-1"}}, "UTF-8"),
        ({"headers": {"Content-Type": "application/json"}, "body": "{a}"}, "not valid JSON"),
        ({"body": "{{ args.w }}"}, 'has no "w"'),
        ({"json": {}}, "only one of"),
        ({"method": "GET /"}, "should be a method"),
    ],
)
async def test_a_body_that_cannot_be_kept_safe_is_a_load_error(change, message):
    request = post("http://127.0.0.1/", "{{ args.v }}") | change
    assert message in await load_error(with_tool(parameters=["v"], request=request))
