"""This module finds scenario files, and the agent that each one tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from offhook.config.problems import ConfigError
from offhook.config.source import Source
from offhook.config.yaml import Node
from offhook.loading.agent_files import agent_files
from offhook.protocol.model import did_you_mean
from offhook.simulator.scenarios.format import ScenarioFile

_ENDINGS = (".yaml", ".yml")


@dataclass(frozen=True)
class Suite:
    """This is one scenario file that has been read, with its agent."""

    source: Source
    file: ScenarioFile
    agent: Path


@dataclass(frozen=True)
class Selection:
    """This is what a path on the command line stands for: an agent, a folder or one file."""

    folder: Path
    """This is where the agents are."""
    files: list[Path]
    only_agent: Path | None = None

    @classmethod
    def of(cls, path: Path) -> "Selection":
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if path.is_dir():
            folder = _tested_folder(path) or path
            return cls(folder, [f for f in _scenario_files(folder) if f.is_relative_to(path)])
        if (tested := _tested_folder(path.parent)) or path.stem.endswith(".test"):
            return cls(tested or path.parent, [path])
        return cls(path.parent, _scenario_files(path.parent), path)

    def suites(self) -> Iterator[Suite | ConfigError]:
        agents = agent_files(self.folder)
        agents = {file.stem: file for file in agents.values()} | agents
        if self.only_agent:
            agents[self.only_agent.stem] = self.only_agent
        for path in self.files:
            try:
                if suite := self._read(path, agents):
                    yield suite
            except ConfigError as error:
                yield error

    def _read(self, path: Path, agents: dict[str, Path]) -> Suite | None:
        source = Source.read(path, {})
        agent = self._owner(source, path, agents)
        source.raise_errors()
        if self.only_agent and agent != self.only_agent:
            return None
        _expand(source, path)
        file = source.validate(ScenarioFile, source.root)
        source.raise_errors()
        assert file and agent
        return Suite(source, file, agent)

    def _owner(self, source: Source, path: Path, agents: dict[str, Path]) -> Path | None:
        if named := source.root.child("agent"):
            name = str(named.text or named.value).removesuffix(".yaml").removesuffix(".yml")
            if name not in agents:
                source.report(named, f'there is no agent "{name}"{did_you_mean(name, agents)}')
            return agents.get(name)
        by_name = agents.get(path.stem.removesuffix(".test"))
        if owner := by_name or self.only_agent or agents.get("agent"):
            return owner
        if len({*agents.values()}) == 1:
            return next(iter(agents.values()))
        advice = f'add "agent: NAME" with one of {", ".join(agents)}' if agents else "none is near"
        source.report((), f"it is not clear which agent this tests; {advice}")
        return None


def _tested_folder(place: Path) -> Path | None:
    """Return the agents' folder, if this one is in their `tests` and has no scenarios itself."""
    tests = next((folder for folder in (place, *place.parents) if folder.name == "tests"), None)
    if tests and agent_files(tests.parent) and (tests == place or not _scenario_files(place)):
        return tests.parent
    return None


def _scenario_files(folder: Path) -> list[Path]:
    found = [*sorted(folder.glob("*.test.*")), *sorted(folder.glob("tests/**/*"))]
    return [f for f in found if f.suffix.lower() in _ENDINGS and not f.name.startswith(".")]


def _expand(source: Source, path: Path) -> None:
    """Rewrite a short form of scenario file as the full one.

    A file may be just a list of scenarios, or one scenario, named after the file if need be.
    """
    root = source.root
    if root.value is None:
        root.value = {}
    elif isinstance(root.value, list):
        root.value = {"scenarios": Node(root.value, root.line)}
    elif root.child("steps") and not root.child("scenarios"):
        name = root.value.pop("name", None) or Node(path.stem.removesuffix(".test"), root.line)
        only = Node({"name": name, "steps": root.value.pop("steps")}, name.line)
        root.value["scenarios"] = Node([only], name.line)
