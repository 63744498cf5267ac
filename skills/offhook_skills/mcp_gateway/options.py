"""These options say how a server is reached, and which of its tools the agent gets."""

import re
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from offhook import OneOrMore, Options
from offhook.skill.templates import TemplateText

_SCHEMES = ("http", "https")
_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)


class ListedTool(Options):
    """This is one of a server's tools that the agent may use."""

    name: str = Field(min_length=1, description="Its name on the server.")
    rename: str | None = Field(None, description="The name that the model sees instead.")
    description: str | None = Field(None, description="In place of the server's own.")
    writes: bool | None = Field(
        None, description="By default true, unless the server marks the tool read-only."
    )
    repeatable: bool = Field(False, description="Whether the same write may be wanted twice.")
    requires: OneOrMore[str] = Field([], description="Keys that the call's state must hold.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class ServerOptions(Options):
    """This is one MCP server, reached by its `url` or started by its `command`."""

    url: str | None = Field(None, repr=False, description="The address, for streamable HTTP.")
    headers: dict[str, TemplateText] = Field({}, repr=False, description="Sent with each request.")
    command: str | None = Field(None, description="The program, for stdio.")
    args: OneOrMore[str] = Field([], repr=False, description="The program's arguments.")
    env: dict[str, TemplateText] = Field({}, repr=False, description="Variables for the program.")
    prefix: str | None = Field(None, description="Goes before the names of this server's tools.")
    tools: OneOrMore[ListedTool] = Field(description="The only tools that the agent may use.")

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError('give either "url" or "command"')
        kind, strays = ("url", {"args", "env"}) if self.url else ("command", {"headers"})
        if strays := strays & self.model_fields_set:
            raise ValueError(f'"{min(strays)}" does not go with "{kind}"')
        if self.url and not ((at := urlsplit(self.url)).hostname and at.scheme in _SCHEMES):
            raise ValueError("url should look like https://example.com/mcp")
        for name, value in self.headers.items():
            if not (_HEADER_NAME.fullmatch(name) and re.fullmatch(r"[ -~]*", value.strip())):
                raise ValueError(f'the header "{name}" holds a character that cannot be sent')
        if not self.tools:
            raise ValueError('list at least one of the server\'s tools under "tools"')
        return self

    def offered_name(self, tool: ListedTool) -> str:
        """Return the name that the model knows a tool by.

        MCP allows dots and hyphens in a name, and the platform does not.
        """
        name = "_".join(filter(None, [(self.prefix or "").removesuffix("_"), tool.name]))
        return tool.rename or re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
