"""This module finds the rows that name a table's columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise, zip_longest
from operator import itemgetter, or_
from typing import NamedTuple

from offhook.skill.sheets.grid import Row

_SAMPLE_ROWS = 50
_DEEPEST_HEADER = 3
_FIGURE = re.compile(r"[-+(]?[$€£¥]? ?\d[\d.,:/() -]{0,40}(?: ?[$€£%])?")
_DIGITS = re.compile(r"\d+(?:[.,:]\d+)*")


class HeaderRows(NamedTuple):
    """A table's header is `rows[start:end]`. Titles and notes come before it."""

    start: int
    end: int
    names: Row
    data_cell: str | None
    """This is a header cell that looks like data, which means that the table has no header."""


def find_header(rows: Sequence[Row]) -> HeaderRows:
    """Find the first row that is about as full as most, and the rows that continue it."""
    widths = Counter(_filled(row) for row in rows[:_SAMPLE_ROWS])
    if len(widths) > 1 and (widths.total() - widths[1]) > 1:
        del widths[1]  # Titles, notes and section names say nothing of the table's width.
    usual = max(widths, key=lambda width: (widths[width], width))
    enough = min(usual, max(2, usual * 0.75))
    starts = (
        index
        for index, row in enumerate(rows)
        if _breadth(row, usual) >= enough or _starts_merged_header(rows, index)
    )
    start = next(starts, 0)
    end = start + 1
    if _starts_merged_header(rows, start):
        end += 1
        is_whole = rows[end][0] not in ("", rows[start][0])
    else:
        is_whole = False
        if start and _has_groups(rows[start - 1], rows[start]):
            start -= 1
    deepest = end if is_whole else start + _DEEPEST_HEADER
    while end < deepest and _continues(rows[end - 1], rows[end : end + 10]):
        end += 1
    data_cell = _data_cell(rows[end - 1], rows[end : end + _SAMPLE_ROWS])
    return HeaderRows(start, end, join_header(rows[start:end]), data_cell)


def join_header(rows: Sequence[Row]) -> Row:
    """Make one name for each column, so that "Price" above "Small" gives "Price Small"."""
    spread = [_spread(upper, lower) for upper, lower in pairwise(rows)] + list(rows[-1:])
    columns = zip_longest(*spread, fillvalue="")
    names = (" ".join(part for part in dict.fromkeys(parts) if part != "-") for parts in columns)
    return tuple(" ".join(name.split()) for name in names)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _breadth(row: Row, usual: int) -> int:
    """Count a row's cells, with the empty corner that a header has above a column of names."""
    filled = _filled(row)
    if filled > 2 and len(set(row) - {""}) == 1 and usual > 1:
        return 1  # This is a title, merged across the table.
    return filled + (not row[0] and (filled > 1 or len(row) == usual))


def _spread(upper: Row, lower: Row) -> Row:
    """Repeat a group's name over its columns. CSV keeps a merged cell only in the first."""
    cells = [*upper, *[""] * (len(lower) - len(upper))]
    for column in range(1, len(lower)):
        if not cells[column] and lower[column] and lower[column - 1]:
            cells[column] = cells[column - 1]
    return tuple(cells)


def _starts_merged_header(rows: Sequence[Row], start: int) -> bool:
    """Say whether each name in a row spans the next row too, or stands over several names."""
    upper = rows[start]
    if start + 2 >= len(rows) or len(set(upper) - {""}) < 2 or _data_cell(upper, []):
        return False
    lower, *below = rows[start + 1 : start + _SAMPLE_ROWS]
    columns = list(zip_longest(_spread(upper, lower), lower, fillvalue=""))
    # In a title and its date, far apart, the date stands over an empty column.
    if _data_cell(lower, below) or any(
        (cell and not name) or (name and not cell and not _column(below, index))
        for index, (name, cell) in enumerate(columns)
    ):
        return False
    spans = [(name, [c for _, c in span]) for name, span in groupby(columns, itemgetter(0)) if name]
    tall = [cells in ([""], [name]) for name, cells in spans]
    wide = [len(set(cells) - {""}) == len(cells) > 1 for _, cells in spans]
    is_merged = any(tall) or _filled(upper) == _filled(lower)
    return is_merged and any(wide) and all(map(or_, tall, wide))


def _has_groups(upper: Row, lower: Row) -> bool:
    """Say whether a name in the upper row stands over several names in the lower."""
    first = next(column for column, cell in enumerate(lower) if cell)
    if first < len(upper) and upper[first] not in ("", lower[first]) and not any(upper[:first]):
        return False
    pairs = pairwise(zip(_spread(upper, lower), lower, strict=False))
    grouped = any(a and a == b and x and y and x != y for (a, x), (b, y) in pairs)
    return grouped and _filled(upper) > 1 and not _data_cell(lower, [])


def _continues(upper: Row, below: Sequence[Row]) -> bool:
    """Say whether the first row below is more of the header, such as sizes or units."""
    if len(below) < 2 or below[0] == upper or _data_cell(below[0], below[1:]):
        return False
    lower = below[0]
    if _has_groups(upper, lower):
        return True
    own = [c for c, cell in enumerate(lower) if cell and upper[c : c + 1] != (cell,)]
    first = next(column for column, cell in enumerate(upper) if cell)
    return bool(own) and own[0] > first and all(_holds_figures(below[1:], c) for c in own)


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and row[column]]


def _holds_figures(rows: Sequence[Row], column: int) -> bool:
    cells = _column(rows, column)
    return bool(cells) and all(map(_FIGURE.fullmatch, cells))


def _data_cell(row: Row, below: Sequence[Row]) -> str | None:
    """Find a figure, or a cell like "9am-5pm" above more of its kind. Years and steps are names."""
    figures = list(filter(_FIGURE.fullmatch, row))
    whole = [int(figure) for figure in figures if figure.isdecimal()]
    steps = {b - a for a, b in pairwise(whole)}
    in_steps = len(whole) > 2 and len(steps) == 1 and 0 not in steps
    are_years = all(1900 <= number <= 2100 for number in whole)
    if figures and len(whole) == len(figures) and (in_steps or are_years):
        return None
    for column, cell in enumerate(row):
        if (shape := _DIGITS.sub("0", cell)) == cell and "0" not in cell:
            continue
        shapes = [_DIGITS.sub("0", other) for other in _column(below, column) if other != cell]
        is_amount = cell in figures and not re.search(r"\d[-/:] ?\d", cell)
        if is_amount or 2 * shapes.count(shape) >= max(len(shapes), 1):
            return cell
    return None
