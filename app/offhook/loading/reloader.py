"""This module loads a server's agents, and reloads each one when its files change."""

import asyncio
import time
from collections.abc import Coroutine, Mapping
from functools import cache
from pathlib import Path

from offhook.config.problems import ConfigError
from offhook.loading.agent import Agent
from offhook.loading.agent_files import yaml_names
from offhook.loading.directory import AgentDirectory
from offhook.loading.file_versions import FileVersions, read_version
from offhook.loading.host import AgentHost, Config
from offhook.loading.shared_resources import SharedResources
from offhook.skill.skill import Skill
from offhook.telemetry import metrics
from offhook.telemetry.log import log

POLL_SECONDS = 0.2
LONGEST_POLL_SECONDS = 1.5
_SHARE_OF_A_CORE = 0.01
"""With many files, polls are spaced out so that they take about this much of one core."""

_Changes = dict[AgentHost, dict[Path, FileVersions]]


class Reloader:
    """This holds the agents of one config: a single file, or every YAML in a folder."""

    def __init__(self, config: Config, shared: SharedResources) -> None:
        self._shared = shared
        self._directory: AgentDirectory[AgentHost] = AgentDirectory()
        self.folder = config if isinstance(config, Path) and config.is_dir() else None
        self.only = None if self.folder else AgentHost(config, shared, self._directory)
        """This is the agent at `/`, unless a folder is served."""
        self._by_file: dict[str, AgentHost] = {"": self.only} if self.only else {}
        self._tasks: dict[AgentHost, asyncio.Task[None]] = {}
        self._absent: set[str] = set()

    @property
    def hosts(self) -> dict[str, AgentHost]:
        """This has every host by id, or by its file's name if another serves under that id.

        It includes those that have never loaded, which `serving` does not.
        """
        hosts = dict(self._directory.by_id)
        for name, host in self._by_file.items():
            if hosts.setdefault(host.id, host) is not host:
                hosts[name] = host
        return hosts

    def serving(self, id: str) -> AgentHost | None:
        return self._directory.by_id.get(id)

    def serving_number(self, number: str) -> AgentHost | None:
        """Return the agent that lists this number or SIP address under `numbers`."""
        return self._directory.by_number.get(number.lower())

    def agents(self) -> list[Agent]:
        return [host.agent for host in self._directory.by_id.values()]

    async def start(self, changes: Mapping[str, Skill | None] | None = None) -> None:
        """Load every agent for the first time.

        A single agent must load. In a folder, a broken file costs only itself.
        """
        if self.only:
            await self.only.load(changes)
        elif self.folder:
            self._follow(self.folder, yaml_names(self.folder))
            await asyncio.gather(*self._tasks.values())
            if not self._by_file:
                log.warning("no agents yet; put a YAML file in the folder", folder=str(self.folder))

    async def watch(self) -> None:
        """Reload on changes, until cancelled.

        It polls: file events do not cross every Docker mount, and say nothing of link targets.
        """
        unsettled: _Changes = {}
        while True:
            idle = {name: host for name, host in self._by_file.items() if host not in self._tasks}
            names, changes, cost = await asyncio.to_thread(self._look, list(idle.values()))
            if self.folder:
                self._follow(self.folder, names)
            # An absent file may be in the middle of a save, so nobody takes its numbers yet.
            unblocked = [] if self._absent else self._directory.unblocked()
            for name, host in idle.items():
                # A change counts once it has stood still for one poll, to skip half-saved files.
                is_due = changes[host] == unsettled.get(host) if host in changes else False
                is_there = name in self._by_file and name not in self._absent
                if is_there and host in unblocked:
                    is_due |= not self._directory.claim(host, host.claims)
                if is_there and is_due:
                    self._begin(host, _reload(host))
            unsettled = changes
            pause = 0 if changes or self._absent or self._tasks else cost / _SHARE_OF_A_CORE
            await asyncio.sleep(max(POLL_SECONDS, min(pause, LONGEST_POLL_SECONDS)))

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        await asyncio.gather(*(host.close() for host in self._by_file.values()))

    def _look(self, hosts: list[AgentHost]) -> tuple[list[str], _Changes, float]:
        """Return the folder's files, what has changed, and the processor time that this took."""
        began = time.thread_time()
        read = cache(read_version)  # A template is looked at once, however many agents use it.
        changes = {host: changed for host in hosts if (changed := host.changed_files(read))}
        names = yaml_names(self.folder) if self.folder else []
        return names, changes, time.thread_time() - began

    def _follow(self, folder: Path, names: list[str]) -> None:
        """Start an agent for each new file, and stop those whose file is gone."""
        absent = self._by_file.keys() - names
        for name in absent:
            self._directory.release(self._by_file[name])
        # An editor that replaces a file leaves a moment without it, and a renamed file's agent
        # serves until the one under the new name has loaded.
        is_starting = any(not host.loaded_at and not host.error for host in self._tasks)
        for name in () if is_starting else absent & self._absent:
            if (host := self._by_file[name]) not in self._tasks:
                log.info("agent removed", agent=host.id, file=name)
                self._begin(self._by_file.pop(name), host.close())
        for name in (self._absent - absent) & self._by_file.keys():
            self._directory.claim(self._by_file[name], self._by_file[name].claims)
        self._absent = absent & self._by_file.keys()
        for name in names:
            if name not in self._by_file:
                host = AgentHost(folder / name, self._shared, self._directory, in_folder=True)
                self._by_file[name] = host
                self._begin(host, _reload(host))

    def _begin(self, host: AgentHost, work: Coroutine[None, None, None]) -> None:
        self._tasks[host] = asyncio.create_task(work)
        self._tasks[host].add_done_callback(lambda _: self._tasks.pop(host))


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
