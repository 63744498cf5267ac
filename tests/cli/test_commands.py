import json
import subprocess
import sys
from importlib.metadata import version

import jsonschema
import pytest
import yaml

from offhook import SkillRegistry
from tests.loading.test_document import EVERYTHING
from tests.support.oracle import assert_valid
from tests.support.server import ROOT, free_port, offhook, write
from tests.support.waiting import wait_for

SKILL = '''
from offhook import Skill, tool

class Lists(Skill):
    """Adds up."""

    @tool
    def total(self, numbers: list[int], label: str) -> str:
        return f"{label} {sum(numbers)}"
'''


def test_init_makes_a_folder_that_checks_and_is_never_overwritten(tmp_path):
    assert offhook("init", "shop", cwd=tmp_path).returncode == 0
    checked = offhook("check", cwd=tmp_path / "shop").stdout
    assert checked.startswith("agent.yaml: OK. Skills: 2. Tools: 2.\n  Prompt: ")
    write(tmp_path / "shop/agent.yaml", "mine")
    assert offhook("init", "shop", cwd=tmp_path).returncode == 1
    assert (tmp_path / "shop/agent.yaml").read_text() == "mine"


def test_check_covers_each_file_of_a_folder_and_fails_on_any(tmp_path):
    for name, text in {"a": "promt: a", "b": "prompt: a", "console": "prompt: a"}.items():
        write(tmp_path / f"{name}.yaml", text)
    checked = offhook("check", ".", cwd=tmp_path)
    assert checked.returncode == 1
    for expected in ("a.yaml:1: unknown option", "b.yaml: OK", '"/console" cannot be'):
        assert expected in checked.stdout


def test_render_masks_what_only_the_platform_may_see(tmp_path):
    more = "mcp_servers: [{url: 'https://example.com', headers: {X-Team: '${TEAM}'}}]"
    write(tmp_path / "agent.yaml", EVERYTHING)
    assert_valid(json.loads(offhook("render", cwd=tmp_path).stdout))
    write(tmp_path / "agent.yaml", EVERYTHING + more)
    rendered = offhook("render", cwd=tmp_path, env={"TEAM": "team-credential"}).stdout
    assert "mcp_servers" in rendered
    assert "include-password" not in rendered
    assert "team-credential" not in rendered


def test_call_reads_values_by_their_type_and_leaves_no_record(tmp_path):
    write(tmp_path / "skills/lists.py", SKILL)
    write(tmp_path / "agent.yaml", "prompt: a\nskills: [lists, math]")
    called = offhook("call", "total", "numbers=[1,2]", "label=007", cwd=tmp_path)
    assert (called.returncode, json.loads(called.stdout)) == (0, {"response": "007 3"})
    failed = offhook("call", "calculate", "expression=1/0", cwd=tmp_path)
    assert (failed.returncode, "divides by zero" in failed.stdout) == (1, True)
    assert 'did you mean "total"?' in offhook("call", "totl", cwd=tmp_path).stderr
    assert "The names are: expression" in offhook("call", "calculate", "x=1", cwd=tmp_path).stderr
    assert not (tmp_path / ".offhook").exists()


def test_skills_lists_built_ins_and_drop_ins(tmp_path):
    write(tmp_path / "skills/lists.py", SKILL)
    names = [line.split()[0] for line in offhook("skills", cwd=tmp_path).stdout.splitlines()]
    assert names == sorted([*SkillRegistry(), "lists"])
    described = offhook("skills", "weather_api", cwd=tmp_path).stdout
    assert "Needs: WEATHER_API_KEY" in described
    assert "units (" in described


def test_the_editor_schema_accepts_our_configs_and_catches_typos(tmp_path):
    validator = jsonschema.Draft202012Validator(json.loads(offhook("schema", cwd=tmp_path).stdout))
    configs = [ROOT / "config/agent.yaml", *ROOT.glob("config/examples/*/agent.yaml")]
    for text in (EVERYTHING, *(path.read_text() for path in configs)):
        validator.validate(yaml.safe_load(text))
    for skills in ({"weather_api": {"unit": 1}}, {"a": {"use": "math", "timout": 1}}):
        assert not validator.is_valid({"prompt": "a", "skills": skills})


@pytest.mark.parametrize("command", ["check", "serve", "render", "calls list", "url", "backup a"])
def test_a_command_in_the_wrong_folder_says_what_to_do(tmp_path, command):
    failed = offhook(*command.split(), cwd=tmp_path)
    assert (failed.returncode, len(failed.stderr.splitlines())) == (1, 1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["url", "calls list -c", "skills -c", "backup a -c"])
def test_a_mistyped_config_is_refused(tmp_path, command):
    offhook("url", ".", cwd=tmp_path)
    failed = offhook(*command.split(), "shpo/agent.yaml", cwd=tmp_path)
    assert (failed.returncode, "no such file" in failed.stderr) == (1, True)


def test_url_says_when_its_passwords_belong_to_no_server_yet(tmp_path):
    write(tmp_path / "agent.yaml", "prompt: a")
    first, second = (offhook("url", cwd=tmp_path) for _ in range(2))
    assert first.stdout == second.stdout
    assert ("are new" in first.stderr, "are new" in second.stderr) == (True, False)


def test_the_version_and_short_help(tmp_path):
    assert offhook("--version", cwd=tmp_path).stdout == f"offhook {version('offhook')}\n"
    for command in ((), ("calls",)):
        listing = offhook(*command, "-h", cwd=tmp_path).stdout.partition("Commands:")[2]
        assert listing
        assert "..." not in listing


def test_replay_covers_a_folder_and_names_the_agents_that_it_cannot(serve, tmp_path):
    failing = f"prompt: a\ndeliver: [webhook: {{url: 'http://127.0.0.1:{free_port()}/'}}]"
    server = serve(None, "agents", files={f"agents/{name}.yaml": failing for name in "ab"})
    for name in "ab":
        server.dial(path=f"/{name}").report()
    wait_for(lambda: server.cli("calls", "list").stdout.count("[delivery failing]") == 2)
    server.stop()
    assert server.cli("calls", "replay", "-c", "agents").stdout.endswith(": 2.\n")
    partly = offhook("calls", "replay", "-c", "agents/a.yaml", cwd=tmp_path)
    assert (partly.returncode, partly.stdout[-3:]) == (1, "1.\n")
    assert "does not hold them: b." in partly.stderr
    assert "raise --limit" in server.cli("calls", "list", "--limit", "1").stderr


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_only_what_is_used_is_imported():
    assert not imported_by("import offhook.cli") & {"pydantic", "fastapi", "structlog", "asyncio"}
    modules = imported_by(
        "import asyncio, offhook.web.server\n"
        "asyncio.run(offhook.Harness(config='config/agent.yaml').__aenter__())"
    )
    assert not modules & {"httpx", "aiohttp", "jinja2", "psycopg", "mcp", "pydantic_ai", "tantivy"}
    assert not modules & {"argon2", "offhook.web.api", "offhook.web.console"}
    built_ins = {name.partition(".")[2] for name in modules if name.startswith("offhook_skills.")}
    assert built_ins == {"_lookups", "datetime", "joke", "math"}
