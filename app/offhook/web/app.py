"""The ASGI application, and what a Python program can do with a running agent."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.types import Receive, Scope, Send

from offhook.config.environment import Settings, read_environment
from offhook.config.problems import ConfigError, Problem
from offhook.loading.host import AgentHost, config_folder
from offhook.loading.registry import SkillRegistry
from offhook.skill.skill import Skill
from offhook.web.served_runtime import ServedRuntime, running
from offhook.web.site import Site
from offhook.web.webhook_request import respond

if TYPE_CHECKING:
    from fastapi import FastAPI


class Offhook:
    """Serves an agent's YAML, a folder of them, or the same options as a dictionary.

    `env` stands in for the process's variables and `.env` files.
    """

    def __init__(
        self,
        config: str | Path | Mapping[str, Any],
        *,
        registry: SkillRegistry | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.registry = SkillRegistry() if registry is None else registry
        self._config = Path(config) if isinstance(config, str) else config
        self._env = env
        self._site: Site | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        site = self._site
        if scope["type"] != "http":
            from starlette.routing import Router

            await Router(lifespan=self.lifespan)(scope, receive, send)
        elif site is None:
            await respond(send, 503, b'{"error":"Offhook is not started; use mount()."}')
        elif not await site.webhooks.serve(scope, receive, send):
            await site.serve(scope, receive, send)

    @asynccontextmanager
    async def lifespan(self, _app: object = None) -> AsyncIterator[None]:
        """Runs the agents. A server enters it for you, and so does `mount`."""
        env = read_environment(config_folder(self._config)) if self._env is None else self._env
        async with running(
            self._config, Settings.from_env(env), self.registry, self._env
        ) as service:
            site = self._site = Site(service)
            try:
                yield
            finally:
                self._site = None
                site.webhooks.access.flush()

    def mount(self, app: "FastAPI", path: str) -> None:
        """Serve under a path of your own application, starting and stopping with it."""
        from starlette.routing import Route

        path = path.rstrip("/")
        theirs = app.router.lifespan_context

        @asynccontextmanager
        async def both(app: "FastAPI") -> AsyncIterator[Any]:
            async with theirs(app) as state, self.lifespan():
                yield state

        app.router.lifespan_context = both
        app.mount(path, self)
        if path:  # A mount alone would redirect its bare path, which the platform does not follow.
            app.router.routes.append(Route(path, _AtRoot(self, path)))

    @property
    def service(self) -> ServedRuntime:
        if self._site is None:
            raise RuntimeError("Offhook is not running; call this inside its lifespan")
        return self._site.service

    async def add_skill(
        self, skill: Skill, *, id: str | None = None, agent: str | None = None
    ) -> str:
        """Add a skill to a running agent and return its id. It stays through reloads."""
        host, id = self._host(agent), id or skill.id
        if id in host.agent.skills:
            raise ConfigError([Problem(id, 0, "the agent has a skill with this id; pass another")])
        await host.load({id: skill})
        return id

    async def remove_skill(self, id: str, *, agent: str | None = None) -> bool:
        """Remove a skill, and clean it up once its requests end. False if it is not there."""
        host = self._host(agent)
        if id not in host.agent.skills:
            return False
        await host.load({id: None})
        await host.settle()
        return True

    def list_skills(self, *, agent: str | None = None) -> list[Skill]:
        return list(self._host(agent).agent.skills.values())

    def has_skill(self, name: str, *, agent: str | None = None) -> bool:
        """Whether the agent has a skill with this name or id."""
        return any(name in (skill.name, skill.id) for skill in self.list_skills(agent=agent))

    def _host(self, agent: str | None) -> AgentHost:
        reloader = self.service.reloader
        if host := reloader.serving(agent) if agent else reloader.only:
            return host
        raise KeyError(f"pass agent= as one of: {', '.join(reloader.hosts)}")


class _AtRoot:
    def __init__(self, app: Offhook, path: str) -> None:
        self._app = app
        self._path = path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        root = scope.get("root_path", "") + self._path
        await self._app({**scope, "root_path": root}, receive, send)
