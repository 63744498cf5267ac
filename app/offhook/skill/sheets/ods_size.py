"""This module measures an .ods file before calamine opens it.

Opening one lays out every tab in memory, with a place for each empty cell before its last value.
"""

from typing import IO
from xml.parsers import expat

from offhook.skill.sheets.grid import LARGEST_UNPACKED_MB, MOST_CELLS, SheetError, check_size


def check_ods_size(content: IO[bytes]) -> None:
    """Refuse a file whose `content.xml` stands for more cells or text than the limits allow."""
    size, parser = _OdsSize(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = size.start
    parser.CharacterDataHandler = lambda text: size.add_text(len(text))
    parser.ParseFile(content)


class _OdsSize:
    """This class adds up cells and characters, counting a repeated row or cell each time."""

    def __init__(self) -> None:
        self._cells_before = self._characters = 0
        self._height = self._width = self._row = self._column = 0
        self._row_repeats = self._copies = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            repeats = _count(attributes, "table:number-columns-repeated")
            self._column += repeats
            self._copies = 0
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self._copies = repeats * self._row_repeats
                self._reach_this_cell()
                self.add_text(sum(map(len, attributes.values())))
        elif tag == "table:table-row":
            self._row_repeats = _count(attributes, "table:number-rows-repeated")
            self._row, self._column = self._row + self._row_repeats, 0
        elif tag == "table:table":
            self._cells_before += self._height * self._width
            self._height = self._width = self._row = 0
        elif tag == "text:s":
            self.add_text(_count(attributes, "text:c"))

    def add_text(self, length: int) -> None:
        self._characters += length * self._copies
        if self._characters > LARGEST_UNPACKED_MB * 2**20:
            raise SheetError(f"The file unpacks to over {LARGEST_UNPACKED_MB} MB. Split it.")

    def _reach_this_cell(self) -> None:
        self._height, self._width = self._row, max(self._width, self._column)
        cells = self._height * self._width
        check_size(self._height, self._width, cells)
        if self._cells_before + cells > MOST_CELLS:
            raise SheetError(
                f"The file is too large: its tabs may have {MOST_CELLS:,} cells in all. "
                "Split it, or clear any stray cell far from a table."
            )


def _count(attributes: dict[str, str], name: str) -> int:
    return max(1, int(attributes.get(name, 1)))
