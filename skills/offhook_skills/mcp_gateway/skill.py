"""This module holds the skill that offers the tools of MCP servers."""

import asyncio
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from offhook import (
    DEFAULT_TIMEOUT,
    Call,
    Parameters,
    Peers,
    ServiceError,
    Skill,
    SkillConfig,
    SwaigFunctionResult,
    Tool,
    ToolError,
    did_you_mean,
    require_extra,
)
from offhook_skills.mcp_gateway.options import ServerOptions

if TYPE_CHECKING:
    from offhook_skills.mcp_gateway.connection import McpConnection

_MOST_NAMES = 20


class McpGateway(Skill):
    """Offers the listed tools of MCP servers, over streamable HTTP or stdio."""

    tags = ("mcp", "integration")

    class Config(SkillConfig):
        """These are the options of `mcp_gateway`."""

        servers: dict[str, ServerOptions] = Field({}, description="The servers, by name.")
        invoke: bool = Field(True, description="Whether to offer mcp_invoke as well.")
        startup_seconds: float = Field(
            5, ge=0, le=120, description="How long loading waits for a server that is slow."
        )

    config: Config
    _connections: dict[str, "McpConnection"]

    async def setup(self) -> None:
        self._connections = {}
        self._started = False
        if not self.config.servers:
            return
        require_extra("mcp", "mcp")
        await asyncio.to_thread(import_module, f"{__package__}.tools")  # It takes a second.
        from offhook_skills.mcp_gateway.connection import McpConnection

        for name, server in self.config.servers.items():
            self._connections[name] = McpConnection(name, server, self, self._changed)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.config.startup_seconds):
                    for connection in self._connections.values():
                        await connection.first_attempt()
        except asyncio.CancelledError:
            await self.cleanup()
            raise
        self._started = True

    async def cleanup(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    def tools(self) -> Iterable[Tool]:
        """Return the servers' tools.

        It notes what is missing too, since a server may come up before that is asked.
        """
        self._awaited: list[str] = []
        self._warnings: list[str] = [] if self._connections else ['list a server under "servers"']
        tools = [tool for name in self._connections for tool in self._tools_of(name)]
        return [*tools, self._invoke_tool()] if self.config.invoke else tools

    def awaited_tools(self) -> Iterable[str]:
        return self._awaited

    def check(self, peers: Peers) -> Iterable[str]:
        return self._warnings

    def _changed(self) -> None:
        if self._started:
            self.agent.rebuild()

    def _tools_of(self, name: str) -> Iterator[Tool]:
        from offhook_skills.mcp_gateway.tools import as_tool

        server, connection = self.config.servers[name], self._connections[name]
        if (found := connection.tools) is None:
            self._warnings.append(f"{name}'s tools will be added later, as {connection.problem}")
        for listed in server.tools:
            offered = server.offered_name(listed)
            if found and listed.name in found:
                try:
                    yield as_tool(self.id, connection, listed, found[listed.name], offered)
                    continue
                except (ValueError, TypeError, AttributeError, RecursionError) as error:
                    self._warnings.append(f'{name}\'s tool "{listed.name}" is left out: {error}')
            elif found is not None:
                others = f"; it has: {', '.join(connection.others[:_MOST_NAMES]) or 'no others'}"
                hint = did_you_mean(listed.name, connection.others) or others
                self._warnings.append(f'{name} has no tool "{listed.name}"{hint}')
            self._awaited.append(offered)

    def _invoke_tool(self) -> Tool:
        servers = self.config.servers
        menu = (f"{name}: {', '.join(t.name for t in s.tools)}" for name, s in servers.items())
        server: Any = Literal[*servers] if servers else str
        params: Any = Field({}, description="The tool's arguments.")
        return Tool(
            name="mcp_invoke",
            description=f"Call a tool of an MCP server by name. {'; '.join(menu)}".strip(),
            parameters=Parameters.typed(
                {
                    "server": Annotated[server, Field(description="The server's name.")],
                    "method": Annotated[str, Field(description="The tool's name.")],
                    "params": Annotated[dict[str, Any], BeforeValidator(_as_object), params],
                }
            ),
            handler=self._invoke,
            uses_state=False,
            # The tool that it runs must be the one to reach its deadline, and to cut its reply.
            timeout=(self.config.timeout or DEFAULT_TIMEOUT) + 1,
            max_length=1_000_000,
        )

    async def _invoke(self, arguments: dict[str, Any], call: Call) -> SwaigFunctionResult:
        """Run the named tool, with the checks of a direct call. This is not itself a write."""
        if not (server := self.config.servers.get(arguments["server"])):
            raise ToolError("mcp_invoke is not configured: it has no servers.")
        names = {t.name: self.tool_name(server.offered_name(t)) for t in server.tools}
        name = names.get(arguments["method"], arguments["method"])
        if name not in names.values():
            raise ToolError(f"That tool cannot be used. This server offers: {', '.join(names)}.")
        if name not in call.agent.tools:
            connection = self._connections[arguments["server"]]
            connection.nudge()
            raise connection.why_down() if connection.tools is None else ServiceError("refused")
        outcome = await call.agent.run(name, arguments["params"])
        if not outcome.ok:
            raise ToolError(outcome.response)
        result = SwaigFunctionResult(outcome.response)
        result.actions += outcome.actions  # A write's receipt is among them.
        return result


def _as_object(value: Any) -> Any:
    """Decode a free-form object, which models often send as JSON text."""
    return json.loads(value or "{}") if isinstance(value, str) else value
