import asyncio
import gzip
import tracemalloc
import zlib
from base64 import b64encode
from contextlib import suppress

import httpx
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from offhook import Harness, NoAnswer, Skill, tool
from offhook.outbound.client import HttpClient
from tests.fakes.http import drop, hang, trickle
from tests.support.server import free_port
from tests.support.services import errors_since, upstream_errors


async def no_answer(sending):
    with pytest.raises(NoAnswer) as caught:
        await sending
    return caught.value


def encoded(body, encoding="gzip"):
    return web.Response(body=body, headers={"Content-Encoding": encoding})


async def test_values_arrive_as_they_were_given(http, upstream):
    text = "a&b=c #d/é+%20"
    await http.send(
        "POST", upstream.url + "/p?x=1", params={"q": text}, headers={"X-Who": text}, json=[text]
    )
    await http.send("POST", upstream.url, form={"q": "a&b"})
    first, second = upstream.requests
    assert (first.query, first.headers["X-Who"], first.json) == (
        {"x": "1", "q": text},
        text,
        [text],
    )
    assert second.body == b"q=a%26b"


async def test_parameters_replace_their_namesakes_in_the_url(http, upstream):
    params = {"q": "new", "on": True, "tag": ["a", "b"]}
    await http.send("GET", upstream.url + "/?q=old&x=1#part", params=params)
    await http.send("GET", upstream.url + "/#part", params=params)
    assert [seen.raw_path for seen in upstream.requests] == [
        "/?q=new&x=1&on=true&tag=a&tag=b",
        "/?q=new&on=true&tag=a&tag=b",
    ]


@pytest.mark.parametrize("method", ["PUT", "DELETE", "POST", "PATCH", "GET"])
async def test_nothing_is_resent_when_a_kept_connection_drops(http, upstream, method):
    await http.send("GET", upstream.url)
    upstream.script = [drop]
    error = await no_answer(http.send(method, upstream.url))
    assert len(upstream.requests) == 2
    assert (error.fault, error.uncertain) == ("broken", method != "GET")


async def test_a_refused_connection_is_a_certain_failure(http):
    error = await no_answer(http.send("POST", f"http://127.0.0.1:{free_port()}/?key=hush"))
    assert (error.fault, error.uncertain) == ("unreachable", False)
    assert "hush" not in f"{error} {error.cause}"


async def test_a_failed_tls_handshake_is_a_certain_failure(http, upstream):
    error = await no_answer(http.send("POST", upstream.url.replace("http", "https")))
    assert (error.fault, error.uncertain) == ("unreachable", False)


async def test_a_reply_that_breaks_off_is_uncertain(http, upstream):
    async def half(request, seen):
        response = web.StreamResponse(headers={"Content-Length": "100"})
        await response.prepare(request)
        await response.write(b"{")
        return await drop(request, seen)

    upstream.script = [half]
    error = await no_answer(http.send("POST", upstream.url))
    assert (error.fault, error.uncertain) == ("broken", True)


@pytest.mark.parametrize("slow", [hang, trickle])
async def test_the_timeout_covers_the_whole_reply(http, upstream, slow):
    upstream.script = [slow]
    error = await no_answer(http.send("POST", upstream.url, timeout=0.3))
    assert (error.fault, error.uncertain) == ("timeout", True)


async def test_an_endless_reply_is_given_up_at_the_limit(http, upstream):
    async def endless(request, seen):
        response = web.StreamResponse()
        await response.prepare(request)
        with suppress(ConnectionError):
            for _ in range(10_000):
                await response.write(b"x" * 65_536)
        return response

    upstream.script = [endless]
    assert (await no_answer(http.send("GET", upstream.url))).fault == "too_large"
    assert (await http.send("GET", upstream.url)).json() == {"ok": True}


async def test_a_compressed_reply_is_read(http, upstream):
    upstream.script = [encoded(gzip.compress(b"[1]")), encoded(zlib.compress(b"[2]"), "deflate")]
    assert [(await http.send("GET", upstream.url)).json() for _ in range(2)] == [[1], [2]]


async def test_a_compression_bomb_is_never_inflated(http, upstream):
    bomb = gzip.compress(bytes(50_000_000))
    await http.send("GET", upstream.url)
    upstream.script = [encoded(bomb), encoded(gzip.compress(bomb), "gzip, gzip")]
    tracemalloc.start()
    try:
        errors = [await no_answer(http.send("GET", upstream.url, limit=100_000)) for _ in range(2)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [error.fault for error in errors] == ["too_large", "broken"]
    assert peak < 3_000_000


@pytest.mark.parametrize("body", [b"not gzip", gzip.compress(b"[1, 2, 3]", mtime=0)[:-9]])
async def test_a_corrupt_compressed_reply_is_broken(http, upstream, body):
    upstream.script = [encoded(body)]
    assert (await no_answer(http.send("GET", upstream.url))).fault == "broken"


async def test_no_cookie_is_kept_and_no_redirect_followed(http, upstream):
    url = upstream.url.replace("127.0.0.1", "localhost")  # Cookie jars ignore bare addresses.
    upstream.script = [web.Response(status=302, headers={"Set-Cookie": "a=1", "Location": "/b"})]
    assert (await http.send("GET", url)).status_code == 302
    await http.send("GET", url)
    assert [(seen.path, seen.headers.get("Cookie")) for seen in upstream.requests] == [
        ("/", None),
        ("/", None),
    ]


@pytest.mark.parametrize(
    "headers", [{"X-A": "a\r\nX-B: b"}, {"X-A": "a\nb"}, {"X-A": "a\0"}, {"X-A: a\r\nX-B": "b"}]
)
async def test_a_header_cannot_smuggle_another(http, upstream, headers):
    error = await no_answer(http.send("POST", upstream.url, headers=headers))
    assert (error.fault, error.uncertain, upstream.requests) == ("unsendable", False, [])


async def test_a_login_in_the_url_is_sent_as_basic_auth(http, upstream):
    url = upstream.url.replace("//", "//desk:p%40ss%3Aé@")
    await http.send("GET", url)
    await http.send("GET", url, headers={"Authorization": "Bearer t"})
    assert [seen.headers["Authorization"] for seen in upstream.requests] == [
        "Basic " + b64encode("desk:p@ss:é".encode()).decode(),
        "Bearer t",
    ]


@pytest.mark.parametrize(
    "url",
    ["", "nonsense", "/path", "http://", "http:///x", "ftp://127.0.0.1/", "http://[::1", "\n"],
)
async def test_an_unusable_url_is_never_sent(http, url):
    error = await no_answer(http.send("POST", url))
    assert (error.fault, error.uncertain) == ("unsendable", False)


@pytest.mark.parametrize(
    "parts", [{"json": {1, 2}}, {"json": "\ud800"}, {"params": {"q": "\ud800"}}]
)
async def test_a_value_that_cannot_be_encoded_is_never_sent(http, upstream, parts):
    error = await no_answer(http.send("POST", upstream.url, **parts))
    assert (error.fault, error.uncertain, upstream.requests) == ("unsendable", False, [])


@pytest.mark.parametrize(
    "raw", [b"SSH-2.0\r\n\r\n", b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"]
)
async def test_a_reply_that_is_not_http_is_broken(http, upstream, raw):
    async def garbage(request, seen):
        request.transport.write(raw)
        request.transport.close()
        return web.Response()

    upstream.script = [garbage]
    assert (await no_answer(http.send("GET", upstream.url))).fault == "broken"


@given(st.text(st.characters()), st.dictionaries(st.text(max_size=4), st.text(st.characters())))
def test_only_no_answer_is_ever_raised(path, values):
    async def send():
        http = HttpClient(httpx.MockTransport(lambda request: httpx.Response(204)))
        for url, headers in ((path, None), (f"http://127.0.0.1/{path}", values)):
            with suppress(NoAnswer):
                reply = await http.send("POST", url, params=values, headers=headers, json=values)
                assert reply.status_code == 204

    asyncio.run(send())


async def test_each_failure_is_counted_once_against_the_running_skill(upstream):
    class Crm(Skill):
        @tool
        async def fetch(self) -> str:
            return (await self.agent.http.send("GET", upstream.url)).text

    before = upstream_errors()
    upstream.script = [web.Response(status=503), web.Response(status=401), drop]
    async with Harness(Crm()) as agent:
        for _ in range(4):
            await agent.call("fetch")
    assert errors_since(before) == {
        ("crm", "outage"): 1,
        ("crm", "bad_key"): 1,
        ("crm", "broken"): 1,
    }


async def test_auth_replaces_any_other_login(http, upstream):
    await http.send("GET", upstream.url, headers={"authorization": "old"}, auth=("desk", "é"))
    sent = upstream.requests[0].headers.getall("Authorization")
    assert sent == ["Basic " + b64encode("desk:é".encode()).decode()]


@pytest.mark.parametrize("parts", [{"data": {"a": 1}}, {"cookies": {}}, {"json": 1, "form": {}}])
async def test_an_argument_that_would_be_dropped_is_refused(http, upstream, parts):
    with pytest.raises(TypeError, match="json, form"):
        await http.send("POST", upstream.url, **parts)
    assert not upstream.requests


async def test_a_reply_with_a_long_header_is_read(http, upstream):
    upstream.script = [web.Response(text="ok", headers={"Content-Security-Policy": "x" * 60_000})]
    assert (await http.send("POST", upstream.url)).text == "ok"


async def test_a_long_compressed_reply_is_read_whole(http, upstream):
    bodies = [bytes(size) for size in (65_535, 65_536, 65_537, 131_072, 1_000_000)]
    upstream.script = [encoded(gzip.compress(body)) for body in bodies]
    assert [(await http.send("GET", upstream.url)).content for _ in bodies] == bodies
