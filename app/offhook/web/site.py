"""Every route of a running service: the webhooks, the two probes, and the operator's pages."""

import asyncio
from importlib import import_module

import msgspec
from starlette.types import ASGIApp, Receive, Scope, Send

from offhook.web.served_runtime import ServedRuntime
from offhook.web.webhook_request import respond
from offhook.web.webhooks import Webhooks

_OK = b'{"status":"ok"}'


class Site:
    def __init__(self, service: ServedRuntime) -> None:
        self.service = service
        self.webhooks = Webhooks(service)
        self._pages: asyncio.Task[ASGIApp] | None = None

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer what is not a webhook."""
        path = self.webhooks.local_path(scope)
        if path == "/health" and scope.get("state", {}).get("draining"):
            await respond(send, 503, b'{"status":"stopping"}')
        elif path == "/ready" and (failing := self.service.runtime.supervisor.failing):
            await respond(
                send, 503, msgspec.json.encode({"status": "a task is failing", "tasks": failing})
            )
        elif path == "/health" or (path == "/ready" and await self.service.store.is_ready()):
            await respond(send, 200, _OK)
        elif path == "/ready":
            await respond(send, 503, b'{"status":"database unavailable"}')
        elif path == "/metrics" or f"{path}/".startswith("/console/"):
            self._pages = self._pages or asyncio.create_task(self._load_pages())
            pages = await asyncio.shield(self._pages)
            await pages({**scope, "path": scope.get("root_path", "") + path}, receive, send)
        else:
            await respond(send, 404, b'{"error":"Nothing is at this address."}')

    async def _load_pages(self) -> ASGIApp:
        """They would add a third to the time that a start takes, so they wait for a visitor."""
        await asyncio.to_thread(import_module, "offhook.web.pages")  # Calls go on meanwhile.
        from offhook.web.pages import pages_of

        return pages_of(self.service)
