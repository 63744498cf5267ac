"""Runs the examples of the pages about templates, field types and the skill toolkit."""

import importlib
import json
import re

import pytest

from offhook.skill.templates import filters
from tests.docs.test_docs import blocks
from tests.support.custom_tools import run_tool, with_skills
from tests.support.server import ROOT

TEMPLATES = ROOT / "docs/templates.md"
TOOLKIT = ROOT / "docs/skill-toolkit.md"
DETAILS = ROOT / "docs/collecting-details.md"


def rows(page, header):
    table = page.read_text().partition(header)[2].partition("\n\n")[0]
    cells = [line[2:-2].split(" | ") for line in table.splitlines()[2:]]
    assert cells
    return [[cell.strip("`").replace("\\|", "|") for cell in row] for row in cells]


async def test_the_templates_give_what_the_table_says():
    result = re.search("With the result `(.*)`", TEMPLATES.read_text())[1]
    for template, gives in rows(TEMPLATES, "| Template | Gives |"):
        outcome = await run_tool(handler_code=f"return {result}", response=template)
        assert outcome.response == gives


def test_every_filter_and_method_is_listed():
    listed = set(re.findall(r"`(\w+)`", TEMPLATES.read_text()))
    assert {*filters.FILTERS, *filters.METHODS} - listed == {"count", "d", "e"}


async def test_what_callers_say_is_saved_as_the_table_says():
    for kind, said, value in rows(DETAILS, "| Type | The caller says | Saved |"):
        async with with_skills({"info_gatherer": {"fields": [{"name": "a", "type": kind}]}}) as h:
            await h.call("save_info", a=said)
            details = (await h.state()).get("gathered_info", {"a": "Asked again"})
        assert json.dumps(details["a"]).strip('"') == value


async def test_the_toolkits_examples_run():
    names = {"__name__": "toolkit"}
    for example in blocks(TOOLKIT, "python"):
        exec(compile(example, TOOLKIT.name, "exec"), names)
    await names["test_a_tour_must_end_by_closing_time"]()
    await names["test_the_operator_words_the_reply"]()


@pytest.mark.parametrize("name", ["fields", "hours", "templates"])
def test_a_packages_public_names_are_exactly_what_the_toolkit_lists(name):
    package = importlib.import_module(f"offhook.skill.{name}")
    listed = [n for row in rows(TOOLKIT, f"| From `{name}` |") for n in re.findall(r"\w+", row[0])]
    assert sorted(listed) == sorted(package.__all__)
    assert all(hasattr(package, public) for public in listed)
