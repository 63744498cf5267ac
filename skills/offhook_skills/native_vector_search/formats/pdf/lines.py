"""This module gathers a page's characters into lines, and splits each line at its wide gaps."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from offhook_skills.native_vector_search.formats.blocks import TICKED, UNTICKED, raised
from offhook_skills.native_vector_search.formats.columns import LEADER
from offhook_skills.native_vector_search.formats.pdf.glyphs import Glyph

# These are shares of the type's size.
_WORD_GAP = 0.15
_COLUMN_GAP = 0.75
_WIDEST_SPACE = 1.3
_SMALL_TYPE = 0.87

_LEADER = re.compile(rf"{LEADER}|[-=]{{4,}}")
_BULLET = re.compile(rf"[-*•●▪◦\u2013\uf0b7\uf0a7$€£{TICKED}{UNTICKED}☒□]|\(?\w{{1,2}}[.)]|[QA]:")


class Phrase(NamedTuple):
    """A phrase is a run of words with no wide gap in it, such as a table's cell."""

    left: float
    right: float
    text: str
    size: float
    bold: bool
    order: float
    pieces: tuple["Phrase", ...] = ()
    """These parts stand apart with no typed space between them, as tightly set cells do."""


class TextLine(NamedTuple):
    """A line holds the phrases at one height, from left to right."""

    phrases: list[Phrase]
    top: float
    bottom: float

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)

    @property
    def style(self) -> tuple[int, bool]:
        """This is the size of the line's type, and whether all of it is bold."""
        return round(min(p.size for p in self.phrases)), all(p.bold for p in self.phrases)


def text_lines(glyphs: Iterable[Glyph]) -> list[TextLine]:
    """Gather upright characters into lines, from the top down."""
    rows: list[list[list[Glyph]]] = []
    # Larger type goes first, so that raised figures find the line that they belong to.
    for word in sorted(_words(glyphs), key=lambda word: (-round(word[0].size), word[0].middle)):
        row = next((row for row in reversed(rows) if _joins(word, row)), None)
        if row is None:
            rows.append([word])
        else:
            row.append(word)
    lines = []
    for row in rows:
        ordered = [glyph for word in sorted(row, key=lambda word: word[0].left) for glyph in word]
        if phrases := _phrases(ordered):
            lines.append(TextLine(phrases, row[0][0].top, row[0][0].bottom))
    return sorted(lines, key=lambda line: line.top + line.bottom)


def _words(glyphs: Iterable[Glyph]) -> Iterator[list[Glyph]]:
    """Join characters that follow each other both in the file and on the page."""
    word: list[Glyph] = []
    for glyph in (glyph for glyph in glyphs if glyph.upright and glyph.size > 0):
        last = word[-1] if word else glyph
        is_next = -0.5 < (glyph.left - last.right) / glyph.size < _COLUMN_GAP
        if word and not (is_next and abs(glyph.bottom - last.bottom) < 0.1 * glyph.size):
            yield word
            word = []
        word.append(glyph)
    if word:
        yield word


def _joins(word: list[Glyph], row: list[list[Glyph]]) -> bool:
    glyph, first = word[0], row[0][0]
    if glyph.bottom < first.top or glyph.top > first.bottom:
        return False
    if abs(glyph.bottom - first.bottom) < 0.35 * glyph.size:
        return True
    if len(word) > 6 or glyph.size > _SMALL_TYPE * first.size:
        return abs(glyph.middle - first.middle) < 0.35 * glyph.size
    gaps = (min(abs(glyph.left - w[-1].right), abs(w[0].left - word[-1].right)) for w in row)
    return min(gaps) < 0.5 * first.size or abs(glyph.middle - first.middle) < 0.35 * first.size


def _phrases(glyphs: list[Glyph]) -> list[Phrase]:
    groups: list[list[Glyph]] = []
    untyped_gaps: set[float] = set()
    spaces = 0
    spacing = _letter_spacing(glyphs)
    for glyph in _without_leaders(glyphs):
        if not glyph.text.strip():
            spaces += 1
            continue
        last = groups[-1][-1] if groups else glyph
        gap = (glyph.left - last.right) / max(glyph.size, last.size) - spacing.get(glyph.order, 0)
        is_space = spaces == 1 and 0 < glyph.order - last.order < 3
        is_wide = gap > (_WIDEST_SPACE if is_space else _COLUMN_GAP)
        if not groups or (is_wide and not _is_bullet(groups[-1], len(groups) == 1, glyph, gap)):
            groups.append([glyph])
        else:
            is_spaced = gap > _WORD_GAP or (spaces and gap > 0.03)
            if is_spaced and not spaces and last.text.strip() not in "$€£":
                untyped_gaps.add(glyph.order)
            groups[-1].append(glyph._replace(text=f" {glyph.text}") if is_spaced else glyph)
        spaces = 0
    return [_phrase(group)._replace(pieces=_pieces(group, untyped_gaps)) for group in groups]


def _pieces(glyphs: list[Glyph], gaps: set[float]) -> tuple[Phrase, ...]:
    """Split a phrase that has a figure in it before the characters that have these orders."""
    cuts = [index for index, glyph in enumerate(glyphs) if glyph.order in gaps and index]
    if not cuts or not any(glyph.text.isdigit() for glyph in glyphs):
        return ()
    return tuple(_phrase(glyphs[start:end]) for start, end in pairwise([0, *cuts, len(glyphs)]))


def _letter_spacing(glyphs: list[Glyph]) -> dict[float, float]:
    """Find type that is s p a c e d out, and map each character's order to the gap before it."""
    spacing: dict[float, float] = {}
    for word in _words(glyphs):
        pairs = [(a, b) for a, b in pairwise(word) if a.text.strip() and b.text.strip()]
        gaps = [(b.left - a.right) / b.size for a, b in pairs]
        has_letters = sum(glyph.text.isalpha() for glyph in word) > 2
        if has_letters and gaps and _WORD_GAP / 2 < (usual := median(gaps)) < 3 * min(gaps):
            spacing |= dict.fromkeys((glyph.order for glyph in word), usual)
    return spacing


def _is_bullet(group: list[Glyph], is_first: bool, following: Glyph, gap: float) -> bool:
    """Say whether this is only a bullet or a currency sign, which belongs with what follows."""
    text = "".join(glyph.text for glyph in group[:6]).strip()
    if text in "$€£":
        return following.text.isdigit()
    return bool(_BULLET.fullmatch(text)) and gap < 3 and (is_first or following.text.isalpha())


def _without_leaders(glyphs: list[Glyph]) -> list[Glyph]:
    letters = "".join(glyph.text if len(glyph.text) == 1 else "x" for glyph in glyphs)
    dots = {index for found in _LEADER.finditer(letters) for index in range(*found.span())}
    return [glyph for index, glyph in enumerate(glyphs) if index not in dots]


def _phrase(glyphs: list[Glyph]) -> Phrase:
    size = median(glyph.size for glyph in glyphs)
    lifted: list[bool] = []
    base = next(glyph for glyph in glyphs if glyph.size >= size)
    for glyph in glyphs:
        is_small = glyph.size < _SMALL_TYPE * base.size and len(glyph.text.strip()) == 1
        is_cents = is_small and glyph.text.isdigit() and base.text[-1].isdigit()
        lifted.append(is_cents or (is_small and glyph.bottom < base.bottom - 0.18 * base.size))
        base = base if lifted[-1] else glyph
    text = ""
    for is_raised, run in groupby(zip(lifted, glyphs, strict=True), lambda pair: pair[0]):
        words = "".join(glyph.text for _, glyph in run)
        text += raised(words) if is_raised else words
    bold = all(glyph.bold for glyph in glyphs if glyph.text.strip().isalnum()) and glyphs[0].bold
    first = min(glyph.order for glyph in glyphs)
    # Many fonts give their hyphen the code of a soft one, which would be dropped as invisible.
    drawn = any(glyph.text.strip() == "\xad" and glyph.right > glyph.left for glyph in glyphs)
    text = re.sub("\xad(?!$)", "-", text) if drawn else text
    return Phrase(glyphs[0].left, glyphs[-1].right, " ".join(text.split()), size, bold, first)


def join_lines(texts: Iterable[str]) -> str:
    """Join the lines of one paragraph or cell. A word that was broken keeps its hyphen."""
    joined = ""
    for text in texts:
        is_broken = re.search(r"\w[-\xad\u2010]$|[\u3000-\u9fff]$", joined[-2:])
        meets_figure = joined[-1:].isdigit() and text[:1].isdigit()
        joined += text if is_broken or not joined else f"{',' * meets_figure} {text}"
    return joined
