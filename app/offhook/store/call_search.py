"""This module finds calls by their words.

It asks the full-text index, and reads the few calls that are not indexed yet directly, so a search
never lags.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from offhook.store.call_index import IDS_PER_SECOND, FoundCall, agent_word, searched_text
from offhook.store.database import CallKey
from offhook.store.drivers import Connection, Row, Rule, marks
from offhook.store.records import read_records
from offhook.store.search_words import Term, has_terms, may_have_terms

_LAST_SECOND = 1 << 40
_READ_AT_ONCE = 256
_CALL_COLUMNS = "call_id, agent, caller, caller_name, dialled, state, outcomes"


def find_words(
    sql: Connection,
    terms: list[Term],
    rule: Rule,
    most: int,
    agents: Collection[str] | None,
    span: tuple[float | None, float | None],
) -> list[FoundCall]:
    """Return the newest calls that have the terms and pass the rule.

    The rule must cover `agents` and the `span` of their starts, which only narrow the search.
    """
    if not terms or (agents is not None and not agents):
        return []
    of_agents: list[Term] = [] if agents is None else [[(agent_word(agent),) for agent in agents]]
    # A call may be indexed between the two readings, so the index is read last.
    found = _among_changed(sql, terms, rule, most)
    found += _among_indexed(sql, terms, of_agents, rule, most, span)
    return sorted(set(found), reverse=True)[:most]


def _among_indexed(
    sql: Connection,
    terms: list[Term],
    of_agents: list[Term],
    rule: Rule,
    most: int,
    span: tuple[float | None, float | None],
) -> list[FoundCall]:
    full_text, (where, *values) = sql.driver.full_text, rule
    seconds = int(max(span[0] or 0, 0)), int(min(max(span[1] or _LAST_SECOND, 0), _LAST_SECOND)) + 1
    words = full_text.query(terms + of_agents, sql.run)
    asked = words, *(s * IDS_PER_SECOND for s in seconds), *values
    found: list[FoundCall] = []
    for source in full_text.sources:
        query = f"""SELECT started_at, call_id, agent FROM ({source}) AS found CROSS JOIN calls
            WHERE call_id = found_call AND agent = found_agent AND is_indexed = 1 AND {where}
            ORDER BY found.id DESC LIMIT ?"""
        limit = most + 8
        while True:
            found = [FoundCall(*row) for row in sql.run(query, *asked, limit)]
            # Ids are in no order within a second, so a page needs all of its last second.
            if len(found) > most and int(found[most - 1].started_at) > int(found[-1].started_at):
                return found
            if len(found) < limit:
                break
            limit *= 8
    return found


def _among_changed(sql: Connection, terms: list[Term], rule: Rule, most: int) -> list[FoundCall]:
    where, *values = rule
    rows = sql.run(
        f"""WITH changed AS MATERIALIZED (SELECT * FROM calls WHERE is_indexed = 0)
        SELECT started_at, {_CALL_COLUMNS} FROM changed AS calls WHERE {where}
        ORDER BY started_at DESC, call_id DESC, agent DESC""",
        *values,
    )
    found: list[FoundCall] = []
    for start in range(0, len(rows), _READ_AT_ONCE):
        stored = _stored_text(sql, rows[start : start + _READ_AT_ONCE])
        likely = {CallKey(*call[1:]): call for call, text in stored if may_have_terms(text, terms)}
        found += (
            likely[CallKey(record.call_id, record.agent)]
            for record in read_records(sql, list(likely))
            if has_terms(searched_text(record), terms)
        )
        if len(found) >= most:
            break
    return found


def _stored_text(sql: Connection, rows: list[Row]) -> Iterator[tuple[FoundCall, str]]:
    """Give each call with all the JSON that its record is made from."""
    ids, parts = [row[1] for row in rows], defaultdict(list)
    for column, table in (("detail", "tool_calls"), ("report", "reports"), ("arguments", "ledger")):
        query = f"SELECT call_id, {column} FROM {table} WHERE call_id IN ({marks(ids)})"
        for call_id, text in sql.run(query, *ids):
            parts[call_id].append(text)
    for row in rows:
        yield FoundCall(*row[:3]), " ".join([*row[1:], *parts[row[1]]])
