import csv
import hashlib
import io
import json
import subprocess
import sys
from datetime import datetime

import pytest
import yaml

from offhook import Harness
from offhook.config.agent import AgentConfig
from offhook.config.outcomes import read_outcomes
from offhook.config.problems import ConfigError
from tests.support.server import write
from tests.support.waiting import wait_for

YAML = """
prompt: Hello.
outcomes:
  booked: {type: yes_no, description: Whether an appointment was made}
  mood: {type: choice, choices: [good, neutral, bad]}
  balance: number
  topics: {type: list}
  day: date
"""
EMPTY = dict.fromkeys(["booked", "mood", "balance", "topics", "day"])
GIVEN = {"booked": "Yes", "mood": "Good", "balance": -5, "topics": ["Fees", "Parking"]}


def answer(prose, **outcomes):
    return {"raw": f"{prose}\n```json\n{json.dumps(outcomes)}\n```", "parsed": [outcomes]}


@pytest.fixture
def reported(serve, database_env):
    """This server has three calls, whose outcomes are good, unfit and missing."""
    server = serve(YAML, env=database_env)
    booked, unfit, silent = (server.dial(call_id=id) for id in ("booked", "unfit", "silent"))
    booked.report(post_prompt_data=answer("Ann booked.", **GIVEN, extra=1))
    unfit.report(post_prompt_data=answer("Ben rang.", booked="maybe", mood="ecstatic", day=[1]))
    silent.report(post_prompt_data={})
    return server


def test_the_post_prompt_asks_for_each_outcome(serve):
    asked = serve(YAML).dial().ai["post_prompt"]["text"]
    assert asked.startswith("Summarize the call")
    assert '"booked" (true or false): Whether an appointment was made' in asked
    assert '"mood" (one of "good", "neutral", "bad")' in asked


def test_a_record_keeps_only_the_outcomes_that_fit_their_type(reported):
    exported = reported.cli("calls", "export").stdout.splitlines()
    records = {record["call_id"]: record for record in map(json.loads, exported)}
    booked, unfit = records["booked"], records["unfit"]
    assert booked["outcomes"] == EMPTY | GIVEN | {"booked": True, "mood": "good"}
    assert (booked["prose"], booked["summary_data"]) == ("Ann booked.", {"extra": 1})
    assert unfit["outcomes"] == records["silent"]["outcomes"] == EMPTY
    assert (unfit["summary"], unfit["summary_data"]) == ("Ben rang.", None)


def test_an_export_is_filtered_by_outcomes_and_has_a_column_for_each(reported):
    wanted = "--outcome", "booked=yes", "--outcome", "topics=parking"
    exported = reported.cli("calls", "export", "--format", "csv", *wanted).stdout
    [row] = csv.DictReader(io.StringIO(exported.removeprefix("\ufeff")))
    assert [row[f"outcomes.{name}"] for name in ("booked", "balance", "day")] == ["true", "-5", ""]


def test_an_empty_filter_finds_the_calls_without_that_outcome(reported):
    listed = json.loads(reported.cli("calls", "list", "--json", "--outcome", "mood=").stdout)
    assert {call["call_id"] for call in listed} == {"unfit", "silent"}


def test_a_record_as_text_lists_its_outcomes(reported):
    shown = reported.cli("calls", "show", "booked").stdout  # The mail has the same text.
    assert "Outcomes\n  booked: yes\n  mood: good\n  balance: -5\n  topics: Fees, Parking" in shown


def test_a_record_names_the_config_that_took_the_call_and_not_a_later_one(serve, tmp_path):
    server = serve("prompt: First.")
    phone = server.dial()
    write(tmp_path / "agent.yaml", "prompt: Second.")
    wait_for(lambda: "Second" in str(server.dial().ai["prompt"]))
    phone.report()
    record = server.record(phone.call_id)
    assert record["config_version"] == hashlib.sha256(b"prompt: First.").hexdigest()[:12]
    assert record["usage"]["input_tokens"] > 0


@pytest.mark.parametrize(
    "given", [None, "", "unknown", "null", "N/A", {"a": 1}, [[]], "probably", 2]
)
def test_an_unclear_answer_is_never_guessed(given):
    outcomes = AgentConfig.model_validate(yaml.safe_load(YAML)).outcomes
    values = read_outcomes(outcomes, dict.fromkeys(EMPTY, given), "US", datetime.now)
    assert (values["booked"], values["mood"]) == (None, None)


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ("{type: choice}", 'needs "choices"'),
        ("{type: bolean}", "boolean"),
        ("{descripton: Hi}", '"description"'),
        ("{type: number, minimum: 5, maximum: 1}", "above the maximum"),
        ("{sensitive: true}", 'cannot be "sensitive"'),
    ],
)
async def test_a_mistaken_outcome_is_a_load_error_on_its_line(outcome, message, tmp_path):
    file = write(tmp_path / "agent.yaml", f"prompt: Hi.\noutcomes:\n  a: text\n  b: {outcome}")
    with pytest.raises(ConfigError, match=f"(?s):4: .*{message}"):
        async with Harness(config=file):
            pass


def test_an_agent_without_outcomes_does_not_import_the_field_types():
    program = """if True:
        import sys, offhook.runtime, offhook.calls.reports
        offhook.config.agent.AgentConfig(prompt="Hi.", outcomes=None)
        sys.exit("offhook.skill.fields" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
