"""A real MCP server behind a `FakeService`, so that its HTTP can fail as any other's does."""

import asyncio
from typing import Annotated

import httpx
from aiohttp import web
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

from tests.fakes.service import FakeService, reply


class FakeMcp(FakeService):
    async def _start(self):
        server = self.server = MCPServer("library", log_level="WARNING")

        @server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
        async def look_up(query: Annotated[str, Field(description="What to find.")]) -> str:
            """Look something up."""
            return "" if self.is_empty else self.text or "We open at nine."

        app = server.streamable_http_app(json_response=True)
        self._client = httpx.AsyncClient(transport=httpx.ASGITransport(app))
        started = asyncio.Event()

        async def live():
            async with server.session_manager.run():
                started.set()
                await asyncio.Event().wait()

        self._life = asyncio.create_task(live())
        await started.wait()
        await super()._start()

    async def answer(self, request, seen):
        if seen.headers.get("Authorization") != f"Bearer {self.key}":
            return reply({"error": "invalid_token"}, 401)
        # As a reverse proxy would, this gives the server its own name for the host.
        headers = {name: value for name, value in seen.headers.items() if name.lower() != "host"}
        answer = await self._client.request(
            seen.method, self.url + seen.raw_path, content=seen.body, headers=headers
        )
        return web.Response(status=answer.status_code, body=answer.content, headers=answer.headers)
