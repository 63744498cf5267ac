"""This module finds the columns of a table that shows only in how its text is lined up."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from offhook.skill.sheets import Row
from offhook_skills.native_vector_search.formats.blocks import Table

LEADER = r" ?(?:[.·_] ?){4,}|…{2,}"
"""This matches the dots that lead the eye from a dish to its price."""

_LEADER = re.compile(rf"(?:{LEADER}) ?(?=([$€£]?\d)?)")
_MOST_COLUMNS = 200
_CELL = re.compile(r"\S+(?: \S+)*")
_GAP = re.compile(r"\S(?:\s*\t\s*| {3,}|(?<![.?!:]) {2})\S|\S ?\| ?\S")
_LIST_ITEM = re.compile(r"\s*(?:[^\w\s|]|\w{1,2}[.):]|\[.\])\s+")
_BORDER = re.compile(r"(?=.*?[-=]{3})[-=+|: \t]*")


class PlacedText(NamedTuple):
    """This is a piece of text, with where it starts and ends across the page."""

    left: float
    right: float
    text: str


def line_up(lines: Sequence[Sequence[PlacedText]]) -> list[Row]:
    """Put each piece in the column that it stands in, so that an empty cell stays empty."""
    top, *rest = lines
    if rest and len(top) < max(map(len, rest)) - 1:
        top = _over_their_groups(top, _find_columns(rest))
    columns = _find_columns([top, *rest])
    return [_row(line, columns) for line in (top, *rest)]


def _find_columns(lines: Sequence[Sequence[PlacedText]]) -> list[tuple[float, float]]:
    """Find where each column starts and ends. The fullest lines are the best evidence."""
    most = max(map(len, lines))
    columns: list[tuple[float, float]] = []
    for line in sorted(lines, key=len, reverse=True):
        for order, piece in enumerate(line if len(line) > 1 else ()):
            under = _overlapped(piece, columns)
            if len(line) == most == len(columns) and not under:
                under = [order] if _fits_between(piece, columns, order) else []
            if not under:
                columns = sorted([*columns, (piece.left, piece.right)])
            elif len(under) == 1:
                left, right = columns[under[0]]
                columns[under[0]] = min(left, piece.left), max(right, piece.right)
    return columns


def _over_their_groups(
    line: Sequence[PlacedText], columns: list[tuple[float, float]]
) -> list[PlacedText]:
    """Widen the names that are centred over groups of columns, until each covers its group."""
    centres = [(piece.left + piece.right) / 2 for piece in line]
    if all(any(abs(p.left - a) < 1 or abs(p.right - b) < 1 for a, b in columns) for p in line):
        return list(line)  # They are flush with their columns, and not centred.
    widened = []
    for piece, centre in zip(line, centres, strict=True):
        reach = min((abs(centre - other) / 2 for other in centres if other != centre), default=0)
        group = [(a + b) / 2 for a, b in columns[1:] if abs((a + b) / 2 - centre) < reach]
        fits = len(group) > 1 and not re.search(r"[$€£]", piece.text)
        widened.append(PlacedText(group[0], group[-1], piece.text) if fits else piece)
    return widened


def _overlapped(piece: PlacedText, columns: list[tuple[float, float]]) -> list[int]:
    return [
        i for i, (left, right) in enumerate(columns) if piece.left < right and left < piece.right
    ]


def _fits_between(piece: PlacedText, columns: list[tuple[float, float]], order: int) -> bool:
    """Say whether a piece is between its neighbours, as a price flush right under its name is."""
    after_last = order == 0 or columns[order - 1][1] <= piece.left
    return after_last and (order + 1 == len(columns) or piece.right <= columns[order + 1][0])


def _row(line: Sequence[PlacedText], columns: list[tuple[float, float]]) -> Row:
    cells = [""] * max(len(columns), 1)
    for piece in line:
        under = _overlapped(piece, columns) or [0]
        # A name may stand over several columns, but a long first cell only runs on.
        for column in under[:1] if under[0] == 0 or len(line) == len(columns) else under:
            cells[column] = f"{cells[column]}, {piece.text}" if cells[column] else piece.text
    return tuple(cells)


def split_typed_tables(lines: list[str]) -> Iterator[Table | list[str]]:
    """Separate the tables that were typed with tabs, spaces or bars from the lines around them."""
    lines = [replace_leaders(line, "\t") for line in lines]
    is_row = [bool(_GAP.search(_without_bullet(line))) for line in lines]
    for index in range(1, len(lines) - 1):
        if _BORDER.fullmatch(lines[index]):
            is_row[index] = is_row[index - 1] and is_row[index + 1]
    prose: list[str] = []
    for in_table, group in groupby(range(len(lines)), is_row.__getitem__):
        run = [lines[index] for index in group]
        rows = [line for line in run if not _BORDER.fullmatch(line)]
        if in_table and _are_rows(rows):
            yield prose
            yield Table(_split_cells(rows), frozenset([0] if len(rows) < len(run) else []))
            prose = []
        else:
            prose += run
    yield prose


def replace_leaders(text: str, gap: str) -> str:
    """Put a gap in place of the dots that lead to a figure."""
    return _LEADER.sub(lambda dots: gap if dots[1] else dots[0], text)


def _are_rows(lines: list[str]) -> bool:
    """Say whether lines with gaps in them are a table, and not prose with stray spaces."""
    if len(lines) < 2:
        return any("\t" in line for line in lines)
    starts = [cell.start() for line in lines for cell in list(_CELL.finditer(line))[1:]]
    return len(set(starts)) < len(starts) or all(re.search(r"[\t|]|\d\W?$", x) for x in lines[1:])


def _split_cells(lines: list[str]) -> list[Row]:
    """Split lines at their bars or tabs if all have as many, and otherwise by how they line up."""
    for separator in "|\t":
        counts = {line.count(separator) for line in lines}
        if (len(counts) == 1 or separator == "|") and 0 not in counts:
            rows = [tuple(map(str.strip, line.split(separator))) for line in lines]
            return [row[1:] for row in rows] if not any(row[0] for row in rows) else rows
    spaced = (line.replace("\t", " \t").expandtabs() for line in lines)
    placed = [
        [PlacedText(*cell.span(), cell[0]) for cell in _CELL.finditer(line)] for line in spaced
    ]
    if len(set(map(len, placed))) == 1 or max(map(len, placed)) > _MOST_COLUMNS:
        return [tuple(piece.text for piece in line) for line in placed]
    return line_up(placed)


def _without_bullet(line: str) -> str:
    bullet = _LIST_ITEM.match(line)
    return line[bullet.end() :] if bullet else line
