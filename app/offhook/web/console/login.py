"""This module has the page for logging in, and the button for logging out."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from offhook.calls.desk_logins import SESSION_SECONDS, TooManyGuesses
from offhook.web.console.guard import SESSION_COOKIE, Form, OpenRoute
from offhook.web.console.navigation import link
from offhook.web.console.pages import page, redirect
from offhook.web.visitors import RunningServer, check_password, headers_for, public_address

router = APIRouter(route_class=OpenRoute)

_CONSOLE_PAGE = re.compile(r"(?:/[\w-]+(?:\.\w+)?)*(?:\?[!-~]*)?", re.ASCII)


@router.get("/login")
async def login_page(request: Request, next: str = "") -> Response:
    return await page(request, "login.html", next=next, name="", error="")


@router.post("/login")
async def log_in(request: Request, served: RunningServer, form: Form, next: str = "") -> Response:
    name = form.get("name", "")

    async def refusal(status: int, error: str) -> Response:
        return await page(request, "login.html", status, next=next, name=name[:64], error=error)

    try:
        login = await check_password(request, name, form.get("password", ""))
    except TooManyGuesses as error:
        response = await refusal(error.status, str(error))
        response.headers.update(headers_for(error))
        return response
    if login is None:
        return await refusal(403, "The name or the password is wrong.")
    response = RedirectResponse(
        link(request) + (next if _CONSOLE_PAGE.fullmatch(next) else ""), 303
    )
    _set_session(request, response, await served.logins.start_session(login), SESSION_SECONDS)
    return response


@router.post("/logout")
async def log_out(request: Request, served: RunningServer) -> Response:
    if token := request.cookies.get(SESSION_COOKIE):
        await served.logins.end_session(token)
    response = redirect(request, "login")
    _set_session(request, response, "", 0)
    return response


def _set_session(request: Request, response: Response, token: str, seconds: int) -> None:
    """Set the session's cookie.

    With no path, a browser keeps the cookie for the console, under any prefix of a proxy's.
    """
    is_secure = (request.headers.get("origin") or public_address(request)).startswith("https:")
    response.set_cookie(SESSION_COOKIE, token, seconds, path=None, secure=is_secure, httponly=True)
