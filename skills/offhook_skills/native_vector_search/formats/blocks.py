"""This module defines what every kind of file is read into: headings, paragraphs and tables.

A block's text is plain. A tick box in it is one of the characters below, and raised type such as
cents or a footnote's number is wrapped by `raised`. Struck-out text is never put in.
"""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

from offhook.skill.sheets import Row

MINOR = 9
"""This is the level of a heading that only looks like one, such as a line in bold."""

TICKED, UNTICKED = "☑", "☐"
RAISED_START, RAISED_END = "\ufdd0", "\ufdd1"  # Unicode keeps these for a program's own use.

_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\xad\u200b\u2060\ufeff\ufe0f\ufdd0\ufdd1\ud800-\udfff\ue000-\uf8ff]"
)
_AMOUNT = re.compile(r"[$€£¥]? ?\d[\d.,]{0,12}(?: ?[$€£%])?")


class Unreadable(Exception):
    """This means that a file cannot be read.

    The message says what is wrong with it, and what to do.
    """


class Heading(NamedTuple):
    """A heading ends the sections of its level and deeper. With no text, that is all it does."""

    level: int
    text: str
    labels: str = ""
    """These words find its section, but are never said."""


class Paragraph(NamedTuple):
    """A paragraph is running text, or one item of a list."""

    text: str


class Table(NamedTuple):
    """This is a table.

    Merged cells are repeated in each place, and an empty row stands for a gap.
    """

    rows: list[Row]
    marked: frozenset[int] = frozenset()
    """These are the indexes of the rows that the file shows as headers, by a tag or in bold."""
    expects_header: bool = False
    """If this is set, the first full row names the columns unless it looks like data."""


Block = Heading | Paragraph | Table


@dataclass
class Content:
    """This holds a file's blocks in reading order, and a warning for each part that is in doubt."""

    blocks: list[Block] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def raised(text: str) -> str:
    """Mark text as being in raised type."""
    return f"{RAISED_START}{text.strip()}{RAISED_END}" if text.strip() else text


def is_amount(text: str) -> bool:
    """Say whether the text is only a number or a price."""
    return bool(_AMOUNT.fullmatch(text))


def tidy(text: str) -> str:
    """Remove invisible characters and extra spaces."""
    visible = text if text.isascii() and text.isprintable() else _INVISIBLE.sub("", text)
    return " ".join(unicodedata.normalize("NFC", visible).split())
