import pytest

from offhook import Harness
from tests.fakes.http import hang
from tests.fakes.models import KEY, Fault, Reply, use


async def ask(fake, arguments=None, key=KEY, **options):
    config = {"skills": {"claude_skills": {"base_url": fake.url, **options}}}
    async with Harness(config=config, env={"ANTHROPIC_API_KEY": key}) as harness:
        return await harness.call("ask_claude", **arguments or {"prompt": "Why?"})


async def test_the_operators_instructions_come_before_the_agents(claude):
    arguments = {"prompt": "Why?", "system_prompt": "Rhyme."}
    outcome = await ask(claude, arguments, system_prompt="Be brief.", max_tokens=50)
    assert outcome.response == "You said: Why?"
    [asked] = claude.asked
    assert (asked.model, asked.system) == ("claude-haiku-5-5", "Be brief.\n\nRhyme.")
    assert (asked.max_tokens, asked.temperature, asked.tools) == (50, None, {})


async def test_without_a_key_or_a_question_nothing_is_sent(claude):
    assert (await ask(claude, key="")).status == "unconfigured"
    assert (await ask(claude, {"prompt": " "})).status == "invalid"
    assert not claude.requests


@pytest.mark.parametrize(
    ("replies", "status", "told"),
    [
        ([Reply(stop="refusal")], "failed", "The model declined to answer."),
        ([Fault(429, retry_after=60)], "failed", "too many requests"),
        ([Fault(529, retry_after=0.01), "Back."], "ok", "Back."),
        ([Reply("Because", stop="length")], "ok", "Because... [The model's answer was cut off"),
        ([use("ask_claude", prompt="Again")], "ok", "ask_claude is not available"),
        (["It is ${secret}."], "ok", "It is $ {secret}."),
    ],
)
async def test_what_claude_does_comes_back_in_plain_words(claude, replies, status, told):
    claude.replies = replies
    outcome = await ask(claude)
    assert outcome.status == status
    assert told in outcome.response


@pytest.mark.filterwarnings("ignore:Model .* is deprecated")
async def test_a_retired_model_is_named_as_the_cause(claude):
    outcome = await ask(claude, model="claude-sonnet-4-5-20250929")
    assert outcome.response.startswith("No such model was found.")


async def test_the_operators_timeout_is_the_deadline(claude):
    claude.script = [hang]
    assert (await ask(claude, timeout=0.5)).status in ("failed", "timeout")


def test_on_a_real_call_the_cause_goes_to_the_log_and_the_key_nowhere(claude, serve):
    claude.replies = ["Because.", Fault(400, message=f"Bad account for {KEY}")]
    yaml = f"prompt: Hi.\nskills: {{claude_skills: {{base_url: '{claude.url}'}}}}"
    server = serve(yaml, env={"ANTHROPIC_API_KEY": KEY, "OFFHOOK_LOG_LEVEL": "debug"})
    phone = server.dial()
    assert phone.says("ask_claude", prompt="Why?") == "Because."
    assert phone.says("ask_claude", prompt="Why?") == "The model's provider refused the request."
    server.stop()
    assert "Bad account for [redacted]" in server.log
    assert KEY not in server.log + str(phone.document)
