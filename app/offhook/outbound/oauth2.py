"""This module gets OAuth2 access tokens, and renews them."""

import asyncio
import hashlib
import re
from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote_plus, urlsplit

import msgspec

from offhook.deadlines import time_left
from offhook.outbound.client import MARGIN_SECONDS, HttpClient
from offhook.outbound.failures import NoAnswer, ServiceError, refusal_of
from offhook.telemetry.log import log
from offhook.telemetry.secrets import keep_secret

if TYPE_CHECKING:
    import httpx

_JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_EARLY_SECONDS = 60
_USUAL_LIFETIME = 3600
_RENEWAL_SECONDS = 15
_RIVAL_SECONDS = 0.5
_SENDABLE = re.compile(r"[ -~]+")
_FIXES = {
    "invalid_grant": "the refresh token or key has expired or was revoked; get a new one",
    "invalid_scope": "check scope",
}

# A token is masked until it has been replaced and is this old, or old ones would pile up.
_MASKED_SECONDS = 86_400


class TokenStorage(Protocol):
    """This is durable storage for a refresh token that rotates. A skill's `data` is one."""

    async def get(self, key: str, default: Any, /) -> Any: ...

    async def set(self, key: str, value: Any, /) -> object: ...


class _TokenReply(msgspec.Struct):
    """This is a token endpoint's answer, whether it grants or refuses."""

    access_token: str | None = None
    refresh_token: str | None = None
    expires_in: float | None = None
    error: Any = None


class OAuth2:
    """This is a source of access tokens for one client. Pass it to `http.send` as `auth`.

    It uses the refresh token if it has one, and otherwise client credentials. With `assertion`,
    a function that signs a fresh JWT, it uses the JWT-bearer grant, as service accounts do.
    """

    def __init__(
        self,
        http: HttpClient,
        token_url: str,
        *,
        client_id: str = "",
        client_secret: str = "",
        scope: str | None = None,
        refresh_token: str | None = None,
        assertion: Callable[[], str] | None = None,
        storage: TokenStorage | None = None,
    ) -> None:
        keep_secret(client_secret, refresh_token)
        self._http = http
        self._url = token_url
        self._client = {"client_id": client_id, "client_secret": client_secret}
        self._scope = scope
        self._refresh_token = refresh_token
        self._assertion = assertion
        self._storage = storage
        # When the operator gives a new refresh token, the key changes, and the new one is used.
        identity = repr((token_url, client_id, refresh_token)).encode()
        self._key = f"oauth2:{hashlib.sha256(identity).hexdigest()[:32]}"
        self._last_stored = refresh_token  # Only a token that replaces the operator's is stored.
        self._uses_basic = False
        self._token = ""
        self._renew_at = 0.0
        self._renewal: asyncio.Task[str] | None = None

    async def token(self, refused: str | None = None) -> str:
        """Return an access token. After a 401, pass the one that was `refused` to get another.

        It raises a `ToolError` that is never uncertain, since nothing has been asked of the
        service yet.
        """
        if self._token == refused:
            self._renew_at = 0
        if monotonic() < self._renew_at:
            return self._token
        if self._renewal is None or self._renewal.done():
            # It outlives a caller who hangs up, since its reply may hold the only refresh token.
            self._renewal = asyncio.create_task(self._renew())
            self._renewal.add_done_callback(lambda task: task.cancelled() or task.exception())
        try:
            async with asyncio.timeout(time_left() - MARGIN_SECONDS):
                return await asyncio.shield(self._renewal)
        except TimeoutError:
            raise NoAnswer("timeout", safe=True) from None

    async def _renew(self) -> str:
        await self._take_stored_token()
        began = monotonic()
        status, reply = await self._ask()
        if reply.error == "invalid_grant" and self._refresh_token and self._storage is not None:
            await asyncio.sleep(_RIVAL_SECONDS)  # Another worker may just have spent the token.
            if await self._take_stored_token():
                status, reply = await self._ask()
        keep_secret(reply.access_token, reply.refresh_token, seconds=_MASKED_SECONDS)
        if status >= 300 or not _SENDABLE.fullmatch(token := reply.access_token or ""):
            raise self._failure(status, reply)
        if self._refresh_token:
            self._refresh_token = reply.refresh_token or self._refresh_token
            await self._store_token()
        lifetime = reply.expires_in or _USUAL_LIFETIME
        self._token, self._renew_at = token, began + max(lifetime - _EARLY_SECONDS, lifetime / 2)
        return token

    def _grant(self) -> dict[str, str | None]:
        if self._assertion:
            return {"grant_type": _JWT_BEARER, "assertion": self._assertion()}
        if self._refresh_token:
            return {"grant_type": "refresh_token", "refresh_token": self._refresh_token}
        return {"grant_type": "client_credentials"}

    async def _ask(self) -> tuple[int, _TokenReply]:
        """Ask for a token.

        Some providers want the client's login in the form, and others in a Basic header.
        """
        status, reply = await self._post(basic=self._uses_basic)
        if status in (400, 401) and reply.error not in [*_FIXES] and self._client["client_secret"]:
            other_status, other = await self._post(basic=not self._uses_basic)
            if other.access_token or other.error in [*_FIXES]:
                self._uses_basic = not self._uses_basic
                return other_status, other
        return status, reply

    async def _post(self, *, basic: bool) -> tuple[int, _TokenReply]:
        form = {**self._grant(), "scope": self._scope, **({} if basic else self._client)}
        user, password = map(quote_plus, self._client.values())
        reply = await self._http.send(
            "POST",
            self._url,
            form={name: value for name, value in form.items() if value},
            auth=(user, password) if basic else None,
            headers={"Accept": "application/json"},
            safe=True,
            timeout=_RENEWAL_SECONDS,
        )
        return reply.status_code, _read(reply)

    def _failure(self, status: int, reply: _TokenReply) -> ServiceError:
        # Only a plain code is logged, because a description may quote what was sent.
        code = reply.error if isinstance(reply.error, str) and reply.error.isidentifier() else ""
        if status in (400, 401) or (code and status < 300):
            error = ServiceError("bad_key", _FIXES.get(code, "check client_id and client_secret"))
        else:
            kind = refusal_of(status) if status >= 300 else "unreadable"
            error = ServiceError(kind, "check token_url, and the provider's status page")
        host = urlsplit(self._url).hostname
        log.warning("no OAuth2 token", host=host, status=status, error=code, fix=error.fix)
        return error

    async def _take_stored_token(self) -> bool:
        """Adopt a refresh token that another process has stored, and say whether there was one."""
        if self._storage is None or not self._refresh_token:
            return False
        try:
            stored = await self._storage.get(self._key, None)
        except Exception:
            log.exception("the stored refresh token could not be read")
            return False
        if stored in (None, self._last_stored):
            return False
        keep_secret(stored)
        self._refresh_token = self._last_stored = stored
        return True

    async def _store_token(self) -> None:
        if self._storage is None or self._refresh_token == self._last_stored:
            return
        try:
            await self._storage.set(self._key, self._refresh_token)
        except Exception:
            log.exception("a new refresh token is kept only in memory until the next renewal")
        else:
            self._last_stored = self._refresh_token


def _read(reply: "httpx.Response") -> _TokenReply:
    try:  # Some providers give `expires_in` as text.
        return msgspec.json.decode(reply.content, type=_TokenReply, strict=False)
    except ValueError:
        return _TokenReply()
