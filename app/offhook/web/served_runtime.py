"""This module starts a runtime for a server."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from offhook.calls.desk_logins import Logins
from offhook.config.environment import Settings
from offhook.config.logins import load_keys
from offhook.loading.host import Config
from offhook.loading.registry import SkillRegistry
from offhook.loading.reloader import Reloader, log_warnings
from offhook.protocol.credentials import Keys
from offhook.runtime import Runtime
from offhook.store.database import StoreUnavailable
from offhook.store.store import Store
from offhook.telemetry.log import log

DATABASE_START_SECONDS = 20


@dataclass(frozen=True)
class ServedRuntime:
    """This is a runtime that is being served, with the server's settings, keys and logins."""

    runtime: Runtime
    settings: Settings
    keys: Keys
    logins: Logins

    @property
    def store(self) -> Store:
        return self.runtime.store

    @property
    def reloader(self) -> Reloader:
        return self.runtime.reloader

    def path_of(self, agent: str) -> str:
        return f"/{agent}" if self.reloader.folder else ""


@asynccontextmanager
async def running(
    config: Config, settings: Settings, registry: SkillRegistry, env: Mapping[str, str] | None
) -> AsyncIterator[ServedRuntime]:
    opening = Runtime.open(
        config, settings.driver(), registry=registry, env=env, account=settings.account
    )
    async with opening as runtime:
        await _connect(settings, runtime.store)
        keys = await load_keys(settings, runtime.store)
        await runtime.load()
        if runtime.reloader.only:
            log_warnings(runtime.reloader.only)
        runtime.start_background_tasks()
        yield ServedRuntime(runtime, settings, keys, Logins(settings, runtime.store))


async def _connect(settings: Settings, store: Store) -> None:
    """Reach the database.

    Without the database, a server can start only if it needs no generated secret.
    """
    independent = bool(settings.password and settings.token_key)
    try:
        await store.connect(
            DATABASE_START_SECONDS if settings.database_url and not independent else 2
        )
    except StoreUnavailable as error:
        if not independent:
            raise
        log.error("starting without the database", cause=str(error))
