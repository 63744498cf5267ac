"""This module finds a table's row by its key, in the same time however many rows there are."""

import re
from collections import defaultdict
from itertools import dropwhile

from offhook.skill.fields import spoken_as_digits
from offhook.skill.sheets import Row, Sheet, SheetError
from offhook_skills.lookup.options import LookupConfig

_PUNCTUATION = re.compile(r"[\W_]+")
_MOST_NAMED = 5
_LABELS = ("number", "apartment", "apt")


def loose(key: str) -> str:
    """Spell a key as it might be heard: "4-B" and "4 b" are both 4B. Leading zeros stay."""
    return _PUNCTUATION.sub("", key).casefold()


class RowIndex:
    """This holds a table's rows by their keys. A wrong column raises `SheetError`."""

    def __init__(self, sheet: Sheet, config: LookupConfig) -> None:
        def heading(column: str) -> str:
            return sheet.columns[sheet.index(column)]

        verify = config.verify
        self._columns, self._position = sheet.columns, sheet.index(config.by)
        self.key = heading(config.by)
        self.said = [heading(column) for column in config.say]
        self.pin = heading(verify.column) if verify and verify.column else None
        self.phone = heading(verify.text) if verify and verify.text else None
        if self.pin in (self.key, *self.said):
            raise SheetError(
                f'"{self.pin}" proves who is calling, so it cannot be in "by" or "say".'
            )
        self._rows: dict[str, list[Row]] = defaultdict(list)
        for row in sheet.rows:
            if key := loose(row[self._position]):
                self._rows[key].append(row)
        # Where keys begin with such a word, "Unit 4" and "4" may be different rows.
        labels = {*_LABELS, *_PUNCTUATION.split(self.key.casefold())}
        self._labels = {one for one in labels if not any(k.startswith(one) for k in self._rows)}
        self.warnings = list(sheet.warnings)
        if repeated := self._repeated_keys():
            named = ", ".join(repeated[:_MOST_NAMED]) + ", ..." * (len(repeated) > _MOST_NAMED)
            self.warnings.append(
                f"several rows have the same {self.key}, so none of them is told: {named}"
            )

    def as_heard(self, words: str, language: str) -> str:
        """Spell a key that was passed on as it was said: "unit number four B" is 4b."""
        *leading, last = _PUNCTUATION.sub(" ", spoken_as_digits(words, language)).split() or [""]
        return loose("".join([*dropwhile(self._labels.__contains__, leading), last]))

    def find(self, key: str) -> list[dict[str, str]]:
        """Return the rows with this key. Punctuation counts only where it tells two keys apart."""
        rows = self._rows.get(loose(key), [])
        exact = [row for row in rows if _exact(row[self._position]) == _exact(key)]
        return [dict(zip(self._columns, row, strict=True)) for row in exact or rows]

    def _repeated_keys(self) -> list[str]:
        alike = (
            [row[self._position] for row in rows] for rows in self._rows.values() if len(rows) > 1
        )
        return [keys[0] for keys in alike if len(set(map(_exact, keys))) < len(keys)]


def _exact(key: str) -> str:
    return " ".join(key.casefold().split())
