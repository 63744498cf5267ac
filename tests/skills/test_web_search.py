import httpx
import pytest

from offhook import Harness
from tests.fakes.brave import limited
from tests.fakes.service import reply
from tests.support.services import LOOKUPS

BRAVE, SEARXNG, GOOGLE = (LOOKUPS[name] for name in ("brave", "searxng", "google"))
BRAVE_ENV = {"BRAVE_API_KEY": "brave-key"}
SEARXNG_ENV = {"SEARXNG_URL": "http://search.example/"}
GOOGLE_ENV = {"GOOGLE_SEARCH_API_KEY": "google-key", "GOOGLE_SEARCH_CX": "e1"}


async def test_a_result_with_null_fields_does_not_cost_the_others():
    results = [{"title": None, "url": None, "content": "Low at noon."}, {"title": "Tides"}]
    network = httpx.MockTransport(lambda _: httpx.Response(200, json={"results": results}))
    async with Harness(config={"skills": ["web_search"]}, env=SEARXNG_ENV, transport=network) as h:
        found = await h.call("web_search", query="tides")
    assert found.response == "Result 1, from the web: Low at noon.\nResult 2, from the web: Tides."


async def test_results_are_short_and_free_of_markup():
    with BRAVE.fake() as fake:
        assert (await BRAVE.ask(fake, {"num_results": 3})).response.splitlines() == [
            "Result 1, from example.com: Tides 1. High at six & low at noon.",
            "Result 2, from example.com: Tides 2. High at six & low at noon.",
            "Result 3, from example.com: Tides 3.",
        ]


@pytest.mark.parametrize("provider", [BRAVE, SEARXNG, GOOGLE], ids=["brave", "searxng", "google"])
@pytest.mark.parametrize(("asked", "given"), [(None, 4), (2, 2), (50, 4)])
async def test_the_model_gets_no_more_than_max_results(provider, asked, given):
    with provider.fake() as fake:
        outcome = await provider.ask(fake, {"num_results": asked}, max_results=4)
    assert len(outcome.response.splitlines()) == given


@pytest.mark.parametrize(
    ("provider", "name", "values"),
    [
        (BRAVE, "safesearch", ["off", "moderate", "strict"]),
        (SEARXNG, "safesearch", ["0", "1", "2"]),
        (GOOGLE, "safe", ["off", "active", "active"]),
    ],
)
async def test_safe_search_is_put_in_the_providers_terms(provider, name, values):
    with provider.fake() as fake:
        for level in ("off", None, "high"):
            assert (await provider.ask(fake, safe_search=level)).ok
    assert [seen.query[name] for seen in fake.requests] == values


@pytest.mark.parametrize(
    ("env", "options", "host", "key"),
    [
        (BRAVE_ENV | SEARXNG_ENV | GOOGLE_ENV, {}, "api.search.brave.com", "brave-key"),
        (SEARXNG_ENV | GOOGLE_ENV, {}, "search.example", None),
        (GOOGLE_ENV, {}, "customsearch.googleapis.com", "google-key"),
        (
            BRAVE_ENV | GOOGLE_ENV,
            {"provider": "google"},
            "customsearch.googleapis.com",
            "google-key",
        ),
        (BRAVE_ENV | SEARXNG_ENV, {"provider": "searxng"}, "search.example", None),
        (BRAVE_ENV, {"api_key": "typed-key"}, "api.search.brave.com", "typed-key"),
    ],
)
async def test_the_configured_provider_is_used_and_gets_only_its_own_key(env, options, host, key):
    sent = []
    network = httpx.MockTransport(
        lambda request: sent.append(request) or httpx.Response(200, json={"results": []})
    )
    config = {"skills": {"web_search": options}}
    async with Harness(config=config, env=env, transport=network) as agent:
        assert (await agent.call("web_search", query="tides")).ok
    (request,) = sent
    assert request.url.host == host
    assert request.headers.get("X-Subscription-Token", request.url.params.get("key")) == key


@pytest.mark.parametrize(
    ("provider", "needs"),
    [
        (None, "BRAVE_API_KEY or SEARXNG_URL"),
        ("brave", "BRAVE_API_KEY"),
        ("searxng", "SEARXNG_URL"),
        ("google", "GOOGLE_SEARCH_API_KEY and GOOGLE_SEARCH_CX"),
    ],
)
async def test_each_provider_says_what_it_lacks(provider, needs):
    config = {"skills": {"web_search": {"provider": provider}}}
    async with Harness(config=config, env={}, transport=httpx.MockTransport(None)) as agent:
        outcome = await agent.call("web_search", query="tides")
    assert outcome.response == f"web_search is not configured: it needs {needs}."


async def test_googles_end_is_named_at_load_and_when_it_refuses(capsys):
    with GOOGLE.fake() as fake:
        fake.is_enabled = False
        async with GOOGLE.agent(fake) as agent:
            assert "1 January 2027" in str(*agent.agent.warnings)
            capsys.readouterr()
            assert not (await agent.call("web_search", query="tides")).ok
    assert "1 January 2027" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("links", "spider", "given"), [(None, False, False), (None, True, True), (True, False, True)]
)
async def test_links_are_given_when_they_are_of_use(links, spider, given):
    with BRAVE.fake() as fake:
        skills = {
            "web_search": {"base_url": fake.url, "links": links},
            "spider": {"base_url": fake.url, "enabled": spider},
        }
        outcome = await BRAVE.ask(fake, settings={"skills": skills})
    assert ("Link: https://www.example.com/t/1\n" in outcome.response) == given


async def test_brave_gets_no_more_words_than_it_takes():
    with BRAVE.fake() as fake:
        assert (await BRAVE.ask(fake, {"query": "a " * 80})).ok


@pytest.mark.parametrize(
    ("headers", "is_retried"),
    [
        ({"remaining": "0, 900", "reset": "0, 1419704"}, True),
        ({"remaining": "0, 900", "reset": "60, 1419704"}, False),
        ({"remaining": "0, 0", "reset": "0, 1419704"}, False),
        ({"remaining": "0, 0", "reset": "0, 1419704", "limit": "50, 0"}, True),
    ],
)
async def test_brave_is_retried_when_its_second_is_over_but_not_its_month(headers, is_retried):
    with BRAVE.fake() as fake:
        fake.script = [limited(**headers)]
        assert (await BRAVE.ask(fake)).ok == is_retried


async def test_searxng_with_silent_engines_is_an_outage_unless_it_has_results():
    with SEARXNG.fake() as fake:
        fake.unresponsive, fake.is_empty = ["one"], True
        async with SEARXNG.agent(fake) as agent:
            assert "having trouble" in (await agent.call("web_search", query="tides")).response
            fake.is_empty = False
            assert (await agent.call("web_search", query="tides")).ok


async def test_searxng_without_json_tells_the_operator_which_setting(capsys):
    with SEARXNG.fake() as fake:
        fake.formats = ["html"]
        assert not (await SEARXNG.ask(fake)).ok
    assert "add json to search.formats" in capsys.readouterr().err


async def test_a_query_cannot_give_searxng_commands():
    with SEARXNG.fake() as fake:
        assert (await SEARXNG.ask(fake, {"query": "!!g tides :fr at 9:30!"})).ok
    assert [seen.query["q"] for seen in fake.requests] == ["g tides fr at 9:30!"]


@pytest.mark.parametrize(
    ("region", "language", "sent"),
    [
        ("ES", "es-ES", ("ES", "es")),
        ("BR", "pt-BR", ("BR", "pt-br")),
        ("JP", "ja-JP", ("JP", "jp")),
        ("KE", "sw-KE", ("ALL", None)),
    ],
)
async def test_brave_searches_in_the_agents_region_and_language(region, language, sent):
    languages = [{"name": "Ours", "code": language, "voice": "rime.spore"}]
    with BRAVE.fake() as fake:
        assert (await BRAVE.ask(fake, settings={"region": region, "languages": languages})).ok
    assert tuple(map(fake.requests[0].query.get, ("country", "search_lang"))) == sent


async def test_googles_throttling_403_is_tried_again():
    with GOOGLE.fake() as fake:
        fake.script = [reply({"error": {"errors": [{"reason": "userRateLimitExceeded"}]}}, 403)]
        assert (await GOOGLE.ask(fake)).ok
