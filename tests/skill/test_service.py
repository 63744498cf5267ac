import asyncio
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from aiohttp import web
from pydantic import BaseModel, SecretStr, ValidationError

from offhook import Harness, Service, ServiceConfig, ServiceError, Skill, tool
from tests.fakes.http import FakeHttp, drop, hang
from tests.fakes.service import KEY, reply
from tests.support.manual import save_examples
from tests.support.server import free_port, write
from tests.support.services import errors_since, failures_in, upstream_errors


class Depot(Service):
    name = "Depot"
    follows_redirects = True
    largest_reply = 10_000
    advice = {"bad_key": "ask the depot for a key"}


class Answer(BaseModel):
    ok: bool

    def raise_unless_ok(self):
        if not self.ok:
            raise ServiceError("outage", "call the depot")


class Stock(Skill):
    class Config(ServiceConfig):
        api_key: SecretStr

    async def setup(self):
        self.depot = await Depot.open(self, params={"key": self.config.api_key})

    @tool
    async def look(self, item: str = "nail") -> str:
        asked = {"item": item, "size": None}
        await self.depot.get("/items", Answer, asked, cache=60, check=Answer.raise_unless_ok)
        return "In stock."

    @tool
    async def find(self) -> str:
        return "Found." if await self.depot.find("/items/1", Answer) else "Not found."

    @tool(writes=True)
    async def order(self) -> str:
        await self.depot.post("/orders", Answer, {"item": "nail"}, cache=60)
        return "Ordered."


@pytest.fixture
async def agent(upstream):
    async with Harness(Stock(base_url=f"{upstream.url}/", api_key=f"{KEY}\n")) as harness:
        yield harness


def redirect(to):
    return web.Response(status=302, headers={"Location": to})


async def test_the_key_is_sent_without_its_line_break_and_unset_values_are_left_out(
    agent, upstream
):
    assert (await agent.call("look")).ok
    assert [(s.path, s.query) for s in upstream.requests] == [
        ("/items", {"item": "nail", "key": KEY})
    ]


@pytest.mark.parametrize("status", [408, 429, 500, 503, "drop"])
async def test_a_passing_failure_is_retried_once(agent, upstream, status):
    def failure():
        return drop if status == "drop" else reply({}, status, Retry_After="0")

    upstream.script = [failure()]
    assert (await agent.call("look")).ok
    upstream.script = [failure() for _ in range(3)]
    assert not (await agent.call("look", item="screw")).ok
    assert len(upstream.requests) == 4


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 422])
async def test_a_lasting_failure_is_not_retried(agent, upstream, status):
    upstream.script = [reply({}, status, Retry_After="0")]
    assert (await agent.call("look")).status == "failed"
    assert len(upstream.requests) == 1


@pytest.mark.parametrize(
    ("asked", "is_retried"),
    [
        ("0.1", True),
        ("30", False),
        ("9" * 400, False),
        (format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True), False),
        ("Wed, 21 Oct 2015 07:28:00 GMT", True),
        ("soon", True),
        ("nan", True),
    ],
    ids=["short", "long", "endless", "tomorrow", "past", "words", "nan"],
)
async def test_a_retry_waits_as_asked_only_if_that_fits(agent, upstream, asked, is_retried):
    upstream.script = [reply({}, 429, Retry_After=asked)]
    outcome = await agent.call("look")
    assert outcome.status == ("ok" if is_retried else "failed")
    assert len(upstream.requests) == 1 + is_retried


@pytest.mark.parametrize(
    ("status", "outcome"), [(500, "unknown"), (200, "unknown"), (429, "failed"), (400, "failed")]
)
async def test_a_write_is_never_sent_twice(agent, upstream, status, outcome):
    upstream.script = [reply({}, status)]
    assert (await agent.call("order")).status == outcome
    assert len(upstream.requests) == 1


async def test_a_write_is_never_answered_from_the_cache(agent, upstream):
    for _ in range(2):
        agent.new_call()
        assert (await agent.call("order")).ok
    assert len(upstream.requests) == 2


async def test_a_service_that_is_down_is_tried_twice_and_nothing_is_uncertain():
    before = upstream_errors()
    async with Harness(Stock(base_url=f"http://127.0.0.1:{free_port()}", api_key=KEY)) as agent:
        outcome = await agent.call("order")
    assert (outcome.status, outcome.response) == ("failed", "The service could not be reached.")
    assert errors_since(before) == {("stock", "unreachable"): 2}


async def test_a_hang_is_explained_before_the_deadline(upstream):
    upstream.script = [hang]
    async with Harness(Stock(base_url=upstream.url, api_key=KEY, timeout=0.5)) as agent:
        assert (await agent.call("look")).response == "The service did not answer in time."


async def test_each_failure_has_a_sentence_and_a_fix_of_its_own(agent, upstream, capsys):
    before = upstream_errors()
    failures = {
        "bad_key": reply({}, 401),
        "quota": reply({}, 402),
        "forbidden": reply({}, 403),
        "refused": reply({}, 422),
        "rate_limit": reply({}, 429, Retry_After="60"),
        "outage": reply({"ok": False}),
        "unreadable": reply({"ok": "perhaps"}),
        "too_large": reply("x" * 10_001),
    }
    upstream.script = list(failures.values())
    sentences = {(await agent.call("look")).response for _ in failures}
    lines = failures_in(capsys.readouterr().err)
    assert len(sentences) == len({line["fix"] for line in lines}) == len(failures)
    assert [line["problem"] for line in lines] == list(failures)
    assert (lines[0]["fix"], lines[5]["fix"]) == ("ask the depot for a key", "call the depot")
    assert errors_since(before) == {("stock", kind): 1 for kind in failures}


async def test_no_part_of_an_echoed_key_is_logged(agent, upstream, capsys):
    upstream.script = [web.Response(status=400, text="x" * 290 + KEY)]
    await agent.call("look")
    assert KEY[:8] not in capsys.readouterr().err


async def test_the_same_lookup_is_sent_once_however_many_ask(agent, upstream):
    asked = [agent.new_call().run("look", {"item": item}) for item in ["nail", "screw"] * 20]
    assert all(outcome.ok for outcome in await asyncio.gather(*asked))
    assert (await agent.call("look")).ok
    assert sorted(seen.query["item"] for seen in upstream.requests) == ["nail", "screw"]


async def test_a_harness_can_do_without_the_cache(upstream):
    async with Harness(Stock(base_url=upstream.url, api_key=KEY), caching=False) as agent:
        assert [(await agent.call("look")).ok for _ in range(2)] == [True, True]
    assert len(upstream.requests) == 2


async def test_a_failure_inside_a_success_is_not_cached(agent, upstream):
    upstream.script = [reply({"ok": False})]
    assert [(await agent.call("look")).ok for _ in range(2)] == [False, True]


async def test_a_miss_is_no_failure_unless_it_is_a_web_page(agent, upstream):
    before = upstream_errors()
    page = web.Response(status=404, text="<h1>Not Found</h1>", content_type="text/html")
    upstream.script = [reply({}, 404), page]
    assert (await agent.call("find")).response == "Not found."
    assert (await agent.call("find")).status == "failed"
    assert errors_since(before) == {("stock", "refused"): 1}


async def test_redirects_are_followed_on_the_same_host(agent, upstream):
    upstream.script = [redirect("/a"), redirect(f"{upstream.url}/b?page=2")]
    assert (await agent.call("look")).ok
    assert (upstream.requests[2].path, upstream.requests[2].query["page"]) == ("/b", "2")


async def test_the_key_is_never_redirected_to_another_server(agent, upstream):
    with FakeHttp() as other:
        targets = [other.url, other.url.removeprefix("http:"), "http://[bad"]
        upstream.script = list(map(redirect, targets))
        assert [(await agent.call("look")).status for _ in targets] == ["failed"] * 3
        assert not other.requests


async def test_a_redirect_loop_ends(agent, upstream):
    upstream.script = [redirect("/again") for _ in range(20)]
    assert (await agent.call("look")).status == "failed"
    assert len(upstream.requests) == 5


@pytest.mark.parametrize("url", ["api.example.com", "ftp://example.com", "https://a.example/?k=1"])
def test_a_base_url_must_be_a_plain_web_address(url):
    with pytest.raises(ValidationError, match="should look like"):
        ServiceConfig(base_url=url)


async def test_the_manuals_own_skill_works(upstream, tmp_path):
    save_examples("skill-toolkit.md", tmp_path)
    yaml = f"prompt: Hi\nskills:\n  parcels: {{base_url: '{upstream.url}'}}"
    upstream.script = [reply({"status": "on its way"}), reply({}, 404)]
    config = write(tmp_path / "agent.yaml", yaml)
    async with Harness(config=config, env={"PARCELS_KEY": KEY}) as agent:
        said = [(await agent.call("track_parcel", number=n)).response for n in (12, 13)]
    assert said == ["Parcel 12 is on its way.", "There is no such parcel."]
    assert upstream.requests[0].headers["X-Api-Key"] == KEY
