import asyncio
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import ConfigError, Harness, Playbook, PromptSection, Skill, SkillSet, ToolError, tool
from offhook.loading.playbooks.library import BYTES_PER_TOKEN, PlaybookLibrary
from offhook.protocol.prompt import as_markdown
from tests.support.oracle import ai_of, assert_valid, document_of

TRIAGE = {"name": "triage", "description": "Sort calls", "instructions": "Ask what hurts."}


class Billing(Skill):
    """Looks up invoices."""

    @tool
    async def balance(self) -> str:
        return "Ten dollars."

    @tool(active=False)
    async def waive(self) -> str:
        return "Waived."

    def prompt_sections(self):
        return [PromptSection(title="Billing", body="Never guess an amount.")]


async def test_a_lazy_skill_is_only_listed_in_the_prompt():
    async with Harness(Billing(lazy=True)) as h:
        assert "- billing: Looks up invoices. Tools: balance." in h.agent.prompt
        assert "Never guess" not in str(document_of(h.agent))


async def test_a_lazy_skills_tools_are_inactive_until_it_is_loaded():
    async with Harness(Billing(lazy=True)) as h:
        assert list(h.conversation.active_tools) == ["load_skill"]
        assert (await h.call("balance")).status == "unavailable"


async def test_loading_a_skill_gives_its_prompt_and_its_active_tools():
    async with Harness(Billing(lazy=True)) as h:
        loaded = await h.call("load_skill", name="billing")
        assert "Never guess an amount." in loaded.response
        assert loaded.actions == [{"toggle_functions": [{"function": "balance", "active": True}]}]
        assert (await h.call("balance")).response == "Ten dollars."
        assert (await h.call("waive")).status == "unavailable"


async def test_a_skill_is_loaded_for_one_call_only():
    async with Harness(Billing(lazy=True)) as h:
        await h.call("load_skill", name="billing")
        assert "balance" not in h.new_call().active_tools


async def test_a_playbook_and_a_lazy_skill_of_one_name_load_together():
    playbook = TRIAGE | {"name": "billing"}
    async with Harness(Billing(lazy=True), config={"skill_sets": [playbook]}) as h:
        assert h.agent.prompt.endswith("\n\n- billing: Sort calls")
        loaded = await h.call("load_skill", name="billing")
        assert loaded.response.startswith("Ask what hurts.\n\n## Billing")
        assert (await h.call("balance")).ok


def test_any_replica_can_load_and_then_run_a_lazy_tool(serve):
    yaml = "prompt: Hi\nskills:\n  math: {lazy: true, prefix: sum, description: Arithmetic}\n"
    first, second = serve(yaml), serve()
    phone = first.dial()
    assert_valid(phone.document)
    assert phone.tools["sum_calculate"]["active"] is False
    assert len({function["meta_data_token"] for function in phone.tools.values()}) == 1
    toggles = phone.call("load_skill", name="math", via=second)["action"][0]["toggle_functions"]
    assert toggles == [{"function": "sum_calculate", "active": True}]
    assert "42" in phone.says("sum_calculate", expression="6*7")


def flow(**functions):
    steps = [{"name": name, "text": "-", "functions": f} for name, f in functions.items()]
    return {"contexts": {"default": {"steps": steps}}}


def lists(agent):
    steps = ai_of(document_of(agent))["prompt"]["contexts"]["default"]["steps"]
    return [step.get("functions") for step in steps]


async def test_playbooks_can_be_loaded_in_any_step_that_has_tools():
    config = flow(a=["balance"], b=[], c=None) | {"skill_sets": [TRIAGE]}
    async with Harness(Billing(), config=config) as h:
        assert_valid(document_of(h.agent))
        assert lists(h.agent) == [["balance", "load_skill", "skill_reference"], [], None]
        assert (await h.call("load_skill", name="triage")).ok


async def test_a_step_is_never_opened_to_lazy_tools_that_it_leaves_out():
    config = flow(a=["calculate"], b=["load_skill"], c=["balance"], d=["calculate"])
    async with Harness(Billing(lazy=True), config=config | {"skills": ["math"]}) as h:
        assert lists(h.agent)[:3] == [["calculate"], ["load_skill"], ["balance", "load_skill"]]
        assert (await h.call("load_skill", name="billing")).status == "unavailable"
        h.conversation.enter_step("b")
        assert not (await h.call("balance")).ok
        await h.call("load_skill", name="billing")
        assert (await h.call("balance")).ok
        h.conversation.enter_step("d")
        assert list(h.conversation.active_tools) == ["calculate"]


async def test_a_step_that_cannot_load_its_lazy_tools_instructions_gets_a_warning():
    config = flow(a=["balance"]) | {"skills": {"math": {"lazy": True}}}
    async with Harness(Billing(lazy=True), config=config) as h:
        assert "add load_skill to the list" in str(h.agent.warnings[0])


async def test_both_tools_can_be_renamed():
    names = {"tool_name": "skill", "reference_tool_name": "read"}
    playbook = TRIAGE | {"references": {"a.md": "Alpha"}}
    async with Harness(config={"skill_sets": playbook, "on_demand": names}) as h:
        assert (h.agent.loader, list(h.agent.tools)) == ("skill", ["skill", "read"])
        assert "call skill with" in h.agent.prompt
        assert "with read when" in (await h.call("skill", name="triage")).response
        assert (await h.call("read", name="triage", path="a.md")).response == "Alpha"


async def test_the_loader_cannot_take_another_tools_name():
    with pytest.raises(ConfigError, match='billing also has a tool "balance"'):
        config = {"on_demand": {"tool_name": "balance"}}
        await Harness(Billing(lazy=True), config=config).__aenter__()


@pytest.mark.parametrize("count", [200, 2_000])
async def test_a_skill_that_does_not_fit_the_budget_is_still_reachable(count):
    many = [Playbook(f"topic-{n}", "Help with a request. " * 9, "-") for n in range(count)]
    last = Playbook("zoo", "When a caller asks about parking giraffes. " * 9, "Use level two.")
    async with Harness(SkillSet(playbooks=[*many, last])) as h:
        assert 9_500 < len(h.agent.prompt) <= 2_560 * BYTES_PER_TOKEN + len("-\n\n")
        assert "giraffes" not in h.agent.prompt
        assert ("- zoo" in h.agent.prompt) == (count == 200)
        found = await h.call("load_skill", name="a giraffe request")
        assert found.response.splitlines()[1].startswith("- zoo: ")
        assert (await h.call("load_skill", name="zoo")).response == "Use level two."


@given(st.lists(st.text(min_size=1, max_size=400).filter(str.strip)), st.integers(100, 400))
def test_the_list_never_exceeds_its_budget(texts, budget):
    source = SkillSet()
    source.playbooks = {text: Playbook(text, text * 9, "-") for text in texts}
    section = PlaybookLibrary([source], []).section("x" * 64, budget)
    assert len(as_markdown([section]).encode()) <= budget * BYTES_PER_TOKEN


async def test_resources_are_resolved_at_each_load_and_not_before():
    counter = itertools.count(1)

    async def brief():
        return f"Brief {next(counter)}"

    resources = {"style": "Plain.", "sync": lambda: "Fresh.", "async": brief}
    async with Harness(SkillSet(playbooks=[Playbook("r", "-", lambda: "Go.", resources)])) as h:
        for number in (1, 2):
            assert (await h.call("load_skill", name="r")).response == (
                "Go.\n\n## Resources\n\n### style\n\nPlain.\n\n### sync\n\nFresh."
                f"\n\n### async\n\nBrief {number}"
            )


async def test_a_load_that_fails_switches_nothing_on():
    def down():
        raise ToolError("The wiki is down.")

    playbooks = SkillSet(playbooks=[Playbook("billing", "-", "Go.", {"wiki": down})])
    async with Harness(Billing(lazy=True), playbooks) as h:
        loaded = await h.call("load_skill", name="billing")
        assert (loaded.response, loaded.actions) == ("The wiki is down.", [])


async def test_a_manual_set_changes_only_when_it_is_refreshed():
    shelf = [Playbook("old", "-", "Old.")]
    playbooks = SkillSet(playbooks=lambda: shelf, refresh="manual", refresh_seconds=0.01)
    async with Harness(config={"skill_sets": [playbooks, SkillSet()]}) as h:
        shelf[0] = Playbook("new", "-", "New.")
        await asyncio.sleep(0.05)
        assert (await h.call("load_skill", name="old")).ok
        await playbooks.refresh()
        await h.host.settle()
        assert (await h.call("load_skill", name="new")).ok
        assert "old" not in h.agent.prompt


async def test_an_automatic_set_follows_its_loader_through_a_failure():
    answers = itertools.chain(["one", None], itertools.repeat("two"))

    async def load():
        yield Playbook(next(answers), "-", "Go.")

    async with Harness(SkillSet(playbooks=load, refresh_seconds=0.01)) as h, asyncio.timeout(20):
        while "- two" not in h.agent.prompt:
            await asyncio.sleep(0.01)
        assert (await h.call("load_skill", name="two")).ok


async def test_a_set_whose_setup_skips_the_base_class_is_told_so():
    class Forgetful(SkillSet):
        async def setup(self):
            pass

    with pytest.raises(ConfigError, match=r"await super\(\).setup\(\)"):
        await Harness(Forgetful()).__aenter__()


async def test_a_rebuild_is_not_held_up_by_a_bad_edit(tmp_path):
    (file := tmp_path / "agent.yaml").write_text("prompt: Hi")
    shelf = []
    async with Harness(playbooks := SkillSet(playbooks=lambda: shelf), config=file) as h:
        file.write_text("prompt: [")
        shelf.append(Playbook("late", "-", "Go."))
        await playbooks.refresh()
        await h.host.settle()
        assert "- late" in h.agent.prompt
