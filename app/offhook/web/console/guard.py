"""This module guards every request to the console with the login, an origin check and headers."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from offhook.calls.desk import DeskError
from offhook.store.database import StoreUnavailable
from offhook.telemetry.log import log
from offhook.web.console.navigation import own_path
from offhook.web.console.pages import problem_page, redirect
from offhook.web.visitors import ONLY_FOR_ADMIN, basic_user, headers_for, is_from_here
from offhook.web.webhook_request import Refusal

RequestHandler = Callable[[Request], Coroutine[Any, Any, Response]]

LARGEST_FORM = 256 * 1024
SESSION_COOKIE = "offhook_session"

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self';"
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


class EarlyResponse(Exception):
    """This carries a whole response from a check or a dependency, so the route need not run."""

    def __init__(self, response: Response) -> None:
        self.response = response


class GuardedRoute(APIRoute):
    """This is a page for the admin alone, as a page is unless it says otherwise."""

    needs_login = True
    needs_admin = True

    def get_route_handler(self) -> RequestHandler:
        handle = super().get_route_handler()

        async def admitted(request: Request) -> Response:
            request.state.user, request.state.has_session = None, False
            if self.needs_login:
                await _identify(request)
            if self.needs_admin and not request.state.user.is_admin:
                raise HTTPException(403, ONLY_FOR_ADMIN)
            if request.method == "POST" and not is_from_here(request):
                raise HTTPException(403, "Only the console's own pages may post to it.")
            return await handle(request)

        async def guarded(request: Request) -> Response:
            response = await _answer(request, admitted)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded


class DeskRoute(GuardedRoute):
    """This is a page that front-desk users may open too. It shows only what their desk gives."""

    needs_admin = False


class OpenRoute(DeskRoute):
    """This is a page or a file that needs no login."""

    needs_login = False


async def _identify(request: Request) -> None:
    """Find the user by their session or by basic auth. A browser with neither goes to log in."""
    headers, logins = request.headers, request.app.state.served.logins
    if token := request.cookies.get(SESSION_COOKIE):
        try:
            request.state.user = await logins.session_user(token)
        except StoreUnavailable:
            if "authorization" not in headers:
                raise
        request.state.has_session = request.state.user is not None
    if request.state.has_session:
        return
    is_browser = "text/html" in headers.get("accept", "") or "sec-fetch-site" in headers
    if "authorization" not in headers and (is_browser or "x-requested-with" in headers):
        raise EarlyResponse(redirect(request, "login", next=_own_address(request)))
    request.state.user = await basic_user(request)


def _own_address(request: Request) -> str:
    """Return the page to come back to, from the console's root. A post cannot be come back to."""
    path = own_path(request).removeprefix("/console")
    query = request.scope["query_string"].decode("latin-1")
    return f"{path}{query and '?'}{query}" if request.method == "GET" else ""


async def _answer(request: Request, handle: RequestHandler) -> Response:
    try:
        return await handle(request)
    except EarlyResponse as early:
        return early.response
    except HTTPException as error:
        response = await problem_page(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    except DeskError as error:
        response = await problem_page(request, error.status, str(error))
        response.headers.update(headers_for(error))
        return response
    except Refusal as refusal:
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
