"""This module reads CSV and Excel sheets: as questions and answers, or else as tables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from offhook.skill.sheets import Grid, Row, find_header
from offhook_skills.native_vector_search.formats.blocks import (
    Block,
    Content,
    Heading,
    Paragraph,
    Table,
    tidy,
)
from offhook_skills.native_vector_search.formats.markdown import read_markdown

_QUESTION = re.compile(r"^q\W*$|\b(questions?|fragen?|preguntas?|perguntas?|domand[ae]|vraag)\b")
_TOPIC = re.compile(r"\b(faqs?|query|topic|title|subject|prompt)\b")
_ANSWER = re.compile(
    r"^a\W*$|\b(answers?|responses?|reply|antwort(en)?|respuestas?|respostas?|r[eé]ponses?"
    r"|rispost[ae]|antwoord)\b"
)
_LABELS = re.compile(r"\b(category|section|keywords?|tags?|synonyms?)\b")
_ABOUT = re.compile(r"\b(id|no|nr|number|type|date|by|status|owner|old|draft|internal|time)\b|#")
_MARKUP = re.compile(r"</\w+>|<br ?/?>|&(?:[a-z]{2,6}|#\d+);|\*\*[^\s*][^*]*\*\*|\]\(https?:", re.I)
_UNNAMED_TAB = re.compile(r"(?:sheet|tabelle|hoja|feuil|foglio|blad|planilha|table) ?\d*", re.I)
_FIRST_ROWS = 30


class _QuestionColumns(NamedTuple):
    """This says where a sheet of questions keeps what. Its other columns are never said."""

    first_row: int
    header: Row
    questions: list[int]
    answers: list[int]
    labels: list[int]


def read_sheets(grids: list[Grid]) -> Content:
    """Read each sheet under the name on its tab."""
    content = Content()
    for grid in grids:
        content.warnings += grid.warnings
        content.blocks.append(Heading(0, ""))
        if columns := _by_names(grid.rows) or _by_question_marks(grid.rows):
            content.blocks += _questions(grid, columns, content.warnings)
        elif grid.rows:
            content.blocks += _tables(grid, content.warnings)
    return content


def _tables(grid: Grid, warnings: list[str]) -> Iterator[Block]:
    if not _UNNAMED_TAB.fullmatch(grid.name):
        yield Heading(1, grid.name)
    header = find_header(grid.rows)
    # A short first line is the title. Whatever else is above the header is said once.
    title = [cell for cell in grid.rows[0] if cell]
    start = int(header.start > 0 and len(title) == 1 and len(title[0]) < 60)
    if start and title != [grid.name]:
        yield Heading(2, title[0])
    width = len(header.names)
    gaps = {i for i in range(1, len(grid.rows)) if grid.lines[i] > grid.lines[i - 1] + 1}
    rows: list[Row] = []
    marked = set()
    for index, row in enumerate(grid.rows[start:], start):
        if index in gaps and 3 * len(gaps) < len(grid.rows):
            rows.append(("",))
            width = max(width, len(row))
        if width == 1:
            row = (f"{grid.delimiter} ".join(filter(None, row)),)
        if index in grid.bold:
            marked.add(len(rows))
        if any(row[width:]) and not header.data_cell:
            warnings.append(_too_long(grid, index))
        else:
            rows.append(tuple(map(_cell_text, row)))
    yield Table(rows, frozenset(marked), expects_header=True)


def _questions(grid: Grid, columns: _QuestionColumns, warnings: list[str]) -> Iterator[Block]:
    width = len(columns.header)
    for index in range(columns.first_row, len(grid.rows)):
        row = grid.rows[index] + ("",) * width
        question = " ".join(tidy(_cell_text(row[column])) for column in columns.questions).strip()
        answers = [column for column in columns.answers if row[column]]
        if any(row[width:]):
            warnings.append(_too_long(grid, index))
        elif not answers and question:
            warnings.append(f'{_place(grid, index)} was left out: "{question[:60]}" has no answer')
        elif answers and row[:width] != columns.header:  # Joined sheets repeat their header.
            yield Heading(1, question, tidy(" ".join(row[column] for column in columns.labels)))
            for column in answers:
                if len(columns.answers) > 1:
                    yield Paragraph(f"{columns.header[column]}:")
                yield from _cell_blocks(row[column])


def _place(grid: Grid, index: int) -> str:
    return f'row {grid.lines[index]} of "{grid.name}"' if grid.name else f"line {grid.lines[index]}"


def _too_long(grid: Grid, index: int) -> str:
    return (
        f"{_place(grid, index)} was left out, as it has more cells than there are columns; "
        f'put quotes round text that holds "{grid.delimiter}"'
    )


def _cell_blocks(cell: str) -> list[Block]:
    """Read a cell. Help desks export their articles with the HTML or Markdown left in."""
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    if not _MARKUP.search(cell):
        return list(map(Paragraph, re.split(r"\n(?![a-z])", cell)))
    blocks = read_markdown(cell).blocks
    return [Paragraph(block.text) if isinstance(block, Heading) else block for block in blocks]


def _cell_text(cell: str) -> str:
    if not _MARKUP.search(cell):
        return cell
    return " ".join(
        " ".join(map(" ".join, block.rows)) if isinstance(block, Table) else block.text
        for block in _cell_blocks(cell)
    )


def _by_names(rows: list[Row]) -> _QuestionColumns | None:
    for number, row in enumerate(rows[:_FIRST_ROWS]):
        names = {
            column: re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", cell).lower()
            for column, cell in enumerate(row)
            if cell and len(cell.split()) <= 5
        }
        answers = _named(_ANSWER, names)
        others = {column: name for column, name in names.items() if column not in answers}
        questions = _named(_QUESTION, others) or _named(_TOPIC, others)
        if questions and answers:
            return _QuestionColumns(number + 1, row, questions, answers, _named(_LABELS, others))
    return None


def _named(kind: re.Pattern[str], names: dict[int, str]) -> list[int]:
    found = [c for c, name in names.items() if kind.search(name) and not _ABOUT.search(name)]
    return [column for column in found if kind.fullmatch(names[column])] or found


def _by_question_marks(rows: list[Row]) -> _QuestionColumns | None:
    """Take two columns without a known header, if the first plainly holds questions."""
    full = {n: row for n, row in enumerate(rows[:_FIRST_ROWS]) if sum(map(bool, row)) > 1}
    asked = [row for row in full.values() if next(filter(None, row)).endswith(("?", "\uff1f"))]
    columns = sorted({column for row in asked for column, cell in enumerate(row) if cell})
    if len(columns) != 2 or 2 * len(asked) < len(full):
        return None
    first, row = next(iter(full.items()))
    is_header = row not in asked and all(len(cell.split()) <= 4 for cell in row)
    return _QuestionColumns(
        first + is_header, ("",) * (columns[1] + 1), columns[:1], columns[1:], []
    )
