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


def answer(prose, **outcomes):
    return {"raw": f"{prose}\n```json\n{json.dumps(outcomes)}\n```", "parsed": [outcomes]}


def test_outcomes_are_asked_for_checked_kept_filtered_and_exported(serve, database_env):
    server = serve(YAML, env=database_env)
    booked, unfit, silent = (server.dial(call_id=id) for id in ("booked", "unfit", "silent"))
    asked = booked.ai["post_prompt"]["text"]
    assert asked.startswith("Summarize the call")
    assert '"booked" (true or false): Whether an appointment was made' in asked
    assert '"mood" (one of "good", "neutral", "bad")' in asked

    given = {"booked": "Yes", "mood": "Good", "balance": -5, "topics": ["Fees", "Parking"]}
    booked.report(post_prompt_data=answer("Ann booked.", **given, extra=1))
    unfit.report(post_prompt_data=answer("Ben rang.", booked="maybe", mood="ecstatic", day=[1]))
    silent.report(post_prompt_data={})
    records = {
        r["call_id"]: r for r in map(json.loads, server.cli("calls", "export").stdout.splitlines())
    }
    assert records["booked"]["outcomes"] == EMPTY | given | {"booked": True, "mood": "good"}
    assert (records["booked"]["prose"], records["booked"]["summary_data"]) == (
        "Ann booked.",
        {"extra": 1},
    )
    assert records["unfit"]["outcomes"] == records["silent"]["outcomes"] == EMPTY
    assert (records["unfit"]["summary"], records["unfit"]["summary_data"]) == ("Ben rang.", None)

    wanted = "--outcome", "booked=yes", "--outcome", "topics=parking"
    exported = server.cli("calls", "export", "--format", "csv", *wanted).stdout
    [row] = csv.DictReader(io.StringIO(exported.removeprefix("\ufeff")))
    assert [row[f"outcomes.{name}"] for name in ("booked", "balance", "day")] == ["true", "-5", ""]
    listed = json.loads(server.cli("calls", "list", "--json", "--outcome", "mood=").stdout)
    assert {call["call_id"] for call in listed} == {"unfit", "silent"}
    shown = server.cli("calls", "show", "booked").stdout  # The mail has the same text.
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
