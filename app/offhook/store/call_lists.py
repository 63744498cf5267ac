"""This module finds calls, and lists them a page at a time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from time import time
from typing import Any

from msgspec.structs import astuple

from offhook.store import deliveries, inbox
from offhook.store.call_index import FoundCall
from offhook.store.call_search import find_words
from offhook.store.database import CallKey
from offhook.store.drivers import Connection, Row, Rule, all_of, among_agents, marks
from offhook.store.ledger import IS_ABANDONED
from offhook.store.outcomes import as_filter
from offhook.store.record_types import Listing
from offhook.store.records import COLUMNS, listing_of, read_records
from offhook.store.search_words import terms_in

MOST_COUNTED = 1_000

_IN_DOUBT = f"SELECT call_id, agent FROM inbox WHERE {inbox.NEEDS_CHECKING}"
# These reach the inbox within seconds, but only while a server is running.
_ABANDONED = f"SELECT call_id, agent FROM ledger WHERE {IS_ABANDONED}"
_NEEDS_CHECKING = f"{_IN_DOUBT} UNION {_ABANDONED}"


@dataclass(frozen=True)
class CallSearch:
    """This says which calls to list. They come newest first."""

    agent: str = ""
    text: str = ""
    """A call must have each of these words and numbers, or one that starts so."""
    status: str = ""
    """This is a call's status, `needs_checking` or `delivery_failing`."""
    since: float | None = None
    before: tuple[float, str, str] | None = None
    """Continue after this call: its start, id and agent, as `CallsPage.next` gives them."""
    limit: int = 50
    agents: Collection[str] | None = None
    """These are the only agents whose calls the user may see. None means all, and empty none."""
    outcomes: Mapping[str, Any] = field(default_factory=dict)
    """Each of these outcomes must have this value. None or "" finds those that are empty."""
    until: float | None = None
    """Only calls that started before this time are listed."""


@dataclass(frozen=True)
class CallsPage:
    """This is one page of a list, with the position that the next page continues from."""

    calls: list[Listing]
    next: tuple[float, str, str] | None


def list_calls(sql: Connection, search: CallSearch) -> CallsPage:
    if search.text.strip() or search.outcomes:
        found = _find(sql, search, search.limit + 1)
        keys = [CallKey(*call[1:]) for call in found[: search.limit]]
        listings = read_listings(sql, keys)
        calls = [listings[key] for key in keys if key in listings]
    else:
        rows = _select(sql, _rules(search), search.limit + 1)
        found = [FoundCall(row[2], *row[:2]) for row in rows]
        calls = _listings(sql, rows[: search.limit])
    return CallsPage(calls, (*found[search.limit - 1],) if len(found) > search.limit else None)


def count_calls(sql: Connection, search: CallSearch, most: int = MOST_COUNTED) -> int:
    """Count the calls on all of a search's pages. A count of `most` means that many or more."""
    search = replace(search, before=None)
    if search.text.strip() or search.outcomes:
        return len(_find(sql, search, most))
    where, *values = all_of(_rules(search))
    query = f"SELECT COUNT(*) FROM (SELECT 1 FROM calls WHERE {where} LIMIT ?) AS found"
    return int(sql.run(query, *values, most)[0][0])


def read_listings(sql: Connection, calls: Collection[CallKey]) -> dict[CallKey, Listing]:
    """Return the listings of those of a page of calls that exist."""
    wanted, ids = set(calls), ["", *{call.call_id for call in calls}]
    rows = _select(sql, [(f"call_id IN ({marks(ids)})", *ids)], len(ids) * MOST_COUNTED)
    listings = _listings(sql, [row for row in rows if row[:2] in wanted])
    return {CallKey(listing.call_id, listing.agent): listing for listing in listings}


def _listings(sql: Connection, rows: list[Row]) -> list[Listing]:
    """Turn rows of the index into listings.

    A call that has changed since it was indexed is listed from its whole record.
    """
    changed = read_records(sql, [CallKey(*row[:2]) for row in rows if not row[-3]])
    fresh = {
        (record.call_id, record.agent): Listing(*astuple(record)[: len(Listing.__struct_fields__)])
        for record in changed
    }
    return [fresh.get(row[:2]) or listing_of((*row[:-3], *row[-2:])) for row in rows]


def _rules(search: CallSearch) -> list[Rule]:
    rules = [among_agents(search.agent, search.agents)]
    for name, value in search.outcomes.items():
        same_call = "call_id = calls.call_id AND agent = calls.agent"
        has = f"EXISTS (SELECT 1 FROM call_outcomes WHERE {same_call} AND name = ? AND value = ?)"
        rules.append((has, name, as_filter(value)))
    if search.until:
        rules.append(("started_at < ?", search.until))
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
    return rules


def find_calls(
    sql: Connection, id_or_start: str, agents: Collection[str] | None = None
) -> list[CallKey]:
    """Return the calls with this id, or failing that a few whose id starts so."""
    among, *names = among_agents("", agents)
    query = f"SELECT call_id, agent FROM calls WHERE {among} AND"
    rows = sql.run(f"{query} call_id = ?", *names, id_or_start) or sql.run(
        f"{query} SUBSTR(call_id, 1, ?) = ? LIMIT 10", *names, len(id_or_start), id_or_start
    )
    return [CallKey(*row) for row in rows]


def _find(sql: Connection, search: CallSearch, most: int) -> list[FoundCall]:
    """Find the newest matches through the index of their words, or else that of an outcome."""
    rule = all_of(_rules(search))
    ends = (search.until, search.before and search.before[0])
    since, until = search.since or 0, min((end for end in ends if end), default=None)
    if search.text.strip():
        agents = [search.agent] if search.agent else search.agents
        return find_words(sql, terms_in(search.text), rule, most, agents, (since, until))
    (name, value), (where, *values) = next(iter(search.outcomes.items())), rule
    query = f"""SELECT started_at, call_id, agent FROM (
            SELECT started_at AS at, call_id AS found_call, agent AS found_agent FROM call_outcomes
            WHERE name = ? AND value = ? AND started_at BETWEEN ? AND ?
        ) AS found CROSS JOIN calls WHERE call_id = found_call AND agent = found_agent AND {where}
        ORDER BY at DESC, found_call DESC, found_agent DESC LIMIT ?"""
    rows = sql.run(query, name, as_filter(value), since, until or inf, *values, most)
    return [FoundCall(*row) for row in rows]


def _select(sql: Connection, rules: list[Rule], limit: int) -> list[Row]:
    same_call = "AND call_id = page.call_id AND agent = page.agent"
    newest_first = "ORDER BY started_at DESC, call_id DESC, agent DESC"
    return sql.run(
        f"""SELECT page.*,
            EXISTS ({_IN_DOUBT} {same_call}) OR EXISTS ({_ABANDONED} {same_call}),
            EXISTS ({deliveries.FAILING} {same_call})
        FROM (
            SELECT {COLUMNS}, is_indexed FROM calls WHERE {" AND ".join(rule for rule, *_ in rules)}
            {newest_first} LIMIT ?
        ) AS page {newest_first}""",
        time(),
        *(value for _, *values in rules for value in values),
        limit,
    )
