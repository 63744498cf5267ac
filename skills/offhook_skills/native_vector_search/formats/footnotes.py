"""This module decides what raised type means: cents, a footnote, or part of a word."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict

from offhook_skills.native_vector_search.formats.blocks import (
    RAISED_END,
    RAISED_START,
    Heading,
    Paragraph,
    raised,
)

_LONGEST_NOTE = 300
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹]+")
_TO_SUPERSCRIPT = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_RAISED = f"{RAISED_START}([^{RAISED_START}{RAISED_END}]*){RAISED_END}"
_REFERENCE = re.compile(rf"{_RAISED}|(?<=[^\s*†‡])([*†‡]{{1,3}})(?![\w*])")
_NOTE = re.compile(rf"\s*(?:{_RAISED}|([*†‡]{{1,3}}))[.):]?\s*([^\s*].*)", re.S)
_MARK = re.compile(r"\d{1,3}|[a-z]|[*†‡§]+|\^\S+")
_WHOLE_PRICE = re.compile(r"([$€£¥]\s?)?(?<![\d.,])(\d{1,3}(?:,\d{3})+|\d+)([.,€]?) ?$")
_FRACTION = re.compile(r"\d[/\u2044]\d")
_UNIT = re.compile(r"(?:\b|(?<=\d))(?:[ckm]?m|ft|in|yd|mi)$|\b10$")


def resolve_raised(blocks: list[Heading | Paragraph]) -> list[Heading | Paragraph]:
    """Write cents after a point, and move each footnote into brackets where it is referred to."""
    texts = [_mark_superscripts(block.text) for block in blocks]
    notes = _Footnotes(texts)
    resolved = [notes.resolve(index) for index in range(len(texts))]
    return [
        block if text == block.text else block._replace(text=text)
        for index, (block, text) in enumerate(zip(blocks, resolved, strict=True))
        if index not in notes.moved
    ]


def _mark_superscripts(text: str) -> str:
    if text.isascii():
        return text
    text = _SUPERSCRIPT.sub(lambda run: raised(unicodedata.normalize("NFKC", run[0])), text)
    return text.replace(RAISED_END + RAISED_START, "")


class _Footnotes:
    """This class holds a document's footnotes. Each page or table may use the same marks again."""

    def __init__(self, texts: list[str]) -> None:
        self.moved: set[int] = set()
        self._texts = texts
        self._places: dict[str, list[int]] = defaultdict(list)
        self._notes: dict[int, str] = {}
        for index, text in enumerate(texts):
            if (note := _NOTE.fullmatch(text)) and _MARK.fullmatch(
                mark := note[1] or note[2] or ""
            ):
                self._places[mark].append(index)
                self._notes[index] = note[3]

    def resolve(self, index: int) -> str:
        text = self._texts[index]
        if index in self._notes and (note := _NOTE.fullmatch(text)) and note[1]:
            return f"Note {note[1].lstrip('^')}: {note[3]}"
        return _REFERENCE.sub(lambda found: self._replace(found, index), text)

    def _replace(self, found: re.Match[str], index: int) -> str:
        mark = found[1] or found[2] or ""
        before = found.string[max(found.start() - 40, 0) : found.start()]
        price = _WHOLE_PRICE.search(before.replace(RAISED_END, ""))
        if re.fullmatch(r"\d\d\*?", mark) and price and self._find(mark, index) is None:
            return mark if price[3] in (".", ",") else f".{mark}"
        if mark in ("2", "3") and _UNIT.search(before) and not (price and price[1]):
            return mark.translate(_TO_SUPERSCRIPT)
        is_own_price = mark.startswith(tuple("$€£")) and before[-1:].isalpha()
        if is_own_price or _FRACTION.match(mark + found.string[found.end() : found.end() + 2]):
            return f" {mark}"
        marks = re.split(r", ?", mark.strip("[]()"))
        if found[2] or not all(map(_MARK.fullmatch, marks)) or mark in ("e", "o"):
            marks = [mark] if self._find(mark, index) is not None else []
        return "".join(self._note(one, index) for one in marks) or mark

    def _note(self, mark: str, index: int) -> str:
        place = self._find(mark, index)
        if place is None or len(self._notes[place]) > _LONGEST_NOTE:
            return f" (note {mark.lstrip('^')})" if mark[-1].isalnum() else mark
        self.moved.add(place)
        return f" ({self._notes[place].strip().rstrip('.')})"

    def _find(self, mark: str, index: int) -> int | None:
        """Find the next footnote that has this mark."""
        places = self._places.get(mark, [])
        at = bisect_right(places, index)
        return places[at] if at < len(places) and index not in self._notes else None
