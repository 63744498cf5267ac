"""This module opens a file and hands it to the reader for what it holds."""

import re
from pathlib import Path

from offhook.skill.sheets.delimited import parse_grid
from offhook.skill.sheets.grid import LARGEST_FILE_MB, Grid, SheetError
from offhook.skill.sheets.sheet import Sheet, to_sheet

SHEET_SUFFIXES = frozenset({".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"})

_WORKBOOK_SUFFIXES = SHEET_SUFFIXES - {".csv", ".tsv"}
_PAGE_START = re.compile(rb"\W{0,9}<(?:!doctype html|html)\b", re.I)
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Windows and its spreadsheets save a language in these, unless they are told to use UTF-8.
_CODE_PAGES = {
    **dict.fromkeys(["cs", "hr", "hu", "pl", "ro", "sk", "sl"], "cp1250"),
    **dict.fromkeys(["bg", "ru", "uk"], "cp1251"),
    "el": "cp1253",
    "tr": "cp1254",
    "he": "cp1255",
    "ar": "cp1256",
    "ja": "cp932",
    "ko": "cp949",
    "zh": "gb18030",
}


def read_sheet(path: Path, name: str | None = None, *, language: str = "en") -> Sheet:
    """Read a CSV or Excel file as one table. This blocks, and raises `SheetError`.

    A workbook with several sheets in use needs the `name` of one.
    """
    grids = read_grids(path, language=language)
    if not grids:
        raise SheetError("The sheet is empty.")
    chosen = [g for g in grids if not name or g.name.strip().casefold() == name.strip().casefold()]
    if len(chosen) != 1:
        names = ", ".join(grid.name for grid in grids) or "none, since this is CSV"
        fault = f'There is no sheet "{name}"' if name else "Name the sheet to read"
        raise SheetError(f"{fault}. The sheets are: {names}.")
    return to_sheet(chosen[0])


def read_grids(path: Path, *, language: str = "en") -> list[Grid]:
    """Read each visible sheet that holds something. This blocks, and raises `SheetError`."""
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 2**20:
            raise SheetError(f"The file is over {LARGEST_FILE_MB} MB. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise SheetError(f"The file cannot be opened ({error.strerror}).") from None
    if data.startswith(_WORKBOOK_STARTS):
        from offhook.skill.sheets.workbook import read_workbook

        grids = read_workbook(path, data)
    elif _PAGE_START.match(data) or (
        path.suffix.lower() in _WORKBOOK_SUFFIXES and b"<" in data[:20]
    ):
        raise SheetError("The file is a web page, despite its name. Save it again as .xlsx.")
    else:
        grids = [parse_grid(decode_text(data, language))]
    return [grid for grid in grids if grid.rows or grid.warnings]


def decode_text(data: bytes, language: str = "en") -> str:
    """Decode UTF-8, UTF-16, or the Windows code page of a language such as "es" or "es-MX"."""
    from bs4.dammit import UnicodeDammit

    code_page = _CODE_PAGES.get(language[:2].lower(), "cp1252")
    return UnicodeDammit(data, user_encodings=["utf-8", code_page]).unicode_markup or ""
