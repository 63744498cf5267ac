"""This module finds calls, and lists them a page at a time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from time import time
from typing import Any

from offhook.store import deliveries, inbox
from offhook.store.database import CallKey
from offhook.store.drivers import Connection, Row
from offhook.store.ledger import IS_ABANDONED, UNRECORDED
from offhook.store.record_types import Listing

COLUMNS = """call_id, agent, started_at, ended_at, caller, caller_name, dialled, outbound,
    status, summary"""

_IN_DOUBT = f"SELECT call_id, agent FROM inbox WHERE {inbox.NEEDS_CHECKING}"
# These reach the inbox within seconds, but only while a server is running.
_ABANDONED = f"SELECT call_id, agent FROM ledger WHERE {IS_ABANDONED}"
_NEEDS_CHECKING = f"{_IN_DOUBT} UNION {_ABANDONED}"
_PHONE_NUMBER = re.compile(r"\+?\(?[0-9][0-9 ().-]{5,}")
_MOST_WORDS = 8


@dataclass(frozen=True)
class Search:
    """This says which calls to list. They come newest first."""

    agent: str = ""
    text: str = ""
    """Words to find in the id, numbers, name or summary, or a number however it is spaced."""
    status: str = ""
    """A call's status, `needs_checking` or `delivery_failing`."""
    since: float | None = None
    before: tuple[float, str, str] | None = None
    """Continue after this call: its start, id and agent, as `Page.next` gives them."""
    limit: int = 50


@dataclass(frozen=True)
class Page:
    """This is one page of a list, with the position that the next page continues from."""

    calls: list[Listing]
    next: tuple[float, str, str] | None


def list_calls(sql: Connection, search: Search) -> Page:
    rules: list[tuple[str, *tuple[Any, ...]]] = [("1 = 1",)]
    if search.agent:
        rules.append(("agent = ?", search.agent))
    if search.status == "needs_checking":
        rules.append((f"(call_id, agent) IN ({_NEEDS_CHECKING})", time()))
    elif search.status == "delivery_failing":
        rules.append((f"(call_id, agent) IN ({deliveries.FAILING})",))
    elif search.status:
        rules.append(("status = ?", search.status))
    if search.since:
        rules.append(("started_at >= ?", search.since))
    if search.before:
        rules.append(("(started_at, call_id, agent) < (?, ?, ?)", *search.before))
    for spellings in _terms(search.text):
        likes = " OR ".join(["words LIKE LOWER(?) ESCAPE '!'"] * len(spellings))
        rules.append((f"({likes})", *map(_anywhere, spellings)))
    rows = _select(sql, rules, search.limit + 1)
    last = rows[search.limit - 1] if len(rows) > search.limit else None
    return Page([listing_of(row) for row in rows[: search.limit]], last and (last[2], *last[:2]))


def count_troubled(sql: Connection, agent: str) -> dict[str, int]:
    """Count the calls, of one agent or of all, that have each status which needs a person."""

    def count(query: str, *values: Any) -> int:
        calls = f"""SELECT DISTINCT call_id, agent FROM ({query}) AS found
            WHERE ? IN ('', agent) AND agent NOT LIKE ?"""
        counted = f"SELECT COUNT(*) FROM ({calls}) AS troubled"
        return int(sql.run(counted, *values, agent, f"%{UNRECORDED}")[0][0])

    return {
        "needs_checking": count(_NEEDS_CHECKING, time()),
        "delivery_failing": count(deliveries.FAILING),
    }


def find_calls(sql: Connection, id_or_start: str) -> list[CallKey]:
    """The calls with this id, or failing that a few whose id starts so."""
    rows = sql.run("SELECT call_id, agent FROM calls WHERE call_id = ?", id_or_start)
    query = "SELECT call_id, agent FROM calls WHERE SUBSTR(call_id, 1, ?) = ? LIMIT 10"
    return [CallKey(*row) for row in rows or sql.run(query, len(id_or_start), id_or_start)]


def _terms(text: str) -> list[set[str]]:
    """What a call must hold: for each word, any one of its spellings."""
    text = text.replace("\0", "").strip()
    if _PHONE_NUMBER.fullmatch(text):
        # The zeros that are dialled before an area or a country are not in a stored number.
        return [{text, re.sub(r"^\(?00?|[ ().-]", "", text)}]
    # SQLite ignores the case of ASCII letters alone. Long words rule out most calls soonest.
    return [
        {word} if word.isascii() else {word, word.lower(), word.title(), word.upper()}
        for word in sorted(text.split(maxsplit=_MOST_WORDS), key=len, reverse=True)
    ]


def _anywhere(text: str) -> str:
    return "%" + re.sub("[!%_]", r"!\g<0>", text) + "%"


def _select(sql: Connection, rules: list[tuple[str, *tuple[Any, ...]]], limit: int) -> list[Row]:
    same_call = "AND call_id = page.call_id AND agent = page.agent"
    newest_first = "ORDER BY started_at DESC, call_id DESC, agent DESC"
    return sql.run(
        f"""SELECT page.*,
            EXISTS ({_IN_DOUBT} {same_call}) OR EXISTS ({_ABANDONED} {same_call}),
            EXISTS ({deliveries.FAILING} {same_call})
        FROM (
            SELECT {COLUMNS} FROM calls WHERE {" AND ".join(rule for rule, *_ in rules)}
            {newest_first} LIMIT ?
        ) AS page {newest_first}""",
        time(),
        *(value for _, *values in rules for value in values),
        limit,
    )


def listing_of(row: Row) -> Listing:
    id, agent, started, ended, caller, name, dialled, outbound, status, summary, *flags = row
    return Listing(
        call_id=id,
        agent=agent,
        started_at=datetime.fromtimestamp(round(started, 3), UTC),
        ended_at=moment(ended),
        caller=caller,
        caller_name=name,
        dialled=dialled,
        direction="outbound" if outbound else "inbound",
        status=status,
        summary=summary,
        needs_checking=bool(flags[0]),
        delivery_failing=bool(flags[1]),
    )


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(round(seconds, 3), UTC)
