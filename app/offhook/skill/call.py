"""What a running tool may know and touch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from offhook.skill.outcome import Outcome
from offhook.skill.state import State

if TYPE_CHECKING:
    from offhook.skill.skill import Skill
    from offhook.skill.tool import Tool


class Peers(Protocol):
    """The rest of the agent that a skill is part of."""

    @property
    def skills(self) -> Mapping[str, "Skill"]: ...

    @property
    def tools(self) -> Mapping[str, "Tool"]: ...


class Switchboard(Peers, Protocol):
    """The rest of the agent, as reached from within one call."""

    async def run(
        self, tool: str, arguments: object, global_data: Mapping[str, Any] | None = None
    ) -> Outcome:
        """Run another tool for this call, under the same rules as any other."""

    def url_of(self, agent: str) -> str:
        """A short-lived SWML URL that hands this call to another agent of this server."""


@dataclass(slots=True)
class Call:
    """Give a tool a parameter of this type, and it gets the call that it serves."""

    id: str
    caller: str
    """The calling number or SIP address. Empty if it is not known."""
    caller_name: str
    dialled: str
    outbound: bool
    """Whether the agent placed the call, so that the person is at `dialled`."""
    global_data: Mapping[str, Any]
    meta_data: Mapping[str, Any]
    state: State
    agent: Switchboard
    idempotency_key: str = ""
    """In a write, a value that is unique to it, for the `Idempotency-Key` header."""
