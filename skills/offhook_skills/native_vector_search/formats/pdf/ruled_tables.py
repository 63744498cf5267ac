"""This module reads the tables that a page draws with lines."""

from collections.abc import Iterator
from typing import NamedTuple

from pdfplumber.page import Page

from offhook.skill.sheets import Row
from offhook_skills.native_vector_search.formats.blocks import Table, is_amount
from offhook_skills.native_vector_search.formats.pdf.glyphs import Glyph
from offhook_skills.native_vector_search.formats.pdf.lines import TextLine, join_lines, text_lines

Box = tuple[float, float, float, float]

_MOST_EDGES = 6_000
_SAME_HEIGHT = 3


class RuledTable(NamedTuple):
    """This is a table with its left, top, right and bottom, and the characters in it."""

    table: Table
    box: Box
    glyphs: list[Glyph]


def ruled_tables(page: Page, glyphs: list[Glyph]) -> Iterator[RuledTable]:
    """Find the grids whose lines really separate cells. Frames and stripes do not."""
    if len(page.edges) > _MOST_EDGES:  # This is a drawing, and searching it would take minutes.
        return
    taken: set[Glyph] = set()
    for grid in sorted(page.find_tables(), key=lambda grid: grid.bbox[3] - grid.bbox[1]):
        inside = [glyph for glyph in _within(glyphs, grid.bbox) if glyph not in taken]
        if table := _read_grid(grid.cells, inside):
            taken.update(inside)
            yield RuledTable(table, grid.bbox, inside)


def _within(glyphs: list[Glyph], box: Box) -> list[Glyph]:
    left, top, right, bottom = box
    return [
        g for g in glyphs if top <= g.middle < bottom and left <= (g.left + g.right) / 2 < right
    ]


def _read_grid(boxes: list[Box], glyphs: list[Glyph]) -> Table | None:
    bands = {(box[1], box[3]) for box in boxes}
    by_band = {band: [g for g in glyphs if band[0] <= g.middle < band[1]] for band in bands}
    held = {box: _within(by_band[box[1], box[3]], box) for box in boxes}
    lines = {box: text_lines(found) for box, found in held.items()}
    texts = {box: _cell_text(lines[box], held[box]) for box in boxes}
    filled = [box for box in boxes if texts[box]]
    # Shading adds edges of its own, so only the cells with text say where rows and columns are.
    xs = _middles([(box[0], box[2]) for box in filled])
    ys = _middles([(box[1], box[3]) for box in filled])
    every = [line for found in lines.values() for line in found]
    gapped = sum(len(line.phrases) > 1 for line in every)
    spans_columns = any(len(line.phrases) > 2 for line in every)
    missed = sum(bool(g.text.strip()) for g in set(glyphs).difference(*held.values()))
    if len(xs) < 2 or len(ys) < 2 or 5 * gapped > len(every) or spans_columns or missed:
        return None
    rows: list[Row] = []
    marked = set()
    for y in ys:
        across = [box for box in filled if box[1] <= y < box[3]]
        cells = [next((box for box in across if box[0] <= x < box[2]), None) for x in xs]
        if all(line.style[1] for box in across for line in lines[box]):
            marked.add(len(rows))
        elif _holds_several_rows({box: lines[box] for box in across}):
            rows += _line_by_line([lines[box] if box else [] for box in cells])
            continue
        rows.append(tuple(texts[box] if box else "" for box in cells))
    return Table(rows, frozenset(marked), expects_header=True)


def _holds_several_rows(cells: dict[Box, list[TextLine]]) -> bool:
    """Say whether the lines in a ruled row are rows of their own, with no rule between them."""
    counts = [len(lines) for lines in cells.values()]
    if sum(count > 1 for count in counts) < 2:
        return False
    if any(sum(is_amount(line.text) for line in lines) > 1 for lines in cells.values()):
        return True
    is_wrapped = any(
        line.phrases[-1].right - line.phrases[0].left > 0.6 * (box[2] - box[0])
        for box, lines in cells.items()
        for line in lines[:-1]
    )
    return len(set(counts)) == 1 and not is_wrapped


def _line_by_line(cells: list[list[TextLine]]) -> list[Row]:
    heights: list[float] = []
    for bottom in sorted(line.bottom for lines in cells for line in lines):
        if not heights or bottom > heights[-1] + _SAME_HEIGHT:
            heights.append(bottom)
    return [
        tuple(
            " ".join(line.text for line in lines if 0 <= line.bottom - height <= _SAME_HEIGHT)
            for lines in cells
        )
        for height in heights
    ]


def _cell_text(lines: list[TextLine], glyphs: list[Glyph]) -> str:
    turned = "".join(glyph.text for glyph in glyphs if not glyph.upright)
    texts = (", ".join(phrase.text for phrase in line.phrases) for line in lines)
    return f"{join_lines(texts)} {turned}".strip()


def _middles(extents: list[tuple[float, float]]) -> list[float]:
    """Give a point in each row or column. A merged cell covers several of these points."""
    points: list[float] = []
    for start, end in sorted(set(extents), key=lambda extent: extent[1] - extent[0]):
        if not any(start <= point < end for point in points):
            points.append((start + end) / 2)
    return sorted(points)
