"""This module defines the cells of a sheet before its header is known, and the limits on them."""

from dataclasses import dataclass, field

LARGEST_FILE_MB = 20
LARGEST_UNPACKED_MB = 300
MOST_CHARACTERS = 20_000_000
MOST_CELLS = 5_000_000
MOST_COLUMNS = 20_000
MOST_ROWS = 1_000_000

Row = tuple[str, ...]


class SheetError(ValueError):
    """This means that a sheet cannot be read for sure. The message gives the cause and the fix."""


@dataclass(frozen=True)
class Grid:
    """A grid holds the rows of one sheet that are not blank. Rows may differ in length."""

    rows: list[Row]
    lines: list[int]
    """This has the line of the file, or the row number in Excel, at which each row starts."""
    name: str = ""
    """This is the name on the sheet's tab. It is empty for CSV."""
    delimiter: str = ""
    """This is what separates the cells of a CSV file. It is empty for Excel."""
    bold: frozenset[int] = frozenset()
    """These are the indexes of the rows that are wholly in bold."""
    warnings: list[str] = field(default_factory=list)
    """These are sentences about values that could not be read as they are displayed."""


def check_size(rows: int, columns: int, cells: int) -> None:
    """Refuse a sheet that is past a limit."""
    if columns > MOST_COLUMNS:
        raise SheetError(f"The sheet is too wide: the limit is {MOST_COLUMNS:,} columns.")
    if rows > MOST_ROWS or cells > MOST_CELLS:
        raise too_large()


def too_large() -> SheetError:
    return SheetError(
        f"The sheet is too large: the limits are {MOST_ROWS:,} rows and {MOST_CELLS:,} cells. "
        "Split it, or clear any stray cell far from the table."
    )
