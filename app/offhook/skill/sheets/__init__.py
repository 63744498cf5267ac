"""This package reads CSV and Excel files as people really save them.

`read_sheet` gives one table with named columns. `read_grids` gives the cells alone, for files that
may hold anything. Every cell is text, as a spreadsheet displays it.
"""

from offhook.skill.sheets.delimited import looks_like_csv, parse_grid
from offhook.skill.sheets.files import SHEET_SUFFIXES, decode_text, read_grids, read_sheet
from offhook.skill.sheets.grid import Grid, Row, SheetError
from offhook.skill.sheets.headers import HeaderRows, find_header, join_header
from offhook.skill.sheets.sheet import Sheet, parse_sheet

__all__ = [
    "SHEET_SUFFIXES",
    "Grid",
    "HeaderRows",
    "Row",
    "Sheet",
    "SheetError",
    "decode_text",
    "find_header",
    "join_header",
    "looks_like_csv",
    "parse_grid",
    "parse_sheet",
    "read_grids",
    "read_sheet",
]
