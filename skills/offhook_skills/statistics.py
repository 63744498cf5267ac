"""This module holds the skill that summarises numbers."""

import math
from collections import Counter
from statistics import fmean, quantiles
from typing import Any

from offhook import Call, Skill, ToolError, tool
from offhook_skills._tables import open_table

_MOST_GROUPS = 30


class Statistics(Skill):
    """Summarises a list of numbers, or a column of a CSV table."""

    tags = ("data",)

    @tool(timeout=20)
    def statistics(
        self,
        call: Call,
        column: str | None = None,
        group_by: str | None = None,
        values: list[float | None] | None = None,
        csv: str | None = None,
    ) -> dict[str, Any]:
        """Get the count, sum, mean, median, mode, extremes, quartiles and standard deviation.

        Args:
            column: The table's column to summarise.
            group_by: Another column, to get one summary for each of its values.
            values: The numbers, if they are in no table.
            csv: The table, as an input's key or CSV text. By default, the one parsed last.
        """
        if values:
            return _summary(values)
        if not column:
            raise ToolError("Give a column of the table, or values.")
        table = open_table(call, csv)
        numbers = table.numbers(column)
        noted = {"note": table.note} if table.notes else {}
        if not group_by:
            return {**noted, **_summary(numbers)}
        groups: dict[str, list[float | None]] = {}
        for label, number in zip(table.cells(group_by), numbers, strict=True):
            groups.setdefault(label, []).append(number)
        ranked = sorted(groups, key=lambda label: -sum(filter(None, groups[label])))
        shown = {label: _summary(groups[label]) for label in ranked[:_MOST_GROUPS]}
        if len(ranked) > _MOST_GROUPS:
            noted["shown"] = f"The {_MOST_GROUPS} of {len(ranked):,} groups with the largest sums."
        return {**noted, "groups": shown}


def _summary(cells: list[float | None]) -> dict[str, float]:
    numbers = sorted(number for number in cells if number is not None)
    count = len(numbers)
    counts = {"count": count} | ({"missing": len(cells) - count} if count < len(cells) else {})
    if not numbers:
        return dict(counts)
    if max(-numbers[0], numbers[-1]) > 1e150:
        raise ToolError("These numbers are too large to work with.")
    mean = fmean(numbers)
    q1, median, q3 = quantiles(numbers, method="inclusive") if count > 1 else numbers * 3
    figures = {
        "sum": math.fsum(numbers),
        "mean": mean,
        "median": median,
        "min": numbers[0],
        "max": numbers[-1],
        "q1": q1,
        "q3": q3,
    }
    if count > 1:
        # `statistics.stdev` works in exact fractions, which takes many times as long.
        figures["stdev"] = math.dist(numbers, [mean] * count) / math.sqrt(count - 1)
        [(mode, times)] = Counter(numbers).most_common(1)
        figures |= {"mode": mode} if times > 1 else {}
    return counts | {name: _tidy(figure) for name, figure in figures.items()}


def _tidy(number: float) -> float:
    """Round away the noise of binary fractions, such as 0.30000000000000004."""
    return int(number) if number.is_integer() and abs(number) < 1e16 else float(f"{number:.15g}")
