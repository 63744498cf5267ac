"""This module serves the views, actions and feeds that skills offer."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Query, Request
from pydantic import BaseModel, ConfigDict, Field

from offhook.calls import desk_feeds, desk_views
from offhook.calls.desk_views import SkillOffer
from offhook.skill.views import PAGING_NAMES, CalendarLayout
from offhook.web.api.operations import Cursor, Limit, Paged, operation
from offhook.web.cursors import read_cursor, write_cursor
from offhook.web.visitors import UsersDesk, public_address

_SKILL = "/agents/{agent}/skills/{skill}"

LocalTime = Annotated[
    datetime | None, Query(description="Without an offset, it is the agent's time.")
]


class OfferSummary(msgspec.Struct):
    """This names a view or an action. Its `parameters` are a JSON Schema."""

    agent: str
    skill: str
    name: str
    title: str
    description: str
    parameters: dict[str, Any]


class ViewSummary(OfferSummary):
    """This describes a view. Its parameters are its filters, and `row` is its rows' JSON Schema."""

    row: dict[str, Any]
    calendar: CalendarLayout | None


class ActionSummary(OfferSummary):
    """This describes an action, and says where it is offered."""

    on: Literal["view", "row", "call"]
    view: str


class ActionRequest(BaseModel):
    """This holds an action's arguments, and the id of the row or the call that it is on."""

    model_config = ConfigDict(extra="forbid")

    arguments: dict[str, Any] = {}
    row: str = Field("", max_length=1_000)
    call_id: str = Field("", max_length=256)


class ActionReply(msgspec.Struct):
    """This says what an action did."""

    message: str


class FeedAddress(msgspec.Struct):
    """This is a private feed. Anyone who has its URL can read it."""

    skill: str
    title: str
    part: str
    url: str


@operation("GET", "/views")
async def list_views(desk: UsersDesk) -> Paged[ViewSummary]:
    """List the views that the agents' skills offer."""
    summaries = [
        ViewSummary(
            **_summary(view),
            row=view.definition.row.model_json_schema(mode="serialization"),
            calendar=view.definition.calendar,
        )
        for view in desk_views.views(desk)
    ]
    return Paged(summaries, None)


@operation("GET", f"{_SKILL}/views/{{name}}")
async def read_view(
    request: Request,
    desk: UsersDesk,
    agent: str,
    skill: str,
    name: str,
    start: LocalTime = None,
    end: LocalTime = None,
    cursor: Cursor = "",
    limit: Limit = 50,
) -> Paged[dict[str, Any]]:
    """List a view's rows. Any other query parameter is one of the view's filters."""
    view = desk_views.find_view(desk, agent, skill, name)
    filters = {k: value for k, value in request.query_params.items() if k not in PAGING_NAMES}
    after = read_cursor(cursor, str) or ""
    found = await desk_views.read_view(
        view, filters, start=start, end=end, after=after, limit=limit
    )
    return Paged(found.rows, write_cursor(found.next))


@operation("GET", "/actions")
async def list_actions(desk: UsersDesk) -> Paged[ActionSummary]:
    """List the actions that the agents' skills offer to staff."""
    summaries = [
        ActionSummary(**_summary(action), on=action.definition.on, view=action.definition.view)
        for action in desk_views.actions(desk)
    ]
    return Paged(summaries, None)


@operation("POST", f"{_SKILL}/actions/{{name}}")
async def run_action(
    desk: UsersDesk, agent: str, skill: str, name: str, body: ActionRequest
) -> ActionReply:
    """Run an action. A skill's refusal has the status 409."""
    action = desk_views.find_action(desk, agent, skill, name)
    on = {"row": body.row, "call_id": body.call_id}
    return ActionReply(await desk_views.run_action(desk, action, body.arguments, **on))


@operation("GET", "/agents/{agent}/feeds")
async def list_feeds(request: Request, desk: UsersDesk, agent: str) -> Paged[FeedAddress]:
    """List the private addresses of an agent's feeds."""
    links, base = await desk_feeds.feed_links(desk, agent), public_address(request)
    return Paged([FeedAddress(a.skill, a.title, a.part, base + a.path) for a in links], None)


@operation("POST", "/agents/{agent}/feeds/renew")
async def renew_feeds(request: Request, desk: UsersDesk, agent: str) -> Paged[FeedAddress]:
    """Give an agent's feeds new addresses. The old ones stop working."""
    await desk_feeds.renew_feeds(desk, agent)
    return await list_feeds(request, desk, agent)


def _summary(offer: SkillOffer[Any]) -> dict[str, Any]:
    definition = offer.definition
    parameters = definition.parameters.model_json_schema()
    for name, values in offer.choices().items():
        parameters["properties"].get(name, {})["enum"] = values
    about = (*offer.path, definition.title, definition.description, parameters)
    return dict(zip(OfferSummary.__struct_fields__, about, strict=True))
