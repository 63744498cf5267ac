"""This module takes a spreadsheet's rows of totals out, or everything would count twice."""

import math
import re
from contextlib import suppress
from itertools import accumulate, compress, pairwise

from offhook import ToolError
from offhook_skills._tables.table import DataTable

LABEL = re.compile(r"\b(?:(grand |sub-?)?totals?|sum)\b", re.IGNORECASE)

_ROUNDING = 0.002


def without_totals(table: DataTable, labelled: dict[int, str]) -> DataTable:
    """Drop those labelled rows that are totals. A firm may be called that, so the sums decide."""
    filled, fitting = dict.fromkeys(labelled, 0), dict.fromkeys(labelled, 0)
    for name in table.columns:
        with suppress(ToolError):
            numbers = table.numbers(name)
            parts = (0 if row in labelled else n or 0 for row, n in enumerate(numbers))
            sums = list(accumulate(parts, initial=0.0))
            for last, row in pairwise([0, *labelled]):
                if number := numbers[row]:
                    filled[row] += 1
                    fitting[row] += any(
                        math.isclose(number, total, rel_tol=_ROUNDING)
                        for total in (sums[row], sums[row] - sums[last], sums[-1])
                    )
    kept, notes = [True] * len(table.lines), list(table.notes)
    for row, label in labelled.items():
        said = LABEL.fullmatch(label.rstrip(":"))
        mostly_sums = fitting[row] * 2 > filled[row]  # Beside its sums, a total may hold averages.
        if mostly_sums or (said and (said[1] or fitting[row] or not filled[row])):
            kept[row] = False
            notes.append(f"Line {table.lines[row]} is a total, and was left out.")
        elif said:
            notes.append(f'Line {table.lines[row]} says "{label}" but is no sum, so it counts.')
    columns = {name: list(compress(cells, kept)) for name, cells in table.columns.items()}
    return DataTable(
        columns, list(compress(table.lines, kept)), table.delimiter, table.decimal, notes
    )
