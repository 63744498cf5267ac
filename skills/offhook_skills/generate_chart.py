"""This module holds the skill that draws charts with Matplotlib."""

import asyncio
import base64
import io
import math
import re
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, TypeVar

from offhook import Artifact, Call, Skill, SwaigFunctionResult, ToolError, require_extra, tool
from offhook_skills._tables import DataTable, NotNumbers, open_table

T = TypeVar("T")
ChartKind = Literal["bar", "line", "pie", "scatter"]

_MOST_POINTS: dict[ChartKind, int] = {
    "bar": 100,
    "pie": 20,
    "line": 1_000_000,
    "scatter": 1_000_000,
}
_MOST_TICKS = 20
_LONGEST_LABEL = 30
_ISO_DATE = re.compile(r"\d{4}-\d\d")

# Matplotlib's settings and fonts are shared by the whole process.
_drawing = threading.Lock()


class GenerateChart(Skill):
    """Draws a chart as a PNG image, which `create_agent` returns as an artifact."""

    tags = ("data",)

    async def setup(self) -> None:
        require_extra("charts", "matplotlib")
        await asyncio.to_thread(_warm_up)

    @tool(timeout=20)
    def generate_chart(
        self,
        call: Call,
        type: ChartKind = "bar",
        title: str = "",
        x: str | None = None,
        y: str | None = None,
        labels: list[str] | None = None,
        values: list[float] | None = None,
        csv: str | None = None,
    ) -> SwaigFunctionResult:
        """Draw a chart for the user, from two columns of a table or from labels and values.

        Args:
            type: The kind of chart. Except in a scatter chart, values with one label are added up.
            title: The heading.
            x: The table's column with the labels.
            y: The table's column with the values.
            labels: The labels, if they are in no table.
            values: One value for each label.
            csv: The table, as an input's key or CSV text. By default, the one parsed last.
        """
        if labels and values:
            if len(labels) != len(values):
                raise ToolError(f"There are {len(labels)} labels but {len(values)} values.")
            table = DataTable({"x": labels, "y": list(map(repr, values))}, [1] * len(labels), ",")
            places, heights = _points(type, table, "x", "y")
        elif x and y:
            places, heights = _points(type, open_table(call, csv), x, y)
        else:
            raise ToolError("Give the columns x and y, or labels and values.")
        _check(type, heights)
        image = _draw(type, title[:200], places, heights, (x or "")[:80], (y or "")[:80])
        name = "-".join(re.findall(r"\w+", title.lower()))[:60] or "chart"
        content = base64.b64encode(image).decode()
        chart = Artifact(type="image", name=f"{name}.png", content=content, mime_type="image/png")
        return chart.described(
            f"Drew a {type} chart of {len(heights):,} values. The user gets it with your answer."
        )


def _points(
    kind: ChartKind, table: DataTable, x: str, y: str
) -> tuple[list[str] | list[float], list[float]]:
    heights = table.numbers(y)
    if kind == "scatter":
        pairs = [p for p in zip(table.numbers(x), heights, strict=True) if None not in p]
        return [a or 0.0 for a, _ in pairs], [b or 0.0 for _, b in pairs]
    if kind == "line":
        try:
            by_number = _sums(table.numbers(x), heights)
        except NotNumbers:
            pass
        else:
            places = sorted(by_number)
            return places, [by_number[place] for place in places]
    by_label = _sums(table.cells(x), heights)
    in_time = kind == "line" and all(map(_ISO_DATE.match, by_label))
    labels = sorted(by_label) if in_time else list(by_label)
    return labels, [by_label[label] for label in labels]


def _sums(places: Sequence[T | None], heights: Sequence[float | None]) -> dict[T, float]:
    sums: dict[T, float] = {}
    for place, height in zip(places, heights, strict=True):
        if place is not None and height is not None:
            sums[place] = sums.get(place, 0) + height
    return sums


def _check(kind: ChartKind, heights: list[float]) -> None:
    if not heights:
        raise ToolError("There are no numbers to draw.")
    if len(heights) > _MOST_POINTS[kind]:
        raise ToolError(
            f"A {kind} chart holds up to {_MOST_POINTS[kind]:,} values, and these are"
            f" {len(heights):,}. Use a column with fewer labels, or another kind of chart."
        )
    if max(map(abs, heights)) > 1e150:
        raise ToolError("These numbers are too large to draw.")
    if kind == "pie" and (min(heights) < 0 or not any(heights)):
        raise ToolError("A pie chart needs positive values. Use a bar chart.")


@cache
def _warm_up() -> None:
    """Draw a chart that nobody sees.

    The first chart imports the library and indexes the fonts, which takes seconds.
    """
    _draw("bar", "", ["a"], [1], "", "")


def _draw(
    kind: ChartKind,
    title: str,
    places: list[str] | list[float],
    heights: list[float],
    x: str,
    y: str,
) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    labels = [place[:_LONGEST_LABEL] for place in places if isinstance(place, str)]
    along = range(len(labels)) if labels else places
    settings: dict[Any, Any] = {
        "text.parse_math": False,  # Or text between two dollar signs would be read as a formula.
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-6, 12),
        "agg.path.chunksize": 1000,
    }
    with _drawing, rc_context(settings):
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.add_subplot(title=title)
        if kind == "pie":
            axes.pie(heights, labels=labels, autopct="%.0f%%")
        else:
            if kind == "bar":
                axes.bar(along, heights)
            else:
                axes.plot(along, heights, "-" if kind == "line" and len(heights) > 1 else ".")
            axes.set(xlabel=x, ylabel=y)
            if labels:
                step = math.ceil(len(labels) / _MOST_TICKS)
                crowded = sum(map(len, labels[::step])) > 50
                slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if crowded else {}
                axes.set_xticks(range(0, len(labels), step), labels[::step], **slant)
            elif all(float(place).is_integer() for place in places):  # No year 2025.5.
                axes.locator_params("x", integer=True)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=120)
    return image.getvalue()
