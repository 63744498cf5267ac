import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from offhook import ConfigError, Harness, SkillRegistry
from offhook.config.environment import Settings, read_environment
from offhook.config.source import Source
from offhook.config.yaml import Node, YamlError, parse
from offhook.loading.blueprint_reader import read_blueprint
from offhook.skill.options import OptionsOrigin
from tests.loading.test_document import EVERYTHING
from tests.support import clinic
from tests.support.fuzz import mutations
from tests.support.server import ROOT, offhook, write


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def load(tmp_path, text, env=None):
    async with Harness(config=write(tmp_path / "agent.yaml", text), env=env or {}) as harness:
        return harness.agent


async def problems(tmp_path, text, env=None):
    with pytest.raises(ConfigError) as error:
        await load(tmp_path, text, env)
    return [str(problem) for problem in error.value.problems]


async def test_every_problem_is_reported_at_once_with_its_line(tmp_path):
    assert await problems(
        tmp_path,
        """\
        promt: Hi.
        timezone: America/Chicgo
        greeting: ${NOT_SET}
        params:
          end_of_speach_timeout: 700
          ai_volume: 99
        contexts:
          default:
            steps:
              - name: a
                text: A.
                functions: [tell_jok]
                valid_steps: [b]
                valid_contexts: [c]
        skills:
          joke:
          datetme:
          math: {timout: 3}
        """,
    ) == [
        'agent.yaml:1: the file needs "prompt"',
        'agent.yaml:1: unknown option "promt"; did you mean "prompt"?',
        'agent.yaml:2: timezone: unknown timezone "America/Chicgo";'
        ' did you mean "America/Chicago"?',
        "agent.yaml:3: NOT_SET is not set; set it, or write ${NOT_SET:-a default}",
        'agent.yaml:5: unknown option "end_of_speach_timeout" for params;'
        ' did you mean "end_of_speech_timeout"?',
        "agent.yaml:6: params.ai_volume: should be less than or equal to 50",
        'agent.yaml:12: step "a" names an unknown tool "tell_jok"; did you mean "tell_joke"?',
        'agent.yaml:13: step "a" names an unknown step "b"',
        'agent.yaml:14: step "a" names an unknown context "c"',
        'agent.yaml:17: unknown skill "datetme"; did you mean "datetime"?',
        'agent.yaml:18: unknown option "timout" for math; did you mean "timeout"?',
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "the file should hold options"),
        ("prompt: a\nprompt: b", '2: "prompt" is repeated from line 1'),
        ("prompt: a\nskills:\n\tmath:", "3: not valid YAML"),
        ("prompt: Note: be brief", "put quotes around text"),
        ("name:\xa0a\nprompt: b", "no-break spaces"),
        ("prompt: a\nskills:\n\xa0\xa0math:", "3: replace the no-break spaces"),
        ("```yaml\nprompt: a\n```", "remove the ``` lines"),
        ("prompt: {{ x }}", "put quotes around a value that starts with {{"),
        ("prompt: a\n---\nprompt: b", "3: a second document"),
        ("prompt: !!python/name:os.system", "tags are not supported"),
        ("prompt: [{title: A, body: One, two three}]", "text that contains a comma"),
        ("prompt: a\nskills: [math, math]", 'skill "math" is repeated'),
        ("prompt: a\nskills: {math: maybe}", "math: give true, false or options"),
        ("prompt: a\nskills: {math: , b: {use: math}}", 'b: math also has a tool "calculate"'),
        ("prompt: a\nhooks: {start: calculate}\nskills: [math]", 'requires "expression"'),
        ("prompt: a\nafter_ai: [hang_up]", 'did you mean "hangup"?'),
        ("prompt: a\ncontexts: {x: {steps: [{name: a, text: A}]}}", 'named "default"'),
        ("prompt: a\ngreeting: Café, Suite #200", '2: "#" would cut this text short'),
        ("\ufeffprompt: Press\r\n  key #1 now", '2: "#" would cut this text short'),
        ("prompt: {text: a, contexts: {}}", '"contexts" goes at the top level'),
        ("prompt: a\nparams: {local_tz: Amerca/Chicago}", 'did you mean "America/Chicago"?'),
        ("prompt: a\nparams: {hard_stop_time: 300}", "such as 30s, 5m or 1h30m"),
        ("prompt: a\nafter_ai:\n- record:\n    beep: maybe", "4: after_ai.record.beep: should"),
        ("prompt: " + "[" * 100_000, "nest"),
        ("prompt: " + "[" * 70 + "]" * 70, "nested more than 64"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "counting aliases",
        ),
        ("prompt: " + "x" * 9_000_000, "over the limit of 8 MiB"),
    ],
    ids=lambda value: value[:30],
)
async def test_a_mistake_is_named(tmp_path, text, expected):
    assert expected in "\n".join(await problems(tmp_path, text))


@pytest.mark.parametrize(
    ("skills", "on"),
    [
        ("[math, joke]", ["math", "joke"]),
        ("[math, {joke: {timeout: 2}}]", ["math", "joke"]),
        ("{math: yes, joke: off}", ["math"]),
        ("{math: , joke: {enabled: no, description: '${UNSET}'}}", ["math"]),
        ("{math: '${MATH:-true}', joke: {enabled: '${JOKES}'}}", ["math"]),
        ("", []),
    ],
)
async def test_skills_are_switched_in_any_usual_way(tmp_path, skills, on):
    agent = await load(tmp_path, f"prompt: a\nskills: {skills}", {"JOKES": "0"})
    assert list(agent.skills) == on


async def test_a_variables_value_is_never_parsed(tmp_path):
    value = 'x: [1, "${OTHER}\n'
    assert (await load(tmp_path, "prompt: ${A}", {"A": value})).config.prompt.text == value


async def test_anchors_merge_and_numbers_keep_their_spelling_as_text(tmp_path):
    text = (
        "prompt: 1.50\nskills:\n  math: &slow {timeout: 20}\n  joke: {<<: *slow, description: true}"
    )
    agent = await load(tmp_path, text)
    joke = agent.skills["joke"].config
    assert (agent.config.prompt.text, joke.timeout, joke.description) == ("1.50", 20, "true")


async def test_writes_need_global_data(tmp_path):
    write(tmp_path / "skills/clinic.py", clinic.SKILL)
    text = "prompt: a\nparams: {swaig_set_global_data: no}\nskills: [clinic]"
    assert "2: swaig_set_global_data cannot be false" in (await problems(tmp_path, text))[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_windows_files_read_the_same(encoding):
    assert parse("a: café\r\nb: |\r\n  x\r\n".encode(encoding)).data() == {"a": "café", "b": "x\n"}


@given(
    st.text("ab:-[]{},&*!|>'\"# \n\t?<%@0", max_size=40).map(str.encode) | st.binary(max_size=20)
)
def test_any_text_is_parsed_or_refused_with_a_line(content):
    try:
        assert isinstance(parse(content), Node)
    except YamlError as error:
        assert error.line >= 0


@given(mutations(parse(EVERYTHING.encode()).data()))
def test_any_config_is_read_or_has_its_problems_reported(data):
    with suppress(YamlError, ConfigError):
        root = parse(yaml.safe_dump(json.loads(json.dumps(data))).encode())
        blueprint = read_blueprint(Source(root, "a.yaml", OptionsOrigin(ROOT, {})), SkillRegistry())
        assert all(problem.line for problem in blueprint.source.problems)


def test_env_files_are_read_as_people_write_them(tmp_path, monkeypatch):
    text = '\ufeffexport A=1 # note\r\nB = "two words"\r\n\r\nC=p$a${ss}#1\r\nD=file\r\nE=file\r\n'
    (tmp_path / ".env").write_text(text)
    write(tmp_path / "config/.env", "A=beside")
    monkeypatch.setenv("D", "real")
    monkeypatch.setenv("E", "")
    env = read_environment(tmp_path / "config")
    assert [env[name] for name in "ABCDE"] == ["beside", "two words", "p$a${ss}#1", "real", "file"]


def test_an_env_file_can_use_its_own_variables(tmp_path, monkeypatch):
    write(tmp_path / ".env", "A=a\nB=b\nC=${A}/${B}/${NO:-c}\nD='${A}'\nE=pa${NO}ss")
    monkeypatch.setenv("B", "real")
    env = read_environment(tmp_path)
    assert [env[name] for name in "CDE"] == ["a/real/c", "${A}", "pa${NO}ss"]


def test_an_env_file_with_accents_is_read_under_an_ascii_locale(tmp_path):
    write(tmp_path / ".env", "WHO=José")
    write(tmp_path / "agent.yaml", "prompt: ${WHO}")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "José" in offhook("render", cwd=tmp_path, env=env).stdout


async def test_a_raw_verbs_values_mean_what_was_typed(tmp_path):
    verbs = """
        prompt: "Suite #200" #1 comment
        after_ai:
          - record_call: {stereo: yes, beep: off, terminators: 1, max_length: 60}
          - pay: {payment_connector_url: u, charge_amount: 10.50, security_code: "${vars.ask}"}
          - join_conference: {name: 7, beep: true}
          - request: {url: u, body: {name: 1}}
    """
    assert (await load(tmp_path, verbs)).config.after_ai == [
        {"record_call": {"stereo": True, "beep": False, "terminators": "1", "max_length": 60}},
        {
            "pay": {
                "payment_connector_url": "u",
                "charge_amount": "10.50",
                "security_code": "${vars.ask}",
            }
        },
        {"join_conference": {"name": "7", "beep": "true"}},
        {"request": {"url": "u", "body": {"name": 1}}},
    ]


async def test_a_step_may_name_the_platforms_own_functions(tmp_path):
    text = "prompt: a\ncontexts: {default: {steps: [{name: a, text: A, functions: [hangup]}]}}"
    assert (await load(tmp_path, text)).config.contexts["default"].steps[0].functions == ["hangup"]


def test_a_broken_env_line_is_named_without_its_value(tmp_path):
    write(tmp_path / ".env", "A=1\n\nKEY: hunter22\n")
    with pytest.raises(ConfigError, match=r"^\.env:3: expected NAME=value$"):
        read_environment(tmp_path)


def test_a_bad_setting_names_its_variable():
    with pytest.raises(ConfigError, match="SWML_PROXY_URL_BASE: should look like https://"):
        Settings.from_env({"SWML_PROXY_URL_BASE": "agent.example.com"})
