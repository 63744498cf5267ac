import asyncio
from pathlib import Path

import anyio
import pytest

from offhook import (
    ConfigError,
    Harness,
    Skill,
    SkillConfig,
    SkillRegistry,
    SwaigFunctionResult,
    tool,
)
from tests.support.server import write

GREETING = '''\
from offhook import Skill, SkillConfig, tool


class GreetingSkill(Skill):
    """Greets callers by name."""

    class Config(SkillConfig):
        word: str = "Hello"

    config: Config

    @tool
    def greet(self, name: str) -> str:
        """Greet the caller."""
        return f"{self.config.word}, {name}!"
'''


class Tracked(Skill):
    """Notes its own life."""

    version = "2.0.0"
    required_env = ("TRACKED_URL",)

    class Config(SkillConfig):
        label: str = ""

    events = []

    async def setup(self):
        self._scope = anyio.CancelScope().__enter__()
        self.events.append(f"setup {self.config.label}")
        if self.config.label == "bad":
            raise RuntimeError("no good")

    async def cleanup(self):
        self._scope.__exit__(None, None, None)  # Raises in any task but the one that entered it.
        self.events.append(f"cleanup {self.config.label}")

    @tool
    async def wait(self):
        self.entered.set()
        await self.leave.wait()
        return self.config.label


@pytest.fixture
def registry():
    Tracked.events = []
    registry = SkillRegistry()
    registry.register(Tracked)
    return registry


def test_a_manifest_describes_its_skill(registry):
    manifest = registry["tracked"].manifest()
    assert (manifest.name, manifest.description) == ("tracked", "Notes its own life.")
    assert (manifest.version, manifest.required_env) == ("2.0.0", ("TRACKED_URL",))
    assert "label" in manifest.config_schema["properties"]


def test_the_registry_creates_a_skill_with_its_options(registry):
    assert registry.create("tracked", label="x").config.label == "x"


def test_a_registered_skill_joins_the_built_ins_of_that_registry_alone(registry):
    assert {"datetime", "joke", "math", "tracked"} <= set(registry)
    assert "tracked" not in SkillRegistry()


def test_unregistering_says_whether_the_skill_was_there(registry):
    assert (registry.unregister("tracked"), registry.unregister("tracked")) == (True, False)


def test_a_cleared_registry_is_empty(registry):
    registry.clear()
    assert len(registry) == 0


@pytest.mark.parametrize("place", ["skills/greeting.py", "more/greeting/__init__.py"])
async def test_a_drop_in_is_found_beside_the_yaml_or_on_the_path(tmp_path, place):
    write(tmp_path / place, GREETING)
    config = write(tmp_path / "agent.yaml", "prompt: a\nskills: {greeting: {word: Hi}}")
    env = {"SIGNALWIRE_SKILL_PATHS": f"{tmp_path / 'absent'}:{tmp_path / 'more'}"}
    async with Harness(config=config, env=env) as harness:
        assert (await harness.call("greet", name="Ann")).response == "Hi, Ann!"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("str) -> str:", "str -> str:", "greeting.py:13: cannot be imported: SyntaxError"),
        ("    config: Config", "    import absent", "greeting.py:10: cannot be imported: Module"),
        ("    config: Config", "    def setup(self): 1 / 0", "greeting.py:10: greeting: setup"),
        ("def greet", "def hangup", 'the platform keeps the tool name "hangup"'),
        ("name: str)", "name: Absent)", "greeting.py:13: cannot be imported: NameError"),
        ("name: str)", "name: list)", "greeting.py:12: greet: parameter"),
    ],
)
async def test_a_broken_drop_in_names_its_file_and_line(tmp_path, old, new, expected):
    write(tmp_path / "skills/greeting.py", GREETING.replace(old, new))
    with pytest.raises(ConfigError, match=expected):
        await Harness(
            config=write(tmp_path / "a.yaml", "prompt: a\nskills: [greeting]")
        ).__aenter__()


async def test_a_reload_sets_up_only_what_changed_and_waits_for_requests(tmp_path, registry):
    def configure(label):
        skills = f"{{tracked: {{label: {label}}}, same: {{use: tracked, prefix: x, label: same}}}}"
        return write(tmp_path / "a.yaml", f"prompt: a\nskills: {skills}")

    Tracked.entered, Tracked.leave = asyncio.Event(), asyncio.Event()
    async with Harness(config=configure("old"), registry=registry, env={"TRACKED_URL": "x"}) as h:
        running = asyncio.create_task(h.call("wait"))
        await Tracked.entered.wait()
        configure("new")
        await h.host.load()
        assert Tracked.events == ["setup old", "setup same", "setup new"]
        Tracked.leave.set()
        assert (await running).response == "old"
        await h.host.settle()
        assert Tracked.events[3:] == ["cleanup old"]

        configure("bad")
        with pytest.raises(ConfigError, match="no good"):
            await h.host.load()
        assert (await h.call("wait")).response == "new"
    assert Tracked.events[4:] == ["setup bad", "cleanup same", "cleanup new"]


async def test_a_skill_that_writes_to_its_path_option_starts_no_reload(tmp_path, registry):
    @registry.register
    class Diary(Skill):
        class Config(SkillConfig):
            file: Path

        async def setup(self):
            with self.config.file.open("a") as file:
                file.write("started ")

    config = write(tmp_path / "a.yaml", "prompt: a\nskills: {diary: {file: diary.txt}}")
    async with Harness(config=config, registry=registry) as h:
        assert not h.host.changed_files()
        await h.host.load()
    assert (tmp_path / "diary.txt").read_text() == "started started "


async def test_a_failed_load_undoes_the_skills_that_had_started(registry):
    skills = {"tracked": {"label": "fine"}, "b": {"use": "tracked", "label": "bad"}}
    with pytest.raises(ConfigError):
        await Harness(config={"skills": skills}, registry=registry).__aenter__()
    assert Tracked.events == ["setup fine", "setup bad", "cleanup fine"]


async def test_a_drop_in_that_writes_beside_itself_is_not_reloaded(tmp_path):
    write(tmp_path / "skills/greeting.py", GREETING)
    config = write(tmp_path / "agent.yaml", "prompt: a\nskills: [greeting]")
    async with Harness(config=config) as harness:
        write(tmp_path / "skills/orders.log", "one")
        assert not harness.host.changed_files()
        write(tmp_path / "skills/_shared.py", "")
        assert harness.host.changed_files()


async def test_a_lone_string_is_a_list_of_one():
    class Lone(Skill):
        tags = "fun"
        required_env = "LONE_URL"

        def hints(self):
            return "Larkspur"

        @tool(requires="basket")
        def order(self): ...

    assert (Lone.manifest().tags, Lone.manifest().required_env) == (("fun",), ("LONE_URL",))
    async with Harness(Lone(), env={"LONE_URL": "set"}) as harness:
        assert (await harness.call("order")).response.endswith("yet. It needs basket first.")
        assert b'"hints":["Larkspur"]' in harness.agent.document.render(b"")
    result = SwaigFunctionResult().add_dynamic_hints("MTB").send_sms(to="a", from_="b", media="u")
    assert result.actions[0] == {"add_dynamic_hints": ["MTB"]}
    assert result.actions[1]["SWML"]["sections"]["main"][0]["send_sms"]["media"] == ["u"]
