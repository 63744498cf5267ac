import asyncio
import json

import pytest

from offhook import Call, ConfigError, Harness, Skill, SwaigFunctionResult, ToolError, tool
from tests.fakes.http import hang
from tests.fakes.models import Fault, use


class Diary(Skill):
    def __init__(self):
        super().__init__()
        self.done = []
        self.slow_may_end = asyncio.Event()

    @tool
    async def free_slots(self) -> str:
        return "Monday and Friday."

    @tool(writes=True)
    async def book(self, day: str) -> SwaigFunctionResult:
        if day == "never":
            raise ToolError("That is taken.")
        if day == "slow":
            await self.slow_may_end.wait()
        self.done.append(day)
        return SwaigFunctionResult(f"Booked {day}.").set_global_data({"day": day})

    @tool(writes=True)
    async def cancel(self) -> str:
        self.done.append("cancel")
        return "Cancelled."

    @tool(requires=["signed_in"])
    async def notes(self) -> str:
        return "Private."

    @tool
    async def relay(self, call: Call) -> str:
        return (await call.agent.run("delegate", {"question": "Deeper"})).response


@pytest.fixture
def diary():
    return Diary()


def agent(fake, diary, tools=("free_slots", "book"), **options):
    skills = {"delegate": fake.options | {"tools": list(tools), **options}}
    return Harness(diary, config={"skills": skills}, env={})


async def ask(harness, question="Book it.", **how):
    return await harness.conversation.run("delegate", {"question": question}, **how)


async def test_the_model_gets_the_listed_tools_and_no_others(provider, diary):
    provider.replies = [[use("free_slots"), use("cancel"), use("delegate", question="Again")]]
    async with agent(provider, diary) as harness:
        answer = (await ask(harness)).response
    assert answer.startswith("Monday and Friday.")
    assert answer.count("is not available") == 2
    assert (list(provider.asked[0].tools), diary.done) == (["free_slots", "book"], [])
    assert provider.asked[0].temperature is None


@pytest.mark.parametrize(
    ("listed", "told"), [("bok", 'did you mean "book"'), ("delegate", "cannot use one")]
)
async def test_a_bad_list_is_a_load_error(model, diary, listed, told):
    with pytest.raises(ConfigError, match=told):
        await agent(model, diary, [listed]).__aenter__()


@pytest.mark.parametrize(
    ("inner", "told"), [("relay", "cannot use a delegate"), ("notes", "needs signed_in")]
)
async def test_there_is_no_way_round_recursion_or_prerequisites(model, diary, inner, told):
    model.replies = [use(inner)]
    async with agent(model, diary, [inner]) as harness:
        assert told in (await ask(harness)).response
    assert len(model.asked) == 2


async def test_a_write_happens_once_and_its_actions_reach_the_call(provider, diary):
    provider.replies = [use("book", day="Monday"), "Done.", use("book", day="Friday")]
    async with agent(provider, diary) as harness:
        lost = await ask(harness, lose_reply=True)
        resent = await ask(harness)
        assert (resent.status, resent.reply) == ("replayed", lost.reply)
        assert harness.conversation.global_data["day"] == "Monday"
        assert "already done" in (await ask(harness, "book  IT.")).response
        assert "already done" in (await ask(harness)).response
    assert (diary.done, len(provider.asked)) == (["Monday"], 2)


async def test_asked_again_several_writes_are_not_made_again(model, diary):
    model.replies = [[use("book", day="Monday"), use("book", day="Friday")]]
    async with agent(model, diary) as harness:
        await ask(harness)
        assert "already done" in (await ask(harness)).response
    assert diary.done == ["Monday", "Friday"]


async def test_only_the_agents_own_model_can_have_a_write_done_again(model, diary):
    book, insist = use("book", day="Monday"), use("book", day="Monday", again=True)
    model.replies = [book, "Done.", book, insist, "It stands.", book, "Done anew."]
    async with agent(model, diary) as harness:
        await ask(harness)
        assert "again: true" in (await ask(harness, "Please book that.")).response
        assert "Booked Monday." in model.asked[2].system
        await harness.call("cancel")
        answers = [await harness.call("delegate", question="Book it.", again=True) for _ in "abc"]
    assert ["again: true" in answer.response for answer in answers] == [True, False, True]
    assert diary.done == ["Monday", "cancel", "Monday"]


async def test_a_question_that_wrote_nothing_is_asked_afresh(model, diary):
    model.replies = [use("book", day="never"), "Taken.", use("book", day="Friday")]
    async with agent(model, diary) as harness:
        answers = [(await ask(harness)).response for _ in range(2)]
    assert answers == ["Taken.", "Booked Friday."]


async def test_a_failure_after_a_write_says_what_stands(model, diary):
    model.replies = [use("book", day="Monday"), Fault(400)]
    async with agent(model, diary) as harness:
        outcome = await ask(harness)
        assert harness.conversation.global_data["day"] == "Monday"
    assert "refused the request. The work is unfinished" in outcome.response
    assert "Booked Monday." in outcome.response


async def test_a_write_that_outlasts_the_deadline_is_collected_later(model, diary):
    model.replies = [[use("book", day="Monday"), use("book", day="slow")]]
    async with agent(model, diary, timeout=3) as harness:
        assert "still in progress" in (await ask(harness)).response
        diary.slow_may_end.set()
        await ask(harness)  # On a slow machine, this one collects the delegate's own reply.
        assert "Booked slow." in (await ask(harness)).response
        assert harness.conversation.global_data["day"] == "slow"
    assert diary.done == ["Monday", "slow"]


async def test_a_model_that_hangs_or_never_stops_is_given_up_on(model, diary):
    model.brain = lambda _: use("free_slots")
    async with agent(model, diary, max_rounds=2) as harness:
        assert "after 2 rounds" in (await ask(harness)).response
    model.script = [hang]
    async with agent(model, diary, [], timeout=0.5) as harness:
        assert (await ask(harness)).status in ("failed", "timeout")


def test_a_resent_request_books_once_on_a_real_server(model, upstream, serve):
    book = {"name": "book", "description": "Book.", "response": "Booked."}
    book["request"] = {"method": "POST", "url": upstream.url}
    skills = {
        "clinic": {"use": "custom_skills", "tools": [book]},
        "delegate": model.options | {"tools": "book"},
    }
    model.replies = [use("book")]
    phone = serve(json.dumps({"prompt": "Hi.", "skills": skills})).dial()
    phone.send("delegate", {"question": "Book it."})
    assert phone.says("delegate", question="Book it.") == "Booked."
    assert "already done" in phone.says("book")
    assert len(upstream.requests) == 1
