"""This module works out the periods that the overview covers, and the shapes of its charts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import floor, log10
from typing import Literal, NamedTuple

from offhook.web.console.wording import clock

MOST_SHARES = 6

OverviewSpan = Literal["day", "week", "month"]
SPANS: dict[OverviewSpan, str] = {"day": "24 hours", "week": "7 days", "month": "30 days"}


class Periods(NamedTuple):
    """These are some hours or days. Each lies between two of the edges."""

    edges: list[float]
    labels: list[str]


class Bar(NamedTuple):
    """This is one period in a chart."""

    label: str
    value: str
    height: float
    """This is a percentage of the chart's height."""


class Share(NamedTuple):
    """This is one value of an outcome, with its calls and their percentage of all."""

    value: str
    calls: int
    percent: float


@dataclass(frozen=True)
class BarChart:
    """This is one figure over a row of periods."""

    bars: list[Bar]
    top: str
    """This is the value at the top of the scale."""


def periods(span: OverviewSpan, now: datetime) -> Periods:
    """Return the hours or the days, in the timezone of `now`, that end with the present one."""
    if span == "day":
        hour = now.timestamp() // 3600 * 3600
        edges = [hour + 3600 * step for step in range(-23, 2)]
        return Periods(edges, [clock(datetime.fromtimestamp(e, now.tzinfo)) for e in edges[:-1]])
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    days = [midnight + timedelta(step) for step in range(-6 if span == "week" else -29, 2)]
    return Periods([day.timestamp() for day in days], [f"{d.day} {d:%b}" for d in days[:-1]])


def chart(labels: Sequence[str], values: Sequence[float], show: Callable[[float], str]) -> BarChart:
    top = _round_up(max(values))
    bars = [
        # The smallest value still gets a bar that can be seen.
        Bar(label, show(value), value and round(max(value / top * 100, 1.5), 2))
        for label, value in zip(labels, values, strict=True)
    ]
    return BarChart(bars, show(top))


def shares(counts: Mapping[str, int]) -> list[Share]:
    """Return an outcome's commonest values, and then its empty one."""
    total = sum(counts.values())
    shown = [value for value in counts if value][:MOST_SHARES] + [""] * ("" in counts)
    return [Share(value, counts[value], round(counts[value] / total * 100, 1)) for value in shown]


def _round_up(value: float) -> float:
    if value <= 1:
        return 1
    unit = 10.0 ** floor(log10(value))
    return next(step * unit for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value)
