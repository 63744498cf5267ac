"""This module keeps each call's outcomes as rows, by which calls are filtered and counted."""

from collections.abc import Mapping
from typing import Any

from offhook.store.database import CallKey
from offhook.store.drivers import Connection, among_agents, insert_many
from offhook.store.values import text_or_json

_LONGEST_VALUE = 200


def as_filter(value: Any) -> str:
    """Return the text that stands for a value in filters and counts. An empty outcome is ""."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else text_or_json(value)
    text = text.strip().lower()[:_LONGEST_VALUE]
    return {"true": "yes", "false": "no"}.get(text, text)


def save_outcomes(
    sql: Connection, call: CallKey, started_at: float, outcomes: Mapping[str, Any]
) -> None:
    """Replace a call's rows. Each item of a list has a row of its own."""
    sql.run("DELETE FROM call_outcomes WHERE call_id = ? AND agent = ?", *call)
    rows = {
        (*call, name, as_filter(item), started_at)
        for name, value in outcomes.items()
        for item in (value if value and isinstance(value, list) else [value])
    }
    insert_many(sql, "INSERT INTO call_outcomes", sorted(rows))


def outcome_names(sql: Connection, agent: str = "") -> list[str]:
    """Return the names of the outcomes that any call has, of one agent or of all."""
    among, *agents = among_agents(agent, None)
    query = f"SELECT MIN(name) FROM call_outcomes WHERE name > ? AND {among}"
    names = [""]
    while following := sql.run(query, names[-1], *agents)[0][0]:
        names.append(following)
    return names[1:]
