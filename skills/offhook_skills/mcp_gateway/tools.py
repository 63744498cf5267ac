"""This module makes an ordinary tool of one that a server has."""

import json
from dataclasses import replace
from typing import Any

import mcp
from mcp.types import (
    CallToolResult,
    EmbeddedResource,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from offhook import (
    Call,
    NoAnswer,
    Parameters,
    ServiceError,
    Tool,
    ToolError,
    count_failure,
    defuse,
    map_strings,
    off_loop_if_large,
)
from offhook_skills.mcp_gateway.connection import McpConnection
from offhook_skills.mcp_gateway.options import ListedTool

_LONGEST_DESCRIPTION = 2_000


def as_tool(
    skill: str, connection: McpConnection, listed: ListedTool, found: mcp.Tool, name: str
) -> Tool:
    """Make a server's tool one of ours.

    This raises `ValueError` if the platform cannot be told of its parameters.
    """
    mask = connection.secrets.out_of_reply

    def harmless(text: str) -> str:
        return defuse(mask(text))

    async def run(arguments: dict[str, Any], _: Call) -> str:
        try:
            result = await connection.call(listed.name, arguments)
        except (NoAnswer, ServiceError) as error:
            count_failure(skill, error.fault if isinstance(error, NoAnswer) else error.kind)
            raise
        text = _text_of(result)
        text = await off_loop_if_large(len(text), mask, text)
        if not result.is_error:
            return text or ("Done." if writes else "The service returned nothing.")
        # The official Python server gives a reason for a refusal, and none for a crash.
        said = text.removeprefix(f"Error executing tool {listed.name}")
        crashed = bool(text) and not said
        raise ToolError(
            said.lstrip(": ") or "The service could not do that.", uncertain=crashed and writes
        )

    read_only = bool(found.annotations and found.annotations.read_only_hint)
    writes = not read_only if listed.writes is None else listed.writes
    parameters = Parameters.from_schema(_with_item_types(found.input_schema))
    described = harmless(" ".join((found.description or found.title or found.name).split()))
    return Tool(
        name=name,
        description=listed.description or described[:_LONGEST_DESCRIPTION],
        handler=run,
        parameters=replace(parameters, schema=map_strings(parameters.schema, harmless)),
        writes=writes,
        repeatable=listed.repeatable,
        requires=listed.requires,
        takes_call=False,
        uses_state=False,
    )


def _text_of(result: CallToolResult) -> str:
    parts = (p.resource if isinstance(p, EmbeddedResource) else p for p in result.content)
    texts = [part.text for part in parts if isinstance(part, TextContent | TextResourceContents)]
    links = [_described(part) for part in result.content if isinstance(part, ResourceLink)]
    if not any(texts) and result.structured_content is not None:
        texts = [json.dumps(result.structured_content, ensure_ascii=False)]
    if any(texts) or links:
        return "\n".join([*texts, *links]).strip()
    has_files = len(texts) < len(result.content)
    return "The result is a file, which cannot be used on a call." if has_files else ""


def _described(link: ResourceLink) -> str:
    about = f" ({link.description})" if link.description else ""
    return f"Link to {link.title or link.name}{about}: {link.uri}"


def _with_item_types(schema: Any) -> Any:
    """Give each list in a schema `items`, which the platform wants, without forbidding anything."""
    if isinstance(schema, list):
        return [_with_item_types(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _with_item_types(part) for key, part in schema.items()}
    kinds = schema.get("type")
    if "array" in (kinds if isinstance(kinds, list) else [kinds]) and not schema.get("items"):
        schema["items"] = {"description": "Any value."}
    return schema
