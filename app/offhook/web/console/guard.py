"""What every request to the console passes through: the login, the origin check and the headers."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from fastapi import Depends, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from offhook.calls.desk import DeskError
from offhook.store.database import StoreUnavailable
from offhook.telemetry.log import log
from offhook.web.admin import require_admin
from offhook.web.console.pages import LOCKED_STYLE_HASH, base_of, locked_page, problem_page
from offhook.web.webhook_request import Refusal

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

LARGEST_FORM = 256 * 1024

_HEADERS = {
    "content-security-policy": (
        f"default-src 'none'; style-src 'self' '{LOCKED_STYLE_HASH}'; script-src 'self';"
        " img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none';"
        " frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    # With no-referrer, browsers would send our own forms with a null Origin.
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_NO_DATABASE = (
    "The database is unavailable, so calls cannot be shown or changed. The server's log has the"
    " cause. Reload this page once it is back."
)


class Answered(Exception):
    """A dependency has the whole response, so the route need not run."""

    def __init__(self, response: Response) -> None:
        self.response = response


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                await require_admin(request, request.app.state.service)
            except HTTPException as error:
                response: Response = await locked_page(request, error.status_code, error.detail)
                response.headers.update(error.headers or {})
            else:
                response = await _answer(request, handle)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded


class DeskRoute(GuardedRoute):
    """This is a page that front-desk users may open too. It shows only what their desk gives."""


class OpenRoute(GuardedRoute):
    """This is a page or a file that needs no login."""


async def _answer(request: Request, handle: Handler) -> Response:
    try:
        if request.method == "POST" and not _is_from_here(request):
            raise HTTPException(403, "Only the console's own pages may post to it.")
        return await handle(request)
    except Answered as early:
        return early.response
    except HTTPException as error:
        response = await problem_page(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    except (Refusal, DeskError) as refusal:
        return await problem_page(request, refusal.status, str(refusal))
    except RequestValidationError as error:
        names = ", ".join(sorted({str(fault["loc"][-1]) for fault in error.errors()}))
        message = f"The address has a missing or wrong value for: {names}."
        return await problem_page(request, 400, message)
    except ClientDisconnect:
        return Response(status_code=400)
    except StoreUnavailable as error:
        log.error("console cannot reach the database", cause=str(error))
        return await problem_page(request, 503, _NO_DATABASE)


def _is_from_here(request: Request) -> bool:
    """Browsers add the login to another site's posts too, so the login proves nothing."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    # Browsers send that header only over HTTPS and to localhost.
    public = urlsplit(base_of(request))
    ours = f"{public.scheme}://{public.netloc}", f"http://{request.headers.get('host')}"
    return request.headers.get("origin") in ours


async def _read_form(request: Request) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_FORM:
            raise HTTPException(413, f"A form may hold {LARGEST_FORM // 1024} KiB at most.")
    # Browsers send each line break as CRLF, whatever was typed.
    fields = parse_qsl(body.decode(errors="replace"))
    return {name: value.replace("\r\n", "\n") for name, value in fields}


Form = Annotated[dict[str, str], Depends(_read_form)]
