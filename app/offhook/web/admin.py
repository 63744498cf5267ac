"""What the operator's pages share: the running service, and the admin login."""

import hmac
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from offhook.calls.desk import ADMIN, Desk
from offhook.config.logins import ADMIN_USER, admin_password
from offhook.protocol.credentials import read_basic
from offhook.store.database import StoreUnavailable
from offhook.web.served_runtime import ServedRuntime

_HOW_TO_LOG_IN = f'Log in as {ADMIN_USER}. The command "offhook url" shows the password.'


async def _service(request: Request) -> ServedRuntime:
    service: ServedRuntime = request.app.state.service
    return service


Running = Annotated[ServedRuntime, Depends(_service)]


async def _desk(request: Request, service: Running) -> Desk:
    return Desk(request.state.user, service.store, service.reloader)


UsersDesk = Annotated[Desk, Depends(_desk)]


async def require_admin(request: Request, service: Running) -> None:
    state = request.app.state
    if not hasattr(state, "admin_login"):
        try:
            password = await admin_password(service.settings, service.store)
        except StoreUnavailable:
            raise HTTPException(
                503, "The database, which holds the login, is unavailable."
            ) from None
        state.admin_login = f"{ADMIN_USER}:{password}".encode()
    given = read_basic(request.headers.get("authorization", "").encode("latin-1"))
    if not hmac.compare_digest(given, state.admin_login):
        challenge = {"WWW-Authenticate": 'Basic realm="Offhook console", charset="UTF-8"'}
        raise HTTPException(401, _HOW_TO_LOG_IN, challenge)
    request.state.user, request.state.has_session = ADMIN, False
