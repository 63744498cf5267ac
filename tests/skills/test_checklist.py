"""What holds for every built-in, and for every one that calls a service."""

import json
import logging
import re
from base64 import b64encode
from dataclasses import replace
from importlib.metadata import distribution
from urllib.parse import quote

import jsonschema_rs
import pytest
from aiohttp import web

from offhook import ConfigError, Harness, SkillRegistry
from offhook.loading.skill_descriptions import options_of
from tests.fakes import models
from tests.fakes.http import hang
from tests.fakes.mcp_service import FakeMcp
from tests.fakes.service import FakeService, reply
from tests.support.mcp import MCP
from tests.support.oracle import ai_of, assert_valid, document_of
from tests.support.server import ROOT, offhook, write
from tests.support.services import LOOKUPS, Lookup

BUILT_INS = sorted(distribution("offhook").entry_points.select(group="offhook.skills").names)


class FakeClaude(models.FakeAnthropic):
    key, text, is_empty = models.KEY, None, False

    def __init__(self):
        super().__init__(brain=lambda _: "" if self.is_empty else self.text or "At nine.")


class FakeOwnApi(FakeService):
    routes = {("GET", "/hours"): "hours"}

    def refusal(self, seen):
        return None if seen.headers.get("X-Key") == self.key else reply({}, 401)

    def hours(self, seen):
        return reply({"lines": [] if self.is_empty else [self.text or "We open at nine."]})


def own_api(url):
    request = {"url": f"{url}/hours", "headers": {"X-Key": "${OWN_KEY}"}}
    response = "{{ result.lines | join(' ') or 'No hours were found.' }}"
    tool = {"name": "hours", "description": "Get the hours.", "response": response}
    return {"tools": [tool | {"request": request}]}


_CLAUDE = (FakeClaude, "ANTHROPIC_API_KEY")
_LOOK_UP = {"server": "library", "method": MCP.tool, "params": MCP.arguments}
SERVICES = LOOKUPS | {
    "claude": Lookup("claude_skills", *_CLAUDE, "ask_claude", {"prompt": "When?"}),
    "delegate": Lookup(
        "delegate", *_CLAUDE, "delegate", {"question": "When?"}, {"model": FakeClaude.model}
    ),
    "custom": Lookup("custom_skills", FakeOwnApi, "OWN_KEY", "hours", {}, address=own_api),
    "mcp": replace(MCP, tool="mcp_invoke", arguments=_LOOK_UP),
}
# The platform makes this one's requests, so its failures are in test_datasphere.py.
ON_THE_PLATFORM = {"serverless": replace(LOOKUPS["datasphere"], skill="datasphere_serverless")}
TENANTS = ROOT / "app/offhook/cli/starter/templates/property/tenants.csv"
LOCAL = {
    "appointments": {"hours": {"mon-fri": "9:00-17:00"}},
    "business_hours": {"hours": {"mon-fri": "9:00-17:00"}},
    "callers": {},
    "csv_parse": {},
    "datetime": {},
    "generate_chart": {},
    "info_gatherer": {"fields": [{"name": "full_name", "description": "Full name"}]},
    "joke": {},
    "lookup": {"file": str(TENANTS), "by": "Unit", "say": "Balance", "verify": {"column": "PIN"}},
    "markdown_table": {},
    "math": {},
    "native_vector_search": {"documents": [{"text": "We open at nine."}]},
    "orders": {"menu": {"Cola": 2.5}},
    "play_background_file": {"default_file_url": "https://example.com/hold.mp3"},
    "send_sms": {"messages": {"address": "We are at 1 Elm St."}},
    "statistics": {},
    "take_message": {},
    "swml_transfer": {"patterns": [{"name": "billing", "destination": "+12025550101"}]},
}
"""The skills that call nothing, with the least that each needs."""

PLAIN_NAMES = {"category", "url", "name", "address", "zip"}
"""These parameters explain themselves, so a description would only cost tokens on each turn."""

KEYED = [name for name, service in SERVICES.items() if service.variable]
KEY_IN_THE_YAML = ["custom", "mcp"]
BAD_KEY = r"\b(key|credentials)\b"
TOO_MANY = r"too many requests|busy"
OUTAGE = r"having trouble|had a fault|unavailable|HTTP 50\d"
TOO_SLOW = r"in time|too long"
NOTHING = r"^No .* found|^Nothing was found|returned nothing|no answer"


@pytest.fixture(params=SERVICES)
def service(request):
    return (SERVICES | ON_THE_PLATFORM)[request.param]


@pytest.fixture
def fake(service):
    with service.fake() as running:
        yield running


@pytest.fixture
def log(capfd, caplog):
    """Gives what was logged since it was last asked, the libraries' debug lines included."""
    caplog.set_level(logging.DEBUG)

    def read():
        # The fakes log in threads of their own.
        lines = [r.getMessage() for r in caplog.records if r.threadName == "MainThread"]
        caplog.clear()
        return "\n".join([*capfd.readouterr(), *lines])

    return read


def over(names):
    return pytest.mark.parametrize("service", names, indirect=True)


def always(status, **parts):
    async def answer(request, seen):
        return web.Response(status=status, **parts)

    return answer


async def ask_while(answer, service, fake, **options):
    """The service is well when the agent loads, and then answers like this."""
    async with service.agent(fake, **options) as agent:
        fake.answer = answer
        fake.requests.clear()
        return await agent.call(service.tool, **service.arguments)


def tries(fake):
    """How many requests were sent, leaving out an MCP client's checks of its connection."""
    return sum(b'"tools/list"' not in s.body and b"discover" not in s.body for s in fake.requests)


def assert_fails(outcome, words, logged):
    assert (outcome.status, outcome.actions) == ("failed", [])
    assert re.search(words, outcome.response)
    assert not re.search(r"[<>{}]|127\.0\.0\.1|Error", outcome.response)
    assert '"level":"warning"' in logged
    assert "Traceback" not in logged


def assert_hidden(key, *shown):
    for spelling in (key, quote(key, safe=""), b64encode(key.encode()).decode()):
        assert spelling[:14] not in str(shown)


def assert_sound(agent):
    document = document_of(agent)
    assert_valid(document)
    functions = ai_of(document)["SWAIG"]["functions"]
    assert functions
    for function in functions:
        assert function["description"]
        jsonschema_rs.meta.validate(function["parameters"])
        parts = function["parameters"]["properties"]
        assert {name for name in parts if not parts[name].get("description")} <= PLAIN_NAMES


def test_every_built_in_has_a_case():
    calling = {service.skill for service in (SERVICES | ON_THE_PLATFORM).values()}
    assert sorted([*calling, *LOCAL]) == BUILT_INS
    for name in LOCAL.keys() - {"lookup"}:  # test_lookup.py covers its Google Sheets.
        assert not {"base_url", "api_key"} & SkillRegistry()[name].Config.model_fields.keys()


def test_skills_that_are_off_are_not_even_imported(tmp_path):
    off = {"prompt": "Hello.", "skills": dict.fromkeys(BUILT_INS, False) | {"joke": True}}
    write(tmp_path / "agent.yaml", json.dumps(off))
    check = offhook("check", cwd=tmp_path, env={"PYTHONVERBOSE": "1"})
    imported = re.findall(r"^import '(offhook_skills\.[a-z]\w*|mcp|aiohttp)'", check.stderr, re.M)
    assert (check.returncode, imported) == (0, ["offhook_skills.joke"])


@pytest.mark.parametrize("name", BUILT_INS)
def test_a_skill_and_its_options_are_documented(name):
    skill = SkillRegistry()[name]
    manifest = skill.manifest()
    assert manifest.name == name
    assert manifest.description
    jsonschema_rs.meta.validate(manifest.config_schema)
    assert [option.name for option in options_of(skill) if not option.description] == []


@pytest.mark.parametrize("name", [name for name in LOCAL if name != "callers"])  # It has no tools.
async def test_a_local_skills_tools_have_valid_schemas(name):
    async with Harness(config={"skills": {name: LOCAL[name]}}, env={}) as agent:
        assert_sound(agent.agent)


@over([*SERVICES, *ON_THE_PLATFORM])
async def test_a_services_tools_have_valid_schemas_and_its_key_is_not_on_show(service, fake):
    async with service.agent(fake) as agent:
        assert_sound(agent.agent)
        assert_hidden(
            fake.key, (await agent.conversation.opening()).for_display("https://agent.example.com")
        )


@over([name for name in [*KEYED, *ON_THE_PLATFORM] if name not in KEY_IN_THE_YAML])
@pytest.mark.parametrize("is_set", [False, True], ids=["unset", "empty"])
async def test_no_key(service, fake, is_set):
    async with service.agent(fake, key=None, env={service.variable: ""} if is_set else {}) as agent:
        assert service.variable in str(agent.agent.warnings)
        outcome = await agent.call(service.tool, **service.arguments)
    assert (outcome.status, "not configured" in outcome.response) == ("unconfigured", True)
    assert not fake.requests


@over(KEY_IN_THE_YAML)
async def test_no_key_where_the_yaml_names_one(service, fake):
    with pytest.raises(ConfigError, match=service.variable):
        await service.ask(fake, key=None)


@over(KEYED)
async def test_a_bad_key(service, fake, log):
    key = "mistyped-key-4Tz/81+Qa"
    outcome, logged = await service.ask(fake, key=key), log()
    assert_fails(outcome, BAD_KEY, logged)
    assert_hidden(key, outcome.reply, logged)
    assert service.fake is FakeMcp or tries(fake) == 1


@over(["trivia", "brave", "google", "directions", "places", "spider"])
async def test_a_spent_quota(service, fake, log):
    fake.is_spent = True
    assert_fails(await service.ask(fake), "quota", log())
    assert tries(fake) == 1


async def test_a_429_that_asks_for_a_long_wait(service, fake, log):
    busy = always(429, text="{}", content_type="application/json", headers={"Retry-After": "600"})
    assert_fails(await ask_while(busy, service, fake), TOO_MANY, log())
    assert tries(fake) == 1


@pytest.mark.parametrize(
    "answer",
    [
        always(500, text='{"error": "Oops"}', content_type="application/json"),
        always(503, text="<html><h1>Oops</h1></html>", content_type="text/html"),
    ],
    ids=["500", "error page"],
)
async def test_an_outage(service, fake, log, answer):
    outcome = await ask_while(answer, service, fake)
    assert_fails(outcome, OUTAGE, log())
    assert "Oops" not in outcome.response
    assert tries(fake) <= 2


@over([name for name in SERVICES if name != "custom"])  # Its operator may well want a page.
async def test_a_web_page_in_place_of_an_answer(service, fake, log):
    page = always(200, text="<html><h1>Sign in</h1></html>", content_type="text/html")
    assert_fails(await ask_while(page, service, fake), "could not", log())


async def test_a_hang(service, fake):
    outcome = await ask_while(hang, service, fake, timeout=0.4)
    # On a busy machine the dispatcher's deadline may come before the skill's own words.
    assert outcome.status in ("failed", "timeout")
    assert re.search(TOO_SLOW, outcome.response)


async def test_an_empty_result(service, fake):
    fake.is_empty = True
    outcome = await service.ask(fake)
    assert re.search(NOTHING, outcome.response)
    assert outcome.ok or service.fake is FakeClaude  # A model that says nothing has failed.


@over(KEYED)
async def test_a_key_that_the_service_repeats_shows_nowhere(service, fake, log):
    async def repeat_the_request(request, seen):
        said = f"{seen.raw_path} {json.dumps(dict(seen.headers))}"
        return reply({"error": {"message": said}, "message": said}, 400)

    fake.text = f"Your key is {fake.key} today"
    async with service.agent(fake) as agent:
        found = await agent.call(service.tool, **service.arguments)
        document = document_of(agent.agent)
    refused = await ask_while(repeat_the_request, service, fake)
    assert ("Your key is [redacted] today" in found.response, refused.ok) == (True, False)
    assert_hidden(fake.key, found.reply, refused.reply, document, log())


async def test_the_services_text_cannot_be_expanded(service, fake):
    fake.text = "See ${envs.x}, %{envs.x}, @{sleep 60}, $${{x}}, $<b>{x}</b> and &#36;{x}"
    outcome = await service.ask(fake)
    assert "$ {envs.x}" in outcome.response
    assert not re.search(r"[$%@]\{", json.dumps(outcome.reply))
