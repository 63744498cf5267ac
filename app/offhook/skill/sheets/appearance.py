"""This module reads how the cells of an .xlsx file look, which calamine does not report."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from offhook.skill.sheets.grid import MOST_COLUMNS, check_size
from offhook.skill.sheets.number_formats import BUILT_IN_FORMATS

Position = tuple[int, int]

_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_DIGITS = "0123456789"


class CellStyle(NamedTuple):
    """A cell's style is the part of its look that changes what it says."""

    number_format: str = "General"
    bold: bool = False
    struck: bool = False


PLAIN = CellStyle()


@dataclass
class Appearance:
    """An appearance holds one sheet's styles and layout. Rows and columns count from zero."""

    styles: dict[int, dict[int, CellStyle]] = field(default_factory=dict)
    """These are the styles that are not plain, by row and then by column."""
    rich_text: dict[str, str] = field(default_factory=dict)
    """This is what texts say without their struck-out parts, and with their digits raised."""
    merged: list[tuple[Position, Position]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: list[int] = field(default_factory=list)
    """This has the row of each formula that was saved without its result."""
    has_controls: bool = False
    """This says whether form controls, such as tick boxes, float above the cells."""


class WorkbookStyles:
    """This class reads the styles that a workbook's sheets share, and then any sheet's look."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        links = _parse(archive.read("xl/_rels/workbook.xml.rels"))
        paths = {
            link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
            for link in links
        }
        self._paths = {
            sheet.get("name"): paths.get(value, "")
            for sheet in _parse(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        self._styles = _cell_styles(_parse(self._part("xl/styles.xml") or b"<none/>"))
        self._rich_text = _rich_text(self._part("xl/sharedStrings.xml"))

    def appearance(self, name: str) -> Appearance:
        xml = self._part(self._paths[name])
        scanner = _SheetScanner(self._styles)
        scanner.scan(xml)
        scanner.found.rich_text = self._rich_text | _rich_text(xml)
        return scanner.found

    def _part(self, path: str) -> bytes:
        names = (name for name in self._archive.namelist() if name.lower() == path.lower())
        return self._archive.read(name) if (name := next(names, None)) else b""


class _SheetScanner:
    """This class goes through a sheet's XML once, without building a tree of it."""

    def __init__(self, styles: dict[str, CellStyle]) -> None:
        self.found = Appearance()
        self._styles = styles
        self._row = self._column = -1
        self._height = self._width = 0
        self._style = "0"
        self._is_filtered = self._is_row_numbered = False

    def scan(self, xml: bytes) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.Parse(xml, True)
        if self._is_filtered:  # A filter is only a view, and the rows that it hides still hold.
            self.found.hidden_rows.clear()
        if b"</f>" in xml:
            empty = re.findall(
                rb'<c r="[A-Z]+(\d+)"([^>]*)><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>', xml
            )
            self.found.uncalculated = [int(row) - 1 for row, rest in empty if b'"str"' not in rest]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.partition(":")[2]
        if tag == "c":
            name = attributes.get("r")
            self._column = _column(name.rstrip(_DIGITS)) if name else self._column + 1
            if name and not self._is_row_numbered:
                self._row = _position(name)[0]
            self._style = attributes.get("s", "0")
        elif tag in ("v", "is"):
            if self._row > self._height or self._column > self._width:
                self._height = max(self._height, self._row)
                self._width = max(self._width, self._column)
                check_size(self._height, self._width, self._height * (self._width + 1))
            if style := self._styles.get(self._style):
                self.found.styles.setdefault(self._row, {})[self._column] = style
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            self._is_row_numbered = "r" in attributes
            if attributes.get("hidden") in ("1", "true"):
                self.found.hidden_rows.add(self._row)
        elif tag == "col" and attributes.get("hidden") in ("1", "true"):
            last = min(int(attributes["max"]), MOST_COLUMNS)
            self.found.hidden_columns.update(range(int(attributes["min"]) - 1, last))
        elif tag == "mergeCell":
            corners = attributes["ref"].split(":")
            self.found.merged.append((_position(corners[0]), _position(corners[-1])))
        elif tag == "control":
            self.found.has_controls = True
        elif tag == "filterColumn":
            self._is_filtered = True


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def _position(name: str) -> Position:
    letters = name.rstrip(_DIGITS)
    return int(name[len(letters) :] or 1) - 1, _column(letters)


def _parse(xml: bytes) -> ElementTree.Element:
    return ElementTree.fromstring(xml)  # noqa: S314 (Expat limits entities, and fetches none.)


def _is_on(element: ElementTree.Element, path: str) -> bool:
    found = element.find(path)
    return found is not None and found.get("val") not in ("0", "false")


def _cell_styles(root: ElementTree.Element) -> dict[str, CellStyle]:
    """Map the number of each style that is not plain to what it does."""
    formats = BUILT_IN_FORMATS | {
        int(entry.get("numFmtId", 0)): entry.get("formatCode", "General")
        for entry in root.iterfind("{*}numFmts/{*}numFmt")
    }
    fonts = {
        str(number): (_is_on(font, "{*}b"), _is_on(font, "{*}strike"))
        for number, font in enumerate(root.iterfind("{*}fonts/{*}font"))
    }
    styles = (
        CellStyle(
            formats.get(int(entry.get("numFmtId", 0)), "General"),
            *fonts.get(entry.get("fontId", "0"), (False, False)),
        )
        for entry in root.iterfind("{*}cellXfs/{*}xf")
    )
    return {str(number): style for number, style in enumerate(styles) if style != PLAIN}


def _rich_text(xml: bytes) -> dict[str, str]:
    if b"strike" not in xml and b"superscript" not in xml:
        return {}
    shown = {}
    for text in _parse(xml).iterfind(".//{*}r/.."):
        whole = visible = ""
        for run in text.iterfind("{*}r"):
            whole += (words := run.findtext("{*}t", ""))
            if run.find("{*}rPr/{*}vertAlign[@val='superscript']") is not None:
                words = words.translate(_RAISED_DIGITS)
            visible += "" if _is_on(run, "{*}rPr/{*}strike") else words
        if visible != whole:
            shown[whole] = visible
    return shown
