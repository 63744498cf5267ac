"""This module adds the API, its OpenAPI document and the private feeds to the application."""

from fastapi import APIRouter, FastAPI, Request, Response

from offhook.calls.desk import Desk, User
from offhook.calls.desk_feeds import read_feed
from offhook.web.api import calls, views  # noqa: F401  # They add their operations to the router.
from offhook.web.api.operations import HEADERS, json_response, openapi_document, router
from offhook.web.visitors import RunningServer, public_address

_feeds = APIRouter(prefix="/api/feeds")


@router.get("/openapi.json", include_in_schema=False)
async def document(request: Request) -> Response:
    return json_response(openapi_document() | {"servers": [{"url": public_address(request)}]})


@_feeds.get("/{agent}/{token}")
async def feed(served: RunningServer, agent: str, token: str) -> Response:
    """Serve a feed. Its address is its only credential, since a phone's calendar cannot log in."""
    desk = Desk(User("", frozenset([agent])), served.store, served.reloader)
    text, content_type = await read_feed(desk, agent, token)
    # A feed holds callers' words, so a browser must never run it as one of our pages.
    headers = HEADERS | {"content-security-policy": "default-src 'none'; sandbox"}
    return Response(text, headers=headers, media_type=content_type)


def add_api(app: FastAPI) -> None:
    app.include_router(router)
    app.include_router(_feeds)
