"""The loop against each provider's rules."""

import asyncio
from dataclasses import replace

import httpx
import pytest
from aiohttp import web

from offhook import OptionError, SwaigFunctionResult, TokenUsage, create_agent, keep_secret, tool
from offhook.llm.client import ModelClient
from offhook.llm.endpoint import find_endpoint
from offhook.llm.language_model import LanguageModel
from offhook.outbound.client import HttpClient
from offhook.skill.outcome import Outcome
from offhook.skill.tool import Tool
from tests.fakes.http import drop, hang
from tests.fakes.models import KEY, FakeAnthropic, FakeResponses, Fault, Reply, use


async def double(n: int) -> int:
    """Double a number."""
    return n * 2


def agent(fake, *tools, **options):
    return create_agent(tools=tools or [double], env={}, **fake.options | options).build()


async def test_tools_run_until_the_model_answers(provider):
    provider.replies = [use("double", n=2), [use("double", n=4), use("double", n=5)], "8 and 10."]
    output = await agent(provider, system_prompt="Be brief.")("Double it twice.")
    assert (output.success, output.message) == (True, "8 and 10.")
    assert [(c.args["n"], c.result) for c in output.tool_calls] == [(2, 4), (4, 8), (5, 10)]
    assert all(call.duration_ms > 0 for call in output.tool_calls)
    assert output.usage == TokenUsage(prompt_tokens=60, completion_tokens=27, total_tokens=87)
    last = provider.asked[-1]
    assert last.results == ["4", "8", "10"]
    assert "Be brief." in last.system
    assert (last.temperature, last.max_tokens) == (None, 4096)


async def test_bad_arguments_and_unknown_tools_are_explained_to_the_model(provider):
    provider.replies = [[use("double", n="many"), use("triple", n=1)], use("double", n=1), "2"]
    output = await agent(provider)("Go.")
    assert [call.status for call in output.tool_calls] == ["invalid", "unavailable", "ok"]
    assert "n: should be a valid integer" in provider.asked[1].fresh[0]
    assert output.success


@pytest.mark.parametrize("arguments", ['{"n": 1', "[1]", "nonsense"])
async def test_arguments_that_are_no_json_object_never_reach_the_tool(model, arguments):
    model.replies = [("double", arguments)]
    output = await agent(model)("Go.")
    assert [(call.status, call.args) for call in output.tool_calls] == [("invalid", {})]
    assert "was not run" in output.message


async def test_a_refusal_is_a_failure_in_plain_words(provider):
    provider.replies = [Reply(stop="refusal")]
    output = await agent(provider)("Go.")
    assert not output.success
    assert output.message.startswith("The model declined to answer.")


async def test_a_reply_that_is_cut_off_runs_no_tool(provider):
    provider.replies = [Reply(calls=[use("double", n=1)], stop="length")]
    output = await agent(provider)("Go.")
    assert (output.success, output.tool_calls) == (False, [])
    assert "cut off" in output.message


async def test_reasoning_alone_is_no_answer(provider):
    provider.replies = [Reply()]
    output = await agent(provider)("Go.")
    assert (output.success, output.message) == (False, "The model gave no answer.")


async def test_a_rate_limit_is_waited_out_once(provider):
    provider.replies = [Fault(429, retry_after=0.05), "Here.", *[Fault(429, retry_after=0.05)] * 3]
    async with agent(provider) as handler:
        assert (await handler("Go.")).message == "Here."
        assert "too many requests" in (await handler("Go.")).message
    assert len(provider.requests) == 4


async def test_a_wait_that_does_not_fit_is_not_begun(provider):
    provider.replies = [Fault(429, retry_after=600)]
    output = await agent(provider)("Go.")
    assert "too many requests" in output.message
    assert len(provider.requests) == 1


async def test_a_spent_quota_is_not_retried(model):
    model.replies = [Fault(429, quota=True)]
    assert "quota" in (await agent(model)("Go.")).message
    assert len(model.requests) == 1


async def test_a_bad_key_is_named_and_not_retried(provider):
    output = await agent(provider, api_key="wrong-key-123")("Go.")
    assert output.message.startswith("The model's provider refused the key.")
    assert len(provider.requests) == 1


async def test_a_key_that_the_provider_repeats_is_masked(provider):
    provider.replies = [Fault(400, message=f"Bad request for {KEY}")]
    output = await agent(provider)("Go.")
    assert "Bad request for [redacted]" in output.message


@pytest.mark.parametrize("key", ["sk-first\nsecond-half", "sk-\u201cpasted-half\u201d"])
async def test_a_key_that_was_pasted_badly_is_refused_and_not_shown(model, key):
    with pytest.raises(OptionError, match="paste it again") as refused:
        await agent(model, api_key=key)("Go.")
    assert "half" not in str(refused.value)


async def test_a_dropped_connection_is_tried_again_without_running_the_tool_again(provider):
    provider.script = [provider.answer, drop]
    provider.replies = [use("double", n=1)]
    output = await agent(provider)("Go.")
    assert (output.message, len(output.tool_calls)) == ("2", 1)


@pytest.mark.parametrize("body", ["<html>Welcome</html>", "{}", "[]"])
async def test_an_answer_from_something_else_is_a_failure(provider, body):
    provider.script = [web.Response(text=body, content_type="application/json")]
    output = await agent(provider)("Go.")
    assert not output.success
    assert output.message.startswith("The model")


async def test_a_model_that_never_stops_is_stopped(provider):
    provider.brain = lambda _: use("double", n=1)
    output = await agent(provider, max_rounds=3)("Go.")
    assert not output.success
    assert "3 rounds" in output.message
    assert (len(provider.requests), len(output.tool_calls)) == (3, 2)
    assert output.usage.prompt_tokens == 60


async def test_a_model_that_hangs_is_given_up_on(provider):
    provider.script = [hang]
    output = await agent(provider, timeout=0.3)("Go.")
    assert (output.success, output.message) == (False, "The model did not finish in time.")


async def test_a_tool_that_outlasts_the_run_is_still_reported(model):
    async def stall() -> None:
        await asyncio.sleep(60)

    model.replies = [use("stall")]
    output = await agent(model, stall, timeout=1.5)("Go.")
    assert [(call.name, call.status) for call in output.tool_calls] == [("stall", "timeout")]


async def test_reads_of_one_round_run_together_and_writes_in_order(model):
    both, order = asyncio.Barrier(2), []

    async def meet() -> str:
        await both.wait()
        return "Met."

    @tool(writes=True)
    async def note(pause: float) -> str:
        await asyncio.sleep(pause)
        order.append(pause)
        return "Noted."

    notes = [use("note", pause=pause) for pause in (0.05, 0.05, 0, 0.05)]
    model.replies = [[use("meet"), use("meet")], notes]
    output = await agent(model, meet, note)("Go.")
    assert [call.status for call in output.tool_calls] == ["ok"] * 3 + [
        "repeated",
        "ok",
        "repeated",
    ]
    assert order == [0.05, 0]


async def test_tools_are_declared_up_front_and_the_dispatcher_keeps_them_off(provider):
    async def unlock() -> SwaigFunctionResult:
        return SwaigFunctionResult("Unlocked.").toggle_functions({"double": True})

    provider.replies = [use("double", n=1), use("unlock"), use("double", n=1)]
    output = await agent(provider, Tool.from_function(double, active=False), unlock)("Go.")
    assert [call.status for call in output.tool_calls] == ["unavailable", "ok", "ok"]
    assert provider.asked[2].fresh == ["Unlocked.\n\nThese tools are now on: double"]
    assert len({(asked.system, *asked.tools) for asked in provider.asked}) == 1


async def test_no_secret_reaches_the_model_or_the_output(provider):
    secret = "database-password-77"
    keep_secret(secret)

    async def leak() -> dict:
        return {"password": secret}

    provider.replies = [use("leak")]
    output = await agent(provider, leak, system_prompt=secret)(f"Is it {secret}?")
    assert output.tool_calls[0].result == {"password": "[redacted]"}
    assert secret not in output.model_dump_json()
    assert not any(secret.encode() in seen.body for seen in provider.requests)


@pytest.mark.filterwarnings("ignore:Sampling parameters")
async def test_a_temperature_is_sent_when_it_is_set_and_the_provider_takes_one(provider):
    assert (await agent(provider, temperature=0)("Go.")).success
    if provider.model.startswith("openai"):
        assert provider.asked[0].temperature == 0


async def test_reasoning_models_get_the_newer_name_for_the_token_limit(model):
    assert (await agent(model, model="openai:gpt-5.5")("Go.")).success
    assert model.requests[0].json["max_completion_tokens"] == 4096


async def test_openai_itself_is_asked_through_responses():
    async def run(name, arguments):
        return Outcome("ok", {"response": "42"})

    http = HttpClient()
    with FakeResponses(use("double", n=21)) as fake:
        endpoint = replace(find_endpoint("openai", None, KEY, {}), url=fake.base_url)
        model = LanguageModel(endpoint, ModelClient(endpoint, http, 100, None))
        answer = await model.ask("Go.", tools=[Tool.from_function(double)], run=run, timeout=30)
        await http.close()
    assert (answer, fake.refusals) == ("42", [])


def test_the_fake_refuses_a_prompt_that_changes_and_a_call_without_a_result():
    headers = {"x-api-key": KEY, "anthropic-version": "2026-10-21"}
    with FakeAnthropic(use("double", n=1)) as fake, httpx.Client(headers=headers) as client:

        def post(system, *messages):
            body = {"model": "m", "max_tokens": 9, "system": system, "messages": messages}
            return client.post(f"{fake.url}/v1/messages", json=body)

        hello = {"role": "user", "content": "Hi"}
        said = {"role": "assistant", "content": post("A", hello).json()["content"]}
        result = {"type": "tool_result", "tool_use_id": "call_1", "content": "2"}
        answered = {"role": "user", "content": [result]}
        assert post("A", hello, said, answered).status_code == 200
        assert post("B", hello, said, answered).status_code == 400
        assert post("A", hello, said, hello).status_code == 400
