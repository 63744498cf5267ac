"""A custom tool logs in with OAuth2."""

import json

import pytest
from aiohttp import web

from tests.fakes.http import drop
from tests.fakes.oauth2 import CLIENT_SECRET, REFRESH_TOKEN, FakeOAuth2
from tests.support.custom_tools import load_error, with_tool


@pytest.fixture
def provider():
    with FakeOAuth2(rotates=True) as fake:
        yield fake


def request(provider, method="POST", **login):
    auth = {"oauth2": provider.options | login}
    return {"method": method, "url": f"{provider.url}/api", "auth": auth}


async def test_tools_with_one_login_share_a_token(provider):
    reading = request(provider, "GET", refresh_token=REFRESH_TOKEN)
    other = {"name": "other", "description": "Reads.", "request": reading}
    async with with_tool(other, request=reading) as harness:
        assert [(await harness.call(name)).status for name in ("act", "other")] == ["ok", "ok"]
    assert len(provider.grants) == 1


async def test_a_write_that_meets_a_401_is_done_once(provider):
    other = {"name": "other", "description": "Reads.", "request": request(provider, "GET")}
    async with with_tool(other, request=request(provider)) as harness:
        await harness.call("other")
        provider.valid.clear()
        assert [(await harness.call("act")).status for _ in range(2)] == ["ok", "repeated"]
    assert [seen.method for seen in provider.served] == ["GET", "POST"]
    keys = [seen.headers.get("Idempotency-Key") for seen in provider.requests]
    refused, accepted = filter(None, keys)
    assert refused == accepted


async def test_a_second_401_ends_the_attempt(provider):
    provider.script = [provider.answer, web.Response(status=401)]
    provider.script += [provider.answer, web.Response(status=401)]
    async with with_tool(request=request(provider)) as harness:
        assert "refused our credentials" in (await harness.call("act")).response
    assert len(provider.requests) == 4


@pytest.mark.parametrize("status", [None, 403, 503])
async def test_a_write_with_no_token_certainly_failed(provider, status):
    provider.script = [web.Response(status=status) if status else drop]
    async with with_tool(request=request(provider), errors={"default": "Not now."}) as harness:
        assert (await harness.call("act")).response == "Not now."
        assert (await harness.call("act")).status == "ok"
    assert len(provider.served) == 1


async def test_neither_a_token_nor_the_secret_reaches_the_model(provider):
    echo = web.json_response({"seen": f"planted-access-1 {CLIENT_SECRET}"})
    provider.script = [provider.answer, echo]
    async with with_tool(request=request(provider, "GET")) as harness:
        reply = await harness.call("act")
    assert "seen" in reply.response
    assert "planted" not in reply.response


def test_a_rotated_refresh_token_outlasts_a_restart(provider, serve):
    tool = {"name": "act", "description": "Reads."}
    tool["request"] = request(provider, "GET", refresh_token=REFRESH_TOKEN)
    config = json.dumps({"prompt": "Hi.", "skills": {"custom_skills": {"tools": [tool]}}})
    for _ in range(2):
        server = serve(config)
        server.dial().call("act")
        server.stop()
    assert [form["refresh_token"] for form in provider.grants] == [
        REFRESH_TOKEN,
        "planted-refresh-1",
    ]
    assert len(provider.served) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda login: {"auth": {"oauth2": login, "username": "a"}}, "not both"),
        (lambda login: {"auth": {"password": "planted"}}, '"username"'),
        (lambda login: {"headers": {"authorization": "Bearer x"}}, "leave it out"),
    ],
)
async def test_an_unclear_login_is_a_load_error(provider, change, message):
    assert message in await load_error(
        with_tool(request=request(provider) | change(provider.options))
    )
