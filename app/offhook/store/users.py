"""This module keeps front-desk users, and the sessions of everyone who is logged in."""

from time import time
from typing import NamedTuple

import msgspec

from offhook.store.drivers import Connection, Row

_COLUMNS = "name, password_hash, agents"


class StoredUser(NamedTuple):
    """This is a front-desk user, with the ids of the agents that they may see."""

    name: str
    password_hash: str
    agents: list[str]


class StoredSession(NamedTuple):
    """This is a browser's login. Its `password_mark` stops matching when the password changes."""

    token_hash: str
    user_name: str
    password_mark: str
    expires_at: float


def add_user(sql: Connection, user: StoredUser) -> bool:
    """Add a user, and say whether the name was free."""
    query = "INSERT INTO users VALUES (?, ?, ?, ?) ON CONFLICT (name) DO NOTHING RETURNING 1"
    agents = msgspec.json.encode(user.agents).decode()
    return bool(sql.run(query, user.name, user.password_hash, agents, time()))


def read_user(sql: Connection, name: str) -> StoredUser | None:
    return next(map(_user, sql.run(f"SELECT {_COLUMNS} FROM users WHERE name = ?", name)), None)


def list_users(sql: Connection) -> list[StoredUser]:
    return [_user(row) for row in sql.run(f"SELECT {_COLUMNS} FROM users ORDER BY name")]


def set_password(sql: Connection, name: str, password_hash: str) -> bool:
    query = "UPDATE users SET password_hash = ? WHERE name = ? RETURNING 1"
    return bool(sql.run(query, password_hash, name))


def remove_user(sql: Connection, name: str) -> StoredUser | None:
    sql.run("DELETE FROM sessions WHERE user_name = ?", name)
    removed = sql.run(f"DELETE FROM users WHERE name = ? RETURNING {_COLUMNS}", name)
    return next(map(_user, removed), None)


def add_session(sql: Connection, session: StoredSession) -> None:
    """Store a session, and clear away those that have run out."""
    sql.run("DELETE FROM sessions WHERE expires_at < ?", time())
    sql.run("INSERT INTO sessions VALUES (?, ?, ?, ?)", *session)


def read_session(sql: Connection, token_hash: str) -> StoredSession | None:
    columns = ", ".join(StoredSession._fields)
    query = f"SELECT {columns} FROM sessions WHERE token_hash = ? AND expires_at > ?"
    return next((StoredSession(*row) for row in sql.run(query, token_hash, time())), None)


def end_session(sql: Connection, token_hash: str) -> None:
    sql.run("DELETE FROM sessions WHERE token_hash = ?", token_hash)


def _user(row: Row) -> StoredUser:
    name, password_hash, agents = row
    return StoredUser(name, password_hash, msgspec.json.decode(agents))
