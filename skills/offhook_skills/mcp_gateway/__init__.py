"""This package offers the tools of MCP servers as tools of the agent."""

from offhook_skills.mcp_gateway.skill import McpGateway

__all__ = ["McpGateway"]
