"""This module lists the characters that a page shows, with what was typed into its form."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pdfminer.pdftypes import resolve1
from pdfminer.utils import decode_text
from pdfplumber.page import Page

from offhook_skills.native_vector_search.formats.blocks import TICKED, UNTICKED
from offhook_skills.native_vector_search.formats.ticks import NO, YES, from_symbol_font

UNKNOWN = "\ufffd"

_UNMAPPED = re.compile(r"\(cid:\d+\)|[\x00-\x08\x0e-\x1f\ud800-\udfff]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BOLD_FONT = re.compile(r"bold|black|heavy|demi|cmbx|-medi\b", re.I)
_DINGBATS = {"3": YES, "4": YES, "5": NO, "6": NO, "7": NO, "8": NO, "l": "•", "n": "•"}
_DINGBATS |= dict.fromkeys("opqr", UNTICKED)
_HIDDEN_FLAGS = 2 | 32
_PUSH_BUTTON_OR_PASSWORD = 1 << 16 | 1 << 13
_FIELD_POINTS = 10


class Glyph(NamedTuple):
    """A glyph is a character or a field's value. Its place is in points from the top left."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    bold: bool
    order: float
    """This is where it comes in the file, which is often the reading order."""
    upright: bool = True

    @property
    def size(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


def page_glyphs(page: Page) -> list[Glyph]:
    """List what a reader sees, without struck-out text or a slanted watermark."""
    notes = list(_annotations(page))
    strokes = _strokes(page, notes)
    glyphs: list[Glyph] = []
    places: dict[tuple[str, int], list[int]] = defaultdict(list)
    left, top, right, bottom = page.cropbox  # What was cropped away is still in the file.
    for order, char in enumerate(page.chars):
        across, up = map(abs, char["matrix"][:2])
        is_slanted = min(across, up) > 0.3 * max(across, up)
        is_on_page = (
            left <= char["x1"] and char["x0"] <= right and top <= char["bottom"] <= bottom + 9
        )
        if is_slanted or not is_on_page:
            continue
        box = char["x0"], char["x1"], char["top"], char["bottom"]
        is_upright = across > up and max(char["matrix"][0], char["matrix"][3]) > 0
        glyph = Glyph(_text(char), *box, bool(_BOLD_FONT.search(_font(char))), order, is_upright)
        near = places[glyph.text, round(glyph.top / 25)]
        twin = next((index for index in near if _is_same_place(glyph, glyphs[index])), None)
        if twin is not None:  # Printing a letter twice is an old way to make it bold.
            glyphs[twin] = glyphs[twin]._replace(bold=True)
        elif not _is_struck(glyph, strokes):
            near.append(len(glyphs))
            glyphs.append(glyph)
    for extra in [*filter(None, map(_field, notes)), *_drawn_boxes(page, glyphs, notes)]:
        glyphs.append(extra._replace(order=_order_beside(extra, glyphs)))
    return glyphs


def _is_same_place(one: Glyph, other: Glyph) -> bool:
    return abs(one.top - other.top) < 1 and abs(one.left - other.left) < (one.right - one.left) / 4


def _font(char: dict[str, Any]) -> str:
    return str(char["fontname"])


def _text(char: dict[str, Any]) -> str:
    text = _UNMAPPED.sub(UNKNOWN, char["text"])
    if "dingbats" in _font(char).lower():
        return _DINGBATS.get(text, text)
    text = from_symbol_font(text, _font(char)) if "ingdings" in _font(char) else text
    return _LIGATURE.sub(lambda joined: unicodedata.normalize("NFKC", joined[0]), text)


def _annotations(page: Page) -> Iterator[dict[str, Any]]:
    """Give each visible annotation with its box. `Page.annots` fails on some forms' text."""
    for reference in resolve1(page.page_obj.annots) or []:
        data = resolve1(reference)
        if isinstance(data, dict) and not (resolve1(data.get("F")) or 0) & _HIDDEN_FLAGS:
            corners = [float(resolve1(number)) for number in resolve1(data.get("Rect", [0] * 4))]
            xs, ys = sorted(corners[::2]), sorted(page.height - y for y in corners[1::2])
            yield {**data, "box": (*xs, *ys)}


def _entry(data: Any, key: str) -> str:
    """Read an entry as text. A field takes from its parents what it does not set."""
    for _ in range(10):
        if not isinstance(data, dict):
            break
        if (value := resolve1(data.get(key))) is not None:
            parts = map(resolve1, value) if isinstance(value, list) else [value]
            texts = (
                decode_text(p) if isinstance(p, bytes) else getattr(p, "name", p) for p in parts
            )
            return ", ".join(str(text) for text in texts if isinstance(text, str | int))
        data = resolve1(data.get("Parent"))
    return ""


def _field(note: dict[str, Any]) -> Glyph | None:
    kind = _entry(note, "Subtype")
    if kind == "FreeText":
        text = _entry(note, "Contents")
    elif kind != "Widget" or int(_entry(note, "Ff") or 0) & _PUSH_BUTTON_OR_PASSWORD:
        return None
    elif _entry(note, "FT") == "Btn":
        text = UNTICKED if (_entry(note, "AS") or _entry(note, "V")) in ("", "Off") else TICKED
    else:
        text = _entry(note, "V")
    return _inserted(text, *note["box"]) if text.strip() else None


def _inserted(text: str, left: float, right: float, top: float, bottom: float) -> Glyph:
    middle = min((top + bottom) / 2, top + _FIELD_POINTS * 1.2)
    right = min(right, left + len(text) * _FIELD_POINTS / 2 + _FIELD_POINTS)
    half = _FIELD_POINTS / 2
    return Glyph(f" {text} ", left, right, middle - half, middle + half, False, 0)


def _order_beside(glyph: Glyph, glyphs: list[Glyph]) -> float:
    def distance(other: Glyph) -> float:
        return 20 * abs(other.middle - glyph.middle) + abs(other.right - glyph.left)

    return min(glyphs, key=distance, default=glyph).order + 0.001


def _drawn_boxes(page: Page, glyphs: list[Glyph], notes: list[dict[str, Any]]) -> Iterator[Glyph]:
    """Find tick boxes that are drawn as small squares, and whether anything is drawn in them."""
    shapes = [*page.rects, *page.curves, *page.lines]
    small = [s for s in shapes if s["width"] < 18 and s["height"] < 18 and s["width"] > 2]
    if len(small) > 600 or any(_entry(note, "FT") == "Btn" for note in notes):
        return
    found: list[dict[str, Any]] = []
    for box in sorted(small, key=lambda shape: -shape["width"]):
        is_square = box["width"] > 6 and abs(box["width"] - box["height"]) < 1 and _has_sides(box)
        if not is_square or any(_is_within(box, other) for other in found):
            continue
        found.append(box)
        inner = [s for s in small if s["height"] > 2 and _is_within(s, box)]
        has_outline = any(shape["stroke"] for shape in inner)
        is_ticked = any(not _has_sides(s) or s["width"] < 0.7 * box["width"] for s in inner)
        typed = [
            glyph
            for glyph in glyphs
            if box["x0"] < (glyph.left + glyph.right) / 2 < box["x1"]
            and box["top"] < glyph.middle < box["bottom"]
            and glyph.text.strip()
        ]
        if all(glyph.text in "xX✓✔✗✘" for glyph in typed) and has_outline:
            for glyph in typed:
                glyphs.remove(glyph)
            mark = TICKED if is_ticked or typed else UNTICKED
            yield _inserted(mark, box["x0"], box["x1"], box["top"], box["bottom"])


def _has_sides(shape: dict[str, Any]) -> bool:
    """Say whether a shape is a rectangle, perhaps with round corners."""
    steps = [step for step in shape.get("path") or [] if len(step) > 1]
    sides = [(a[-1], b[-1]) for a, b in pairwise(steps) if b[0] == "l"]
    are_straight = all(min(abs(a[0] - b[0]), abs(a[1] - b[1])) < 0.1 for a, b in sides)
    return shape["object_type"] == "rect" or (len(sides) in (3, 4) and are_straight)


def _is_within(inner: dict[str, Any], outer: dict[str, Any]) -> bool:
    across = outer["x0"] - 2 <= inner["x0"] and inner["x1"] <= outer["x1"] + 2
    return bool(
        across and outer["top"] - 2 <= inner["top"] <= inner["bottom"] <= outer["bottom"] + 2
    )


def _strokes(page: Page, notes: list[dict[str, Any]]) -> dict[int, list[tuple[float, float]]]:
    """Map each height on the page to the thin level lines at it."""
    strokes = defaultdict(list)
    for shape in (*page.lines, *page.rects):
        if shape["height"] < 2.5:
            strokes[round((shape["top"] + shape["bottom"]) / 2)].append((shape["x0"], shape["x1"]))
    for note in notes:
        if _entry(note, "Subtype") == "StrikeOut":
            left, right, top, bottom = note["box"]
            for height in range(round(top) + 3, min(round(bottom) - 2, round(top) + 2000)):
                strokes[height].append((left, right))
    return strokes


def _is_struck(glyph: Glyph, strokes: dict[int, list[tuple[float, float]]]) -> bool:
    if not strokes or not glyph.upright:
        return False
    centre = (glyph.left + glyph.right) / 2
    heights = range(round(glyph.top + 0.33 * glyph.size), round(glyph.top + 0.66 * glyph.size) + 1)
    return any(left < centre < right for y in heights[:50] for left, right in strokes.get(y, ()))
