"""This module reads plain text, whose headings show only in how they are typed."""

import re
from collections.abc import Iterator

from offhook_skills.native_vector_search.formats.blocks import (
    MINOR,
    Block,
    Heading,
    Paragraph,
    Table,
)
from offhook_skills.native_vector_search.formats.columns import split_typed_tables

_RULE = re.compile(r"([-=*_~])\1{2,}")
_MARKED = re.compile(r"(#{1,6}) +(.+)")
_QUESTION = re.compile(r"(?:Q|Question) ?\d*[:.)]\s+(.+)", re.I)
_ANSWER = re.compile(r"^(?:A ?\d*:|Answer ?\d*[:.)])\s+", re.I)
_BULLET = re.compile(r"[-*] +|[\u2022\u25cf\u25aa\uf0b7\uf0a7] *")
_ITEM = re.compile(rf"{_BULLET.pattern}|\d+[.)] |[^:]{{1,30}}: |\[[ xX]\]|[☐☑☒✓✔✗✘¹²³⁴-⁹*†]")
_TITLE = re.compile(r"(?![¹²³⁴-⁹])(?:\d+[.)] )?[^\W\d][^\d:]{0,59}(?<![.,;!\u3002]):?")
_SHORT_LINE = 25


def text_blocks(text: str) -> list[Block]:
    """Find the headings, paragraphs and tables in plain text."""
    blocks: list[Block] = []
    for part in split_typed_tables(text.splitlines()):
        blocks += [part] if isinstance(part, Table) else _prose(part)
    return blocks


def line_block(line: str) -> Heading | Paragraph:
    """Read a whole paragraph: a question is a heading, and a bullet or "A:" is not said."""
    if question := _QUESTION.fullmatch(line):
        return Heading(MINOR, question[1])
    if bullet := _BULLET.match(line):
        return Paragraph(line[bullet.end() :])
    if line.endswith(("?", "\uff1f")) and ". " not in line[4:]:
        return Heading(MINOR, line)
    return Paragraph(_ANSWER.sub("", line))


def _prose(typed: list[str]) -> Iterator[Block]:
    lines = ["", *(line.strip() for line in typed), ""]
    paragraph: list[str] = []
    for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
        heading = _heading(before, line, after)
        blank = not line or _RULE.fullmatch(line)
        if heading or blank or _ITEM.match(line) or _follows_short_line(before, line):
            yield Paragraph(" ".join(paragraph))
            paragraph = []
        if heading:
            yield Heading(*heading)
        elif not blank:
            paragraph.append(
                line[bullet.end() :] if (bullet := _BULLET.match(line)) else _ANSWER.sub("", line)
            )
    yield Paragraph(" ".join(paragraph))


def _follows_short_line(before: str, line: str) -> bool:
    """Say whether a line starts anew, as in a price list. Wrapped lines are longer."""
    return (len(before) < _SHORT_LINE or before[-1].isdigit()) and line[:1].isupper()


def _heading(before: str, line: str, after: str) -> tuple[int, str] | None:
    if marked := _MARKED.fullmatch(line):
        return len(marked[1]), marked[2]
    if question := _QUESTION.fullmatch(line):
        return MINOR, question[1]
    if line.endswith("?") and line[0].isupper() and before.endswith((".", "!")) and after:
        return MINOR, line
    if not line or _RULE.fullmatch(line) or (before and not _RULE.fullmatch(before)):
        return None
    if _RULE.fullmatch(after) and not line.endswith("."):
        return 1 if after[0] == "=" else 2, line
    if line.endswith(("?", "\uff1f")):
        return MINOR, line
    # A line that goes on in lower case was only wrapped.
    if _TITLE.fullmatch(line) and len(line.split()) <= 7 and not after[:1].islower():
        return 3 if line.isupper() else MINOR - 1, line
    return None
