"""This module turns a grid into one table whose columns have names."""

from dataclasses import dataclass
from operator import itemgetter

from offhook.skill.sheets.delimited import parse_grid
from offhook.skill.sheets.grid import Grid, Row, SheetError, check_size
from offhook.skill.sheets.headers import find_header


@dataclass(frozen=True)
class Sheet:
    """A sheet is one table. Each row has one cell for each column, and every cell is text."""

    columns: Row
    """These are the columns' names, which differ from each other and are never empty."""
    rows: list[Row]
    lines: list[int]
    """This has the line of the file, or the row number in Excel, at which each row starts."""
    name: str
    delimiter: str
    skipped: list[str]
    """These are sentences about the lines that are not rows: titles and repeated headers."""
    warnings: list[str]
    """These are sentences about values that could not be read as they are displayed."""
    short_names: Row = ()
    """These are the columns' names without their groups: "Phone" for "Customer Phone"."""

    def index(self, column: str) -> int:
        """Find a column by its name, in any letter case and spacing, or by its short name."""
        if column in self.columns:
            return self.columns.index(column)
        for index, name in enumerate(self.columns):
            if _plain(name) == _plain(column):
                return index
        alike = [n for n, name in enumerate(self.short_names) if _plain(name) == _plain(column)]
        if len(alike) == 1:
            return alike[0]
        raise SheetError(f'There is no column "{column}". There are: {", ".join(self.columns)}.')

    def cells(self, column: str) -> list[str]:
        """List one column's cells from top to bottom."""
        return list(map(itemgetter(self.index(column)), self.rows))


def parse_sheet(text: str) -> Sheet:
    """Read CSV text as one table."""
    return to_sheet(parse_grid(text))


def to_sheet(grid: Grid) -> Sheet:
    """Name a grid's columns, or refuse it if its header is missing or a row does not fit."""
    if not grid.rows:
        raise SheetError("The sheet is empty.")
    header = find_header(grid.rows)
    if header.data_cell:
        raise SheetError(
            f'Line {grid.lines[header.end - 1]} should name the columns, but "{header.data_cell}" '
            "looks like data. Add a header with a name for each cell"
            + (", and put quotes around values with commas." if grid.delimiter else ".")
        )
    width = len(header.names)
    check_size(len(grid.rows), width, width * len(grid.rows))
    above = grid.lines[: header.start]
    skipped = [f"Line {line} is above the header, and was left out." for line in above]
    repeats = {_fit(row, width) for row in grid.rows[header.start : header.end]}
    rows, lines = [], []
    for line, row in zip(grid.lines[header.end :], grid.rows[header.end :], strict=True):
        if len(row) != width:
            if any(row[width:]):
                raise SheetError(
                    f"Line {line} has {len(row)} cells, but the header has {width}. A value with "
                    f'a "{grid.delimiter}" in it needs quotes around it.'
                )
            row = _fit(row, width)
        if row in repeats:
            skipped.append(f"Line {line} repeats the header, and was left out.")
        else:
            rows.append(row)
            lines.append(line)
    used = _name_columns(header.names, rows)
    if len(used) < width:
        rows = [tuple(row[index] for index in used.values()) for row in rows]
    lowest = _fit(grid.rows[header.end - 1], width)
    short = tuple(lowest[index] or name for name, index in used.items())
    return Sheet(tuple(used), rows, lines, grid.name, grid.delimiter, skipped, grid.warnings, short)


def _fit(row: Row, width: int) -> Row:
    return row[:width] + ("",) * (width - len(row))


def _name_columns(names: Row, rows: list[Row]) -> dict[str, int]:
    """Give each column that is in use a name of its own, and map that to its index."""
    used: dict[str, int] = {}
    for index, name in enumerate(names):
        if name or any(map(itemgetter(index), rows)):
            while not name or name in used:
                name = f"{name or 'column'} {index + 1}"
            used[name] = index
    return used


def _plain(name: str) -> str:
    return "".join(name.replace("_", " ").split()).rstrip(":*").casefold()
