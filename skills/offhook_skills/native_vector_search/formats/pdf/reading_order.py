"""This module puts a page's lines in reading order, telling columns of text from tables.

Most programs write a page in the order that it is read: a table row by row, and columns of text one
after the other. Design programs do not, so where the text stands has the last word.
"""

from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise

from offhook_skills.native_vector_search.formats.pdf.lines import Phrase, TextLine, join_lines
from offhook_skills.native_vector_search.formats.tables import is_value
from offhook_skills.native_vector_search.formats.ticks import spell_cell

_TALLEST_ROW = 8
_DEEPEST = 6


def in_reading_order(lines: list[TextLine], depth: int = 0) -> Iterator[TextLine]:
    """Give columns of text one after the other, and a table's wrapped row as one line."""
    waiting = list(_bands(lines))[::-1]
    while waiting:
        band = waiting.pop()
        if row := _as_wrapped_row(band):
            yield row
        elif depth < _DEEPEST and (parts := _split_at_gutter(band)):
            while waiting and _take_into_columns(waiting[-1], parts):
                waiting.pop()
            for part in parts:
                yield from in_reading_order(part, depth + 1)
        else:
            yield from band


def is_scattered(lines: list[TextLine]) -> bool:
    """Say whether our reading order often goes against the file's, as it does on a poster."""
    orders = [line.phrases[0].order for line in lines]
    return 4 * sum(a > b for a, b in pairwise(orders)) >= max(len(lines), 12)


def _bands(lines: list[TextLine]) -> Iterator[list[TextLine]]:
    """Cut wherever the file has written all that is above before anything that is below."""
    latest = list(accumulate((max(p.order for p in line.phrases) for line in lines), max))
    earliest = list(accumulate((min(p.order for p in line.phrases) for line in lines[::-1]), min))
    start = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or latest[end - 1] < earliest[-end - 1]:
            yield lines[start:end]
            start = end


def _take_into_columns(band: list[TextLine], parts: list[list[TextLine]]) -> bool:
    """Add lines to the columns above if they hang right under them, though written later."""
    _, left, right, below = parts
    last = max(left[-1], right[-1], key=lambda line: line.bottom)
    gutter = min(line.phrases[0].left for line in right) - 1
    is_apart = band[0].top - last.bottom > (last.bottom - last.top) / 2
    if below or is_apart or any(_crosses(line, gutter) for line in band):
        return False
    left += _side(band, gutter, True)
    right += _side(band, gutter, False)
    return True


def _is_value(phrase: Phrase) -> bool:
    return is_value(spell_cell(phrase.text))


def _as_wrapped_row(band: list[TextLine]) -> TextLine | None:
    """Join a few lines into one, if they were written cell by cell from left to right."""
    if not 1 < len(band) <= _TALLEST_ROW:
        return None
    cells: list[list[Phrase]] = []
    for phrase in sorted((p for line in band for p in line.phrases), key=lambda p: p.order):
        if cells and phrase.left < max(p.right for p in cells[-1]):
            cells[-1].append(phrase)
        else:
            cells.append([phrase])
    extents = [(min(p.left for p in cell), max(p.right for p in cell)) for cell in cells]
    if len(cells) < 2 or any(a[1] > b[0] for a, b in pairwise(extents)):
        return None
    if min(map(len, cells)) > 2 or any(sum(map(_is_value, cell)) > 1 for cell in cells):
        return None
    joined = [
        cell[0]._replace(left=left, right=right, text=join_lines(p.text for p in cell))
        for cell, (left, right) in zip(cells, extents, strict=True)
    ]
    return TextLine(joined, band[0].top, band[-1].bottom)


def _split_at_gutter(lines: list[TextLine]) -> list[list[TextLine]] | None:
    """Find the tallest gap between columns of text. Give what is above, left, right and below."""
    best: list[list[TextLine]] | None = None
    tallest = 1
    for x in sorted({int(phrase.left) - 1 for line in lines for phrase in line.phrases})[1:]:
        start = 0
        for is_crossed, group in groupby(lines, lambda line, x=x: _crosses(line, x)):  # type: ignore[misc]
            run = list(group)
            if not is_crossed and len(run) > tallest:
                left, right = _side(run, x, True), _side(run, x, False)
                if _are_columns(left, right):
                    best, tallest = (
                        [lines[:start], left, right, lines[start + len(run) :]],
                        len(run),
                    )
            start += len(run)
    return best


def _crosses(line: TextLine, x: float) -> bool:
    return any(phrase.left < x < phrase.right for phrase in line.phrases)


def _side(lines: list[TextLine], x: float, is_left: bool) -> list[TextLine]:
    parts = (
        line._replace(phrases=[p for p in line.phrases if (p.left < x) == is_left])
        for line in lines
    )
    return [line for line in parts if line.phrases]


def _are_columns(left: list[TextLine], right: list[TextLine]) -> bool:
    if min(len(left), len(right)) < 2:
        return False
    beside = {line.top for line in left}
    paired = [line for line in right if line.top in beside]
    if 2 * sum(_is_value(line.phrases[0]) for line in paired) >= max(len(paired), 1):
        return False  # These are the prices of what is on the left.
    if all(_is_value(line.phrases[0]) and len(line.phrases) == 1 for line in left):
        return False
    written = sorted(
        (phrase.order, side)
        for side, lines in enumerate((left, right))
        for line in lines
        for phrase in line.phrases
    )
    switches = sum(a[1] != b[1] for a, b in pairwise(written))
    both_priced = all(map(_is_price_list, (left, right)))
    both_prose = all(map(_is_prose, (left, right)))
    in_turn = switches <= 2 + len(paired) // 12
    return in_turn or 3 * len(paired) < len(right) or both_priced or both_prose


def _is_prose(lines: list[TextLine]) -> bool:
    """Say whether these are many lines that mostly run on from the one before."""
    return len(lines) > _TALLEST_ROW and 2 * sum(x.text[0].islower() for x in lines) > len(lines)


def _is_price_list(lines: list[TextLine]) -> bool:
    """Say whether many lines have a name and a price. Descriptions may stand between them."""
    priced = sum(not _is_value(x.phrases[0]) and _is_value(x.phrases[-1]) for x in lines)
    return (3 if priced < 3 else 6) * priced >= len(lines)
