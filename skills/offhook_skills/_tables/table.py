"""This module holds a table's columns, and reads the numbers in them however they are spelt."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

from offhook import ToolError, did_you_mean

DecimalMark = Literal["point", "comma"]

_NOTES_SHOWN = 5
_MISSING = {"", "-", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "null", "none"}
# Not any three capitals, or JAN 2026 would be a number.
_CURRENCY = "[$€£¥₹]|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
_DECORATION = re.compile(rf"\s?(?:{_CURRENCY}|%)\s?|(?<=\d)[\s'\u2019](?=\d{{3}}(?!\d))")
_NUMBER = r"[+-]?(?:(?:[1-9]\d{0,2}(?:T\d{2,3})*T\d{3}|\d+)(?:D\d*)?|D\d+)(?:[eE][+-]?\d+)?"
_SPELLINGS: dict[DecimalMark, tuple[re.Pattern[str], str]] = {
    "point": (re.compile(_NUMBER.replace("T", ",").replace("D", r"\.")), ","),
    "comma": (re.compile(_NUMBER.replace("T", r"\.").replace("D", ",")), "."),
}


class NotNumbers(ToolError):
    """This means that a column which was read as numbers holds text."""


@dataclass(frozen=True)
class DataTable:
    """This holds columns of text by name, and reads a column as numbers when asked."""

    columns: dict[str, list[str]]
    lines: list[int]
    """This has the line of the file that each row starts on."""
    delimiter: str
    decimal: DecimalMark | None = None
    notes: list[str] = field(default_factory=list)
    """These say which lines were not taken as rows, and which might not have been."""
    _numbers: dict[str, list[float | None]] = field(default_factory=dict)

    @property
    def note(self) -> str:
        more = len(self.notes) - _NOTES_SHOWN
        return " ".join(self.notes[:_NOTES_SHOWN] + [f"And {more:,} more like these."] * (more > 0))

    def name(self, asked: str) -> str:
        """Find the column of this name, however the model spelt its case."""
        if asked in self.columns:
            return asked
        for name in self.columns:
            if name.casefold() == asked.strip().casefold():
                return name
        known = did_you_mean(asked, self.columns) or f". There are: {', '.join(self.columns)}."
        raise ToolError(f'There is no column "{asked}"{known}')

    def cells(self, column: str) -> list[str]:
        return self.columns[self.name(column)]

    def numbers(self, column: str) -> list[float | None]:
        """Read a column as numbers. None stands for a cell that is empty, or says that it is."""
        name = self.name(column)
        if name not in self._numbers:
            self._numbers[name] = self._read_numbers(name)
        return self._numbers[name]

    def _read_numbers(self, name: str) -> list[float | None]:
        cells = self.columns[name]
        spellings = [self.decimal] if self.decimal else list(_SPELLINGS)
        distinct = dict.fromkeys(cells)
        readings, misfits = [], []
        for decimal in spellings:
            try:
                readings.append({cell: read_number(cell, decimal) for cell in distinct})
            except ValueError as error:
                misfits.append(cells.index(error.args[0]))
                continue
            # Where the comma is the decimal mark, files are separated by something else.
            if self.delimiter == ",":
                break
        if not readings:
            raise NotNumbers(f"{self._at(name, max(misfits))} is not a number.")
        if readings[0] != readings[-1]:
            unclear = next(cell for cell in distinct if readings[0][cell] != readings[-1][cell])
            raise ToolError(
                f"{self._at(name, cells.index(unclear))} could be {readings[0][unclear]:g}"
                f" or {readings[-1][unclear]:g}. Ask the user, then parse the CSV again with"
                " decimal set to point or comma."
            )
        return list(map(readings[0].__getitem__, cells))

    def _at(self, name: str, row: int) -> str:
        return f'On line {self.lines[row]}, "{self.columns[name][row][:60]}" under {name}'


def read_number(cell: str, decimal: DecimalMark) -> float | None:
    """Read 1,200.50, $5, 12% or an accountant's (300). Raises `ValueError` with the cell."""
    if cell.isdecimal() and len(cell) < 300:
        return float(cell)
    pattern, thousands = _SPELLINGS[decimal]
    text = cell.strip("$€£% ")
    if not pattern.fullmatch(text):
        if cell.lower() in _MISSING:
            return None
        text = _DECORATION.sub("", cell.strip()).replace("\u2212", "-")
        if text == "-":  # A spreadsheet's accounting format shows zero as a currency and a dash.
            return 0.0 if cell.strip() != text else None
        if text.startswith("(") and text.endswith(")"):
            text = f"-{text[1:-1]}"
        elif text.endswith("-"):
            text = f"-{text[:-1]}"
        if not pattern.fullmatch(text):
            raise ValueError(cell)
    if not math.isfinite(number := float(text.replace(thousands, "").replace(",", "."))):
        raise ValueError(cell)
    return number
