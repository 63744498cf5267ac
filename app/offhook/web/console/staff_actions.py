"""This module runs the actions that skills offer to staff, and shows their feeds' addresses."""

from fastapi import APIRouter, Response

from offhook.calls import desk_feeds, desk_views
from offhook.calls.desk import DeskError
from offhook.web.console.action_forms import form_of, read_fields
from offhook.web.console.guard import DeskRoute, Form
from offhook.web.console.pages import confirm, redirect
from offhook.web.console.screen import Screen
from offhook.web.visitors import public_address

router = APIRouter(route_class=DeskRoute)


@router.post("/action")
async def act(
    screen: Screen, form: Form, agent: str, skill: str, name: str, row: str = "", call: str = ""
) -> Response:
    action = desk_views.find_action(screen.desk, agent, skill, name)
    arguments = read_fields(action, form, was_shown=True)
    try:
        said = await desk_views.run_action(screen.desk, action, arguments, row=row, call_id=call)
    except DeskError as error:
        again = form_of(action, arguments, back=screen.back.given, row=row, call=call)
        return await screen.page("action.html", error.status, form=again, fault=error)
    return screen.go_back(said)


@router.get("/feeds")
async def feeds(screen: Screen, agent: str) -> Response:
    links = await desk_feeds.feed_links(screen.desk, agent)
    return await screen.page(
        "feeds.html", feeds=links, owner=agent, base=public_address(screen.request)
    )


@router.post("/feeds")
async def renew_feeds(screen: Screen, agent: str) -> Response:
    await desk_feeds.renew_feeds(screen.desk, agent)
    response = redirect(screen.request, "feeds", agent=agent, back=screen.back.given)
    confirm(response, "These addresses are new. The old ones no longer work.")
    return response
