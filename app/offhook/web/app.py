"""This module has the ASGI application, through which a program also changes a running agent."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from offhook.config.environment import Settings, read_environment
from offhook.config.problems import ConfigError, Problem
from offhook.loading.host import AgentHost, config_folder
from offhook.loading.registry import SkillRegistry
from offhook.skill.skill import Skill
from offhook.web.routing import add_routes_for, build_application
from offhook.web.served_runtime import ServedRuntime, running
from offhook.web.webhook_request import WebhookRequest, respond
from offhook.web.webhooks import Webhooks


class Offhook:
    """This serves an agent's YAML, a folder of them, or the same options as a dictionary.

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
        self.webhooks: Webhooks | None = None
        """These answer the platform while the agents run. They are not for programs to use."""
        self._app = build_application(self.lifespan)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a webhook at once, and leave all else to FastAPI, which would double its cost."""
        webhooks = self.webhooks
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif webhooks is None:
            await respond(send, 503, b'{"error":"Offhook is not started; use mount()."}')
        elif target := webhooks.target_of(request := WebhookRequest.from_asgi(scope, receive)):
            await respond(send, *await webhooks.answer(target, request))
        else:
            path = webhooks.local_path(request)
            await add_routes_for(self._app, path)
            await self._app({**scope, "path": request.mount + path}, receive, send)

    @asynccontextmanager
    async def lifespan(self, _app: object = None) -> AsyncIterator[None]:
        """Run the agents. A server enters it for you, and so does `mount`."""
        env = read_environment(config_folder(self._config)) if self._env is None else self._env
        async with running(
            self._config, Settings.from_env(env), self.registry, self._env
        ) as served:
            self._app.state.served = served
            webhooks = self.webhooks = Webhooks(served)
            try:
                yield
            finally:
                self.webhooks = None
                webhooks.access_log.flush()

    def mount(self, app: FastAPI, path: str) -> None:
        """Serve under a path of your own application, starting and stopping with it."""
        path = path.rstrip("/")
        theirs = app.router.lifespan_context

        @asynccontextmanager
        async def both(app: FastAPI) -> AsyncIterator[Any]:
            async with theirs(app) as state, self.lifespan():
                yield state

        app.router.lifespan_context = both
        app.mount(path, self)
        if path:  # A mount alone would redirect its bare path, which the platform does not follow.
            app.router.routes.append(Route(path, _MountRoot(self, path)))

    @property
    def served(self) -> ServedRuntime:
        if self.webhooks is None:
            raise RuntimeError("Offhook is not running; call this inside its lifespan")
        served: ServedRuntime = self._app.state.served
        return served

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
        """Say whether the agent has a skill with this name or id."""
        return any(name in (skill.name, skill.id) for skill in self.list_skills(agent=agent))

    def _host(self, agent: str | None) -> AgentHost:
        reloader = self.served.reloader
        if host := reloader.serving(agent) if agent else reloader.only:
            return host
        raise KeyError(f"pass agent= as one of: {', '.join(reloader.hosts)}")


class _MountRoot:
    """This serves the bare path of a mount, as the mount itself serves the paths below it."""

    def __init__(self, app: Offhook, path: str) -> None:
        self._app = app
        self._path = path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        root = scope.get("root_path", "") + self._path
        await self._app({**scope, "root_path": root}, receive, send)
