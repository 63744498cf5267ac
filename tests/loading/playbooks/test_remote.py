import asyncio

import httpx
import pytest
from aiohttp import web

from offhook import Harness
from offhook.loading.playbooks import remote
from tests.fakes.github import FakeGitHub, FakeSkillsMd
from tests.fakes.http import hang
from tests.support.playbooks import skill_md

ROOT_FILE = "acme/style/SKILL.md"


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def skillsmd():
    with FakeSkillsMd() as fake:
        yield fake


@pytest.fixture
def agent(github, skillsmd):
    def make(env=None, timeout=None, **options):
        entry = {
            "repo": "acme/style",
            "description": "House style",
            "github": {"base_url": github.url},
            "skillsmd": {"base_url": skillsmd.url},
        }
        config = {"skill_sets": [entry | options], "on_demand": {"timeout": timeout}}
        return Harness(config=config, env=env or {})

    return make


async def load(harness, name="style"):
    return (await harness.call("load_skill", name=name)).response


def saying(body):
    return skill_md("style", body=body)


async def outage(request, seen):
    return web.Response(status=503, text="<html>Down</html>")


async def test_it_is_fetched_at_first_use_and_once_for_all_who_ask(agent, github):
    github.files[ROOT_FILE] = saying("Sé breve — ${envs.x}")
    async with agent() as h:
        assert "- style: House style" in h.agent.prompt
        assert not github.requests
        texts = [*await asyncio.gather(*(load(h) for _ in range(20))), await load(h)]
    assert (set(texts), len(github.requests)) == ({"Sé breve — $ {envs.x}"}, 1)


async def test_sources_are_tried_in_order_and_only_frontmatter_counts(agent, github, skillsmd):
    places = [
        *(
            (github.files, f"acme/style/{p}")
            for p in ("SKILL.md", "skill.md", "skills/style/SKILL.md")
        ),
        (skillsmd.repos.setdefault("acme/style", {}), "content"),
        (github.files, "acme/style/README.md"),
        (skillsmd.repos["acme/style"], "readme"),
    ]
    for holder, key in places:
        holder[key] = saying(key)
    async with agent(cache_seconds=0) as h:
        for holder, key in places:
            assert await load(h) == key
            holder[key] = "# No frontmatter"
        assert await load(h) == "style could not be loaded: its instructions were not found."


async def test_a_path_and_a_ref_are_never_answered_from_elsewhere(agent, github, skillsmd):
    github.files |= {"acme/style/a/tone/SKILL.md@v2": saying("Two"), ROOT_FILE: saying("Root")}
    skillsmd.repos["acme/style"] = {"content": saying("Latest")}
    async with agent(path="a/tone", ref="v2") as h:
        assert await load(h, "tone") == "Two"
    async with agent(ref="v3") as h:
        assert "not found" in await load(h)
    assert not skillsmd.requests


async def test_a_copy_is_replaced_when_its_time_is_up(agent, github):
    github.files["acme/style/skills/style/SKILL.md"] = saying("One")
    async with agent(cache_seconds=0.05) as h:
        assert await load(h) == "One"
        github.files["acme/style/skills/style/SKILL.md"] = saying("Two")
        await asyncio.sleep(0.06)
        assert await load(h) == "Two"
    assert len(github.requests) == 4, "the second fetch goes straight to the file"


async def test_a_failure_is_not_cached(agent, github):
    github.files[ROOT_FILE] = saying("Back")
    github.script = [outage, outage]
    async with agent() as h:
        assert "having trouble" in await load(h)
        assert await load(h) == "Back"


@pytest.mark.parametrize("trouble", [outage, hang])
async def test_an_old_copy_outlives_an_outage(agent, github, skillsmd, trouble, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE_SECONDS", 0.5)
    github.files[ROOT_FILE] = saying("Old")
    skillsmd.repos["acme/style"] = {"readme": saying("Only a README")}
    async with agent(cache_seconds=0) as h:
        await load(h)
        github.answer = trouble
        assert [await load(h), await load(h)] == ["Old", "Old"]


async def test_github_is_left_alone_until_its_rate_limit_renews(agent, github):
    github.files[ROOT_FILE], github.remaining = saying("Old"), 1
    async with agent(cache_seconds=0) as h:
        assert [await load(h) for _ in range(5)] == ["Old"] * 5
    assert len(github.requests) == 2


async def test_skillsmd_answers_while_github_hangs(agent, github, skillsmd):
    github.answer = hang
    skillsmd.repos["acme/style"] = {"content": saying("Mirrored")}
    async with agent(timeout=2) as h:
        assert await load(h) == "Mirrored"


async def test_a_skillsmd_outage_does_not_hide_a_readme(agent, github, skillsmd):
    skillsmd.answer = outage
    github.files["acme/style/README.md"] = saying("Read me")
    async with agent() as h:
        assert await load(h) == "Read me"


@pytest.mark.parametrize("size", [300_000, 900_000, 2_000_000])
async def test_an_oversized_skill_is_refused(agent, github, size):
    github.files = {ROOT_FILE: saying("x" * size), "acme/style/README.md": saying("Other")}
    async with agent() as h:
        assert "too large" in await load(h)


async def test_it_brings_no_tools_or_files(agent, github):
    github.files[ROOT_FILE] = "---\nname: x\nallowed-tools: calculate\ntools: [rm]\n---\nText"
    async with agent() as h:
        assert (await h.call("load_skill", name="style")).reply == {"response": "Text"}
        assert not (await h.call("skill_reference", name="style", path="SKILL.md")).ok
        assert list(h.agent.tools) == ["load_skill", "skill_reference"]


async def test_the_token_goes_to_github_alone(agent, github, skillsmd, capsys):
    github.token, github.renamed = "ghp_planted123", {"acme/style": "acme/voice"}
    github.files["acme/voice/README.md"] = saying("Private ghp_planted123")
    async with agent(env={"GITHUB_TOKEN": github.token}) as h:
        assert await load(h) == "Private [redacted]"
    async with agent(env={"GITHUB_TOKEN": "ghp_wrong456"}) as h:
        assert "did not accept our key" in await load(h)
    assert skillsmd.requests
    assert not any("Authorization" in seen.headers for seen in skillsmd.requests)
    assert "ghp_" not in capsys.readouterr().err


OWN = {"base_url": "https://own.example"}


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        ({}, {"api.github.com", "skillsmd.dev"}),
        ({"github": OWN}, {"own.example"}),
        ({"skillsmd": OWN}, {"own.example"}),
        ({"skillsmd": OWN, "github": {}}, {"own.example", "api.github.com"}),
    ],
)
async def test_a_server_of_ones_own_keeps_the_public_ones_out(options, hosts):
    asked = set()
    network = httpx.MockTransport(lambda sent: asked.add(sent.url.host) or httpx.Response(404))
    config = {"skill_sets": [{"repo": "acme/style", **options}]}
    async with Harness(config=config, env={}, transport=network) as h:
        assert "not found" in await load(h)
    assert asked == hosts


async def test_githubs_secondary_limit_is_waited_out_like_the_first(agent, github):
    github.files[ROOT_FILE] = saying("Old")
    async with agent(cache_seconds=0) as h:
        await load(h)
        message = {"message": "You have exceeded a secondary rate limit."}
        github.script = [web.json_response(message, status=403)]
        assert [await load(h) for _ in range(3)] == ["Old"] * 3
    assert len(github.requests) == 2
