"""This module adds the console's pages to the application."""

from fastapi import APIRouter, FastAPI, HTTPException

from offhook.web.console import (
    assets,
    call_list,
    call_page,
    chat,
    inbox,
    login,
    overview,
    playground,
    staff_actions,
    views,
)
from offhook.web.console.guard import DeskRoute

_elsewhere = APIRouter(route_class=DeskRoute)


@_elsewhere.get("/{path:path}")
async def _no_such_page() -> None:
    raise HTTPException(404, "The console has no page at this address.")


def add_console(app: FastAPI) -> None:
    parts = (
        login,
        inbox,
        call_list,
        call_page,
        views,
        staff_actions,
        overview,
        playground,
        chat,
        assets,
    )
    for router in (*(part.router for part in parts), overview.admin_router, _elsewhere):
        app.include_router(router, prefix="/console")
