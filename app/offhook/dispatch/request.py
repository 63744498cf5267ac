"""This module defines a request to run a tool."""

from collections.abc import Callable, Container, Mapping
from types import MappingProxyType
from typing import Any

import msgspec

from offhook.outbound.exchanges import ExchangeLog
from offhook.protocol.requests import Parties
from offhook.store.database import CallKey

NOTHING: Mapping[str, Any] = MappingProxyType({})


class ToolRequest(msgspec.Struct):
    """This is what the platform, or anything that plays its part, asks the dispatcher for."""

    tool: str
    arguments: object
    """This is an object, JSON text, or None."""
    call_id: str
    parties: Parties
    caller_name: str = ""
    global_data: Mapping[str, Any] | None = None
    meta_data: Mapping[str, Any] | None = None
    trusted: bool = True
    """This is false for a request without credentials, which gets no state and leaves no record."""
    parties_known: bool = True
    """This is false if the dialled number has to be looked up."""
    active: Container[str] | None = None
    """These are the tools that may run. None leaves that to the platform."""
    link: Callable[[str, "ToolRequest"], str | None] | None = None
    """This makes the URL that hands this call to the named agent."""
    exchanges: ExchangeLog | None = None
    """The dispatcher gathers a live tool's HTTP exchanges here, for the record."""

    def key(self, agent: str) -> CallKey | None:
        """Return the call whose state and record this request may touch, if there is one."""
        return CallKey(self.call_id, agent) if self.trusted and self.call_id else None
