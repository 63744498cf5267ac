"""This module turns typed functions into the API's routes, and describes them in OpenAPI.

FastAPI checks what comes in. What goes out are the store's own msgspec types, so that the API and
`offhook calls show --json` cannot differ.
"""

from collections.abc import Awaitable, Callable
from functools import cache, wraps
from importlib.metadata import version
from typing import Annotated, Any, Generic, TypeVar, get_type_hints

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute

from offhook.web.visitors import basic_user, is_from_here

T = TypeVar("T")
Operation = TypeVar("Operation", bound=Callable[..., Awaitable[Any]])

LARGEST_BODY = 256 * 1024
HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}

Cursor = Annotated[str, Query(max_length=2_000, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=500)]
AgentFilter = Annotated[str, Query(max_length=256, description="An agent's id.")]


class Paged(msgspec.Struct, Generic[T]):
    """This is one page of a list. Pass `next` as `cursor` for the next, until it is null."""

    items: list[T]
    next: str | None


class Failure(msgspec.Struct):
    """This says why a request was refused."""

    error: str


class _LoggedInRoute(APIRoute):
    """This checks the login before anything else about a request is read."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            request.state.user = await basic_user(request)
            is_from_a_page = "origin" in request.headers or "sec-fetch-site" in request.headers
            if request.method == "POST" and is_from_a_page and not is_from_here(request):
                raise HTTPException(403, "Another site's pages may not post to the API.")
            return await handle(request)

        return guarded


router = APIRouter(prefix="/api/v1", route_class=_LoggedInRoute, max_body_size=LARGEST_BODY)
_reply_types: dict[str, Any] = {}


def operation(method: str, path: str) -> Callable[[Operation], Operation]:
    """Serve a function, whose return type is the reply's schema."""

    def add(endpoint: Operation) -> Operation:
        @wraps(endpoint)
        async def encoded(**arguments: Any) -> Response:
            return json_response(await endpoint(**arguments))

        name = endpoint.__name__
        _reply_types[name] = get_type_hints(endpoint)["return"]
        failures: dict[int | str, dict[str, Any]] = {
            "4XX": {"description": "The request is refused."},
            "5XX": {"description": "The database or a skill failed."},
        }
        router.add_api_route(
            path,
            encoded,
            methods=[method],
            operation_id=name,
            response_model=None,
            responses=failures,
        )
        return endpoint

    return add


def json_response(value: object) -> Response:
    return Response(msgspec.json.encode(value), headers=HEADERS, media_type="application/json")


@cache
def openapi_document() -> dict[str, Any]:
    document = get_openapi(title="Offhook", version=version("offhook"), routes=router.routes)
    (failure, *replies), components = msgspec.json.schema_components(
        [Failure, *_reply_types.values()], ref_template="#/components/schemas/{name}"
    )
    reply_of = dict(zip(_reply_types, replies, strict=True))
    for described in (one for path in document["paths"].values() for one in path.values()):
        for status, response in described["responses"].items():
            schema = reply_of[described["operationId"]] if status == "200" else failure
            response["content"] = {"application/json": {"schema": schema}}
    document["components"]["schemas"] |= components
    document["components"]["securitySchemes"] = {"basic": {"type": "http", "scheme": "basic"}}
    return document | {"security": [{"basic": []}]}
