"""This module keeps the ledger: every write of a call in order, whichever agent ran it."""

from collections.abc import Iterable
from time import time
from typing import Literal, NamedTuple

import msgspec

from offhook.store import inbox
from offhook.store.database import CallKey
from offhook.store.drivers import Connection, Row, marks

WriteStatus = Literal["running", "succeeded", "failed", "unknown"]

LEASE_SECONDS = 15.0
"""A running write whose process has been silent this long has an unknown outcome."""

UNRECORDED = "/open"
"""This ends both halves of the key of a request without credentials, which has no record."""

IS_ABANDONED = "status = 'running' AND alive_until < ?"

_THIS_WRITE = "call_id = ? AND position = ? AND id = ?"


class Write(NamedTuple):
    """This is one run of a write. `dispatch/idempotency.py` explains its four digests."""

    call_id: str
    position: int
    id: str
    agent: str
    skill: str
    tool: str
    arguments: str
    given: str
    fingerprint: str
    effect: str
    loose_effect: str
    status: WriteStatus = "running"
    result: str = ""
    unheard: int = 0
    """This is 1 while the write has ended and the model has not been told how."""

    @property
    def call(self) -> CallKey:
        return CallKey(self.call_id, self.agent)

    @property
    def key(self) -> tuple[str, int, str]:
        return self.call_id, self.position, self.id


_FIELDS = ", ".join(Write._fields)


def read_related(sql: Connection, write: Write) -> list[Write]:
    """Return the call's writes that share a digest with this one, and its last, newest first."""
    last = "SELECT MAX(position) FROM ledger WHERE call_id = ?"
    related = f"given = ? OR fingerprint = ? OR loose_effect = ? OR position = ({last})"
    digests = write.given, write.fingerprint, write.loose_effect
    return _read(sql, f"call_id = ? AND ({related})", write.call_id, *digests, write.call_id)


def read_later(sql: Connection, write: Write) -> list[Write]:
    """Return the writes that began after this one and may have acted, newest first."""
    return _read(sql, "call_id = ? AND position > ? AND status <> 'failed'", *write.key[:2])


def read_again(sql: Connection, write: Write) -> Write | None:
    return next(iter(_read(sql, _THIS_WRITE, *write.key)), None)


def read_all(sql: Connection, call_id: str) -> list[Write]:
    return _read(sql, "call_id = ?", call_id)


def append(sql: Connection, write: Write) -> bool:
    """Take the right to run. This fails if another write has taken the position meanwhile."""
    query = f"""INSERT INTO ledger ({_FIELDS}, started_at, alive_until)
        VALUES ({marks(write)}, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"""
    return bool(sql.run(query, *write, time(), time() + LEASE_SECONDS))


def resume(sql: Connection, write: Write) -> bool:
    """Take the right to run a write of unknown outcome again, unless another request has."""
    query = f"""UPDATE ledger SET status = 'running', alive_until = ?
        WHERE {_THIS_WRITE} AND (status = 'unknown' OR {IS_ABANDONED}) RETURNING 1"""
    return bool(sql.run(query, time() + LEASE_SECONDS, *write.key, time()))


def keep_alive(sql: Connection, write: Write) -> None:
    query = f"UPDATE ledger SET alive_until = ? WHERE {_THIS_WRITE} AND status = 'running'"
    sql.run(query, time() + LEASE_SECONDS, *write.key)


def settle(sql: Connection, write: Write) -> bool:
    """Record a write's outcome, and say whether it is new. Its `alive_until` becomes its end."""
    # The call's row is locked before the write's, here as in a claim, so they cannot deadlock.
    sql.run("UPDATE calls SET is_indexed = 0 WHERE call_id = ? AND agent = ?", *write.call)
    # A write that was taken for abandoned has no result, and its real outcome is welcome.
    query = f"""UPDATE ledger SET status = ?, result = ?, unheard = ?, alive_until = ?
        WHERE {_THIS_WRITE} AND (status = 'running' OR result = '') RETURNING 1"""
    if not sql.run(query, write.status, write.result, write.unheard, time(), *write.key):
        return False
    if write.status == "unknown" or (write.status == "failed" and write.unheard):
        _show(sql, [write])
    else:
        inbox.withdraw(sql, _item_id(write))
    return True


def mark_heard(sql: Connection, write: Write) -> None:
    """Note that the model has been told how the write ended, unless the caller had left."""
    if not has_caller_left(sql, write):
        sql.run(f"UPDATE ledger SET unheard = 0 WHERE {_THIS_WRITE}", *write.key)
        if write.status == "failed":
            inbox.withdraw(sql, _item_id(write))


def has_caller_left(sql: Connection, write: Write) -> bool:
    """Say whether the call's report has come since the write began."""
    query = f"""SELECT 1 FROM reports WHERE call_id = ? AND agent = ?
        AND received_at > (SELECT started_at FROM ledger WHERE {_THIS_WRITE})"""
    return bool(sql.run(query, *write.call, *write.key))


def flag_failures_after(sql: Connection, call: CallKey, ended_at: float) -> None:
    """Show a person the writes that were running as the call ended, and then failed."""
    spanning = (
        "call_id = ? AND agent = ? AND status = 'failed' AND started_at < ? AND alive_until > ?"
    )
    _show(sql, _read(sql, spanning, *call, ended_at, ended_at))


def flag_abandoned(sql: Connection) -> int:
    """Show a person the writes whose process died, and return their number."""
    query = f"""UPDATE ledger SET status = 'unknown', result = '' WHERE (call_id, position) IN (
            SELECT call_id, position FROM ledger WHERE {IS_ABANDONED}
            LIMIT 200 {sql.driver.skip_locked}
        ) RETURNING {_FIELDS}"""
    abandoned = [Write(*row) for row in sql.run(query, time())]
    _show(sql, abandoned)
    return len(abandoned)


def any_running(sql: Connection, call: CallKey) -> bool:
    query = """SELECT 1 FROM ledger
        WHERE call_id = ? AND agent = ? AND status = 'running' AND alive_until >= ? LIMIT 1"""
    return bool(sql.run(query, *call, time()))


def _read(sql: Connection, condition: str, *values: object) -> list[Write]:
    def as_it_stands(row: Row) -> Write:
        write = Write(*row[:-1])
        is_abandoned = write.status == "running" and row[-1] < time()
        return write._replace(status="unknown") if is_abandoned else write

    query = f"SELECT {_FIELDS}, alive_until FROM ledger WHERE {condition} ORDER BY position DESC"
    return [as_it_stands(row) for row in sql.run(query, *values)]


def _show(sql: Connection, writes: Iterable[Write]) -> None:
    for write in writes:
        if write.agent.endswith(UNRECORDED):
            continue
        if write.status == "unknown":
            kind, title = inbox.UNKNOWN_WRITE, "It is not known whether {} went through."
        else:
            kind, title = inbox.UNHEARD_FAILURE, "The caller was never told that {} failed."
        details = {"tool": write.tool, "arguments": msgspec.json.decode(write.arguments)}
        text = title.format(write.tool), msgspec.json.encode(details).decode()
        inbox.add(sql, inbox.NewItem(_item_id(write), write.agent, write.call_id, kind, *text))


def _item_id(write: Write) -> str:
    """Return the id of a write's inbox item.

    The write's own skill knows the item by the write's idempotency key.
    """
    return inbox.item_id(write.agent, write.skill, write.id)
