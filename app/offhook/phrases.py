"""This module has the small helpers with which messages count, list, cut and clean their words."""

import re
from collections.abc import Iterable

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def counted(number: float, noun: str) -> str:
    """Write a number with its noun, such as "1 call" or "1,200 calls"."""
    return f"{number:,.15g} {noun}{'' if abs(number) == 1 else 's'}"


def spoken_list(items: Iterable[str], joiner: str = "or") -> str:
    """Join items as a sentence does, such as "Ana, Ben or Cy"."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} {joiner} {last}" if others else last


def shortened(text: str, most: int) -> str:
    """Cut a text to `most` characters, the last three of which are dots."""
    return text if len(text) <= most else f"{text[: most - 3]}..."


def printable(text: str) -> str:
    """Put a space in place of every character that does not print, other than a line break."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def without_control_codes(text: str) -> str:
    """Take out the codes that a terminal would obey, and keep tabs and marks that scripts need."""
    return _CONTROL_CODES.sub("", text)
