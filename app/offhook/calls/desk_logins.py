"""This module says who a password or a session belongs to, behind a brake on guessing."""

import asyncio
import hashlib
import hmac
import secrets
from contextlib import suppress
from functools import partial
from math import ceil
from time import time
from typing import NamedTuple

from offhook.calls.desk import ADMIN, DeskError, User
from offhook.calls.desk_users import password_matches, user_name
from offhook.config.environment import Settings
from offhook.config.logins import admin_password
from offhook.store import login_attempts, users
from offhook.store.database import PATIENCE, StoreUnavailable
from offhook.store.login_attempts import LoginAttempt
from offhook.store.store import Store
from offhook.telemetry.log import log

SESSION_SECONDS = 14 * 86_400

_PATIENCE_SECONDS = 1


class TooManyGuesses(DeskError):
    """This refuses to check a password until `seconds` have passed."""

    def __init__(self, seconds: int) -> None:
        wait = "a minute" if seconds <= 60 else f"{ceil(seconds / 60)} minutes"
        super().__init__(429, f"There were too many wrong passwords. Try again in {wait}.")
        self.seconds = seconds


class Login(NamedTuple):
    """This is a user, with what their password is checked against: the admin's own, or a hash."""

    user: User
    secret: str


class Logins:
    """This checks the logins of one server. Replicas share its users, sessions and brake."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._admin_password = ""
        self._brake_key = ""
        self._proof_key = secrets.token_hex()
        self._proofs: dict[str, str] = {}
        """These stand for passwords that were right, so that a script need not wait for a hash."""
        self._one_at_a_time = asyncio.Lock()

    async def check(self, typed_name: str, password: str, source: str) -> Login | None:
        """Return the login that a name and password open. `source` is the sender's address."""
        if not (name := user_name(typed_name)):
            return None
        login = await self._login(name)
        if name != ADMIN.name:
            return await self._check_braked(name, login, password, source)
        if not self._store.database.is_hanging:
            with suppress(StoreUnavailable):
                return await self._check_braked(name, login, password, source)
        # An outage is when the admin most needs the metrics, so a pause stands in for the brake.
        async with self._one_at_a_time:
            if login and self._is_known(login, password):
                return login
            await asyncio.sleep(1)
            return None

    async def start_session(self, login: Login) -> str:
        """Return the token of a new session. Only its hash is stored."""
        token, ends = secrets.token_urlsafe(), time() + SESSION_SECONDS
        mark = _signed(token, login.secret)
        session = users.StoredSession(_hashed(token), login.user.name, mark, ends)
        await self._store.database.write(partial(users.add_session, session=session))
        return token

    async def session_user(self, token: str) -> User | None:
        read = partial(users.read_session, token_hash=_hashed(token))
        session = await self._store.database.read(read)
        login = await self._login(session.user_name) if session else None
        if session and login and session.password_mark == _signed(token, login.secret):
            return login.user
        return None

    async def end_session(self, token: str) -> None:
        await self._store.database.write(partial(users.end_session, token_hash=_hashed(token)))

    async def _login(self, name: str) -> Login | None:
        if name == ADMIN.name:
            if not self._admin_password:
                self._admin_password = await admin_password(self._settings, self._store)
            return Login(ADMIN, self._admin_password)
        found = await self._store.database.read(partial(users.read_user, name=name))
        return Login(User(name, frozenset(found.agents)), found.password_hash) if found else None

    async def _check_braked(
        self, name: str, login: Login | None, password: str, source: str
    ) -> Login | None:
        database = self._store.database
        key = self._brake_key = self._brake_key or await self._store.secret("brake_key")
        # A fingerprint is too short to reveal a password that was mistyped.
        guess = LoginAttempt(
            name, _signed(key, source), _signed(key, f"{name}:{password}")[:4], time()
        )
        read = partial(login_attempts.read_allowance, guess=guess)
        allowance = await database.read(read, _PATIENCE_SECONDS if name == ADMIN.name else PATIENCE)
        wait = allowance.seconds_to_wait(guess.at)
        if not wait and allowance.is_familiar and login and self._is_known(login, password):
            return login
        if wait := wait or await database.write(partial(login_attempts.count, guess=guess)):
            raise TooManyGuesses(wait)
        if not await self._is_right(login, password):
            log.warning("wrong password", user=name if login else "(no such user)", source=source)
            return None
        await database.write(partial(login_attempts.accept, guess=guess))
        return login

    async def _is_right(self, login: Login | None, password: str) -> bool:
        if login and login.user.is_admin:
            return self._is_known(login, password)
        async with self._one_at_a_time:  # Hashes must leave the other cores to callers.
            if login and self._is_known(login, password):
                return True
            matches = await password_matches(login.secret if login else None, password)
            if login and matches:
                self._proofs[login.user.name] = self._proof(login, password)
            return matches

    def _is_known(self, login: Login, password: str) -> bool:
        """Say whether a password is right, if that can be told without a slow hash."""
        known = self._proofs.get(login.user.name, "")
        wanted = self._proof(login, login.secret) if login.user.is_admin else known
        return hmac.compare_digest(self._proof(login, password), wanted)

    def _proof(self, login: Login, password: str) -> str:
        return _signed(self._proof_key, f"{login.secret}\n{password}")


def _signed(key: str, text: str) -> str:
    return hmac.new(key.encode(), text.encode(errors="surrogatepass"), "sha256").hexdigest()


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
