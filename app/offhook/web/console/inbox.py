"""This module serves the first page, which lists everything that needs a person."""

from fastapi import APIRouter, HTTPException, Response

from offhook.store.inbox import InboxSearch
from offhook.web.console.guard import DeskRoute, Form
from offhook.web.console.inbox_cards import cards_of
from offhook.web.console.screen import Screen
from offhook.web.cursors import read_cursor, write_cursor
from offhook.web.visitors import RunningServer

router = APIRouter(route_class=DeskRoute)


@router.get("")
async def inbox(
    screen: Screen, served: RunningServer, show: str = "", before: str = ""
) -> Response:
    position = read_cursor(before, tuple[float, str])
    is_done = show == "done"
    search = InboxSearch(screen.agents, resolved=is_done, before=position, urgent_first=not is_done)
    items, older = await screen.desk.inbox(search)
    cards = await cards_of(screen.desk, items)
    hosts = served.reloader.hosts if screen.desk.user.is_admin else {}
    return await screen.page(
        "inbox.html",
        cards=cards,
        shows_done=search.resolved,
        older=write_cursor(older),
        is_first=not before,
        broken_agents=sorted(id for id, host in hosts.items() if host.error),
    )


@router.post("/resolve")
async def resolve(screen: Screen, form: Form, id: str) -> Response:
    note = form.get("note", "").strip()
    item = await screen.desk.resolve(id, note)
    if note and note != item.note:
        first = item.resolved_by or "Someone"
        message = f"{first} has already marked this as done, so your note was not kept: “{note}”"
        raise HTTPException(409, message)
    return screen.go_back("Marked as done.", resolved_item=item.id)


@router.post("/reopen")
async def reopen(screen: Screen, id: str) -> Response:
    await screen.desk.reopen(id)
    return screen.go_back("Reopened. The inbox lists it under To do.")


@router.post("/retry")
async def retry(screen: Screen, id: str) -> Response:
    """Try an item's job again. The item then shows how it goes, so nothing is confirmed here."""
    await screen.desk.retry(id)
    return screen.go_back(fragment=f"item-{id}")
