"""This module turns the CSV text that a model passes into a table of columns."""

import re
from functools import lru_cache

from offhook import ToolError
from offhook.skill.sheets import SheetError, parse_sheet
from offhook_skills._tables.table import DataTable, DecimalMark
from offhook_skills._tables.totals import LABEL, without_totals

_FENCE = re.compile(r"\ufeff?\s*```\w*(?=\r?\n)")


@lru_cache(maxsize=2)
def parse(text: str, decimal: DecimalMark | None = None) -> DataTable:
    """Read CSV text, and leave out its rows of totals."""
    if _FENCE.match(text):  # It was pasted from a chat.
        text = _FENCE.sub("", text, 1).rstrip().removesuffix("```")
    try:
        sheet = parse_sheet(text)
    except SheetError as error:
        raise ToolError(str(error)) from None
    if not sheet.rows:
        raise ToolError("The CSV has a header but no rows.")
    columns = {name: [row[index] for row in sheet.rows] for index, name in enumerate(sheet.columns)}
    table = DataTable(columns, sheet.lines, sheet.delimiter, decimal, sheet.skipped)
    labels = (row[0] or next(filter(None, row)) for row in sheet.rows)
    labelled = {index: label for index, label in enumerate(labels) if LABEL.search(label)}
    return without_totals(table, labelled) if labelled and len(columns) > 1 else table
