"""This module puts tick boxes and tick marks into words."""

import re

from offhook_skills.native_vector_search.formats.blocks import TICKED, UNTICKED

YES, NO = "✓", "✗"

_WINGDINGS = {"þ": TICKED, "ý": TICKED, "x": TICKED, "ü": YES, "û": NO, "§": "•", "l": "•"}
_WINGDINGS |= dict.fromkeys("¨opqr", UNTICKED)
_SYMBOL_FONTS = {
    "wingdings2": {"P": YES, "O": NO, "£": UNTICKED, **dict.fromkeys("RSTQ", TICKED)},
    "wingdings": _WINGDINGS,
}
_PRIVATE_USE = 0xF000  # Symbol fonts keep their characters here.
_SAME_MARKS = str.maketrans(
    {chr(_PRIVATE_USE + ord(letter)): mark for letter, mark in _WINGDINGS.items()}
    | dict.fromkeys("☒⊠⌧🗹🗷🗵⮽", TICKED)
    | dict.fromkeys("□◻❏❐❑❒⬜🞎", UNTICKED)
    | dict.fromkeys("✔✅🗸", YES)
    | dict.fromkeys("✘❌✕✖❎🗶🗴", NO)
    | {"\ufe0f": ""}
)
_TYPED_BOX = re.compile(r"(?<!\S)\[([ xX✓])\](?!\S)")
_BOX_OR_MARK = re.compile(f"([{TICKED}{UNTICKED}{YES}{NO}])")
_ALONE = {TICKED: "yes", YES: "yes", UNTICKED: "no", NO: "no"}
_BESIDE_A_LABEL = _ALONE | {TICKED: "ticked", UNTICKED: "not ticked"}


def from_symbol_font(text: str, font: str) -> str:
    """Give the marks that letters stand for in Wingdings. Other fonts leave the text as it is."""
    name = re.sub(r"[ -]", "", font.lower())
    marks = next((marks for known, marks in _SYMBOL_FONTS.items() if known in name), None)
    return "".join(marks.get(chr(ord(c) & 0xFF), " ") for c in text) if marks else text


def spell_cell(cell: str) -> str:
    """Put a table cell's marks into words. A mark on its own answers its column: yes or no."""
    if cell in ("ü", "û", "þ", "ý", "¨"):  # A sheet does not say that its cell is in Wingdings.
        cell = _WINGDINGS[cell]
    return _ALONE.get(_plain_marks(cell).strip()) or spell_ticks(cell)


def spell_ticks(text: str) -> str:
    """Turn "☑ Acme ☐ Birch" into "Acme: ticked, Birch: not ticked"."""
    text = _plain_marks(text)
    first, *rest = _BOX_OR_MARK.split(text)
    if not rest:
        return text
    marks, labels = rest[::2], rest[1::2]
    if any(re.search(r"[a-z]{3}[.!?] [A-Z]", label) for label in labels):  # These are sentences.
        return _BOX_OR_MARK.sub(lambda mark: f"({_BESIDE_A_LABEL[mark[0]]})", text)
    if labels[-1].strip(" ."):
        lead = first.strip() + ("," if first.strip()[-1:].isalnum() else "")
    else:  # Each label stands before its box.
        lead, labels = "", [first, *labels[:-1]]
    said = (
        ": ".join(filter(None, [label.strip(" \t\n,;:."), _BESIDE_A_LABEL[mark]]))
        for label, mark in zip(labels, marks, strict=True)
    )
    return f"{lead} {', '.join(said)}".strip()


def _plain_marks(text: str) -> str:
    if "[" in text:
        text = _TYPED_BOX.sub(lambda box: UNTICKED if box[1] == " " else TICKED, text)
    if text.isascii():
        return text
    return re.sub(r"√(?![\d(])", YES, text).translate(_SAME_MARKS)
