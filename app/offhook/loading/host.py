"""Keeps one agent running, and replaces it when its files or its skills change."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from offhook.config.environment import env_files, read_environment
from offhook.config.problems import ConfigError
from offhook.config.source import Source
from offhook.config.yaml import Node
from offhook.loading.agent import Agent
from offhook.loading.assembly import build_agent
from offhook.loading.blueprint import Blueprint, read_blueprint
from offhook.loading.file_versions import PYTHON_FILES, FileVersions, read_versions
from offhook.loading.registry import SkillRegistry, skill_folders
from offhook.loading.running_skill import RunningSkill
from offhook.outbound.client import HttpClient
from offhook.skill.options import Origin
from offhook.skill.skill import AgentInfo, Skill
from offhook.telemetry.log import log

Config = Path | Mapping[str, Any]


def config_folder(config: Config) -> Path:
    """The folder that a config's paths, drop-ins and `.env` are relative to."""
    if not isinstance(config, Path):
        return Path.cwd()
    return config.absolute() if config.is_dir() else config.absolute().parent


@dataclass(frozen=True)
class SharedResources:
    """What every agent of a server shares."""

    registry: SkillRegistry = field(default_factory=SkillRegistry)
    http: HttpClient = field(default_factory=HttpClient)
    clock: Callable[[], float] = time.time
    env: Mapping[str, str] | None = None
    """In place of the process's variables and the `.env` files."""


class AgentHost:
    agent: Agent
    """The current agent, once `load` has succeeded. Read it afresh for each request."""
    info: AgentInfo
    """What its skills were told when the config was last read."""

    def __init__(self, config: Config, shared: SharedResources) -> None:
        self.config = config
        self.id = config.stem if isinstance(config, Path) else "agent"
        self.folder = config_folder(config)
        self.loaded_at: float | None = None
        self.error: ConfigError | None = None
        """Why the latest load failed. The agent from before it still serves."""
        self._shared = shared
        self._changes: dict[str, Skill | None] = {}
        self._running: dict[str, RunningSkill] = {}
        self._stamps: dict[Path, FileVersions] = {}
        self._blueprint: Blueprint | None = None
        self._stale = False
        self._background: set[asyncio.Task[None]] = set()
        self._loading = asyncio.Lock()

    async def load(self, changes: Mapping[str, Skill | None] | None = None) -> None:
        """Build the agent beside the old one and switch to it, or raise `ConfigError`.

        `changes` adds skills by id, or removes them with None, and lasts through later reloads.
        """
        async with self._loading:
            wanted = {**self._changes, **(changes or {})}
            try:
                agent, running, blueprint = await self._build(wanted)
            except ConfigError as error:
                self.error = self.error if changes else error
                raise
            self._retire()
            self.agent, self._running, self._changes = agent, running, wanted
            self._blueprint, self.loaded_at, self.error = blueprint, time.time(), None

    def rebuild(self) -> None:
        """Soon, ask the running skills again what they offer.

        No file is read, so a bad edit that is waiting to be fixed cannot hold this up.
        """
        if not self._stale:
            self._stale = True
            self._in_background(self._rebuild())

    def changed_files(self) -> dict[Path, FileVersions]:
        """The watched paths that differ from when they were last read. It blocks."""
        now = {path: read_versions([path]) for path in self._stamps}
        return {path: mark for path, mark in now.items() if mark != self._stamps.get(path)}

    async def settle(self) -> None:
        """Wait for any rebuild, and until replaced agents have finished and been cleaned up."""
        while self._background:
            await asyncio.wait(self._background)

    async def close(self) -> None:
        async with self._loading:
            self._retire()
            self._running, self._blueprint, self.loaded_at = {}, None, None
        await self.settle()

    async def _build(
        self, changes: dict[str, Skill | None]
    ) -> tuple[Agent, dict[str, RunningSkill], Blueprint]:
        blueprint, files = await asyncio.to_thread(self._read, changes)
        running: dict[str, RunningSkill] = {}
        try:
            for id, skill in blueprint.skills.items():
                old = self._running.get(id)
                # A skill that was handed over as an object cannot be made afresh.
                reuse = old and (
                    old.skill is skill or (id not in changes and old.serves_as(skill, files[id]))
                )
                running[id] = old if old and reuse else RunningSkill(skill, files[id])
                running[id].hold()
            for id, started in running.items():
                blueprint.skills[id] = started.skill
                try:
                    await started.started()
                except Exception as error:
                    blueprint.drop(id, error, "setup failed")
            return await asyncio.to_thread(build_agent, self.id, blueprint), running, blueprint
        except BaseException:
            await _release(running)
            raise

    async def _rebuild(self) -> None:
        async with self._loading:
            self._stale = False
            if self._blueprint is None:
                return
            try:
                agent = await asyncio.to_thread(build_agent, self.id, self._blueprint)
            except ConfigError as error:
                log.error("agent not rebuilt; nothing changed", agent=self.id, problems=str(error))
                return
            for skill in self._running.values():
                skill.hold()
            self._retire()
            for warning in sorted(set(agent.warnings) - set(self.agent.warnings)):
                log.warning(str(warning), agent=self.id)
            self.agent = agent

    def _read(self, changes: dict[str, Skill | None]) -> tuple[Blueprint, dict[str, FileVersions]]:
        # Files are stamped before they are read, so that an edit made meanwhile is not missed.
        stamps = self._stamps = {path: read_versions([path]) for path in self._stamps}

        def watch(*paths: Path) -> FileVersions:
            stamps.update({path: read_versions([path]) for path in paths if path not in stamps})
            return frozenset().union(*(stamps[path] for path in paths))

        file = self.config if isinstance(self.config, Path) else None
        watch(*env_files(self.folder), *([file] if file else []))
        env = self._shared.env
        env = read_environment(self.folder) if env is None else env
        watch(*(folder / PYTHON_FILES for folder in skill_folders(self.folder, env)))
        if isinstance(self.config, Path):
            source = Source.read(self.config, env)
        else:
            source = Source(Node.of(dict(self.config)), "config", Origin(self.folder, env))
        blueprint = read_blueprint(source, self._shared.registry, file)
        blueprint.skills = {id: s for id, s in (blueprint.skills | changes).items() if s}
        info = self.info = self._describe(blueprint)
        files = {}
        for id, skill in list(blueprint.skills.items()):
            skill.id, skill.agent = id, info
            try:
                watched = set(skill.watched())
                # A skill may itself write to a path option, so that alone starts no reload.
                files[id] = watch(*watched) | read_versions(
                    set(skill.config.named_files()) - watched
                )
            except Exception as error:
                blueprint.drop(id, error, "cannot be loaded")
        return blueprint, files

    def _describe(self, blueprint: Blueprint) -> AgentInfo:
        config = blueprint.config
        return AgentInfo(
            name=config.name,
            timezone=ZoneInfo(config.timezone),
            region=config.country,
            language=config.languages[0].code if config.languages else "en-US",
            folder=self.folder,
            env=blueprint.source.origin.env,
            http=self._shared.http,
            clock=self._shared.clock,
            rebuild=self.rebuild,
        )

    def _retire(self) -> None:
        async def after_its_requests(agent: Agent, running: dict[str, RunningSkill]) -> None:
            await agent.usage.finished()
            await _release(running)

        if self.loaded_at is not None:
            self._in_background(after_its_requests(self.agent, self._running))

    def _in_background(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)


async def _release(running: dict[str, RunningSkill]) -> None:
    for skill in reversed(running.values()):
        await skill.release()
