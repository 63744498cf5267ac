"""This module keeps one agent running, and replaces it when its files or its skills change."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from offhook.config.environment import env_files, read_environment
from offhook.config.extends import with_templates
from offhook.config.problems import ConfigError
from offhook.config.source import Source
from offhook.config.yaml import Node
from offhook.loading.agent import Agent
from offhook.loading.assembly import build_agent
from offhook.loading.blueprint import Blueprint
from offhook.loading.blueprint_reader import read_blueprint
from offhook.loading.directory import AddressClaim, AgentDirectory, address_problems, claims_of
from offhook.loading.file_versions import PYTHON_FILES, FileVersions, read_version, read_versions
from offhook.loading.registry import skill_folders
from offhook.loading.running_skill import RunningSkill
from offhook.loading.shared_resources import SharedResources
from offhook.loading.use_counter import UseCounter
from offhook.skill.events import Event
from offhook.skill.options import OptionsOrigin
from offhook.skill.skill import AgentInfo, Skill
from offhook.skill.transaction import Storage
from offhook.store.jobs import Job
from offhook.telemetry.log import log
from offhook.telemetry.secrets import Secrets, declaring

Config = Path | Mapping[str, Any]


def config_folder(config: Config) -> Path:
    """Return the folder that a config's paths, drop-ins and `.env` are relative to."""
    if not isinstance(config, Path):
        return Path.cwd()
    return config.absolute() if config.is_dir() else config.absolute().parent


@dataclass(eq=False)
class _Version:
    """This is what one load of the config has started, and has to end."""

    secrets: Secrets = field(default_factory=Secrets)
    running: dict[str, RunningSkill] = field(default_factory=dict)
    usages: list[UseCounter] = field(default_factory=list)
    """Each agent that was built from this version counts its own requests."""
    blueprint: Blueprint | None = None


class AgentHost:
    """This holds the current version of one agent, and builds the next beside it."""

    agent: Agent
    """This is the current agent, once `load` has succeeded. Read it afresh for each request."""
    info: AgentInfo
    """This is what the current agent's skills were told."""

    def __init__(
        self,
        config: Config,
        shared: SharedResources,
        directory: "AgentDirectory[AgentHost]",
        *,
        in_folder: bool = False,
    ) -> None:
        self.config = config
        self.id = self._default_id = config.stem if isinstance(config, Path) else "agent"
        self.claims: list[AddressClaim] = []
        """These are the id and the numbers that the config asked for when it was last read."""
        self.folder = config_folder(config)
        self.loaded_at: float | None = None
        self.error: ConfigError | None = None
        """This is why the latest load failed. The agent from before it still serves."""
        self._shared = shared
        self._directory = directory
        self._in_folder = in_folder
        self._changes: dict[str, Skill | None] = {}
        self._current: _Version | None = None
        self._versions: list[_Version] = []
        self._watched: dict[Path, FileVersions] = {}
        self._stale = False
        self._background: set[asyncio.Task[None]] = set()
        self._loading = asyncio.Lock()

    async def load(self, changes: Mapping[str, Skill | None] | None = None) -> None:
        """Build the agent beside the old one and switch to it, or raise `ConfigError`.

        `changes` adds skills by id, or removes them with None, and lasts through later reloads.
        """
        async with self._loading:
            wanted = {**self._changes, **(changes or {})}
            self._versions.append(version := _Version())
            try:
                with declaring(version.secrets):
                    agent = await self._build(version, wanted)
            except BaseException as error:
                if isinstance(error, ConfigError) and not changes:
                    self.error = error
                await self._end(version)
                raise
            self._retire()
            self.agent, self._current, self._changes = agent, version, wanted
            self.id = agent.id
            self._directory.route(self, self.claims)
            self._shared.store.journal.config_versions[self.id] = agent.version
            self.loaded_at, self.error = time.time(), None

    def rebuild(self) -> None:
        """Ask the running skills again what they offer, in the background.

        No file is read, so a bad edit that is waiting to be fixed cannot hold this up.
        """
        if not self._stale:
            self._stale = True
            self._in_background(self._rebuild())

    def changed_files(
        self, read: Callable[[Path], FileVersions] = read_version
    ) -> dict[Path, FileVersions]:
        """Return the watched paths that differ from when they were last read. It blocks."""
        return {path: now for path, then in [*self._watched.items()] if (now := read(path)) != then}

    async def settle(self) -> None:
        """Wait for any rebuild, and until replaced agents have finished and been cleaned up."""
        while self._background:
            await asyncio.wait(self._background)

    async def close(self) -> None:
        async with self._loading:
            self._retire()
            self._current = self.loaded_at = None
            self._directory.release(self)
            self._directory.route(self, [])
        await self.settle()

    async def _build(self, version: _Version, changes: dict[str, Skill | None]) -> Agent:
        async with self._shared.reading:
            blueprint, info, files = await asyncio.to_thread(self._read, changes)
            self._claim(info.id, blueprint)
        for id, skill in blueprint.skills.items():
            old = self._current.running.get(id) if self._current else None
            # A skill that was handed over as an object cannot be made afresh.
            if old and (
                old.skill is skill or (id not in changes and old.serves_as(skill, files[id]))
            ):
                version.running[id] = old
                self.agent.secrets.share_with(version.secrets, id)
            else:
                version.running[id] = RunningSkill(skill, files[id])
        blueprint = blueprint.with_skills({id: one.skill for id, one in version.running.items()})
        for id, running in version.running.items():
            try:
                await running.started()
            except Exception as error:
                blueprint = blueprint.without_failed(id, error, "setup failed")
        version.blueprint = blueprint
        agent = await self._assemble(version, info)
        self.info = info
        return agent

    def _claim(self, id: str, blueprint: Blueprint) -> None:
        """Refuse another agent's id or number, before any skill can touch that agent's data."""
        self.claims = claims_of(id, blueprint.config, blueprint.source)
        if not self.loaded_at:
            self.id = id
        problems = address_problems(self.claims) if self._in_folder else []
        if problems := problems or self._directory.claim(self, self.claims):
            raise ConfigError([*problems, *blueprint.source.problems])

    async def _assemble(self, version: _Version, info: AgentInfo) -> Agent:
        assert version.blueprint is not None
        build = partial(build_agent, is_observed=self._shared.is_observed)
        agent = await asyncio.to_thread(build, info, version.blueprint, version.secrets)
        version.usages = [usage for usage in version.usages if usage.is_in_use] + [agent.usage]
        return agent

    async def _rebuild(self) -> None:
        async with self._loading:
            self._stale = False
            if self._current is None:
                return
            try:
                with declaring(self._current.secrets):
                    agent = await self._assemble(self._current, self.info)
            except ConfigError as error:
                log.error("agent not rebuilt; nothing changed", agent=self.id, problems=str(error))
                return
            for warning in sorted(set(agent.warnings) - set(self.agent.warnings)):
                log.warning(str(warning), agent=self.id)
            self.agent = agent

    def _read(
        self, changes: dict[str, Skill | None]
    ) -> tuple[Blueprint, AgentInfo, dict[str, FileVersions]]:
        # Versions are noted before the files are read, so that an edit made meanwhile is seen.
        versions = self._watched = {path: read_version(path) for path in self._watched}

        def watch(*paths: Path) -> FileVersions:
            versions.update({path: read_version(path) for path in paths if path not in versions})
            return frozenset().union(*(versions[path] for path in paths))

        file = self.config if isinstance(self.config, Path) else None
        watch(*env_files(self.folder), *([file] if file else []))
        env = self._shared.env
        env = read_environment(self.folder) if env is None else env
        watch(*(folder / PYTHON_FILES for folder in skill_folders(self.folder, env)))
        if isinstance(self.config, Path):
            source = Source.read(self.config, env)
        else:
            source = Source(Node.of(dict(self.config)), "config", OptionsOrigin(self.folder, env))
        source = with_templates(source, watch)
        blueprint = read_blueprint(source, self._shared.registry, file).with_skills(changes)
        info = self._describe(blueprint)
        files = {}
        for id, skill in blueprint.skills.items():
            skill.id, skill.agent = id, info
            try:
                watched = set(skill.watched())
                # A skill may itself write to a path option, so that alone starts no reload.
                files[id] = watch(*watched) | read_versions(
                    set(skill.config.named_files()) - watched
                )
            except Exception as error:
                blueprint = blueprint.without_failed(id, error, "cannot be loaded")
        return blueprint, info, files

    def _describe(self, blueprint: Blueprint) -> AgentInfo:
        config = blueprint.config
        id = config.id or self._default_id
        return AgentInfo(
            id=id,
            storage=Storage(self._shared.store, id, self._shared.clock, self._jobs_for),
            name=config.name,
            timezone=ZoneInfo(config.timezone),
            region=config.country,
            language=config.language,
            folder=self.folder,
            env=blueprint.source.origin.env,
            http=self._shared.http,
            clock=self._shared.clock,
            rebuild=self.rebuild,
            is_serving=not self._shared.is_observed,
        )

    def _jobs_for(self, event: Event) -> list[Job]:
        if not hasattr(self, "agent"):
            raise RuntimeError("an event cannot be emitted during setup; schedule a job instead")
        return self.agent.subscriptions.jobs_for(event, self._shared.clock())

    def _retire(self) -> None:
        if self._current:
            self._in_background(self._end(self._current))

    async def _end(self, version: _Version) -> None:
        """Wait for a version's last request, then stop the skills that no other version runs."""
        for usage in version.usages:
            await usage.finished()
        self._versions.remove(version)
        shared = {running for other in self._versions for running in other.running.values()}
        try:
            for running in reversed(version.running.values()):
                if running not in shared:
                    await running.stop()
        finally:
            version.secrets.withdraw()

    def _in_background(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
