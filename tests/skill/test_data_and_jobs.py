"""A skill's own data, jobs, events and briefing, as its author meets them."""

import asyncio
from datetime import date, timedelta

import pytest
from pydantic import ValidationError

from offhook import Call, Event, Harness, JobError, Skill, ToolError, job, on, tool
from tests.support.oracle import assert_valid


class Diary(Skill):
    def __init__(self, **options):
        super().__init__(**options)
        self.ran, self.heard = [], []

    @job
    async def remind(self, day: date, times: int = 1) -> None:
        self.ran.append((day, times, self.agent.now()))

    @job(give_up_after=60)
    def stumble(self, final: bool) -> None:
        self.ran.append(final)
        raise JobError("The line is busy.", final=final)

    @tool
    async def announce(self, ending: str, call: Call) -> None:
        call.emit("diary.changed", {"ending": ending, "day": date(2027, 3, 1)})
        if ending != "returns":
            raise {"refuses": ToolError, "crashes": RuntimeError}[ending]("No.")

    @on("diary.changed")
    async def hear(self, event: Event) -> None:
        self.heard.append(event.data)


@pytest.fixture
async def running():
    async with Harness(diary := Diary()) as harness:
        yield harness, diary


async def test_a_job_runs_when_it_is_due_with_typed_arguments(running):
    harness, diary = running
    began = diary.agent.now()
    await diary.schedule(diary.remind, {"day": "2027-03-01"}, after=timedelta(hours=1))
    await harness.advance(3000)
    assert diary.ran == []
    await harness.advance(3000)
    [(day, times, at)] = diary.ran
    assert (day, times, round((at - began).total_seconds() / 60)) == (date(2027, 3, 1), 1, 60)


async def test_a_key_replaces_or_cancels_a_job(running):
    harness, diary = running
    for key, times in (("a", 1), ("a", 2), ("b", 3)):
        await diary.schedule(diary.remind, {"day": "2027-03-01", "times": times}, after=5, key=key)
    assert [await diary.unschedule(diary.remind, key) for key in "bb"] == [True, False]
    await harness.advance(10)
    assert [times for _, times, _ in diary.ran] == [2]


async def test_wrong_arguments_are_refused_when_the_job_is_scheduled(running):
    _, diary = running
    with pytest.raises(ValidationError):
        await diary.schedule(diary.remind, {"day": "soon"})
    with pytest.raises(TypeError, match="must be marked with @job"):
        await diary.schedule(diary.hear)


@pytest.mark.parametrize(("final", "attempts"), [(True, {1}), (False, {6, 7})])
async def test_a_job_that_gives_up_is_shown_to_a_person(running, final, attempts):
    harness, diary = running
    await diary.schedule(diary.stumble, {"final": final})
    await harness.advance(600)
    [item] = await harness.inbox()
    assert (item.kind, item.details) == ("failed_job", {"error": "The line is busy."})
    assert len(diary.ran) in attempts


async def test_an_event_is_passed_on_unless_its_tool_crashed(running):
    harness, diary = running
    for ending in ("returns", "refuses", "crashes"):
        await harness.call("announce", ending=ending)
    assert diary.heard == [{"ending": end, "day": "2027-03-01"} for end in ("returns", "refuses")]


async def test_a_transaction_that_raises_leaves_nothing(running):
    harness, diary = running

    def everything(data):
        data.set("key", 1)
        data.schedule(diary.remind, {"day": "2027-03-01"})
        data.emit("diary.changed")
        data.add_to_inbox("note", "A note")
        raise ToolError("No.")

    with pytest.raises(ToolError):
        await diary.data.transaction(everything)
    await harness.advance(1)
    assert (await diary.data.range(), diary.ran, diary.heard, await harness.inbox()) == (
        {},
        [],
        [],
        [],
    )


async def test_ranges_follow_the_order_of_keys_and_skip_what_has_expired(running):
    harness, diary = running
    for key in ("b/2", "a", "b/10", "b/é", "c"):
        await diary.data.set(key, [key], expires=60 if key == "b/2" else None)
    assert list(await diary.data.range(prefix="b/")) == ["b/10", "b/2", "b/é"]
    assert await diary.data.range("a", "c", reverse=True, limit=1) == {"b/é": ["b/é"]}
    await harness.advance(61)
    assert list(await diary.data.range(prefix="b/")) == ["b/10", "b/é"]
    assert await diary.data.get("b/2", "gone") == "gone"


async def test_each_instance_of_a_skill_has_its_own_data():
    one, two = Diary(), Diary(prefix="two")
    two.id = "two"
    async with Harness(one, two):
        await asyncio.gather(*(one.data.change("n", lambda n: n + 1, 0) for _ in range(50)))
        assert (await one.data.get("n"), await two.data.get("n")) == (50, None)


async def test_a_skill_may_keep_the_new_names_for_its_own_use():
    class Older(Skill):
        async def setup(self):
            self.data = {"answer": "Mine."}

        @tool
        def briefing(self) -> str:
            return self.data["answer"]

    async with Harness(Older()) as harness:
        assert (await harness.call("briefing")).response == "Mine."
        assert not harness.agent.briefers


BRIEFERS = """
import asyncio
from offhook import Skill

class Quick(Skill):
    async def briefing(self, call):
        return f'Hello "{call.caller}" ${{envs.key}} {await self.data.get("n", 0)}'

class Slow(Skill):
    async def briefing(self, call):
        await asyncio.sleep(60)

class Broken(Skill):
    def briefing(self, call):
        raise RuntimeError
"""


@pytest.mark.parametrize("prompt", ["Hi.", "[{title: Role, body: Hi.}]"])
def test_a_call_is_answered_with_the_briefings_that_are_ready_in_time(serve, prompt):
    yaml = f"prompt: {prompt}\nskills: [slow, broken, quick]"
    phone = serve(yaml, files={"skills/briefers.py": BRIEFERS}).dial()
    assert_valid(phone.document)
    text = phone.ai["prompt"].get("text") or phone.ai["prompt"]["pom"][-1]["body"]
    assert text.endswith('Hello "+12025550143" $ {envs.key} 0')
