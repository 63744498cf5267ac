"""This module runs the application under uvicorn, in this process or in several."""

import gc
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import uvicorn

from offhook.config.environment import Settings, read_environment, withdraw_exports
from offhook.config.logins import ADMIN_USER, admin_password
from offhook.config.problems import ConfigError, Problem
from offhook.loading.host import config_folder
from offhook.protocol.credentials import Keys, operator_url
from offhook.store.database import StoreUnavailable
from offhook.telemetry.log import configure_logging, log
from offhook.web.app import Offhook
from offhook.web.draining import (
    DrainingProtocol,
    DrainingServer,
    lame_duck_seconds,
)
from offhook.web.served_runtime import ServedRuntime
from offhook.web.workers import JOINING, WorkerSupervisor

_CONFIG_FOR_WORKERS = "OFFHOOK_WORKER_CONFIG"
_BROKEN_AT_START = "OFFHOOK_WORKER_BROKEN_AGENTS"


def bind(host: str, port: int) -> socket.socket:
    """Claim the port. Connections are refused until a server listens on it."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError:
        listener.close()
        raise
    return listener


async def serve(config: Path, settings: Settings, listener: socket.socket) -> None:
    app = Offhook(config)
    async with app.lifespan():
        server = DrainingServer(_uvicorn_config(app, settings, lifespan="off"))
        # uvicorn raises the signal again once it stops, which would skip the skills' cleanup.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        await _announce(app.served, listener)
        _tune_runtime()
        await server.serve([listener])


async def rehearse(config: Path, listener: socket.socket) -> None:
    """Start and stop once, so that a fault is reported once rather than by every worker."""
    app = Offhook(config)
    async with app.lifespan():
        await _announce(app.served, listener)
        os.environ[_BROKEN_AT_START] = "/".join(_broken_agents(app))


def supervise(config: Path, settings: Settings, listener: socket.socket, workers: int) -> None:
    """Run several workers until a signal stops them, or until none of them can start."""
    withdraw_exports()
    os.environ[_CONFIG_FOR_WORKERS] = str(config)
    listener.set_inheritable(True)
    factory = f"{__name__}:{worker_app.__name__}"
    options = _uvicorn_config(factory, settings, factory=True, workers=workers, lifespan="on")
    supervisor = WorkerSupervisor(options, sockets=[listener])
    supervisor.run()
    if supervisor.gave_up:
        sys.exit(1)


class _JoiningWorker(Offhook):
    """This will not start without an agent that the other workers may still be serving.

    They keep an agent's last good version, and this one would answer its calls with 404.
    """

    @asynccontextmanager
    async def lifespan(self, _app: object = None) -> AsyncIterator[None]:
        async with super().lifespan():
            if lost := _broken_agents(self) - set(os.environ[_BROKEN_AT_START].split("/")):
                fix = "a new worker waits until this agent's file is mended"
                raise ConfigError(Problem(agent, 0, fix) for agent in sorted(lost))
            yield


def _broken_agents(app: Offhook) -> set[str]:
    reloader = app.served.reloader
    return {agent for agent in reloader.hosts if not reloader.serving(agent)}


def worker_app() -> Offhook:
    config = Path(os.environ[_CONFIG_FOR_WORKERS])
    settings = Settings.from_env(read_environment(config_folder(config), export=True))
    configure_logging(settings.log_level, settings.log_format)
    _tune_runtime()
    return _JoiningWorker(config) if os.environ.get(JOINING) else Offhook(config)


def login_lines(base: str, paths: list[str], keys: Keys, admin: str) -> str:
    """Return what `offhook url` prints, which holds both passwords."""
    urls = "".join(f"  {operator_url(base, keys)}{path or '/'}\n" for path in paths)
    return (
        f"Give SignalWire this SWML webhook URL:\n{urls}"
        f"Console: {base}/console\n  user: {ADMIN_USER}\n  password: {admin}"
    )


def _uvicorn_config(app: Offhook | str, settings: Settings, **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        loop="uvloop",
        http=DrainingProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # Longer than proxies keep idle connections, so they never reuse one as it closes.
        timeout_keep_alive=125,
        timeout_lame_duck=lame_duck_seconds(settings.drain_seconds),  # type: ignore[arg-type]
        timeout_graceful_shutdown=25,
        timeout_worker_healthcheck=30,
        **more,
    )


async def _announce(served: ServedRuntime, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    local = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    agents = [agent.id for agent in served.reloader.agents()]
    log.info("serving", address=local, agents=agents, credentials="run: offhook url")
    keys = served.keys
    if quote(keys.user + keys.password, safe="") != keys.user + keys.password:
        log.warning("SignalWire may misread a user or password with characters outside A-Za-z0-9-_")
    if sys.stdout.isatty():
        try:
            admin = await admin_password(served.settings, served.store)
        except StoreUnavailable:
            return
        paths = [served.path_of(agent) for agent in agents]
        print(login_lines(served.settings.public_url or local, paths, keys, admin))  # noqa: T201


def _tune_runtime() -> None:
    gc.freeze()  # What start-up built lives on, so collections need not look at it again.
    gc.set_threshold(10_000)
    # A thread that wants the GIL from a busy event loop waits this long, at every query.
    sys.setswitchinterval(0.001)
