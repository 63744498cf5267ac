"""The examples in docs/python-agents.md, and the chat in docs/rehearsing.md."""

import re

from tests.docs.test_docs import blocks
from tests.fakes.models import KEY, use
from tests.support.manual import save_examples
from tests.support.server import ROOT, offhook

PAGE = ROOT / "docs/python-agents.md"


async def test_the_python_examples_run(claude, monkeypatch):
    for name, value in variables(claude).items():
        monkeypatch.setenv(name, value)
    names = {"__name__": "page"}
    for example in blocks(PAGE, "python"):
        exec(compile(example, PAGE.name, "exec"), names)
    claude.replies = [use("stock", item="bolts"), "Forty.", use("stock", item="nuts"), "None."]
    assert await names["converse"]() == "None."
    assert claude.asked[-1].results == ["40", "0"]
    claude.replies = [use("csv_parse"), use("statistics", column="revenue")]
    assert (await names["analyse"]()).tool_calls[1].result["sum"] == 155_000


def test_the_rehearsal_looks_as_shown(claude, tmp_path):
    save_examples("rehearsing.md", tmp_path)
    [chat] = blocks(ROOT / "docs/rehearsing.md", 'console title="With a key"')
    command, _, shown = chat.partition("\n")
    claude.replies = [use("calculate", expression="6*7"), "That makes 42."]
    typed = re.search("you> (.*)", shown)[1]
    done = offhook(*command.split()[2:], cwd=tmp_path, env=variables(claude), input=typed)
    assert re.sub(r"\d+ ms", "0 ms", done.stdout) == shown


def variables(fake):
    return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": fake.url}
