"""This module reads a PDF page by page, and names the pages that it could not read for sure."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import pdfplumber
from pdfminer.pdfdocument import PDFPasswordIncorrect
from pdfplumber.page import Page
from pdfplumber.utils.exceptions import PdfminerException

from offhook_skills.native_vector_search.formats.blocks import (
    Block,
    Content,
    Heading,
    Paragraph,
    Table,
    Unreadable,
)
from offhook_skills.native_vector_search.formats.items import without_priced_headings
from offhook_skills.native_vector_search.formats.pdf.glyphs import UNKNOWN, Glyph, page_glyphs
from offhook_skills.native_vector_search.formats.pdf.lines import (
    Phrase,
    TextLine,
    join_lines,
    text_lines,
)
from offhook_skills.native_vector_search.formats.pdf.margins import PageLines, strip_margins
from offhook_skills.native_vector_search.formats.pdf.reading_order import (
    in_reading_order,
    is_scattered,
)
from offhook_skills.native_vector_search.formats.pdf.ruled_tables import ruled_tables
from offhook_skills.native_vector_search.formats.pdf.structure import TypeScale, line_blocks
from offhook_skills.native_vector_search.formats.tables import has_unnamed_figures

_NO_TEXT = "no text could be read on page {}; a scan needs OCR first"
_DAMAGED = "page {} is damaged, and was left out; save the file again"
_LOST_LETTERS = "some characters on page {} could not be read; check them with offhook documents"
_PICTURE = "a picture fills much of page {}, and any words in it are not read"
_PICTURED_WORDS = (
    "some words on page {} seem to be pictures, and are not read; check them with offhook "
    "documents, or save the file again with Export instead of Print"
)
_SIDEWAYS = "page {} is not upright, and was left out; turn it and save the file again"
_UNCLEAR = (
    "the columns on page {} could not be told apart for sure; check them with offhook documents, "
    "or give the table as a spreadsheet"
)
_PAGES_NAMED = 20
_MANY_SHAPES = 500
_MOST_STRIPS = 100
_SIDE_MARGIN = 45
_TABLE = "\ufdd4"
"""This starts the text of a line that holds the place of a ruled table."""


def read_pdf(path: Path) -> Content:
    """Read a PDF. A page that cannot be read costs only that page."""
    with path.open("rb") as file:
        if b"%PDF" not in file.read(1024):
            raise Unreadable("it is not a PDF, despite its name; save it again as one")
    reader = _PdfReader()
    try:
        with pdfplumber.open(path) as pdf:
            for page in pdf.pages:
                reader.add(page)
                page.close()
    except PdfminerException as error:
        _raise_if_out_of_memory(error)
        if isinstance(error.args[0], PDFPasswordIncorrect):
            raise Unreadable("it has a password; save a copy without one") from None
        raise
    return reader.finish()


def _raise_if_out_of_memory(error: BaseException | None) -> None:
    """Raise the `MemoryError` behind an error. The library wraps it, as it does a file's damage."""
    while error:
        if isinstance(error, MemoryError):
            raise MemoryError from None
        error = error.__context__


class _PdfReader:
    """This class gathers every page's lines first, since margins and headings show only then."""

    def __init__(self) -> None:
        self._pages: list[PageLines] = []
        self._tables: dict[str, Table] = {}
        self._type_used: Counter[tuple[int, bool]] = Counter()
        self._faults: dict[str, list[int]] = defaultdict(list)

    def add(self, page: Page) -> None:
        try:
            self._pages.append(PageLines(page.page_number, page.bbox[3], self._lines(page)))
        except Exception as error:  # The parser raises whatever a broken page happens to cause.
            _raise_if_out_of_memory(error)
            self._faults[_DAMAGED].append(page.page_number)

    def _lines(self, page: Page) -> list[TextLine]:
        glyphs = page_glyphs(page)
        letters = [glyph.text for glyph in glyphs if glyph.text.strip()]
        lost = letters.count(UNKNOWN)
        if lost > len(letters) / 5 or (not letters and (page.images or page.curves)):
            self._faults[_NO_TEXT].append(page.page_number)
            return []
        if lost:
            self._faults[_LOST_LETTERS].append(page.page_number)
        pictured = sum(image["width"] * image["height"] for image in page.images)
        is_drawn = len(page.curves) > _MANY_SHAPES  # Printers ask for letters as outlines.
        if (is_drawn or pictured > page.width * page.height / 3) and len(letters) < 200:
            self._faults[_PICTURE].append(page.page_number)
        if _has_pictured_words(page, glyphs):
            self._faults[_PICTURED_WORDS].append(page.page_number)
        self._type_used.update((round(glyph.size), glyph.bold) for glyph in glyphs if glyph.upright)
        if 2 * sum(not glyph.upright for glyph in glyphs) > len(glyphs):
            self._faults[_SIDEWAYS].append(page.page_number)
            return []
        lines = []
        for table, (left, top, right, _), inside in list(ruled_tables(page, glyphs)):
            self._tables[key := f"{_TABLE}{len(self._tables)}."] = table
            order = min(glyph.order for glyph in inside)
            lines.append(TextLine([Phrase(left, right, key, 0, False, order)], top, top + 10))
            taken = set(inside)
            glyphs = [glyph for glyph in glyphs if glyph not in taken]
        sideways = [glyph for glyph in glyphs if not glyph.upright]
        if turned := "".join(glyph.text for glyph in sideways).strip():
            if any(_SIDE_MARGIN < glyph.left < page.width - _SIDE_MARGIN for glyph in sideways):
                self._faults[_UNCLEAR].append(page.page_number)
            middle = page.height / 2
            lines.append(
                TextLine([Phrase(0, 1, turned, 0, False, len(page.chars))], middle, middle)
            )
        return sorted(lines + text_lines(glyphs), key=lambda line: line.top + line.bottom)

    def finish(self) -> Content:
        running = strip_margins(self._pages)
        ordered = {page.number: list(in_reading_order(page.lines)) for page in self._pages}
        scale = TypeScale(self._type_used, [x for lines in ordered.values() for x in lines])
        blocks: list[Block] = []
        for number, lines in ordered.items():
            found = list(self._blocks(number, lines, scale))
            if blocks and found and (whole := _continued(blocks[-1], found[0])):
                blocks[-1] = whole
                del found[0]
            blocks += found
            tables = (block for block in found if isinstance(block, Table))
            if is_scattered(lines) or any(map(has_unnamed_figures, tables)):
                self._faults[_UNCLEAR].append(number)
        # Running lines would land in mid-sentence, but may hold a phone number.
        blocks += [Heading(0, ""), *map(Paragraph, running)]
        warnings = [
            fault.format(", ".join(map(str, sorted(set(numbers))[:_PAGES_NAMED])))
            for fault, numbers in self._faults.items()
        ]
        return Content(without_priced_headings(blocks), warnings)

    def _blocks(self, number: int, lines: list[TextLine], scale: TypeScale) -> Iterator[Block]:
        for is_table, group in groupby(lines, lambda line: _TABLE in line.text):
            if is_table:
                phrases = (phrase.text for line in group for phrase in line.phrases)
                yield from (self._tables.get(text) or Paragraph(text) for text in phrases)
                continue
            for block, is_unclear in line_blocks(list(group), scale):
                yield block
                if is_unclear:
                    self._faults[_UNCLEAR].append(number)


def _has_pictured_words(page: Page, glyphs: list[Glyph]) -> bool:
    """Say whether a picture that has the shape of a word stands in a line of text.

    Printing to a PDF turns the words that the printer has no letters for into such pictures.
    """
    strips = [x for x in page.images if 5 < x["height"] < 30 and x["width"] > 2 * x["height"]]
    for strip in strips[:_MOST_STRIPS]:
        beside = [g for g in glyphs if strip["top"] < g.middle < strip["bottom"] and g.text.strip()]
        gaps = [max(strip["x0"] - glyph.right, glyph.left - strip["x1"]) for glyph in beside]
        if gaps and -3 < min(gaps) < strip["height"]:
            return True
    return False


def _continued(last: Block, first: Block) -> Block | None:
    """Join a sentence or a table that runs over the end of a page."""
    if isinstance(last, Paragraph) and isinstance(first, Paragraph) and first.text[:1].islower():
        return Paragraph(join_lines([last.text, first.text]))
    if (
        isinstance(last, Table)
        and isinstance(first, Table)
        and len(last.rows[0]) == len(first.rows[0])
    ):
        marked = last.marked | {len(last.rows) + index for index in first.marked}
        return last._replace(rows=last.rows + first.rows, marked=marked)
    return None
