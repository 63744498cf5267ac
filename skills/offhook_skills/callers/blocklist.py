"""This module reads the numbers to block, from the YAML and from files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from offhook.skill.fields import is_e164, read_phone
from offhook.skill.sheets import Grid, SheetError, read_grids

WITHHELD = "withheld"

_SIP = re.compile(r"sips?:([^@\s]+)@\S+")
_PREFIX = re.compile(r"\+[1-9][0-9]{0,9}|\+[1-9][0-9]{0,13}\*")
_PUNCTUATION = re.compile(r"[\s().'\u2010-\u2015\u202a-\u202e-]")
_NUMBER_IN_TEXT = re.compile(r"[+(]*\d[\d ().-]*[\d*]")
_MEANT_AS_NUMBER = re.compile(r"\+?\d{5,}(?:E\+\d+)?|\+?\d+\*|\d,\d+E\+\d+")
_COMMENT = re.compile(r"(?:^|\s)#.+")
_NUMBER_HEADINGS = (re.compile("block|spam", re.I), re.compile(r"\b(?:caller|from)\b", re.I))


class Blocklist:
    """This holds whole numbers, prefixes that end in `*`, SIP addresses and `withheld`."""

    def __init__(self, region: str) -> None:
        self._region = region
        self._entries: set[str] = set()

    def match(self, address: str | None) -> str | None:
        """Return the entry that blocks a caller, if any. None stands for a withheld number."""
        candidates = [address.lower() if address else WITHHELD]
        number = sip[1] if (sip := _SIP.fullmatch(candidates[0])) else candidates[0]
        if not is_e164(number) and number.lstrip("+").isdecimal():
            with suppress(ValueError):  # A SIP trunk may leave out the plus or the country.
                number = self._whole_number(number)
        if is_e164(number):
            candidates += number, *(f"{number[:end]}*" for end in range(2, len(number) + 1))
        return next((entry for entry in candidates if entry in self._entries), None)

    def add(self, text: str) -> None:
        """Add one entry, or raise `ValueError`."""
        self._entries.add(self._entry(text))

    def add_file(self, path: Path, language: str) -> list[str]:
        """Add a file's entries, and return warnings. This blocks, and raises `SheetError`."""
        own = Blocklist(self._region)
        grids = read_grids(path, language=language)
        warnings = [warning for grid in grids for warning in own._add_grid(grid)]
        self._entries |= own._entries
        return warnings if own._entries else ["it holds no phone numbers, so it blocks nobody"]

    def _add_grid(self, grid: Grid) -> Iterator[str]:
        rows = [
            (line, [_COMMENT.sub("", cell) for cell in row])
            for line, row in zip(grid.lines, grid.rows, strict=True)
            if not _COMMENT.match(row[0])
        ]
        found = [[self._entries_in(cell) for cell in row] for _, row in rows]
        first = next((index for index, row in enumerate(found) if any(row)), len(rows))
        columns = {index for row in found for index, entries in enumerate(row) if entries} or {0}
        if len(columns) > 1 and first and len(headings := rows[first - 1][1]) > max(columns):
            columns = _blocked_columns(headings, columns)
        for index, (line, row) in enumerate(rows):
            cells = [(row[at], found[index][at]) for at in columns if at < len(row)]
            entries = [entry for _, entries in cells for entry in entries]
            self._entries.update(entries)
            for cell in () if entries else (cell for cell, _ in cells if cell):
                if _MEANT_AS_NUMBER.fullmatch(_PUNCTUATION.sub("", cell)):
                    raise SheetError(f'On line {line}, "{cell}" is not a whole phone number.')
                if index > first:
                    yield f"line {line} has no phone number, and was left out"

    def _entries_in(self, cell: str) -> list[str]:
        """Return the numbers to block in a cell, which may have a name or a note beside them."""
        with suppress(ValueError):
            return [self._entry(cell)]
        entries = []
        for number in _NUMBER_IN_TEXT.findall(cell):
            with suppress(ValueError):
                read = self._entry if number.endswith("*") else self._whole_number
                entries.append(read(number))
        return entries

    def _entry(self, text: str) -> str:
        text = text.strip().lower()
        if text == WITHHELD or _SIP.fullmatch(text):
            return text
        with suppress(ValueError):
            return self._whole_number(text)
        if _PREFIX.fullmatch(digits := _PUNCTUATION.sub("", text)):
            return f"{digits.removesuffix('*')}*"
        raise ValueError(
            f'"{text}" should be a whole phone number, a prefix with its country code such as'
            f" +1900*, {WITHHELD}, or a .txt, .csv or .xlsx file"
        )

    def _whole_number(self, text: str) -> str:
        digits = _PUNCTUATION.sub("", text)
        if not digits.removeprefix("+").isdecimal():
            raise ValueError("is not a number")
        try:
            return read_phone(digits, self._region)
        except ValueError:
            if len(digits) < 11:
                raise
            if is_e164(digits):  # A forged number need not be one that could exist.
                return digits
            return read_phone(f"+{digits}", self._region)  # Spreadsheets drop the plus.


def _blocked_columns(headings: list[str], columns: set[int]) -> set[int]:
    """Choose among several columns of numbers, since one may hold who reported the call."""
    for pattern in _NUMBER_HEADINGS:
        if named := {column for column in columns if pattern.search(headings[column])}:
            return named
    names = " and ".join(f'"{headings[column]}"' for column in sorted(columns))
    raise SheetError(f'{names} hold phone numbers. Put "Blocked" in the heading of the right one.')
