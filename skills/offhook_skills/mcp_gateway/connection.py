"""This module keeps a server connected in a task of its own, which contains its failures."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
import mcp
from mcp.types import CallToolResult, ToolListChangedNotification

from offhook import ServiceError, Skill, log, time_left
from offhook_skills.mcp_gateway.failures import (
    LARGEST_REPLY,
    explain,
    failure_of_call,
    failure_to_connect,
)
from offhook_skills.mcp_gateway.options import ServerOptions
from offhook_skills.mcp_gateway.secrets import ServerSecrets
from offhook_skills.mcp_gateway.stdio import over_stdio
from offhook_skills.mcp_gateway.streamable import over_http, statuses

CHECK_SECONDS = 30.0
"""A connected server is asked for its tools this often, which also shows that it is alive."""

_CONNECT_SECONDS = 60  # `npx` and `uvx` may have to install the server first.
_LIST_SECONDS = 10
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = {"url": 2.0, "command": 15.0}
_STEADY_SECONDS = 10
_MOST_PAGES = 100
_MARGIN_SECONDS = 0.1
_LONGEST_WAIT = 10


class McpConnection:
    """This is the connection to one server, with the tools that it last listed."""

    def __init__(
        self, name: str, server: ServerOptions, skill: Skill, changed: Callable[[], None]
    ) -> None:
        self.name = name
        self.secrets = ServerSecrets(server)
        self.tools: dict[str, mcp.Tool] | None = None
        """The listed tools that it had when last heard from. None until then."""
        self.others: list[str] = []
        """The names of the rest."""
        self.problem = "it has not answered yet"
        self._refusals: list[int] = []
        self._server = server
        self._agent = skill.agent
        self._changed = changed
        self._client: mcp.Client | None = None
        self._calls = 0
        self._stderr: deque[str] = deque(maxlen=5)
        self._nudge = asyncio.Event()
        self._tried = asyncio.Event()
        # Unlike `Task.cancel`, this lets the client finish stopping its child.
        self._life = anyio.CancelScope()
        self._task = asyncio.create_task(self._keep_connected())

    async def first_attempt(self) -> None:
        """Wait until it has either connected or failed to."""
        await self._tried.wait()

    async def close(self) -> None:
        self._life.cancel()
        await asyncio.wait([self._task])

    def nudge(self) -> None:
        """Check the connection, or try for a new one, now rather than when it is due."""
        self._nudge.set()

    def why_down(self) -> ServiceError:
        """Return what the model is told while there is no connection."""
        return failure_to_connect(self._refusals)

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        """Run one of the server's tools, or raise `ToolError`.

        The error is `uncertain` if the tool may have run.
        """
        with suppress(mcp.SessionNotFoundError):
            return await self._call(tool, arguments)
        # The server restarted and turned the request away unread, so it may be sent again.
        try:
            return await self._call(tool, arguments)
        except mcp.SessionNotFoundError:
            raise ServiceError("outage") from None

    async def _call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        client = self._client or await self._reconnected()
        seen: list[int] = []
        outer = statuses.set(seen)
        self._calls += 1
        try:
            seconds = max(time_left() - _MARGIN_SECONDS, _MARGIN_SECONDS)
            return await client.call_tool(tool, arguments, read_timeout_seconds=seconds)
        except mcp.SessionNotFoundError:
            self._lose(client)
            raise
        except mcp.MCPError as error:
            self.nudge()
            cause = self.secrets.out_of_log(explain(error, seen))
            log.warning("MCP call failed", server=self.name, tool=tool, cause=cause)
            raise failure_of_call(error, seen, self.secrets) from None
        finally:
            self._calls -= 1
            statuses.reset(outer)

    async def _reconnected(self) -> mcp.Client:
        self._tried.clear()
        self.nudge()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(time_left() - _MARGIN_SECONDS, _LONGEST_WAIT)):
                await self._tried.wait()
        if self._client is None:
            raise self.why_down()
        return self._client

    def _lose(self, client: mcp.Client | None = None) -> None:
        if client in (None, self._client):
            self._client = None
            self.nudge()

    async def _keep_connected(self) -> None:
        pause = _FIRST_PAUSE
        with self._life:
            while True:
                began, seen = anyio.current_time(), list[int]()
                statuses.set(seen)
                try:
                    await self._connect_and_stay()
                except Exception as error:
                    self._refusals = seen
                    self._note(explain(error, seen))
                    self._nudge.clear()
                    self._tried.set()
                else:
                    self._note("the connection ended")
                if anyio.current_time() - began > _STEADY_SECONDS:
                    pause = _FIRST_PAUSE
                await asyncio.sleep(_FIRST_PAUSE)
                await self._until_nudged(pause)
                pause = min(pause * 2, _LONGEST_PAUSE["url" if self._server.url else "command"])

    async def _connect_and_stay(self) -> None:
        self._stderr.clear()
        transport = (
            over_http(self._server, await self._agent.http.httpx2_transport(LARGEST_REPLY))
            if self._server.url
            else over_stdio(self._server, self._agent.folder, self._heard, self._lose)
        )
        with anyio.fail_after(_CONNECT_SECONDS) as connecting:
            async with mcp.Client(
                transport, cache=None, validate_tool_results=False, message_handler=self._notified
            ) as client:
                await self._list_tools(client)
                connecting.deadline = math.inf
                self._client, self.problem, self._refusals = client, "", []
                log.info("MCP server connected", server=self.name)
                self._tried.set()
                try:
                    await self._stay(client)
                finally:
                    self._client = None

    async def _stay(self, client: mcp.Client) -> None:
        while True:
            await self._until_nudged(CHECK_SECONDS)
            if self._client is None:
                self.nudge()  # A caller may be waiting for the next connection.
                return
            try:
                await self._list_tools(client)
            except (mcp.MCPError, TimeoutError) as error:
                # A server that is only busy must keep its connection, or its writes are lost.
                if isinstance(error, mcp.SessionNotFoundError) or not self._calls:
                    self._note(explain(error, statuses.get()))
                    return
            await asyncio.sleep(_FIRST_PAUSE)

    async def _list_tools(self, client: mcp.Client) -> None:
        statuses.get().clear()
        found: dict[str, mcp.Tool] = {}
        cursor = None
        with anyio.fail_after(_LIST_SECONDS):
            for _ in range(_MOST_PAGES):
                page = await client.list_tools(cursor=cursor)
                found |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    break
        listed = {t.name: found[t.name] for t in self._server.tools if t.name in found}
        self.others = [name for name in found if name not in listed]
        if listed != self.tools:
            self.tools = listed
            self._changed()

    async def _until_nudged(self, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            await self._nudge.wait()
        self._nudge.clear()

    async def _notified(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self.nudge()

    def _heard(self, line: str) -> None:
        line = self.secrets.out_of_log(line)[:500]
        self._stderr.append(line)
        log.debug("MCP server said", server=self.name, line=line)

    def _note(self, problem: str) -> None:
        """Log why it is down, once rather than at every attempt."""
        problem = self.secrets.out_of_log(problem)
        if problem != self.problem:
            said = {"stderr": list(self._stderr)} if self._stderr else {}
            log.warning("MCP server is down; trying again", server=self.name, cause=problem, **said)
        self.problem = problem
