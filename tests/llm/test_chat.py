"""A rehearsal follows global data, toggles and steps as the platform would."""

from contextlib import asynccontextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import Harness, Skill, SwaigFunctionResult, tool
from offhook.config.agent import ChatModel
from offhook.llm.chat import Chat, ChatNotice, Speech, ToolUse
from offhook.simulator.variables import expand
from tests.fakes.models import KEY, Fault, Reply, use
from tests.support.fuzz import json_values


class Desk(Skill):
    @tool
    async def sign_in(self, name: str) -> SwaigFunctionResult:
        result = SwaigFunctionResult("Signed in.").set_global_data({"member": name})
        return result.toggle_functions({"balance": True, "sign_in": False})

    @tool(active=False)
    async def balance(self) -> str:
        return "Nine dollars."

    @tool
    async def goodbye(self, speak_first: bool = False) -> SwaigFunctionResult:
        return SwaigFunctionResult("Ending.").say("Bye now.").hangup().after_speaking(speak_first)


@asynccontextmanager
async def chatting(fake, **config):
    async with Harness(Desk(), config=config, env={}) as harness:
        choice = ChatModel(name=fake.model, base_url=fake.base_url, api_key=KEY)
        chat = Chat(harness.host, harness.conversation, choice)
        await chat.start()
        yield chat


def statuses(events):
    return [event.status for event in events if isinstance(event, ToolUse)]


async def test_global_data_and_toggles_reach_the_model_over_several_turns(provider):
    provider.replies = [use("balance"), "Who?", use("sign_in", name="Ann"), "Hi.", use("balance")]
    async with chatting(provider, prompt="Member: ${member}. From ${call.from}.") as chat:
        turns = [statuses(await chat.say(text)) for text in ("Balance?", "Ann", "Balance?")]
    assert turns == [["unavailable"], ["ok"], ["ok"]]
    assert provider.asked[0].system.startswith("Member: . From +12025550143.")
    assert provider.asked[3].fresh[0].split("\n\n") == [
        "Signed in.",
        "Your instructions now say: Member: Ann. From +12025550143.",
        "These tools are now on: balance",
        "These tools are now off: sign_in",
    ]


async def test_steps_and_contexts_decide_the_tools_and_where_to_go(provider):
    contexts = {
        "default": {
            "steps": [
                {"name": "ask", "text": "Ask why.", "functions": [], "valid_steps": ["tell"]},
                {"name": "skipped", "text": "Never."},
                {"name": "tell", "text": "Tell it.", "functions": ["balance"]}
                | {"valid_contexts": ["leaving"]},
            ]
        },
        "leaving": {"steps": [{"name": "bye", "text": "Part kindly.", "functions": ["goodbye"]}]},
    }
    moves = [
        (use("balance"), "unavailable"),
        (use("next_step", step="skipped"), "invalid"),
        (use("change_context", context="leaving"), "invalid"),
        (use("next_step"), "ok"),
        (use("balance"), "ok"),
        (use("change_context", context="leaving"), "ok"),
        (use("balance"), "unavailable"),
    ]
    provider.replies = [move for move, _ in moves]
    async with chatting(provider, contexts=contexts) as chat:
        assert statuses(await chat.say("Go.")) == [status for _, status in moves]
    last = provider.asked[-1]
    assert ("Ask why." in last.system, "Tell it." in last.system) == (True, False)
    assert "Tell it." in last.results[3]
    assert "Part kindly." in last.results[5]


@pytest.mark.parametrize("speak_first", [False, True])
async def test_a_hang_up_ends_the_call_at_once_or_after_last_words(model, speak_first):
    model.replies = [use("goodbye", speak_first=speak_first), "Take care."]
    async with chatting(model) as chat:
        _, *rest = await chat.say("Bye.")
        last_words = [Speech("Take care.")] * speak_first
        assert rest == [Speech("Bye now."), *last_words, ChatNotice("The agent hung up.")]
        assert await chat.say("Hello?") == [ChatNotice("No call is in progress.")]


async def test_the_summary_hook_gets_the_models_arguments_when_the_call_ends(provider):
    provider.replies = ["Hello, Ann.", use("summarize_conversation", name="Ann")]
    async with chatting(provider, hooks={"summary": "sign_in"}) as chat:
        await chat.say("It is Ann.")
        _, hook = await chat.hang_up()
    assert (hook.name, hook.arguments, hook.reply) == ("sign_in", {"name": "Ann"}, "Signed in.")
    assert "Caller: It is Ann." in provider.asked[-1].texts[0]


@pytest.mark.parametrize("final", [True, False])
@pytest.mark.parametrize("destination", ["+12025550111", "https://example.com/other"])
async def test_a_transfer_is_taken_as_answered(model, destination, final):
    patterns = [{"name": "billing", "destination": destination, "final": final}]
    model.replies = [use("transfer_call", destination="billing"), "One moment."]
    async with chatting(model, skills={"swml_transfer": {"patterns": patterns}}) as chat:
        _, *rest = await chat.say("Billing.")
        assert chat.ended == final
    assert rest == [
        ChatNotice(f"A real call would be put through to {destination}."),
        Speech("One moment."),
        *[ChatNotice("The call was transferred.")] * final,
    ]


@pytest.mark.parametrize("failure", [Reply(stop="refusal"), Fault(400), Reply("I", stop="length")])
async def test_a_call_goes_on_after_a_failed_turn(provider, failure):
    provider.replies = [failure, use("sign_in", name="Ann"), failure]
    async with chatting(provider) as chat:
        assert (await chat.say("One."))[-1].failed
        assert (await chat.say("Two."))[-1].failed
        assert not isinstance((await chat.say("Three."))[-1], ChatNotice)
    assert provider.asked[-1].texts == ["Two.", "Three."]


@given(json_values, st.text("${}%.[]:a0lcen", max_size=20))
def test_a_variable_is_filled_in_once_whatever_it_holds(value, template):
    assert isinstance(expand(template + "${a[0]}${enc:a}", {"a": value}), str)
    assert expand("<${a}>", {"a": template}) == f"<{template}>"
