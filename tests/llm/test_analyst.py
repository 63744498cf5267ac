"""The data analyst, in Python and as the example in config/examples."""

import json
import subprocess
import sys

from offhook import create_agent
from tests.fakes.models import KEY, use
from tests.support.server import ROOT, clean_env

EXAMPLE = ROOT / "config/examples/analyst"


def analyse(fake, path):
    options = ["--model", fake.model, "--base-url", fake.base_url]
    command = [sys.executable, EXAMPLE / "analyse.py", path, "Which region leads?", *options]
    env = clean_env({"OPENAI_API_KEY": KEY})
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


async def test_tools_read_all_of_a_table_that_the_model_sees_the_start_of(provider):
    provider.replies = [
        use("csv_parse", csv="sales"),
        [use("statistics", column="revenue"), use("generate_chart", x="name", y="revenue")],
        use("markdown_table", limit=3),
        "Alpha leads.",
    ]
    tools = ["csv_parse", "statistics", "generate_chart", "markdown_table"]
    handler = create_agent(tools=tools, env={}, **provider.options).build()
    output = await handler({"data": {"sales": "name,revenue\n" + "Alpha,5\nBeta,2\n" * 10_000}})
    assert (output.success, output.message) == (True, "Alpha leads.")
    assert output.tool_calls[1].result["sum"] == 70_000
    assert [made.name for made in output.artifacts] == ["chart.png", "table.md"]
    assert max(len(seen.body) for seen in provider.requests) < 20_000


def test_the_example_saves_what_the_analyst_made(model, tmp_path):
    model.replies = [
        use("statistics", column="revenue"),
        [use("generate_chart", x=x, y="revenue") for x in ("region", "month")],
        "North leads.",
    ]
    done = analyse(model, EXAMPLE / "sales.csv")
    assert (done.returncode, done.stderr) == (0, "")
    assert "North leads." in done.stdout
    assert json.loads(model.asked[1].fresh[0])["sum"] == 109_972.5
    saved = {path.name: path.read_bytes()[:4] for path in tmp_path.glob("analysis-*/*")}
    assert saved == {"chart.png": b"\x89PNG", "2-chart.png": b"\x89PNG"}


def test_the_example_names_a_wrong_encoding(model, tmp_path):
    (tmp_path / "old.csv").write_text("name,n\nCafé,1\n", encoding="cp1252")
    assert analyse(model, "old.csv").stderr == "old.csv is not UTF-8. Save it as CSV in UTF-8.\n"
