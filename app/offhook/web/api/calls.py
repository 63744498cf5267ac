"""This module serves agents, calls and the inbox."""

from typing import Annotated, Literal

import msgspec
from fastapi import Query
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from offhook.calls.desk import LONGEST_NOTE, AgentSummary
from offhook.store.call_lists import CallSearch
from offhook.store.inbox import InboxItem, InboxSearch
from offhook.store.record_types import Listing, Record
from offhook.web.api.operations import AgentFilter, Cursor, Limit, Paged, operation
from offhook.web.cursors import read_cursor, write_cursor
from offhook.web.visitors import UsersDesk

CallStatus = Literal[
    "", "open", "reported", "unreported", "blocked", "needs_checking", "delivery_failing"
]
_RESOLVED = {"open": False, "resolved": True, "all": None}


class Resolution(BaseModel):
    """This says what was done about an item."""

    model_config = ConfigDict(extra="forbid")

    note: str = Field("", max_length=LONGEST_NOTE)


class Queued(msgspec.Struct):
    """This counts the deliveries that the server will send again."""

    queued: int


@operation("GET", "/agents")
async def list_agents(desk: UsersDesk) -> Paged[AgentSummary]:
    """List the running agents."""
    return Paged(desk.agents(), None)


@operation("GET", "/calls")
async def list_calls(
    desk: UsersDesk,
    q: Annotated[str, Query(max_length=200, description="Words, or a phone number.")] = "",
    agent: AgentFilter = "",
    status: CallStatus = "",
    outcome: Annotated[
        list[str], Query(max_length=20, description="An outcome and its value, as in booked:yes.")
    ] = [],  # noqa: B006  # FastAPI copies it.
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    cursor: Cursor = "",
    limit: Limit = 50,
) -> Paged[Listing]:
    """List calls, newest first."""
    search = CallSearch(
        agent=agent,
        text=q,
        status=status,
        outcomes={name: value for name, _, value in (one.partition(":") for one in outcome)},
        since=since.timestamp() if since else None,
        until=until.timestamp() if until else None,
        before=read_cursor(cursor, tuple[float, str, str]),
        limit=limit,
    )
    page = await desk.calls(search)
    return Paged(page.calls, write_cursor(page.next))


@operation("POST", "/calls/{id:path}/replay")
async def replay_call(desk: UsersDesk, id: str, agent: AgentFilter = "") -> Queued:
    """Send a call again to the destinations that have not taken it."""
    call = await desk.call(id, agent)
    return Queued(await desk.send_again(id, call.agent))


@operation("GET", "/calls/{id:path}")
async def read_call(desk: UsersDesk, id: str, agent: AgentFilter = "") -> Record:
    """Read a whole call. `agent` is needed only for a call that several agents took."""
    return await desk.call(id, agent)


@operation("GET", "/inbox")
async def list_inbox(
    desk: UsersDesk,
    agent: AgentFilter = "",
    status: Literal["open", "resolved", "all"] = "open",
    call_id: Annotated[str, Query(max_length=256)] = "",
    cursor: Cursor = "",
    limit: Limit = 50,
) -> Paged[InboxItem]:
    """List what needs a person, newest first."""
    before = read_cursor(cursor, tuple[float, str])
    search = InboxSearch([agent] if agent else None, call_id, _RESOLVED[status], before, limit)
    items, position = await desk.inbox(search)
    return Paged(items, write_cursor(position))


@operation("GET", "/inbox/{id}")
async def read_item(desk: UsersDesk, id: str) -> InboxItem:
    """Read one item."""
    return await desk.item(id)


@operation("POST", "/inbox/{id}/resolve")
async def resolve_item(desk: UsersDesk, id: str, body: Resolution | None = None) -> InboxItem:
    """Close an item. If it is closed already, the first name and note stay."""
    return await desk.resolve(id, body.note if body else "")


@operation("POST", "/inbox/{id}/reopen")
async def reopen_item(desk: UsersDesk, id: str) -> InboxItem:
    """Open an item again."""
    return await desk.reopen(id)
