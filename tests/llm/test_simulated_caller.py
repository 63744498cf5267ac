"""A model plays the caller of a scenario, while the agent's tools meet only mocks."""

from pathlib import Path

import pytest

from offhook.llm.simulated_caller import simulate_caller
from offhook.simulator.scenarios.report import run_scenarios
from tests.fakes.models import KEY, KEYS, Fault, use
from tests.support.server import write
from tests.support.shop import AGENT, SHOP

SCENARIO = """
- name: orders tea
  persona: In a hurry.
  goal: Get some tea.
  runs: 2
  http: {request: POST /orders, json: {id: 7}}
  expect: {calls: {order: {item: tea}}, never_calls: transfer_call, state: {order: {id: 7}}}
"""


def ordering(item):
    return ["Tea, please.", use("order", item=item), "It is ordered.", use("hang_up")]


@pytest.fixture
def run(tmp_path, model, monkeypatch):
    for name in (*KEYS, "GOOGLE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    named = f"{{name: '{model.model}', base_url: '{model.base_url}', api_key: '${{MY_KEY}}'}}"
    write(tmp_path / "agent.yaml", f"{AGENT}    model: {named}")
    write(tmp_path / "skills/shop.py", SHOP)
    write(tmp_path / ".env", f"MY_KEY={KEY}")

    async def run(scenario=SCENARIO):
        write(tmp_path / "tests/a.yaml", scenario)
        lines = []
        passed = await run_scenarios(Path("agent.yaml"), "", lines.append, simulate_caller)
        return passed, "\n".join(lines)

    return run


@pytest.mark.parametrize(("rate", "expected"), [(1, False), (0.5, True)])
async def test_the_pass_rate_decides_and_transcripts_are_shown(run, model, rate, expected):
    model.replies = ordering("tea") + ordering("jam")
    passed, output = await run(f"{SCENARIO}  pass_rate: {rate}")
    assert passed == expected, output
    for words in ("1 of 2 runs passed (50%)", "caller: Tea, please.", "run 2: calls.order.item"):
        assert words in output
    assert "In a hurry." in model.asked[0].system
    assert model.asked[1].system.startswith("You take orders.")


async def test_tools_stay_sealed_in(run, model, upstream):
    model.replies = ["Hi.", use("phone_home", port=upstream.port), "Done.", use("hang_up")] * 2
    assert "by itself, which cannot be mocked" in (await run())[1]


async def test_a_call_that_never_ends_fails(run):
    assert "not over after 2 turns" in (await run(f"{SCENARIO}  max_turns: 2"))[1]


async def test_a_failing_model_is_not_taken_for_a_failing_agent(run, model):
    model.replies = [Fault(401)]
    passed, output = await run()
    assert (passed, "refused the key" in output, "runs passed" in output) == (False, True, False)


@pytest.mark.parametrize("names_a_model", [True, False])
async def test_without_a_key_it_is_skipped_and_says_so(run, tmp_path, model, names_a_model):
    (tmp_path / ".env").unlink()
    if not names_a_model:
        write(tmp_path / "agent.yaml", AGENT)
    passed, output = await run()
    assert (passed, model.asked) == (True, [])
    assert "skip  orders tea: it needs a model" in output
    assert "0 passed, 0 failed, 1 skipped" in output
