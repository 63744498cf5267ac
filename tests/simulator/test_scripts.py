"""The simulator follows a reply's script, with the far ends that the test gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import Event, Harness, Skill, SwaigFunctionResult, on, tool
from offhook.simulator.conditions import CannotFollow, holds
from offhook.simulator.far_ends import FarEnds, Phone

ANA, BEN = "+12025550111", "+12025550112"
CONFIRM = [
    {"prompt": {"play": "say:Press 1."}},
    {"cond": [{"when": "vars.prompt_value != '1'", "then": [{"hangup": {}}]}]},
]
VOICEMAIL = [{"play": "say:Leave a message."}, {"record": {}}, {"set": {"ai_response": "Left."}}]


class Desk(Skill):
    def __init__(self, *verbs):
        super().__init__()
        self.verbs, self.completed = verbs, []

    @tool
    async def act(self) -> SwaigFunctionResult:
        result = SwaigFunctionResult("Acting.")
        return result.swml(self.verbs) if self.verbs else result.pay("https://example.com/pay")

    @on("call.completed")
    async def note(self, event: Event) -> None:
        self.completed.append(event.data)

    def briefing(self, call):
        return f"The caller is {call.caller}."


async def played(verbs, **far_ends):
    async with Harness(Desk(*verbs)) as harness:
        harness.conversation.far_ends = FarEnds(**far_ends)
        await harness.call("act")
        return harness.conversation


def ringing(how):
    after = {"variable": "connect_result", "case": {"connected": ["hangup"]}, "default": VOICEMAIL}
    return [{"connect": {how: [{"to": ANA}, {"to": BEN}], "confirm": CONFIRM}}, {"switch": after}]


@pytest.mark.parametrize(
    ("how", "far_ends", "results", "ended"),
    [
        ("serial", {}, ["connected"], "transfer"),
        ("parallel", {}, ["connected", "cancelled"], "transfer"),
        ("serial", {"phones": {ANA: Phone(answers=False)}}, ["no_answer", "connected"], "transfer"),
        ("parallel", {"phones": {ANA: Phone(presses="")}}, ["declined", "connected"], "transfer"),
        ("serial", {"presses": "2"}, ["declined", "declined"], None),
        ("serial", {"presses": "2", "after_declining": "failed"}, ["declined"], None),
        ("serial", {"presses": "2", "after_declining": "connected"}, ["declined"], "hangup"),
        ("serial", {"caller_hangs_up_during": "connect"}, ["cancelled"], "caller_hangup"),
    ],
)
async def test_each_phone_does_as_the_test_says(how, far_ends, results, ended):
    call = await played(ringing(how), **far_ends)
    assert [done.result for done in call.platform_events if done.verb == "connect"] == results
    assert (call.ended, call.told) == (ended, "" if ended else "Left.")


async def test_a_whisper_is_heard_only_by_whoever_answers():
    call = await played(ringing("serial"))
    assert [(h.party, h.speech) for h in call.platform_events if h.speech] == [(ANA, "Press 1.")]


async def test_the_model_hears_how_a_payment_ended():
    assert "validation-error" in (await played([], pay_result="validation-error")).told


async def test_a_loop_runs_as_often_as_it_may():
    call = await played([{"label": "a"}, {"play": "say:Hi"}, {"goto": {"label": "a", "max": 2}}])
    assert [done.speech for done in call.platform_events] == ["Hi"] * 3


async def test_javascript_that_cannot_be_followed_is_named_and_not_guessed():
    call = await played([{"cond": [{"when": "a.trim()", "then": []}, {"else": ["hangup"]}]}])
    assert ([done.verb for done in call.platform_events], call.ended) == (["unknown"], None)


async def test_ending_a_call_reports_what_its_scripts_did():
    async with Harness(desk := Desk({"record": {}}), config={"hooks": {"summary": "act"}}) as h:
        await h.call("act")
        assert list(await h.end_call("They left a message.")) == ["summary"]
        assert (await h.conversation.use("act")).status == "unavailable"
    [record] = desk.completed
    assert (record["summary"], record["caller"]) == ("They left a message.", "+12025550143")


@pytest.mark.parametrize("prompt", ["Be kind.", [{"title": "Manner", "bullets": ["Be kind."]}]])
async def test_the_prompt_is_the_fetched_one_with_its_briefing(prompt):
    async with Harness(Desk(), config={"prompt": prompt, "greeting": "Hello."}) as harness:
        await (call := harness.conversation).answer()
        assert "Be kind." in call.prompt
        assert call.prompt.endswith("## This call\n\nThe caller is +12025550143.")
        assert call.greeting == "Hello."


async def test_a_step_falls_back_on_its_contexts_moves():
    steps = [{"name": name, "text": name} for name in "abc"]
    first = {"steps": steps, "initial_step": "b", "valid_steps": ["a"], "valid_contexts": ["two"]}
    async with Harness(config={"contexts": {"one": first, "two": {"steps": steps[2:]}}}) as harness:
        call = harness.conversation
        assert call.step.name == "b"
        assert (await call.use("next_step", {"step": "c"})).status == "invalid"
        assert (await call.use("next_step")).response == "Moved to a."
        assert (await call.use("change_context")).response == "Moved to two."


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("a == 1", True), ("a === 1", False), ("!b && (a > 0 || b)", True), ("b != '!x'", True)],
)
def test_conditions_compare_as_javascript_does(condition, expected):
    assert holds(condition, {"a": "1"}) is expected


@given(st.text("av01é.'\"()[]!=&|<> \n\0", max_size=12))
def test_any_condition_is_judged_or_refused(condition):
    try:
        assert holds(condition, {"a": "1"}) in (True, False)
    except CannotFollow as error:
        assert condition in str(error)
