"""This module asks the stored calls whether the platform behaves as Offhook expects."""

from typing import NamedTuple

from offhook.store.database import CallKey
from offhook.store.drivers import Connection

_USED_A_TOOL = """EXISTS (SELECT 1 FROM tool_calls
    WHERE tool_calls.call_id = calls.call_id AND tool_calls.agent = calls.agent)"""
_LACKS_REPORT = "status IN ('open', 'unreported')"
_MOST_COUNTED = 100


class UnreportedCalls(NamedTuple):
    """This counts an agent's calls that have had no report."""

    in_all: int
    with_tool_calls: int


def was_answered_before(sql: Connection, call: CallKey, moment: float) -> bool:
    """Say whether a reply with a receipt had been given in this call by this moment."""
    query = """SELECT 1 FROM ledger WHERE call_id = ? AND agent = ? AND status = 'succeeded'
        AND unheard = 0 AND alive_until < ? LIMIT 1"""
    return bool(sql.run(query, *call, moment))


def is_under_way(sql: Connection, call: CallKey, since: float) -> bool:
    """Say whether the call began since this moment, and has had no report."""
    query = """SELECT 1 FROM calls
        WHERE call_id = ? AND agent = ? AND status = 'open' AND started_at > ?"""
    return bool(sql.run(query, *call, since))


def has_tool_calls(sql: Connection, call: CallKey) -> bool:
    """Say whether any tool has run in this call. A write that still runs is only in the ledger."""
    this_call = "WHERE call_id = ? AND agent = ?"
    query = f"SELECT 1 FROM tool_calls {this_call} UNION SELECT 1 FROM ledger {this_call}"
    return bool(sql.run(query, *call, *call))


def agents_lacking_reports(sql: Connection, since: float, until: float) -> set[str]:
    """Return the agents that have a call with no report which began between these moments."""
    query = f"""SELECT DISTINCT agent FROM calls
        WHERE started_at > ? AND started_at <= ? AND {_LACKS_REPORT}"""
    return {agent for (agent,) in sql.run(query, since, until)}


def latest_reported(sql: Connection, agent: str, since: float, ignored: str) -> float | None:
    """Return when the last call with a report began, passing over ids that start with `ignored`."""
    query = """SELECT started_at FROM calls WHERE started_at > ? AND agent = ?
        AND status = 'reported' AND call_id NOT LIKE ? ORDER BY started_at DESC LIMIT 1"""
    return next((float(at) for (at,) in sql.run(query, since, agent, f"{ignored}%")), None)


def count_unreported(
    sql: Connection, agent: str, since: float, until: float, ignored: str
) -> UnreportedCalls:
    """Count the calls that began between these moments, as far as is needed to judge them."""
    query = f"""SELECT {_USED_A_TOOL} FROM calls WHERE started_at > ? AND started_at <= ?
        AND agent = ? AND {_LACKS_REPORT} AND call_id NOT LIKE ? LIMIT {_MOST_COUNTED}"""
    rows = sql.run(query, since, until, agent, f"{ignored}%")
    return UnreportedCalls(len(rows), sum(bool(used) for (used,) in rows))


def agents_with_open_items(sql: Connection, kind: str) -> set[str]:
    query = "SELECT DISTINCT agent FROM inbox WHERE resolved_at IS NULL AND kind = ?"
    return {agent for (agent,) in sql.run(query, kind)}
