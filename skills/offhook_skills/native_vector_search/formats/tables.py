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
    is_amount,
)
from offhook_skills.native_vector_search.formats.ticks import spell_cell

_SECTION = MINOR + 1
_LOOK_AHEAD = 8
_CURRENCY = re.compile("[$€£¥]")
_USUAL_NAME = re.compile(
    r"(?:price|cost|fee|rate|plan|description|detail|note|hour|time|value|type|status|role|name"
    r"|phone|email|address|ingredient|allergen|precio|horario|descripción|prix|tarif|preis)s?:?",
    re.I,
)
_WEEKDAY = re.compile(r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b", re.I)
_FIGURE = re.compile(rf"(?:from )?[-+(]?{RAISED_START}?[$€£¥]?\W? ?\d.{{0,24}}", re.I | re.S)
_ANSWER = re.compile(
    r"yes|no|true|false|y|n|x|n/?a|tb[acd]|free|closed|none|included|varies|sold out|seasonal|mp"
    r"|market(?: price| rate)?|(?:ask|call|by|on) (?:us|for .*|appointment.*|request)|ask|call"
    r"|[-\u2013\u2014•●]|sí|oui|non|cerrado|fermé",
    re.I,
)


def table_text(table: Table) -> Iterator[Heading | Paragraph]:
    """Give a paragraph for each row, such as "Wine: Merlot, Glass: $7, Bottle: $28"."""
    rows = _spelled(table)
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
                names = ("", *names[1:]) if names else ()  # Under "Drinks", a cola is no "Pizza".
            else:
                yield Paragraph(_row_text(names, row))
    yield Heading(_SECTION, "")


def has_unnamed_figures(table: Table) -> bool:
    """Say whether figures have no header, though there are many or some follow an empty cell."""
    rows = _spelled(table)
    counts = [sum(map(is_value, row[1:])) for row in rows]
    is_sparse = any(row[0] and not all(row) and is_value(row[-1]) for row in rows)
    is_unclear = sum(count > 2 for count in counts) > 2 or (is_sparse and max(counts) > 1)
    return is_unclear and not _header_rows(rows, table)


def _spelled(table: Table) -> list[Row]:
    return [tuple(spell_cell(" ".join(cell.split())) for cell in row) for row in table.rows]


def _row_text(names: Row, row: Row) -> str:
    if len(set(row) - {""}) == 1 and row[0] and not (any(row[1:]) and is_amount(row[0])):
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
    elif below and not found.data_cell and _can_name(found.names, below, False):
        is_wide = sum(map(bool, found.names)) > 2
        has_values = bool(_value_columns(found.names, below))
        is_usual = any(_USUAL_NAME.fullmatch(name) for name in found.names[1:])
        if is_usual or is_wide + has_values + table.expects_header >= 2:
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
    if not is_marked and any(
        c and c == o for x in below for c, o in zip(row[1:], x[1:], strict=False) if x != row
    ):
        return False
    # Quantities may name columns of prices.
    if is_marked and not _CURRENCY.search("".join(row)) and _CURRENCY.search("".join(below[0])):
        return True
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
    around = rows[max(index - 2, 0) : index] + below[:3]
    columns = _value_columns(row, below[:3])
    names = {row[column] for column in columns + _value_columns(row, around) if column and columns}
    follows_gap = not any(rows[index - 1][1:])
    return len(names) >= (1 if follows_gap else 2) and _can_name(row, below, False)
