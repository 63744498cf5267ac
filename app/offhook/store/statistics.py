"""This module counts and sums for charts. It reads only indexes and running sums."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import Any

from offhook.store.drivers import Connection, among_agents, marks


@dataclass(slots=True)
class ToolRunTotals:
    """These are some tool calls, added up."""

    count: int = 0
    failures: int = 0
    milliseconds: float = 0
    slowest: float = 0

    @property
    def mean(self) -> float:
        return self.milliseconds / self.count if self.count else 0

    def add(
        self, count: int, failures: int, milliseconds: float, slowest: float
    ) -> "ToolRunTotals":
        self.count += int(count)
        self.failures += int(failures)
        self.milliseconds += milliseconds
        self.slowest = max(self.slowest, slowest)
        return self


@dataclass(frozen=True)
class Activity:
    """This is what happened in each of a row of periods."""

    calls: list[int]
    """This has the number of calls in each period."""
    runs: list[ToolRunTotals]
    """This has the tool calls of each period."""
    total: ToolRunTotals
    tools: dict[tuple[str, str], ToolRunTotals]
    """These are the totals by agent and tool.

    The tool is empty for names that the agent does not have.
    """


def read_activity(
    sql: Connection,
    edges: Sequence[float],
    agent: str,
    fine: Collection[str],
    agents: Collection[str] | None = None,
) -> Activity:
    """Return what happened between each pair of edges, the last of which is still to come.

    Tool calls are kept by the hour, which counts where it ends. Outcomes not in `fine` are
    failures. An empty `agent` means all of `agents`, and None for those means every agent.
    """
    among, *names = among_agents(agent, agents)
    count = f"(SELECT COUNT(*) FROM calls WHERE started_at >= ? AND started_at < ? AND {among})"
    periods = list(pairwise(edges))
    [calls] = sql.run(
        f"SELECT {', '.join([count] * len(periods))}",
        *(value for period in periods for value in (*period, *names)),
    )

    failed = f"CASE WHEN outcome IN ({marks(fine)}) THEN 0 ELSE calls END"
    sums = f"SUM(calls), SUM({failed}), SUM(milliseconds), MAX(slowest)"
    hours = [int(edge // 3600) for edge in edges[:-1]]
    runs, total = [ToolRunTotals() for _ in periods], ToolRunTotals()
    query = f"SELECT hour, {sums} FROM tool_hours WHERE hour >= ? AND {among} GROUP BY hour"
    for hour, *row in sql.run(query, *fine, hours[0], *names):
        runs[bisect_right(hours, hour) - 1].add(*row)
        total.add(*row)

    # Whole days are far fewer rows to sort than their hours.
    first_day = ceil(hours[0] / 24)
    columns = "agent, tool, outcome, calls, milliseconds, slowest"
    values: list[Any] = [*fine, hours[0], first_day * 24, *names, first_day, *names]
    by_tool = sql.run(
        f"""SELECT agent, tool, {sums} FROM (
            SELECT {columns} FROM tool_hours WHERE hour >= ? AND hour < ? AND {among}
            UNION ALL SELECT {columns} FROM tool_days WHERE day >= ? AND {among}
        ) AS parts GROUP BY agent, tool""",
        *values,
    )
    return Activity(
        list(calls), runs, total, {row[:2]: ToolRunTotals().add(*row[2:]) for row in by_tool}
    )


def count_outcomes(
    sql: Connection,
    since: float,
    until: float,
    agent: str = "",
    agents: Collection[str] | None = None,
) -> dict[str, dict[str, int]]:
    """Count the calls with each value of each outcome, the commonest first. "" is an empty one."""
    among, *names = among_agents(agent, agents)
    query = f"""SELECT name, value, COUNT(*) FROM call_outcomes
        WHERE started_at >= ? AND started_at < ? AND {among}
        GROUP BY name, value ORDER BY name, COUNT(*) DESC, value"""
    counts: dict[str, dict[str, int]] = {}
    for name, value, count in sql.run(query, since, until, *names):
        counts.setdefault(name, {})[value] = count
    return counts
