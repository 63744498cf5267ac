from dataclasses import replace

import pytest
from aiohttp import web

from offhook_skills.datasphere import FOUND, NOT_FOUND
from offhook_skills.datasphere_serverless import FAILED
from tests.fakes.datamap import run_data_map
from tests.fakes.datasphere import HANDBOOK, PRICES, PROJECT
from tests.fakes.service import KEY, reply
from tests.support.oracle import ai_of, assert_valid, document_of
from tests.support.services import LOOKUPS

DATASPHERE = LOOKUPS["datasphere"]
SERVERLESS = replace(DATASPHERE, skill="datasphere_serverless")


@pytest.fixture
def fake():
    with DATASPHERE.fake() as running:
        yield running


async def on_the_platform(fake, **options):
    async with SERVERLESS.agent(fake, **options) as agent:
        document = document_of(agent.agent)
    assert_valid(document)
    (function,) = ai_of(document)["SWAIG"]["functions"]
    return run_data_map(function["data_map"], **SERVERLESS.arguments)


async def through_us(fake, **options):
    return (await DATASPHERE.ask(fake, **options)).response


both_ways = pytest.mark.parametrize("search", [through_us, on_the_platform])


async def test_passages_come_without_markup(fake):
    said = await through_us(fake, max_results=2)
    assert said == f"{FOUND}\n\nHours We open at nine.\n\nParking is free."


@both_ways
async def test_unset_options_are_not_sent(fake, search):
    assert (await search(fake, document_id="")).endswith("A cleaning costs $90.")
    assert fake.requests[0].json == {"query_string": "When do you open?", "count": 5}


@both_ways
@pytest.mark.parametrize(("threshold", "ending"), [(3, "Parking is free."), (0, NOT_FOUND)])
async def test_set_options_are_sent(fake, search, threshold, ending):
    options = {"document_id": HANDBOOK, "tags": ["faq"], "language": "de"}
    assert (await search(fake, distance_threshold=threshold, **options)).endswith(ending)
    assert fake.requests[0].json.items() >= (options | {"distance": threshold}).items()


async def test_a_threshold_on_the_wrong_scale_gets_a_warning(fake):
    async with DATASPHERE.agent(fake, distance_threshold=0.7) as agent:
        assert "from 0 to 78" in str(*agent.agent.warnings)


async def test_the_model_may_pick_a_document_unless_the_operator_has(fake):
    asked = {"document_id": PRICES.upper()}
    assert "Parking" not in (await DATASPHERE.ask(fake, asked)).response
    assert "$90" not in (await DATASPHERE.ask(fake, asked, document_id=HANDBOOK)).response
    assert (await DATASPHERE.ask(fake, {"document_id": ""})).ok
    assert (await DATASPHERE.ask(fake, {"document_id": "handbook"})).status == "invalid"


@both_ways
async def test_the_account_comes_from_the_usual_variables(fake, search):
    env = {"SIGNALWIRE_SPACE": fake.url, "SIGNALWIRE_PROJECT_ID": PROJECT}
    env["SIGNALWIRE_API_TOKEN"] = f"{KEY}\n"
    assert FOUND in await search(fake, key=None, env=env, base_url=None, project_id=None)


async def test_the_data_map_tells_nothing_found_from_a_failure(fake):
    fake.is_empty = True
    assert await on_the_platform(fake) == NOT_FOUND
    assert await on_the_platform(fake, key="another-key") == FAILED
    assert await on_the_platform(fake, document_id="not-an-id") == FAILED
    fake.script = [reply({}, 429), reply({"error": "x"}, 500), web.Response(text="<h1>Down</h1>")]
    assert [await on_the_platform(fake) for _ in range(3)] == [FAILED] * 3


async def test_the_data_maps_token_is_for_the_platform_alone(fake):
    async with SERVERLESS.agent(fake) as agent:
        login = agent.agent.skills[SERVERLESS.skill].config.authorization.split()[1]
        assert agent.agent.document.render(b"https://a.example").count(login.encode()) == 1
        assert login[:20] not in (await agent.conversation.opening()).for_display(
            "https://a.example"
        )


async def test_without_credentials_the_platform_is_given_no_data_map(fake):
    async with SERVERLESS.agent(fake, key=None) as agent:
        assert "data_map" not in str(document_of(agent.agent))
