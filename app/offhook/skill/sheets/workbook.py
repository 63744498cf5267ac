"""This module reads a workbook's values with calamine, and shows them as a spreadsheet does."""

import io
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from offhook.skill.sheets.appearance import PLAIN, Appearance, WorkbookStyles
from offhook.skill.sheets.grid import (
    LARGEST_UNPACKED_MB,
    Grid,
    Row,
    SheetError,
    check_size,
    too_large,
)
from offhook.skill.sheets.number_formats import display
from offhook.skill.sheets.ods_size import check_ods_size

_SIGNS_OF_DAMAGE = (
    *(CalamineError, BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ExpatError, ParseError, LookupError, ValueError),
)
_NO_FORMATS = (
    "Only .xlsx files show their number formats, so currency signs, percentages, leading zeros, "
    "and what is hidden or struck out may be read wrongly. Save the file as .xlsx."
)


def read_workbook(path: Path, data: bytes) -> list[Grid]:
    """Read the visible sheets of an .xlsx, .xls or .ods file, whatever its name says it is."""
    try:
        styles = _styles(data)
        with _open(path, data) as book:
            grids = []
            for tab in book.sheets_metadata:
                if tab.typ == SheetTypeEnum.WorkSheet and tab.visible == SheetVisibleEnum.Visible:
                    # This comes first, since it refuses a sheet that would fill the memory.
                    appearance = styles.appearance(tab.name) if styles else Appearance()
                    is_xls = not data.startswith(b"PK")
                    sheet = book.get_sheet_by_name(tab.name, load_merged_cells=is_xls)
                    if is_xls:
                        appearance.merged = sheet.merged_cell_ranges
                    grids.append(_grid(sheet, appearance))
    except PasswordError:
        raise SheetError("The file has a password. Save a copy without one.") from None
    except SheetError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        if "limit exceeded" in str(error):
            raise too_large() from None
        raise SheetError(f"The file seems damaged ({error}). Save it again as .xlsx.") from None
    if not styles and (first := next((grid for grid in grids if grid.rows), None)):
        first.warnings.append(_NO_FORMATS)
    return grids


def _open(path: Path, data: bytes) -> CalamineWorkbook:
    with suppress(CalamineError):
        return CalamineWorkbook.from_filelike(io.BytesIO(data))
    return CalamineWorkbook.from_path(path)  # This fails too, but only it says why.


def _styles(data: bytes) -> WorkbookStyles | None:
    if not data.startswith(b"PK"):
        return None
    archive = ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > LARGEST_UNPACKED_MB * 2**20:
        raise SheetError(f"The file unpacks to over {LARGEST_UNPACKED_MB} MB. Split it.")
    if "word/document.xml" in archive.namelist():
        raise SheetError("The file is a Word document, despite its name. End its name with .docx.")
    if "content.xml" in archive.namelist():
        with archive.open("content.xml") as content:
            check_ods_size(content)
    return WorkbookStyles(archive) if "xl/workbook.xml" in archive.namelist() else None


def _grid(sheet: CalamineSheet, appearance: Appearance) -> Grid:
    if sheet.end:
        check_size(sheet.end[0], sheet.end[1], sheet.end[0] * sheet.end[1])
    errors: list[int] = []
    table: list[Any] = sheet.to_python(False, preserve_errors=True)
    cells = [_shown(values, index, appearance, errors) for index, values in enumerate(table)]
    _fill_merged(cells, appearance)
    width = len(cells[0]) if cells else 0
    columns = [
        column
        for column in range(width)
        if column not in appearance.hidden_columns and any(row[column] for row in cells)
    ]
    rows: list[Row] = []
    lines, bold = [], set()
    for index, whole in enumerate(cells):
        row = tuple(whole if len(columns) == width else map(whole.__getitem__, columns))
        if any(row) and index not in appearance.hidden_rows:
            styles = appearance.styles.get(index)
            if styles and all(styles.get(c, PLAIN).bold for c in columns if whole[c]):
                bold.add(len(rows))
            rows.append(row)
            lines.append(index + 1)
    faults = {
        "an error such as #N/A, which is read as empty": errors,
        "a formula with no saved result, which is read as empty": appearance.uncalculated,
    }
    warnings = [
        f'Row {found[0] + 1} of "{sheet.name}" has {fault} ({len(found):,} in all). '
        "Open the file in a spreadsheet, check it and save it."
        for fault, found in faults.items()
        if found
    ]
    if appearance.has_controls:
        warnings.append(
            f'"{sheet.name}" has tick boxes or other controls above its cells, which are not read. '
            "Type yes or no in the cells."
        )
    return Grid(rows, lines, sheet.name, bold=frozenset(bold), warnings=warnings)


def _shown(values: list[Any], index: int, appearance: Appearance, errors: list[int]) -> list[str]:
    styles = appearance.styles.get(index, {})
    cells = []
    for column, value in enumerate(values):
        style = styles.get(column, PLAIN)
        if style.struck and str(value) not in appearance.rich_text:
            cells.append("")
        elif isinstance(value, str):
            cells.append(appearance.rich_text.get(value, value).replace("\xa0", " ").strip())
        elif isinstance(value, CellError):
            errors.append(index)
            cells.append("")
        else:
            cells.append(display(value, style.number_format))
    # A row is withdrawn if its first cell, which names it, is struck out.
    first = next((column for column, value in enumerate(values) if value != ""), 0)
    is_withdrawn = styles.get(first, PLAIN).struck and not cells[first]
    return [""] * len(cells) if is_withdrawn else cells


def _fill_merged(cells: list[list[str]], appearance: Appearance) -> None:
    """Repeat a merged cell in each place that it covers, unless it is a title alone in its row."""
    for (top, left), (bottom, right) in appearance.merged:
        if top < len(cells) and left < len(cells[top]):
            text = cells[top][left]
            is_title = not any(cells[top][:left] + cells[top][left + 1 :]) and not any(
                any(row[:left]) for row in cells[top + 1 : top + 2]
            )
            for row in cells[top : top + 1 if is_title and right > left else bottom + 1]:
                end = left + 1 if is_title else min(right + 1, len(row))
                row[left:end] = [text] * (end - left)
