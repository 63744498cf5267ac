"""This module loads a server's agents, and reloads each one when its files change."""

import asyncio
import re
import time
from collections.abc import Mapping
from pathlib import Path

from offhook.config.problems import ConfigError, Problem, shown
from offhook.loading.agent import Agent
from offhook.loading.file_versions import FileVersions
from offhook.loading.host import AgentHost, Config, SharedResources
from offhook.skill.skill import Skill
from offhook.telemetry import metrics
from offhook.telemetry.log import log

POLL_SECONDS = 0.2

_RESERVED = {"console", "health", "metrics", "post_prompt", "ready", "swaig"}
_USABLE_IN_URL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")


def agent_files(folder: Path) -> dict[str, Path]:
    """The agents in a folder, by id. Scenario files and hidden files are not agents.

    Of sales.yaml and sales.yml, the second is listed by its whole name, and has a `name_problem`.
    """
    files: dict[str, Path] = {}
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix.lower() in (".yaml", ".yml") and not file.stem.endswith(".test"):
            files[file.name if file.stem in files else file.stem] = file
    return files


def name_problem(file: Path) -> Problem | None:
    if file.stem in _RESERVED or not _USABLE_IN_URL.fullmatch(file.stem):
        message = f'"/{file.stem}" cannot be an agent\'s address; rename the file, as in sales.yaml'
    elif (served := agent_files(file.parent).get(file.stem, file)) != file:
        message = f'{served.name} is served at "/{file.stem}"; rename or delete one of the two'
    else:
        return None
    return Problem(shown(file.absolute()), 0, message)


class Reloader:
    """This holds the agents of one config: a single file, or every YAML in a folder."""

    def __init__(self, config: Config, shared: SharedResources) -> None:
        self._shared = shared
        self.folder = config if isinstance(config, Path) and config.is_dir() else None
        self.only = None if self.folder else AgentHost(config, shared)
        """The agent at `/`, unless a folder is served."""
        self.hosts: dict[str, AgentHost] = {self.only.id: self.only} if self.only else {}
        """Includes those that have never loaded; see `serving`."""
        self._reloads: dict[str, asyncio.Task[None]] = {}
        self._unsettled: dict[str, object] = {}
        self._absent: set[str] = set()

    def serving(self, id: str) -> AgentHost | None:
        host = self.hosts.get(id)
        return host if host and host.loaded_at else None

    def agents(self) -> list[Agent]:
        return [host.agent for host in self.hosts.values() if host.loaded_at]

    async def start(self, changes: Mapping[str, Skill | None] | None = None) -> None:
        """A single agent must load. In a folder, a broken file costs only itself."""
        if self.only:
            await self.only.load(changes)
        elif self.folder:
            self._follow(agent_files(self.folder))
            await asyncio.gather(*self._reloads.values())
            if not self.hosts:
                log.warning("no agents yet; put a YAML file in the folder", folder=str(self.folder))

    async def watch(self) -> None:
        """Reload on changes, until cancelled.

        It polls: file events do not cross every Docker mount, and say nothing of link targets.
        """
        while True:
            began = time.monotonic()
            files, changes = await asyncio.to_thread(self._look)
            if self.folder:
                self._follow(files)
            # A change counts once it has stood still for one poll, to skip half-saved files.
            for id, changed in changes.items():
                if id in self.hosts and self._unsettled.get(id) == changed:
                    self._begin_reload(self.hosts[id])
            self._unsettled = dict(changes)
            await asyncio.sleep(max(POLL_SECONDS, min(5 * (time.monotonic() - began), 0.6)))

    async def close(self) -> None:
        for task in self._reloads.values():
            task.cancel()
        await asyncio.gather(*self._reloads.values(), return_exceptions=True)
        await asyncio.gather(*(host.close() for host in self.hosts.values()))

    def _look(self) -> tuple[dict[str, Path], dict[str, dict[Path, FileVersions]]]:
        idle = [host for host in list(self.hosts.values()) if host.id not in self._reloads]
        changes = {host.id: changed for host in idle if (changed := host.changed_files())}
        return agent_files(self.folder) if self.folder else {}, changes

    def _follow(self, files: dict[str, Path]) -> None:
        absent = {id for id, host in self.hosts.items() if files.get(id) != host.config}
        # An editor that replaces a file leaves a moment without it.
        for id in absent & self._absent - self._reloads.keys():
            log.info("agent removed", agent=id)
            self._track(id, asyncio.create_task(self.hosts.pop(id).close()))
        self._absent = absent
        for id in files.keys() - self.hosts.keys() - self._reloads.keys():
            host = self.hosts[id] = AgentHost(files[id], self._shared)
            if problem := name_problem(files[id]):
                host.error = ConfigError([problem])
                log.error(str(problem), agent=id)
            else:
                self._begin_reload(host)

    def _begin_reload(self, host: AgentHost) -> None:
        if host.id not in self._reloads and host.id not in self._absent:
            self._track(host.id, asyncio.create_task(_reload(host)))

    def _track(self, id: str, task: asyncio.Task[None]) -> None:
        self._reloads[id] = task
        task.add_done_callback(lambda _: self._reloads.pop(id))


async def _reload(host: AgentHost) -> None:
    try:
        await host.load()
    except Exception as error:
        metrics.reloads.labels(host.id, "failed").inc()
        if isinstance(error, ConfigError):
            log.error("config not loaded; nothing changed", agent=host.id, problems=str(error))
        else:
            log.exception("config not loaded; nothing changed", agent=host.id)
    else:
        metrics.reloads.labels(host.id, "ok").inc()
        log.info("config loaded", agent=host.id, skills=list(host.agent.skills))
        log_warnings(host)


def log_warnings(host: AgentHost) -> None:
    for warning in host.agent.warnings:
        log.warning(str(warning), agent=host.id)
