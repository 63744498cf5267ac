"""Every client goes through the same proxy and trusts the same authorities."""

import os
from base64 import b64encode

import pytest
from aiohttp import web
from yarl import URL

from offhook import NoAnswer, create_agent
from offhook.outbound.proxies import ProxyRules
from tests.deploy.tls import Authority, TlsFront
from tests.fakes.mcp_service import FakeMcp
from tests.fakes.models import FakeOpenAI
from tests.skills.test_mcp_gateway import agent

HOST = "service.test"  # Only the proxy, which is on loopback, is ever given this name.


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def authority(tmp_path, monkeypatch):
    made = Authority(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", made.env["SSL_CERT_FILE"])
    return made


@pytest.fixture
def proxy(authority, monkeypatch):
    with TlsFront(authority.issue(HOST), as_proxy=True) as front:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{front.port}")
        yield front


async def test_a_request_is_tunnelled_through_the_proxy(http, proxy, upstream):
    proxy.ports = [upstream.port]
    assert (await http.send("GET", f"https://{HOST}/a")).json() == {"ok": True}
    assert upstream.requests[0].headers["Host"] == HOST


async def test_an_mcp_server_is_reached_through_the_proxy(proxy):
    with FakeMcp() as fake:
        proxy.ports = [fake.port]
        server = {"url": f"https://{HOST}/mcp", "headers": {"Authorization": f"Bearer {fake.key}"}}
        async with agent(server, ["look_up"]) as h:
            assert (await h.call("look_up", query="a")).response == "We open at nine."


async def test_a_model_is_reached_through_the_proxy(proxy):
    with FakeOpenAI("Yes.") as fake:
        proxy.ports = [fake.port]
        options = fake.options | {"base_url": f"https://{HOST}/v1"}
        assert (await create_agent(env={}, **options).build()("Go.")).message == "Yes."


async def test_an_unknown_authority_is_refused(http, proxy, upstream, monkeypatch):
    proxy.ports = [upstream.port]
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(NoAnswer) as caught:
        await http.send("POST", f"https://{HOST}/")
    assert (caught.value.uncertain, upstream.requests) == (False, [])
    assert "Certificate" in caught.value.cause


async def test_a_proxy_gets_its_own_login(http, upstream, monkeypatch):
    monkeypatch.setenv("http_proxy", upstream.url.replace("//", "//desk:p%40ss@"))
    await http.send("GET", f"http://{HOST}/a")
    [seen] = upstream.requests
    assert seen.headers["Host"] == HOST
    assert seen.headers["Proxy-Authorization"] == "Basic " + b64encode(b"desk:p@ss").decode()


async def test_a_write_that_the_proxy_turns_away_certainly_failed(http, upstream, monkeypatch):
    upstream.script = [web.Response(status=407)]
    monkeypatch.setenv("HTTPS_PROXY", upstream.url)
    with pytest.raises(NoAnswer) as caught:
        await http.send("POST", f"https://{HOST}/")
    assert (caught.value.fault, caught.value.uncertain) == ("unreachable", False)


async def test_a_socks_proxy_is_refused_by_name(http, upstream, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", upstream.url.replace("http", "socks5"))
    with pytest.raises(NoAnswer) as caught:
        await http.send("GET", f"https://{HOST}/")
    assert "HTTPS_PROXY should look like" in caught.value.cause


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("", "localhost", True),
        ("", "127.0.0.2:8080", True),
        ("", "[::1]", True),
        ("", "a.test", False),
        ("b.test, *", "a.test", True),
        ("a.test", "api.a.test", True),
        (".a.test", "api.a.test", True),
        ("b.test, *.a.test", "api.a.test", True),
        ("a.test", "nota.test", False),
        ("a.test:8443", "a.test:8443", True),
        ("a.test:8443", "a.test", False),
        ("192.0.2.0/24", "192.0.2.7", True),
        ("192.0.2.0/24", "198.51.100.7", False),
    ],
)
def test_loopback_and_what_no_proxy_lists_are_reached_directly(monkeypatch, no_proxy, host, direct):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (ProxyRules().proxy_for(URL(f"https://{host}/")) is None) == direct
