import os
import subprocess
import sys

import pytest

from offhook import ConfigError, Harness
from tests.support.oracle import assert_valid, document_of
from tests.support.playbooks import write_playbook
from tests.support.server import write
from tests.support.waiting import wait_for


@pytest.fixture
def books(tmp_path):
    folder = tmp_path / "playbooks"
    write_playbook(folder, "refunds", "Use when: money back", "Ask for the order number.")
    write(folder / "refunds/references/policy.md", "Thirty days.")
    return folder


def agent(*sets, **more):
    return Harness(config={"skill_sets": list(sets), **more}, env={})


async def test_the_prompt_has_names_and_descriptions_and_the_tool_has_the_rest(books):
    async with agent(books) as h:
        assert "- refunds: Use when: money back" in h.agent.prompt
        assert "order number" not in str(document_of(h.agent))
        assert_valid(document_of(h.agent))
        assert not h.agent.warnings
        loaded = await h.call("load_skill", name="Refunds ")
        assert loaded.response.startswith("Ask for the order number.")
        assert "references/policy.md" in loaded.response
        assert "Thirty" not in loaded.response
        for path in ("references/policy.md", "policy.md", "./references/policy.md"):
            read = await h.call("skill_reference", name="refunds", path=path)
            assert read.response == "Thirty days."


async def test_one_bad_file_is_reported_and_costs_only_itself(books):
    write(books / "broken/SKILL.md", "---\nname: broken\ndescription: [open\n---\nx")
    write(books / "vague/SKILL.md", "---\nname: vague\n---\nx")
    write(books / "twin/SKILL.md", "---\nname: refunds\ndescription: Twin\n---\nx")
    write(books / "staff/SKILL.md", "---\ndescription: x\ndisable-model-invocation: true\n---\nx")
    write(books / "unnamed/skill.md", "---\ndescription: Named by its folder\n---\nx")
    write(books / "README.md", "Not a skill.")
    async with agent(books) as h:
        listed = [line.split(":")[0] for line in h.agent.prompt.splitlines() if line[:2] == "- "]
        warnings = "\n".join(map(str, h.agent.warnings))
    assert listed == ["- refunds", "- unnamed"]
    assert "broken/SKILL.md:3 is left out" in warnings
    assert all(f"{name}/SKILL.md is left out" in warnings for name in ("vague", "twin", "staff"))


async def test_only_a_skills_own_indexed_files_are_served(books, tmp_path):
    private = write(tmp_path / "private/notes.md", "PRIVATE")
    write_playbook(books, "other")
    write_playbook(books, "linked")
    (books / "linked/references").symlink_to(private.parent)
    references = books / "refunds/references"
    for path in ("notes.md", "references/run.py", "references/.a.md"):
        write(books / "refunds" / path, "PRIVATE")
    write(books / "other/references/a.md", "PRIVATE")
    (references / "out.md").symlink_to(private)
    (references / "code.md").symlink_to(references / "run.py")
    (references / "folder").symlink_to(private.parent)
    os.mkfifo(references / "pipe.md")
    async with agent({"directory": books, "refresh": "manual"}) as h:
        (references / "policy.md").unlink()
        (references / "policy.md").symlink_to(private)
        paths = (
            *("../../other/references/a.md", "a.md", "../notes.md", "notes.md", str(private)),
            *("run.py", ".a.md", "out.md", "code.md", "folder/notes.md", "pipe.md", "policy.md"),
        )
        for name, path in [*(("refunds", path) for path in paths), ("linked", "notes.md")]:
            read = await h.call("skill_reference", name=name, path=path)
            assert (read.status, "PRIVATE" in read.response) == ("failed", False), path


async def test_the_allowed_extensions_can_be_chosen(books):
    write(books / "refunds/references/deep/Fees.CSV", "late,5")
    async with agent({"directory": books, "reference_extensions": "csv"}) as h:
        read = await h.call("skill_reference", name="refunds", path="deep/Fees.CSV")
        assert read.response == "late,5"
        assert not (await h.call("skill_reference", name="refunds", path="policy.md")).ok


async def test_long_instructions_arrive_whole(books):
    write_playbook(books, "long", body=(body := "A sentence. " * 20_000 + "The end."))
    async with agent(books) as h:
        assert (await h.call("load_skill", name="long")).response == body


async def test_a_playbooks_text_is_never_expanded_by_the_platform(books):
    write_playbook(books, "sly", "See ${envs.x}", "Say %{envs.x}")
    async with agent(books) as h:
        assert "$ {envs.x}" in h.agent.prompt
        assert (await h.call("load_skill", name="sly")).response == "Say % {envs.x}"


async def test_the_higher_priority_wins_and_then_the_earlier_set(books):
    def inline(text, **more):
        return {"name": "refunds", "description": text, "instructions": text, **more}

    for sets, winner in (
        ([books, inline("Second")], "Ask for"),
        ([inline("First"), books, inline("Third")], "First"),
        ([books, inline("Higher", priority=1)], "Higher"),
    ):
        async with agent(*sets) as h:
            assert h.agent.prompt.count("- refunds") == 1
            assert (await h.call("load_skill", name="refunds")).response.startswith(winner)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{directory: nowhere}", "nowhere: No such file"),
        ("{directry: a}", 'did you mean "directory"'),
        ("{directory: ., repo: a/b}", "exactly one of"),
        ("{directory: ., ref: main}", '"ref" does not go with "directory"'),
        ("{name: a, description: b}", 'needs "instructions"'),
        *(
            (f"{{repo: '{repo}'}}", "should be owner/repo")
            for repo in ("acme", "a/b/c", "a/..", "../b", "https://github.com/a/b", "a/b?x", "a/")
        ),
    ],
)
async def test_a_faulty_set_is_a_load_error_at_its_line(tmp_path, entry, words):
    file = write(tmp_path / "agent.yaml", f"prompt: Hi\nskill_sets:\n  - {entry}\n")
    with pytest.raises(ConfigError, match=f"agent.yaml:3: .*{words}"):
        await Harness(config=file, env={}).__aenter__()


def test_edits_reload_by_themselves_unless_refresh_is_manual(serve, books, tmp_path):
    write_playbook(tmp_path / "held", "held", body="Before.")
    yaml = "prompt: Hi\nskill_sets: [playbooks, {directory: held, refresh: manual}]\n"
    server = serve(yaml)
    phone = server.dial()
    write_playbook(tmp_path / "held", "held", body="After.")
    write_playbook(books, "refunds", body="Edited.")
    write_playbook(books, "added", "Brand new")
    wait_for(lambda: "added: Brand new" in server.dial().ai["prompt"]["text"])
    assert phone.says("load_skill", name="refunds").startswith("Edited.")
    assert phone.says("load_skill", name="held") == "Before."
    (tmp_path / "agent.yaml").touch()
    wait_for(lambda: phone.says("load_skill", name="held") == "After.")


def test_an_agent_with_nothing_on_demand_imports_none_of_it():
    script = """
import asyncio, sys, offhook
async def main():
    async with offhook.Harness(config={"skills": ["math"]}) as h:
        print(h.agent.loader, list(h.agent.tools), [m for m in sys.modules if "ondemand" in m])
asyncio.run(main())"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "None ['calculate'] []\n"


async def test_resources_may_be_a_list_of_names_and_contents():
    style = {"name": "style.md", "content": "Be plain."}
    async with agent(
        {"name": "a", "description": "d", "content": "Do.", "resources": [style]}
    ) as h:
        loaded = await h.call("load_skill", name="a")
    assert loaded.response == "Do.\n\n## Resources\n\n### style.md\n\nBe plain."


@pytest.mark.parametrize(
    ("entry", "place"),
    [
        ({"directory": ".", "instructions_budget": 500}, 'under "on_demand"'),
        ({"repo": "acme/style", "base_url": "https://own.example"}, 'under "github" or'),
    ],
)
async def test_a_misplaced_option_is_told_where_it_goes(entry, place):
    with pytest.raises(ConfigError, match=place):
        await agent(entry).__aenter__()


@pytest.mark.parametrize("twin", ["late_fees", "Late Fees"])
async def test_names_that_the_model_cannot_tell_apart_are_an_error(books, twin):
    write_playbook(books, "late-fees")
    write_playbook(books, twin)
    with pytest.raises(ConfigError, match="clash") as caught:
        await agent(books).__aenter__()
    assert all(f'"{name}"' in str(caught.value) for name in ("late-fees", twin))


@pytest.mark.parametrize(
    ("written", "file", "asked"),
    [
        ("See [the limits](limits.md).", "limits.md", "limits.md"),
        ("See [them](./more/limits.md#top 'Limits').", "more/limits.md", "./more/limits.md#top"),
        ("See [them](our%20limits.md).", "our limits.md", "our%20limits.md"),
        ("See [them](<our limits.md>).", "our limits.md", "our limits.md"),
        ("Read `limits.md` first.", "limits.md", "limits.md"),
        ("The rest is in limits.txt.", "limits.txt", "limits.txt"),
    ],
)
async def test_a_file_that_the_instructions_name_can_be_read(books, written, file, asked):
    write_playbook(books, "fees", body=written)
    write(books / "fees" / file, "Up to $500.")
    async with agent(books) as h:
        assert not h.agent.warnings
        assert (await h.call("skill_reference", name="fees", path=asked)).response == "Up to $500."


@pytest.mark.parametrize("path", ["missing.md", "../refunds/references/policy.md", ".git/a.md"])
async def test_a_link_that_cannot_be_followed_is_a_warning(books, path):
    write_playbook(books, "fees", body=f"See [this]({path}) and [that](https://example.com/a.md).")
    write(books / "fees/.git/a.md", "PRIVATE")
    async with agent(books) as h:
        [warning] = h.agent.warnings
        assert f"{path.lstrip('./')} is left out" in str(warning)
        assert not (await h.call("skill_reference", name="fees", path=path)).ok
