import asyncio
from time import monotonic

import pytest
from aiohttp import web

from offhook import ToolError, redact
from offhook.deadlines import ends_at
from offhook.outbound import oauth2
from offhook.outbound.oauth2 import OAuth2
from offhook.skill.oauth2_options import OAuth2Options
from tests.fakes.http import drop, hang
from tests.fakes.oauth2 import REFRESH_TOKEN, FakeOAuth2


class Storage:
    def __init__(self):
        self.values = {}
        self.is_down = False

    async def get(self, key, default):
        return self.values.get(key, default)

    async def set(self, key, value):
        if self.is_down:
            raise OSError("the database is down")
        self.values[key] = value


@pytest.fixture
def provider():
    with FakeOAuth2(rotates=True) as fake:
        yield fake


@pytest.fixture
def source(http, provider):
    def make(storage=None, **options):
        return OAuth2Options(**provider.options | options).source(http, storage)

    return make


@pytest.mark.parametrize("login", ["form", "basic"])
async def test_many_requests_share_one_token(http, provider, source, login):
    provider.login, auth = login, source(scope="read write")
    await asyncio.gather(*(http.send("GET", provider.url, auth=auth) for _ in range(20)))
    [grant] = provider.grants
    assert (grant["grant_type"], grant["scope"]) == ("client_credentials", "read write")
    assert len(provider.served) == 20


@pytest.mark.parametrize("lifetime", [3600, "3600", None])
async def test_a_token_is_renewed_before_it_expires(provider, source, monkeypatch, lifetime):
    provider.lifetime, auth = lifetime, source()
    first = await auth.token()
    monkeypatch.setattr(oauth2, "monotonic", lambda: monotonic() + 3400)
    assert await auth.token() == first
    monkeypatch.setattr(oauth2, "monotonic", lambda: monotonic() + 3550)
    assert await auth.token() != first


async def test_a_revoked_token_is_renewed_once_and_each_write_happens_once(http, provider, source):
    await (auth := source()).token()
    provider.valid.clear()
    await asyncio.gather(*(http.send("POST", provider.url, json=n, auth=auth) for n in range(9)))
    assert len(provider.grants) == 2
    assert sorted(seen.json for seen in provider.served) == list(range(9))


async def test_a_second_401_is_the_answer(http, upstream, source):
    upstream.script = [web.Response(status=401) for _ in range(3)]
    assert (await http.send("POST", upstream.url, auth=source())).status_code == 401
    assert len(upstream.requests) == 2


async def test_a_rotated_refresh_token_outlives_a_restart(provider, source):
    storage = Storage()
    for _ in range(3):
        token = await source(storage, refresh_token=REFRESH_TOKEN).token()
    assert token in provider.valid
    assert redact(f"{token} {provider.refresh_token}") == "[redacted] [redacted]"


async def test_two_workers_that_renew_at_once_both_get_a_token(provider, source):
    storage = Storage()
    workers = [source(storage, refresh_token=REFRESH_TOKEN) for _ in range(2)]
    assert set(await asyncio.gather(*(w.token() for w in workers))) == provider.valid


async def test_a_new_refresh_token_from_the_operator_beats_the_stored_one(provider, source):
    await source(storage := Storage(), refresh_token=REFRESH_TOKEN).token()
    provider.refresh_token = "planted-by-hand"
    assert await source(storage, refresh_token="planted-by-hand\n").token() in provider.valid


async def test_a_refresh_token_that_could_not_be_stored_is_not_lost(provider, source):
    auth = source(storage := Storage(), refresh_token=REFRESH_TOKEN)
    token = await auth.token()
    storage.is_down = True
    token = await auth.token(refused=token)
    storage.is_down = False
    await auth.token(refused=token)
    assert list(storage.values.values()) == [provider.refresh_token]


async def test_a_caller_who_hangs_up_does_not_lose_the_rotated_token(provider, source):
    auth = source(refresh_token=REFRESH_TOKEN)
    waiting = asyncio.create_task(auth.token())
    await asyncio.sleep(0)
    waiting.cancel()
    assert await auth.token() in provider.valid
    assert len(provider.grants) == 1


@pytest.mark.parametrize(
    ("options", "answer", "words"),
    [
        ({"client_secret": "wrong"}, None, "did not accept our key"),
        ({"refresh_token": "revoked"}, None, "did not accept our key"),
        ({}, web.Response(status=503), "having trouble"),
        ({}, web.Response(text="<h1>Log in</h1>"), "could not be understood"),
        ({}, drop, "cut off"),
        ({}, hang, "in time"),
    ],
)
async def test_a_write_without_a_token_certainly_failed(
    http, provider, source, options, answer, words
):
    provider.script = [] if answer is None else [answer]
    await http.prepare()
    ends_at.set(monotonic() + (0.3 if answer is hang else 30))
    with pytest.raises(ToolError, match=words) as caught:
        await http.send("POST", provider.url, auth=source(**options))
    assert not caught.value.uncertain
    assert {seen.path for seen in provider.requests} <= {"/token"}


async def test_an_assertion_is_exchanged_by_the_jwt_bearer_grant(http, provider):
    await OAuth2(http, f"{provider.url}/token", assertion=lambda: "a.b.c").token()
    kind = "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert provider.grants == [{"grant_type": kind, "assertion": "a.b.c"}]
