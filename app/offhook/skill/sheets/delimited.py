"""This module splits CSV text into cells, whatever separates them."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from offhook.skill.sheets.grid import MOST_CHARACTERS, Grid, Row, SheetError, check_size

_SAMPLE_ROWS = 50
_SAMPLE_LENGTH = 100_000
_DELIMITERS = "\t;|,"  # Where two fit, the comma is more likely part of a number or a name.
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])')
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # Exports write ="007" so that Excel keeps the zeros.


def parse_grid(text: str) -> Grid:
    """Split CSV text into rows of cells, without the blank rows or the spaces around a cell."""
    if len(text) > MOST_CHARACTERS:
        raise SheetError(f"The CSV is too large: the limit is {MOST_CHARACTERS:,} characters.")
    if "\0" in text:
        raise SheetError("This is not CSV text. Export the file as CSV in UTF-8.")
    text = text.removeprefix("\ufeff").replace("\xa0", " ")
    hint = _EXCEL_HINT.match(text)
    delimiter = hint[1] if hint else _find_delimiter(text)
    source = io.StringIO(text[hint.end() :] if hint else text, newline="")
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    clean = _without_formula if '="' in text else str.strip
    rows: list[Row] = []
    lines: list[int] = []
    line, count = 1, 0
    try:
        for cells in reader:
            if any(row := tuple(map(clean, cells))):
                rows.append(row)
                lines.append(line)
                check_size(len(rows), len(row), count := count + len(row))
            line = reader.line_num + 1
    except csv.Error:
        raise SheetError(
            f"The row on line {line} has a stray or unclosed quote, or a cell of over "
            f"{csv.field_size_limit():,} characters. Check its quotes."
        ) from None
    return Grid(rows, lines, delimiter=delimiter)


def looks_like_csv(text: str) -> bool:
    """Say whether nearly all of the first lines have the same number of cells, and several."""
    widths = _widths(text, _find_delimiter(text))
    width, count = Counter(widths).most_common(1)[0] if widths else (0, 0)
    return width > 1 and count > 1 and count >= min(len(widths) - 3, len(widths) * 0.9)


def _without_formula(cell: str) -> str:
    kept = _KEPT_AS_TEXT.fullmatch(cell.strip())
    return (kept[1] if kept else cell).strip()


def _widths(text: str, delimiter: str) -> list[int]:
    start = io.StringIO(text[:_SAMPLE_LENGTH].removeprefix("\ufeff"), newline="")
    rows = csv.reader(start, delimiter=delimiter, skipinitialspace=True)
    return list(islice((len(row) for row in rows if "".join(row).strip()), _SAMPLE_ROWS))


def _find_delimiter(text: str) -> str:
    """Choose what splits the most rows alike. `csv.Sniffer` is misled by titles and by 1,50."""

    def fit(delimiter: str) -> int:
        widths = Counter(width for width in _widths(text, delimiter) if width > 1)
        return max(widths.values(), default=0)

    best = max(_DELIMITERS, key=fit)
    return best if fit(best) > 1 or fit(",") == 0 < fit(best) else ","
