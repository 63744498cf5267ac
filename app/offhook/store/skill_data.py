"""This module keeps the JSON values that each skill of each agent owns."""

from typing import NamedTuple, TypeVar

import msgspec

from offhook.store.drivers import Connection

T = TypeVar("T")

_OWNED = "agent = ? AND skill = ?"
_LIVE = "(expires_at IS NULL OR expires_at > ?)"


class Owner(NamedTuple):
    """This names one skill of one agent."""

    agent: str
    skill: str


class StoredValue(NamedTuple):
    """This is one stored value, as JSON, with what decides when it is erased."""

    key: str
    value: str
    person: str
    needed_until: float
    expires_at: float | None


def lock(sql: Connection, owner: Owner) -> None:
    """Make this transaction the only one that changes the owner's data, on any replica."""
    sql.run(sql.driver.lock_name, "\n".join(owner))


def get(sql: Connection, owner: Owner, key: str, now: float) -> str | None:
    query = f"SELECT value FROM skill_data WHERE {_OWNED} AND key = ? AND {_LIVE}"
    return next((value for (value,) in sql.run(query, *owner, key, now)), None)


def put(sql: Connection, owner: Owner, entry: StoredValue) -> None:
    """Store a value. One that was marked with a person stays so, unless it gets another."""
    query = """INSERT INTO skill_data VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (agent, skill, key) DO UPDATE SET value = excluded.value,
            person = COALESCE(NULLIF(excluded.person, ''), skill_data.person),
            needed_until = excluded.needed_until, expires_at = excluded.expires_at"""
    sql.run(query, *owner, *entry)


def load(sql: Connection, owner: Owner, key: str, now: float, shape: type[T]) -> T | None:
    """Read a typed value that Offhook keeps for itself in this table."""
    stored = get(sql, owner, key, now)
    return None if stored is None else msgspec.json.decode(stored, type=shape)


def save(sql: Connection, owner: Owner, key: str, value: object, expires_at: float | None) -> None:
    """Store a value that Offhook keeps for itself in this table. It is about no person."""
    put(sql, owner, StoredValue(key, msgspec.json.encode(value).decode(), "", 0, expires_at))


def delete(sql: Connection, owner: Owner, key: str) -> bool:
    query = f"DELETE FROM skill_data WHERE {_OWNED} AND key = ? RETURNING 1"
    return bool(sql.run(query, *owner, key))


def between(
    sql: Connection, owner: Owner, start: str, stop: str, now: float, limit: int, reverse: bool
) -> list[tuple[str, str]]:
    """Return the keys from `start` up to but not including `stop`, each with its value."""
    query = f"""SELECT key, value FROM skill_data WHERE {_OWNED} AND key >= ? AND key < ?
        AND {_LIVE} ORDER BY key {"DESC" * reverse} LIMIT ?"""
    return sql.run(query, *owner, start, stop, now, limit)
