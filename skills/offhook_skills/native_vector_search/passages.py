"""This module turns a document's blocks into text, cut into passages that are short enough to say.

It is the one place where headings, paragraphs and tables become what the agent knows.
"""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from offhook_skills.native_vector_search.formats.blocks import (
    MINOR,
    Block,
    Content,
    Heading,
    Paragraph,
    Table,
    is_amount,
    tidy,
)
from offhook_skills.native_vector_search.formats.footnotes import resolve_raised
from offhook_skills.native_vector_search.formats.plain import text_blocks
from offhook_skills.native_vector_search.formats.tables import table_text
from offhook_skills.native_vector_search.formats.ticks import spell_ticks

LONGEST_PASSAGE = 700
LONGEST_HEADING = 300

_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[\u3002\uff01\uff1f])")
_WORDS_THAT_FIT = re.compile(rf"\S.{{0,{LONGEST_PASSAGE - 1}}}(?= |$)|\S{{{LONGEST_PASSAGE}}}")
_OPEN_ENDED = re.compile(r"[\w)%€£$]")


class Passage(Struct, frozen=True, array_like=True, gc=False):
    """A passage is the piece of a document that a search returns."""

    heading: str
    text: str
    context: str = ""
    """These are the headings above its own."""
    labels: str = ""
    """These words find it, but are never said."""

    def spoken(self) -> str:
        title = ", ".join(filter(None, [self.context, self.heading]))
        return (
            f"{title}{' ' if title.endswith(('?', ':', '.', '!')) else ': '}{self.text}"
            if title
            else self.text
        )


class ParsedDocument(Struct, array_like=True):
    """A document holds one file's passages in reading order, and what could not be read in it."""

    passages: list[Passage] = []
    warnings: list[str] = []


def read_text(text: str, labels: str = "") -> ParsedDocument:
    """Turn text into passages. The labels help to find them, and are not said."""
    return to_document(Content(text_blocks(text)), labels)


def to_document(content: Content, labels: str = "") -> ParsedDocument:
    """Put a file's content into words. The labels help to find each passage, and are not said."""
    outline = _Outline(labels)
    for block in resolve_raised(list(_without_tables(content.blocks))):
        if isinstance(block, Heading):
            outline.heading(block._replace(text=tidy(spell_ticks(block.text))))
        else:
            outline.paragraph(tidy(spell_ticks(block.text)))
    return ParsedDocument(outline.finish(), content.warnings)


def _without_tables(blocks: Iterable[Block]) -> Iterator[Heading | Paragraph]:
    for block in blocks:
        if isinstance(block, Table):
            yield from table_text(block)
        else:
            yield block


class _Outline:
    """An outline takes headings and paragraphs in reading order, and files each under the last."""

    def __init__(self, labels: str) -> None:
        self._labels = labels
        self._passages: list[Passage] = []
        self._headings: list[Heading] = []
        self._paragraphs: list[str] = []

    def heading(self, heading: Heading) -> None:
        is_number = heading.level < MINOR and heading.text.isdecimal()  # A year is no price.
        if len(heading.text) > LONGEST_HEADING or (is_amount(heading.text) and not is_number):
            self.paragraph(heading.text)
        elif (
            heading.text
            or heading.level <= 1
            or any(h.level >= heading.level for h in self._headings)
        ):
            self._end_section(heading.level)
            self._headings = [above for above in self._headings if above.level < heading.level]
            self._headings += [heading] * bool(heading.text)

    def paragraph(self, text: str) -> None:
        before = self._paragraphs
        # A price on a line of its own belongs to the line above, unless prices come first here.
        if before and is_amount(text) and not is_amount(before[0]) and before[-1][-1].isalpha():
            before[-1] += f", {text}"
        elif text:
            before.append(text)

    def finish(self) -> list[Passage]:
        self._end_section(0)
        return self._passages

    def _end_section(self, next_level: int) -> None:
        if not self._paragraphs and self._headings and self._headings[-1].level >= next_level:
            # With nothing under it, it is a statement: "Closed on 4 July".
            self.paragraph(self._headings.pop().text)
        *above, own = [heading.text for heading in self._headings] or [""]
        labels = " ".join(filter(None, [self._labels, *(h.labels for h in self._headings)]))
        # Without a stop, the items of a list would run together when they are read out.
        stopped = [f"{p}." if _OPEN_ENDED.match(p[-1]) else p for p in self._paragraphs]
        self._passages += (Passage(own, text, ", ".join(above), labels) for text in _pack(stopped))
        self._paragraphs = []


def _pack(paragraphs: list[str]) -> Iterator[str]:
    packed = ""
    for piece in (piece for paragraph in paragraphs for piece in _pieces(paragraph)):
        if packed and len(packed) + len(piece) >= LONGEST_PASSAGE:
            yield packed
            packed = ""
        packed = f"{packed} {piece}" if packed else piece
    if packed:
        yield packed


def _pieces(paragraph: str) -> Iterator[str]:
    if len(paragraph) <= LONGEST_PASSAGE:
        yield paragraph
        return
    for sentence in _SENTENCE_END.split(paragraph):
        yield from _WORDS_THAT_FIT.findall(sentence)
