"""This module reads out what is stored beside the calls, without any credential.

It keeps no list of tables. Like erasure, it covers every table that has a `person` column.
"""

import re
from collections.abc import AsyncIterator
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import msgspec

from offhook.store.calls import read_private
from offhook.store.database import Database
from offhook.store.drivers import Connection, Row, Rule, all_of, marks
from offhook.store.forgetting import spellings_in
from offhook.store.migrations import table_columns, tables_with
from offhook.store.values import as_datetime
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.private_values import MASK, PrivateValues, is_private_name

_PAGE = 500
_JSON_COLUMNS = ("value", "payload", "details")


class _Table(NamedTuple):
    """This is a table with its columns, and those of them that make its primary key."""

    name: str
    columns: list[str]
    key: list[str]


async def each_row(
    database: Database, agent: str = "", party: str | None = None
) -> AsyncIterator[dict[str, Any]]:
    """Yield the rows of one agent or all, and of one person or all, a page at a time."""
    for table in map(_table, tables_with("person")):
        rules: list[Rule] = [("1 = 1",)]
        if "agent" in table.columns:  # Rows with no agent are the server's own.
            rules.append(("agent = ?", agent) if agent else ("agent <> ''",))
        if party is not None:
            spellings = await database.read(partial(spellings_in, table=table.name, party=party))
            rules.append((f"person IN ({marks(spellings)})", *spellings) if spellings else ("1=0",))
        after: Row | None = ()
        while after is not None:
            rows, after = await database.read(partial(_page, table=table, rules=rules, after=after))
            for row in rows:
                yield {"table": table.name, **row}


def _table(name: str) -> _Table:
    ranks = table_columns()[name]
    return _Table(name, list(ranks), sorted(filter(ranks.get, ranks), key=ranks.__getitem__))


def _page(
    sql: Connection, table: _Table, rules: list[Rule], after: Row
) -> tuple[list[dict[str, Any]], Row | None]:
    key = ", ".join(table.key or table.columns)
    where, *values = all_of([*rules, (f"({key}) > ({marks(after)})", *after)] if after else rules)
    query = f"SELECT {', '.join(table.columns)} FROM {table.name} WHERE {where} ORDER BY {key}"
    found = sql.run(f"{query} LIMIT {_PAGE}", *values)
    rows = [dict(zip(table.columns, row, strict=True)) for row in found]
    last = tuple(rows[-1][name] for name in table.key or table.columns) if rows else None
    # A job gets its call's sensitive values whole, so they are masked here.
    private = read_private(sql, {row.get("call_id", "") for row in rows})
    kept = (row for row in rows if not row.get("key", "").startswith("oauth2:"))
    return [_readable(row, private[row.get("call_id", "")]) for row in kept], last


def _names_a_credential(key: str) -> bool:
    """Say whether a skill's key has a part such as that of `pin:4B`, or that of a texted code."""
    return any(part == "code" or is_private_name(part) for part in re.split("[:/.]", key))


def _readable(row: dict[str, Any], of_its_call: PrivateValues) -> dict[str, Any]:
    private = copy(of_its_call)
    for name, value in row.items():
        if name in _JSON_COLUMNS:
            private.add_credentials(data := msgspec.json.decode(without_numbers(value)))
            row[name] = MASK if _names_a_credential(row.get("key", "")) else private.mask(data)
        elif name.endswith(("_at", "_until")):
            row[name] = as_datetime(value) if value else None
    return row
