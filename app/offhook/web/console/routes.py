"""This module adds the console's pages to the application."""

from fastapi import APIRouter, FastAPI, HTTPException

from offhook.web.console import assets, calls, chat, login, overview, playground
from offhook.web.console.guard import DeskRoute
from offhook.web.console.rehearsal import Rehearsals

_elsewhere = APIRouter(route_class=DeskRoute)


@_elsewhere.get("/{path:path}")
async def _no_such_page() -> None:
    raise HTTPException(404, "The console has no page at this address.")


def add_console(app: FastAPI) -> None:
    app.state.rehearsals = Rehearsals(app)
    for part in (overview, calls, playground, chat, assets):
        app.include_router(part.router, prefix="/console")
    app.include_router(login.router, prefix="/console")
    app.include_router(_elsewhere, prefix="/console")
