"""Starts the parts of a server in order, and stops them in reverse."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from offhook.calls.courier import Courier
from offhook.calls.retention import keep_up
from offhook.config.environment import Settings
from offhook.config.logins import load_keys
from offhook.dispatch.dispatcher import Dispatcher
from offhook.dispatch.late_results import LateResults
from offhook.loading.host import Config, SharedResources
from offhook.loading.reloader import Reloader
from offhook.protocol.credentials import Keys
from offhook.store.database import StoreUnavailable
from offhook.store.store import Store
from offhook.telemetry.log import log

DATABASE_START_SECONDS = 20


@dataclass(frozen=True)
class Service:
    settings: Settings
    shared: SharedResources
    store: Store
    keys: Keys
    reloader: Reloader
    dispatcher: Dispatcher
    courier: Courier

    def path_of(self, agent: str) -> str:
        return f"/{agent}" if self.reloader.folder else ""


@asynccontextmanager
async def running(
    config: Config, settings: Settings, shared: SharedResources
) -> AsyncIterator[Service]:
    async with AsyncExitStack() as exits:
        store = await exits.enter_async_context(Store.open(settings.driver()))
        await _connect(settings, store)
        keys = await load_keys(settings, store)
        exits.push_async_callback(shared.http.close)
        reloader = Reloader(config, shared)
        exits.push_async_callback(reloader.close)
        await reloader.start()
        late = LateResults(settings.account, shared.http)
        dispatcher = Dispatcher(store, late if settings.account.is_complete else None)
        exits.push_async_callback(dispatcher.close)
        courier = Courier(store.database, reloader, shared.http)
        for work in (reloader.watch(), courier.run(), keep_up(store.database, reloader)):
            await exits.enter_async_context(_in_background(work))
        yield Service(settings, shared, store, keys, reloader, dispatcher, courier)


async def _connect(settings: Settings, store: Store) -> None:
    """Without the database, a server can start only if it needs no generated secret."""
    independent = bool(settings.password and settings.token_key)
    try:
        await store.connect(
            DATABASE_START_SECONDS if settings.database_url and not independent else 2
        )
    except StoreUnavailable as error:
        if not independent:
            raise
        log.error("starting without the database", cause=str(error))


@asynccontextmanager
async def _in_background(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
