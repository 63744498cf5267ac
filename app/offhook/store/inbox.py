"""This module keeps the inbox, which lists everything that needs a person."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from time import time
from typing import Any, NamedTuple

import msgspec

from offhook.store.calls import read_private
from offhook.store.drivers import Connection, Row, all_of, among_agents, marks
from offhook.store.values import as_datetime, optional_datetime
from offhook.telemetry.private_values import PrivateValues

UNKNOWN_WRITE = "unknown_write"
UNHEARD_FAILURE = "unheard_failure"
PLATFORM_PROBLEM = "platform_problem"
FAILED_DELIVERY = "failed_delivery"
FAILED_JOB = "failed_job"

_DOUBTS = (UNKNOWN_WRITE, UNHEARD_FAILURE, PLATFORM_PROBLEM)
NEEDS_CHECKING = f"resolved_at IS NULL AND kind IN {_DOUBTS}"
"""This condition picks the open items that put a call's own outcome in doubt."""

_COLUMNS = """id, kind, agent, call_id, title, details, person, created_at, resolved_at,
    resolved_by, note, job_id"""
# Inside a JSON string these quotes would be escaped, so a caller's words cannot match.
_URGENT = '%"urgent":true%'
_URGENCY = "CASE WHEN details LIKE ? THEN 1 ELSE 0 END"


class NewItem(NamedTuple):
    """This is an item on its way into the inbox. Its `details` are a masked JSON object."""

    id: str
    agent: str
    call_id: str
    kind: str
    title: str
    details: str = "{}"
    person: str = ""
    job_id: str = ""


class InboxItem(msgspec.Struct):
    """This is something that needs a person, or did until it was resolved."""

    id: str
    kind: str
    agent: str
    call_id: str
    title: str
    details: dict[str, Any]
    person: str
    created_at: datetime
    resolved_at: datetime | None
    resolved_by: str
    note: str
    job_id: str
    """This is the job or delivery that the item is about, if it is about one."""


@dataclass(frozen=True)
class InboxSearch:
    """This says which items to list. They come newest first."""

    agents: Collection[str] | None = None
    call_id: str = ""
    resolved: bool | None = False
    """None lists both open and resolved items."""
    before: tuple[float, str] | None = None
    """The list continues after this position, which the page before it gave."""
    limit: int = 50
    urgent_first: bool = False
    """This puts all urgent items before the others, on however many pages."""


def item_id(agent: str, skill: str, key: str) -> str:
    """Return the id of the item that a skill knows by this key."""
    return hashlib.sha256(f"{agent}\n{skill}\n{key}".encode()).hexdigest()[:24]


def add(sql: Connection, item: NewItem) -> None:
    """Add an item. If its id is there already, that item is updated and opened again."""
    sql.run(
        f"""INSERT INTO inbox ({", ".join(NewItem._fields)}, created_at) VALUES ({marks(item)}, ?)
        ON CONFLICT (id) DO UPDATE SET
            kind = excluded.kind, title = excluded.title, details = excluded.details,
            person = COALESCE(NULLIF(excluded.person, ''), inbox.person),
            resolved_at = NULL, resolved_by = ''""",
        *item,
        time(),
    )


def withdraw(sql: Connection, id: str) -> None:
    """Remove an open item whose cause has gone away."""
    sql.run("DELETE FROM inbox WHERE id = ? AND resolved_at IS NULL", id)


def resolve(sql: Connection, id: str, by: str, note: str = "") -> InboxItem | None:
    """Close an item, unless someone already has. A job that it is about is given up for good."""
    query = """UPDATE inbox SET resolved_at = ?, resolved_by = ?, note = ?
        WHERE id = ? AND resolved_at IS NULL RETURNING job_id"""
    for (job_id,) in sql.run(query, time(), by, note, id):
        dismiss = "UPDATE jobs SET status = 'dismissed' WHERE id = ?"
        sql.run(f"{dismiss} AND status IN ('failed', 'stranded')", job_id)
    return read_item(sql, id)


def reopen(sql: Connection, id: str) -> InboxItem | None:
    query = "UPDATE inbox SET resolved_at = NULL, resolved_by = '' WHERE id = ? RETURNING job_id"
    for (job_id,) in sql.run(query, id):
        sql.run("UPDATE jobs SET status = 'failed' WHERE id = ? AND status = 'dismissed'", job_id)
    return read_item(sql, id)


def read_item(sql: Connection, id: str) -> InboxItem | None:
    return next(iter(_items(sql, sql.run(f"SELECT {_COLUMNS} FROM inbox WHERE id = ?", id))), None)


def list_items(
    sql: Connection, search: InboxSearch
) -> tuple[list[InboxItem], tuple[float, str] | None]:
    """Return a page of items, and the position that the next page continues from, if any."""
    rules = [among_agents("", search.agents)]
    if search.call_id:
        rules.append(("call_id = ?", search.call_id))
    if search.resolved is not None:
        rules.append(("resolved_at IS NOT NULL" if search.resolved else "resolved_at IS NULL",))
    if search.before and search.urgent_first:
        # If the page before ended on an item that is gone, repeating is better than skipping.
        of_last = f"COALESCE((SELECT {_URGENCY} FROM inbox WHERE id = ?), 1)"
        after = f"({_URGENCY}, created_at, id) < ({of_last}, ?, ?)"
        rules.append((after, _URGENT, _URGENT, search.before[1], *search.before))
    elif search.before:
        rules.append(("(created_at, id) < (?, ?)", *search.before))
    where, *values = all_of(rules)
    order = "created_at DESC, id DESC"
    if search.urgent_first:
        order, values = f"{_URGENCY} DESC, {order}", [*values, _URGENT]
    query = f"SELECT {_COLUMNS} FROM inbox WHERE {where} ORDER BY {order} LIMIT ?"
    rows = sql.run(query, *values, search.limit + 1)
    last = rows[search.limit - 1] if len(rows) > search.limit else None
    return _items(sql, rows[: search.limit]), (last[7], last[0]) if last else None


def count_open(sql: Connection, agents: Collection[str] | None = None) -> int:
    among, *names = among_agents("", agents)
    query = f"SELECT COUNT(*) FROM inbox WHERE resolved_at IS NULL AND {among}"
    return int(sql.run(query, *names)[0][0])


def _items(sql: Connection, rows: list[Row]) -> list[InboxItem]:
    """Turn rows into masked items. A value may have become private only after its item was made."""
    private = read_private(sql, {row[3] for row in rows})
    return [_item(row, private[row[3]]) for row in rows]


def _item(row: Row, private: PrivateValues) -> InboxItem:
    item = InboxItem(*row)
    item.title, item.details = private.mask([item.title, msgspec.json.decode(row[5])])
    item.created_at, item.resolved_at = as_datetime(row[7]), optional_datetime(row[8])
    return item
