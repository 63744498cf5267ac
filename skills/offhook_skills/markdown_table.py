"""This module holds the skill that lays rows out as a Markdown table."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from tabulate import tabulate

from offhook import Artifact, Call, Skill, SwaigFunctionResult, ToolError, tool
from offhook_skills._tables import DataTable, NotNumbers, open_table

_MOST_CELLS = 20_000
_ROWS_FOR_THE_MODEL = 30
_LONGEST_CELL = 500
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# What would end a cell, or turn its text into markup, a link or an image.
_MARKUP = re.compile(r"[\\|<\[\]*`~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")

Cell = Annotated[str, BeforeValidator(lambda cell: "" if cell is None else str(cell))]


class MarkdownTable(Skill):
    """Lays rows out as a Markdown table."""

    tags = ("data",)

    @tool(timeout=20)
    def markdown_table(
        self,
        call: Call,
        headers: list[str] | None = None,
        rows: list[list[Cell]] | None = None,
        sort_by: str | None = None,
        descending: bool = False,
        limit: Annotated[int, Field(ge=1, le=1000)] = 100,
        csv: str | None = None,
    ) -> SwaigFunctionResult:
        """Lay out a Markdown table, from the rows given or from a CSV table.

        Args:
            headers: The columns' names. Without rows, the table's columns to show; by default all.
            rows: The cells of each row, if they are in no table.
            sort_by: The column to order the rows by.
            descending: Put the largest first.
            limit: The most rows to show.
            csv: The table, as an input's key or CSV text. By default, the one parsed last.
        """
        table = _given(headers, rows) if rows else open_table(call, csv)
        names = [table.name(name) for name in headers] if headers else list(table.columns)
        total = len(table.lines)
        order = (_order(table, sort_by, descending) if sort_by else range(total))[:limit]
        if len(order) * len(names) > _MOST_CELLS:
            raise ToolError(f"A table holds up to {_MOST_CELLS:,} cells. Show fewer of them.")
        cells = [[_as_text(table.columns[name][row]) for name in names] for row in order]
        text = _lay_out([_as_text(name) for name in names], cells)
        lines = text.splitlines()[: 2 + _ROWS_FOR_THE_MODEL]
        if len(lines) - 2 < total:
            lines += ["", f"The user gets a table with {len(order):,} of the {total:,} rows."]
        made = Artifact(type="text", name="table.md", content=text, mime_type="text/markdown")
        return made.described("\n".join(lines))


def _given(headers: list[str] | None, rows: list[list[str]]) -> DataTable:
    if not headers or len(set(headers)) < len(headers):
        raise ToolError("Give headers for the rows, each with a name of its own.")
    for number, row in enumerate(rows, 1):
        if len(row) != len(headers):
            raise ToolError(f"Row {number} has {len(row)} cells for {len(headers)} headers.")
    columns = {name: [row[index] for row in rows] for index, name in enumerate(headers)}
    return DataTable(columns, list(range(1, len(rows) + 1)), ",")


def _order(table: DataTable, column: str, descending: bool) -> Sequence[int]:
    """Return the rows' indexes in sorted order. Rows that have no value come last either way."""
    keys: Sequence[Any]
    try:
        keys = table.numbers(column)
    except NotNumbers:
        keys = [cell.casefold() or None for cell in table.cells(column)]
    filled: dict[int, Any] = {row: key for row, key in enumerate(keys) if key is not None}
    empty = [row for row, key in enumerate(keys) if key is None]
    return sorted(filled, key=filled.__getitem__, reverse=descending) + empty


def _as_text(cell: str) -> str:
    text = " ".join(_CONTROL.sub(" ", cell).split())
    text = text[:_LONGEST_CELL] + "..." * (len(text) > _LONGEST_CELL)
    return _MARKUP.sub(r"\\\g<0>", text)


def _lay_out(names: list[str], cells: list[list[str]]) -> str:
    columns = map("".join, zip(*cells, strict=True))
    align = ["left" if any(map(str.isalpha, column)) else "right" for column in columns]
    # Left to parse numbers, tabulate would turn 01234 into 1234 and round the rest.
    return tabulate(cells, names, tablefmt="pipe", colalign=align, disable_numparse=True)
