import re

import pytest

import offhook
from offhook import Harness, SkillRegistry
from offhook.config.agent import AgentConfig
from offhook.config.environment import Settings
from offhook.config.yaml import parse
from tests.docs import reference
from tests.support.manual import assert_commands_hold, save_examples
from tests.support.server import ROOT, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    """The page's examples. One with a title is run by the tests of what it shows."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(page, "yaml"))
    ],
)
async def test_a_yaml_example_loads(example, tmp_path):
    env = {
        name: "http://127.0.0.1:9" if name.endswith(("_URL", "_API")) else "a-dummy-value"
        for name in re.findall(r"\$\{([A-Z_]+)\}", example)
    }
    whole = example if re.search("^prompt:", example, re.MULTILINE) else f"prompt: Hi.\n{example}"
    async with Harness(config=write(tmp_path / "agent.yaml", whole), env=env) as harness:
        assert harness.agent.prompt


@pytest.mark.parametrize(
    "name",
    [
        *("appointments", "collecting-details", "configuration", "custom-tools", "lookup"),
        *("many-businesses", "mcp", "on-demand", "opening-hours", "orders", "prompts"),
        *("from-the-sdk", "python", "rehearsing", "templates"),
    ],
)
def test_a_pages_commands_print_what_it_shows(name, tmp_path):
    save_examples(f"{name}.md", tmp_path)
    assert_commands_hold(f"{name}.md", tmp_path)


async def test_the_example_of_an_urgent_message_alerts_staff(tmp_path):
    save_examples("inbox.md", tmp_path)
    async with Harness(config=tmp_path / "agent.yaml", env={}) as harness:
        await harness.call("take_message", name="Ann", message="It hurts.", urgent=True)
        assert [(e.type, e.data["urgent"]) for e in harness.events] == [("message.taken", True)]


async def test_the_python_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "guide"}
    for example in blocks(ROOT / "docs/python.md", "python.*?"):
        exec(compile(example, "python.md", "exec"), names)
    await names["test_an_order_is_placed_once"]()
    async with names["app"].router.lifespan_context(names["app"]):
        await names["change_skills"]()


async def test_the_guide_to_data_and_jobs_runs():
    names = {"__name__": "guide"}
    for example in blocks(ROOT / "docs/data-and-jobs.md", "python.*?"):
        exec(compile(example, "data-and-jobs.md", "exec"), names)
    await names["test_a_caller_is_thanked_an_hour_later"]()


async def test_the_starters_drop_in_example_runs(tmp_path):
    [example] = blocks(ROOT / "config/skills/README.md", "python")
    write(tmp_path / "skills/greeting.py", example)
    async with Harness(
        config=write(tmp_path / "a.yaml", "prompt: a\nskills: [greeting]")
    ) as harness:
        assert (await harness.call("greet", name="Ann")).response == "Hello, Ann!"


def test_the_skills_reference_is_current():
    assert reference.PAGE.read_text() == reference.generate(), "run: make docs"


def test_the_default_config_lists_every_built_in():
    listed = parse((ROOT / "config/agent.yaml").read_bytes()).data()["skills"]
    assert sorted(listed) == list(SkillRegistry())


def test_every_top_level_key_and_variable_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    variables = [field.alias for field in Settings.model_fields.values() if field.alias]
    assert not [name for name in (*AgentConfig.model_fields, *variables) if name not in page]


def test_the_public_api_is_exactly_what_the_guide_lists():
    table = (ROOT / "docs/python.md").read_text().partition("| Purpose | Names |")[2]
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(offhook.__all__)
    assert all(getattr(offhook, name) for name in offhook.__all__)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme]
