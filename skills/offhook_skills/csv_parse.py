"""This module holds the skill that reads a CSV table for the other data skills."""

from typing import Any

from offhook import Call, Skill, tool
from offhook.skill.sheets import looks_like_csv
from offhook_skills._tables import DataTable, DecimalMark, NotNumbers, open_table

_ROWS_SHOWN = 10
_INPUT_SHOWN = 4_000


class CsvParse(Skill):
    """Reads CSV, for `statistics`, `generate_chart` and `markdown_table` to work on."""

    tags = ("data",)

    def abridge(self, name: str, text: str) -> str:
        """Return what the model sees of an input. The tools read a large table for it."""
        if len(text) <= _INPUT_SHOWN or not looks_like_csv(text):
            return text
        start = text[:_INPUT_SHOWN].rpartition("\n")[0]
        return (
            f"{start}\n[Only the start is shown. Call {self.tool_name('csv_parse')} with csv set"
            f" to {name} to use all {len(text):,} characters.]"
        )

    @tool(timeout=20, uses_state=True)
    def csv_parse(
        self, call: Call, csv: str | None = None, decimal: DecimalMark | None = None
    ) -> dict[str, Any]:
        """Read a CSV table: its columns, its size and its first rows. Other tools then use it.

        Args:
            csv: The key of the input's data that holds the table, or else the CSV text itself.
            decimal: The decimal mark, only if you are told that it is unclear.
        """
        table = open_table(call, csv, decimal, keep=True)
        first = (cells[:_ROWS_SHOWN] for cells in table.columns.values())
        return {
            "row_count": len(table.lines),
            "columns": {name: _kind(table, name) for name in table.columns},
            **({"note": table.note} if table.notes else {}),
            "first_rows": [list(row) for row in zip(*first, strict=True)],
        }


def _kind(table: DataTable, column: str) -> str:
    try:
        return "number" if any(n is not None for n in table.numbers(column)) else "empty"
    except NotNumbers:
        return "text"
