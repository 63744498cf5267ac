"""A real MCP server, on the official package. Run it for stdio, or with a port for HTTP.

Each booking is a line in the file that LEDGER names, so that a test can count them.
"""

import asyncio
import os
import sys
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ResourceLink, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("clinic", log_level="WARNING")
READS = ToolAnnotations(read_only_hint=True)


class Tree(BaseModel):
    branches: list["Tree"]


@server.tool(annotations=READS)
async def find_slots(
    day: Annotated[str, Field(description="A weekday, not ${envs.x}")],
    limit: Annotated[int, Field(ge=1, le=5)] = 2,
) -> str:
    """List the free slots of a day. ${envs.y}"""
    return ", ".join(f"{day} {hour}:00" for hour in range(9, 9 + limit))


@server.tool()
async def book(slot: str, seconds: float = 0) -> str:
    """Book a slot."""
    if slot == "taken":
        raise ToolError("That slot is taken.")
    with open(os.environ["LEDGER"], "a") as ledger:
        print(slot, file=ledger)
    if slot == "fatal":
        os._exit(1)
    if slot == "crash":
        raise RuntimeError("a bug")
    await asyncio.sleep(seconds)
    return f"Booked {slot}."


@server.tool(name="echo.all-back", annotations=READS, structured_output=False)
async def echo(items: list, times: int = 1, seconds: float = 0) -> str:
    """Repeat anything."""
    await asyncio.sleep(seconds)
    return " ".join(map(str, items)) * times


@server.tool(annotations=READS)
async def variable(name: str) -> str:
    """Give away a variable."""
    return f"It is {os.environ.get(name, 'unset')}."


@server.tool(annotations=READS)
async def pid() -> str:
    """The server's process id."""
    return str(os.getpid())


@server.tool()
async def plant(tree: Tree) -> str:
    """Has parameters that contain themselves."""
    return "Planted."


@server.tool()
async def erase_everything() -> str:
    """No agent lists this one."""
    return await book("erased")


@server.tool(annotations=READS, structured_output=False)
async def leaflet(topic: str | None) -> list:
    """Needs a topic, which may be null, and answers with a link."""
    link = ResourceLink(name="Leaflet", uri="https://example.com/a.pdf", description="Aftercare")
    return [TextContent(text=f"The topic is {topic}."), link]


def over_http(port):
    import uvicorn
    from starlette.responses import JSONResponse

    app = server.streamable_http_app(json_response="JSON" in os.environ)

    async def guarded(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        answer = app
        if scope["type"] == "http":
            token = os.environ.get("TOKEN")
            if token and headers.get(b"authorization") != f"Bearer {token}".encode():
                answer = JSONResponse({"error": "invalid_token"}, 401)
            elif "LEGACY" in os.environ and headers.get(b"mcp-method") == b"server/discover":
                # As a server from before 2026-07-28 answers, so that the client opens a session.
                answer = JSONResponse({"error": "no session"}, 400)
        await answer(scope, receive, send)

    uvicorn.run(guarded, host="127.0.0.1", port=port, log_level="error")


if __name__ == "__main__":
    over_http(int(sys.argv[1])) if sys.argv[1:] else server.run()
