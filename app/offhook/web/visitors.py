"""This module gives a route the running server, and says who sent a request and from where."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request

from offhook.calls.desk import Desk, DeskError, User
from offhook.calls.desk_logins import Login, TooManyGuesses
from offhook.config.logins import ADMIN_USER
from offhook.protocol.credentials import read_basic
from offhook.web.public_url import public_base
from offhook.web.served_runtime import ServedRuntime
from offhook.web.webhook_request import WebhookRequest

UNCACHED = {"cache-control": "no-store"}
ONLY_FOR_ADMIN = "This is only for the admin."

_HOW_TO_LOG_IN = (
    f'Log in with your own name, or as {ADMIN_USER}. The command "offhook url" shows the'
    " admin's password."
)
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Offhook console", charset="UTF-8"'}


async def _served(request: Request) -> ServedRuntime:
    served: ServedRuntime = request.app.state.served
    return served


RunningServer = Annotated[ServedRuntime, Depends(_served)]


async def _desk(request: Request, served: RunningServer) -> Desk:
    return Desk(request.state.user, served.store, served.reloader)


UsersDesk = Annotated[Desk, Depends(_desk)]


async def check_password(request: Request, name: str, password: str) -> Login | None:
    # The last forwarded address is the one that the nearest proxy saw. It only picks an allowance
    # of guesses, and a forged one gets the allowance that all strangers share.
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2].strip()
    source = f"{request.client.host if request.client else ''} {forwarded[:64]}".strip()
    return await (await _served(request)).logins.check(name, password, source)


async def basic_user(request: Request) -> User:
    """Return the user whose name and password the request carries, or ask for them."""
    given = read_basic(request.headers.get("authorization", "").encode("latin-1"))
    name, _, password = given.decode(errors="replace").partition(":")
    if (login := await check_password(request, name, password)) is None:
        raise HTTPException(401, _HOW_TO_LOG_IN, _CHALLENGE)
    return login.user


def headers_for(error: DeskError) -> dict[str, str]:
    return {"retry-after": str(error.seconds)} if isinstance(error, TooManyGuesses) else {}


def public_address(request: Request) -> str:
    configured = request.app.state.served.settings.public_url
    return public_base(configured, WebhookRequest.from_asgi(request.scope, request.receive))


def is_from_here(request: Request) -> bool:
    """Say whether one of our own pages sent the request.

    Browsers add the login to another site's posts too, so the login proves nothing.
    """
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    # Browsers send that header only over HTTPS and to localhost.
    public = urlsplit(public_address(request))
    ours = f"{public.scheme}://{public.netloc}", f"http://{request.headers.get('host')}"
    return request.headers.get("origin") in ours
