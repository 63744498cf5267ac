"""This module remembers which agents some server runs, and how long each keeps its calls."""

from collections.abc import Iterable
from time import time
from typing import NamedTuple

from offhook.store.drivers import Connection, insert_many


class Retention(NamedTuple):
    """This is all that is needed to look after an agent's calls, also once it is gone."""

    agent: str
    longest_call: int
    retention_days: float | None


def note_running(sql: Connection, agents: Iterable[Retention]) -> None:
    rows = sorted((*agent, time()) for agent in agents)
    update = """ON CONFLICT (agent) DO UPDATE SET seen_at = excluded.seen_at,
        longest_call = excluded.longest_call, retention_days = excluded.retention_days"""
    insert = "INSERT INTO agents (agent, longest_call, retention_days, seen_at)"
    insert_many(sql, insert, rows, update)


def unseen_since(sql: Connection, moment: float) -> list[Retention]:
    query = "SELECT agent, longest_call, retention_days FROM agents WHERE seen_at < ?"
    return [Retention(*row) for row in sql.run(query, moment)]


def served_agents(sql: Connection) -> list[str]:
    """Return the ids of the agents that some server has run."""
    return [id for (id,) in sql.run("SELECT agent FROM agents ORDER BY agent")]
