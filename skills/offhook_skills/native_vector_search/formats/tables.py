"""This module words a table so that each row names its columns, and makes sense alone and aloud."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from offhook.skill.sheets import Row, find_header, join_header
from offhook_skills.native_vector_search.formats.blocks import (
    MINOR,
    RAISED_START,
    Heading,
    Paragraph,
    Table,
)
from offhook_skills.native_vector_search.formats.ticks import spell_cell

_SECTION = MINOR + 1
_LOOK_AHEAD = 8
_WEEKDAY = re.compile(r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b", re.I)
_FIGURE = re.compile(rf"(?:from )?[-+(]?{RAISED_START}?[$€£¥]?\W? ?\d.{{0,24}}", re.I | re.S)
_ANSWER = re.compile(
    r"yes|no|y|n|x|n/?a|tb[acd]|free|closed|none|included|varies|sold out|seasonal|mp|poa"
    r"|market(?: price| rate)?|(?:ask|call|by|on) (?:us|for .*|appointment.*|request)|ask|call"
    r"|[-\u2013\u2014•●]|sí|oui|non|cerrado|fermé",
    re.I,
)


def table_text(table: Table) -> Iterator[Heading | Paragraph]:
    """Give a paragraph for each row, such as "Wine: Merlot, Glass: $7, Bottle: $28"."""
    rows = [tuple(spell_cell(" ".join(cell.split())) for cell in row) for row in table.rows]
    if not any(map(any, rows)):
        return
    headers = _header_rows(rows, table)
    names: Row = ()
    for is_header, group in groupby(range(len(rows)), headers.__contains__):
        if is_header:
            names = join_header([rows[index] for index in group])
            continue
        for index in group:
            row = rows[index]
            if _is_section(row, index in table.marked, bool(names)) and index + 1 < len(rows):
                yield Heading(_SECTION, next(filter(None, row)))
            else:
                yield Paragraph(_row_text(names, row))
    yield Heading(_SECTION, "")


def _row_text(names: Row, row: Row) -> str:
    if len(set(row) - {""}) == 1 and row[0] and row[1:2] != row[:1]:
        return row[0]  # It may be a note or a section's name, which no column's name would fit.
    named = [(name.rstrip(":"), cell) for name, cell in zip_longest(names, row, fillvalue="")]
    said = [f"{name}: {cell}" if name else cell for name, cell in named if cell]
    # A merged label is said once, but two equal prices are two prices.
    kept = (s for i, s in enumerate(said) if not i or s != said[i - 1] or is_value(s))
    return ", ".join(kept).replace(":, ", ": ")


def _is_section(row: Row, is_marked: bool, has_names: bool) -> bool:
    """Say whether a row holds only the name of the rows below it, as "Starters" does."""
    texts = set(row) - {""}
    if len(texts) != 1 or len(text := texts.pop()) > 60 or is_value(text) or text.endswith("."):
        return False
    return (
        is_marked or (len(row) > 1 and all(row)) or (has_names and text.isupper() and len(text) > 4)
    )


def is_value(cell: str) -> bool:
    """Say whether a cell is a figure or a short answer, such as "$9", "9am-5pm" or "closed"."""
    return bool(_FIGURE.fullmatch(cell) or _ANSWER.fullmatch(cell))


def _header_rows(rows: list[Row], table: Table) -> set[int]:
    full = [index for index, row in enumerate(rows) if any(row)]
    marked = table.marked if len(table.marked) < len(full) else frozenset()
    headers = {
        index
        for index in full[:-1]
        if index in marked and _can_name(rows[index], rows[index + 1 : index + _LOOK_AHEAD], True)
    }
    # A name over several columns may be the only one in its row.
    headers |= {i - 1 for i in headers if i - 1 in marked and not rows[i - 1][0]}
    found = find_header([rows[index] for index in full[:100]])
    first = full[found.start : found.end]
    below = [rows[index] for index in full[found.end : found.end + 50]]
    if headers & set(first):
        headers.update(first)
    elif below and not found.data_cell and _can_name(rows[first[-1]], below, False):
        is_wide = sum(map(bool, found.names)) > 2
        has_values = bool(_value_columns(found.names, below))
        if (is_wide or has_values) if table.expects_header else (is_wide and has_values):
            headers.update(first)
    if headers:
        known = {rows[index] for index in headers}
        later = range(min(headers) + 1, len(rows) - 1)
        headers.update(i for i in later if rows[i] in known or _is_new_header(rows, i))
    return headers


def _can_name(row: Row, below: Sequence[Row], is_marked: bool) -> bool:
    """Say whether a row could name the columns below it, and is not just the first of its kind."""
    below = [other for other in below if any(other)]
    cells = list(filter(None, row))
    if not below or len(set(cells)) < (2 if row[0] else 1):
        return False
    if _WEEKDAY.match(row[0]) and _WEEKDAY.match(below[0][0]):
        return False
    if not is_marked and any(_ANSWER.fullmatch(cell) and len(cell) > 2 for cell in cells):
        return False
    if not is_marked and any(len(cell) > 60 or cell.endswith((". ", "!")) for cell in cells):
        return False
    return not find_header([row, row, *below]).data_cell


def _value_columns(row: Row, below: Sequence[Row]) -> list[int]:
    """List the columns in which this row has words, above what are mostly figures or answers."""
    columns = []
    for column, cell in enumerate(row):
        cells = [other[column] for other in below if column < len(other) and other[column]]
        if cell and cells and 3 * sum(map(is_value, cells)) >= 2 * len(cells):
            columns.append(column)
    return columns


def _is_new_header(rows: list[Row], index: int) -> bool:
    """Say whether an unmarked row starts another table, as "Wine, Glass, Bottle" does."""
    row = rows[index]
    if any(map(is_value, row)) or not any(row[1:]):
        return False
    below = rows[index + 1 : index + _LOOK_AHEAD]
    names = {row[column] for column in _value_columns(row, below[:1]) if column}
    follows_gap = not any(rows[index - 1][1:])
    return len(names) >= (1 if follows_gap else 2) and _can_name(row, below, False)
