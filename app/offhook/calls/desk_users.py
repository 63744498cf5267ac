"""This module adds and removes front-desk users, and hashes their passwords."""

import asyncio
import re
import unicodedata
from collections.abc import Iterable
from functools import cache, partial
from typing import TYPE_CHECKING

from offhook.calls.desk import DeskError
from offhook.config.logins import ADMIN_USER
from offhook.store import login_attempts, users
from offhook.store.database import Database
from offhook.store.drivers import Connection
from offhook.store.store import drop_secret

if TYPE_CHECKING:
    from argon2 import PasswordHasher

SHORTEST_PASSWORD = 8
LONGEST_PASSWORD = 1_024
FEED_KEY = "feed_key:"
"""With an agent's id, this names the secret from which its feeds' addresses are made."""

_NAME = re.compile(r"\w[\w.@+-]{0,63}")


def user_name(typed: str) -> str:
    """Return a name as it is stored, or "" if no user can have it. Phones capitalise names."""
    name = unicodedata.normalize("NFKC", typed).strip().lower()
    return name if _NAME.fullmatch(name) else ""


async def password_matches(password_hash: str | None, password: str) -> bool:
    """Check a password on a thread. It takes as long without a hash, so that no name shows."""
    from argon2.exceptions import VerificationError

    if password_hash is None:
        await asyncio.to_thread(_hasher().hash, _spelling(password))
        return False
    try:
        return await asyncio.to_thread(_hasher().verify, password_hash, _spelling(password))
    except VerificationError:
        return False


async def add_user(database: Database, name: str, password: str, agents: Iterable[str]) -> None:
    user = users.StoredUser(checked_name(name), await _hash(password), sorted(set(agents)))

    def add(sql: Connection) -> None:
        if not users.add_user(sql, user):
            raise DeskError(409, f"There is already a user named {user.name}.")
        login_attempts.release(sql, user.name)

    await database.write(add)


async def change_password(database: Database, name: str, password: str) -> None:
    """Give a user a new password, which ends their sessions and lifts the brake on guessing."""
    name, password_hash = checked_name(name), await _hash(password)

    def change(sql: Connection) -> None:
        if not users.set_password(sql, name, password_hash):
            raise _unknown(name)
        login_attempts.release(sql, name)

    await database.write(change)


async def remove_user(database: Database, name: str) -> list[str]:
    """Remove a user, and return the agents whose feeds had to get new addresses."""
    return await database.write(partial(_remove, name=checked_name(name)))


def drop_feed_key(sql: Connection, agent: str) -> bool:
    """Make the addresses of an agent's feeds stop working, and say whether it had any."""
    return drop_secret(sql, FEED_KEY + agent)


def checked_name(typed: str) -> str:
    if not (name := user_name(typed)):
        raise DeskError(400, "A name has up to 64 letters, digits and . _ @ + -, with no spaces.")
    if name == ADMIN_USER:
        raise DeskError(400, "The admin is built in. OFFHOOK_ADMIN_PASSWORD sets its password.")
    return name


def _remove(sql: Connection, name: str) -> list[str]:
    if (user := users.remove_user(sql, name)) is None:
        raise _unknown(name)
    login_attempts.release(sql, name)
    return [agent for agent in user.agents if drop_feed_key(sql, agent)]


def _unknown(name: str) -> DeskError:
    return DeskError(404, f"No user is named {name}. To see them all, run: offhook users list")


async def _hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        limits = f"{SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,}"
        raise DeskError(400, f"A password needs {limits} characters.")
    return await asyncio.to_thread(_hasher().hash, _spelling(password))


def _spelling(password: str) -> bytes:
    """Return a password in one standard spelling. Keyboards differ in how they spell an accent."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


@cache
def _hasher() -> "PasswordHasher":
    """Return an Argon2id hasher with OWASP's costs, which are one core and 19 MiB."""
    from argon2 import PasswordHasher

    return PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
