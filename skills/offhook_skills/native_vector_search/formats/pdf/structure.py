"""This module turns lines in reading order into headings, paragraphs and tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from offhook_skills.native_vector_search.formats.blocks import (
    MINOR,
    RAISED_START,
    Block,
    Heading,
    Paragraph,
    Table,
    is_amount,
)
from offhook_skills.native_vector_search.formats.columns import PlacedText, line_up
from offhook_skills.native_vector_search.formats.pdf.lines import Phrase, TextLine, join_lines
from offhook_skills.native_vector_search.formats.plain import line_block
from offhook_skills.native_vector_search.formats.tables import is_value

_LINES_BETWEEN_ROWS = 3
_PROSE_WORDS = 4
_NEW_ITEM = re.compile(rf"[-*•●▪◦\uf0b7\uf0a7†☐☑☒□✓✔✗{RAISED_START}]|\d+[.)] |[QA]\d*[:.] ")
_FIRST_WORD = re.compile(r"[\u3000-\u9fff]|\S+")
_LABEL = re.compile(r"[A-Z][^:.]{1,30}: ")


class TypeScale:
    """This class knows a document's body type. Whatever is larger or bolder is a heading."""

    def __init__(self, amounts: Counter[tuple[int, bool]], lines: list[TextLine]) -> None:
        """Take the number of characters in each style, which is a size and whether it is bold."""
        body = max(amounts, key=amounts.__getitem__, default=(0, False))
        # Descriptions may be set larger than the body. They show by running on from line to line.
        used = Counter(line.style for line in lines if not _is_row(line))
        wrapped = Counter(
            line.style
            for before, line in pairwise(lines)
            if line.style == before.style and line.text[0].islower() and not line.style[1]
        )
        prose = {style for style, count in wrapped.items() if 3 * count >= max(used[style], 9)}
        self._levels = sorted({style for style in amounts if style > body} - prose, reverse=True)

    def level(self, line: TextLine) -> int:
        """Give a heading's level, or 0 for any other line."""
        is_statement = line.text.endswith(".") or is_amount(line.text) or len(line.phrases) > 1
        if line.style not in self._levels or is_statement:
            return 0
        return min(self._levels.index(line.style) + 1, MINOR - 1)


def line_blocks(lines: list[TextLine], scale: TypeScale) -> Iterator[tuple[Block, bool]]:
    """Give each block, and whether its structure is in doubt."""
    index = 0
    while index < len(lines):
        if _is_row(lines[index]):
            end = _table_end(lines, index, scale)
            yield _table(_with_whole_descriptions(lines[index:end]))
        else:
            end = index + 1
            while end < len(lines) and _goes_on(lines, end, scale):
                end += 1
            text = join_lines(line.text for line in lines[index:end])
            level = scale.level(lines[index]) and scale.level(lines[end - 1])
            yield Heading(level, text) if level else line_block(text), False
        index = end


def _is_row(line: TextLine) -> bool:
    return len(line.phrases) > 1


def _goes_on(lines: list[TextLine], index: int, scale: TypeScale) -> bool:
    """Say whether a line continues the paragraph or heading of the line before it."""
    before, line = lines[index - 1], lines[index]
    if _is_row(line) or _NEW_ITEM.match(line.text) or is_amount(line.text):
        return False
    if line.text[0].islower() and not before.text.endswith((".", "?")):
        return line.style[0] == before.style[0]
    is_close = 0 < line.top - before.top < 1.7 * (before.bottom - before.top)
    if not is_close or line.style[0] != before.style[0] or before.text.endswith("?"):
        return False
    if re.search(r"\d$", before.text) and line.text[0].isupper():
        return False  # A price ends its item.
    if scale.level(before) or scale.level(line):
        return before.style == line.style
    # A line was wrapped if the next word would not have fitted on it.
    first, last = line.phrases[0], before.phrases[0]
    near = (other.phrases[0] for other in lines[max(index - 4, 0) : index + 4])
    edge = max(p.right for p in near if abs(p.left - last.left) < 40)
    word = (
        (first.right - first.left) * (len(_FIRST_WORD.findall(first.text)[0]) + 2) / len(first.text)
    )
    is_full = last.right + word > edge and len(before.text) > 25
    return is_full and not _LABEL.match(line.text)


def _table_end(lines: list[TextLine], start: int, scale: TypeScale) -> int:
    """Find the end of a table. A few plain lines within it are descriptions or rows' names."""
    end = start + 1
    for index in range(start + 1, len(lines)):
        line = lines[index]
        is_section = len(lines[end - 1].phrases) > 2 and line.style[0] <= lines[start].style[0]
        is_elsewhere = line.top < lines[index - 1].top
        if (
            is_elsewhere
            or _starts_table(lines[index - 1], line)
            or (scale.level(line) and not is_section)
        ):
            break
        if _is_row(line):
            end = index + 1
        elif index - end >= _LINES_BETWEEN_ROWS:
            break
    return end


def _starts_table(before: TextLine, line: TextLine) -> bool:
    """Say whether a line is a header in bold that stands well apart from what is above it."""
    is_apart = line.top - before.bottom > 2 * (line.bottom - line.top)
    is_header = _is_row(line) and line.style[1] and not any(is_value(p.text) for p in line.phrases)
    return is_apart and is_header


def _with_whole_descriptions(lines: list[TextLine]) -> list[TextLine]:
    """Join the lines of each description that stands between a table's rows."""
    joined = lines[:1]
    for line in lines[1:]:
        last = joined[-1]
        if _is_row(line) or _is_row(last) or not line.text[0].islower():
            joined.append(line)
        else:
            whole = last.phrases[0]._replace(text=join_lines([last.text, line.text]), pieces=())
            joined[-1] = last._replace(phrases=[whole])
    return joined


def _with_cells_apart(lines: list[TextLine]) -> list[TextLine]:
    """Split the cells that nearly touch, as a spreadsheet's prices do the text to their right."""
    fullest = max(lines, key=lambda line: len(line.phrases)).phrases

    def cells(phrase: Phrase) -> Sequence[Phrase]:
        covered = sum(phrase.left < cell.right and cell.left < phrase.right for cell in fullest)
        has_price = any(is_amount(piece.text) for piece in phrase.pieces)
        return phrase.pieces if has_price and covered >= len(phrase.pieces) else [phrase]

    return [x._replace(phrases=[cell for p in x.phrases for cell in cells(p)]) for x in lines]


def _are_separate_lists(lines: list[TextLine]) -> bool:
    """Say whether words stand side by side that the file did not write row by row."""
    wordy = [line for line in lines if sum(not is_value(p.text) for p in line.phrases) > 1]
    orders = [[phrase.order for phrase in line.phrases] for line in wordy]
    return sum(max(upper) > min(lower) for upper, lower in pairwise(orders)) > 1


def _table(lines: list[TextLine]) -> tuple[Block, bool]:
    if len(lines) == 1 and not any(is_value(phrase.text) for phrase in lines[0].phrases[1:]):
        is_prose = len(lines[0].text.split()) > 3 * _PROSE_WORDS
        cells = [phrase.text for phrase in lines[0].phrases]
        return Paragraph(lines[0].text) if is_prose else Table([tuple(cells)]), False
    lines = _with_cells_apart(lines)
    rows = line_up([[PlacedText(*phrase[:3]) for phrase in line.phrases] for line in lines])
    marked = frozenset(index for index, line in enumerate(lines) if line.style[1])
    crowded = sum(
        len(set(row) - {""}) < len({phrase.text for phrase in line.phrases})
        for row, line in zip(rows, lines, strict=True)
    )
    side_by_side = sum(
        sum(len(p.text.split()) >= _PROSE_WORDS and p.text[0].islower() for p in line.phrases) > 1
        for line in lines
    )
    is_scattered = len(rows[0]) > max(len(line.phrases) for line in lines) + 1
    return Table(rows, marked), bool(
        crowded or is_scattered or side_by_side or _are_separate_lists(lines)
    )
