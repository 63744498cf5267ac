"""This module finds a table's row by its key, in the same time however many rows there are."""

import re
from collections import defaultdict

from offhook.skill.sheets import Row, Sheet, SheetError
from offhook_skills.lookup.options import LookupConfig

_PUNCTUATION = re.compile(r"[\W_]+")
_MOST_NAMED = 5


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
        heading_first = loose(self.key)
        self._keys_repeat_heading = any(key.startswith(heading_first) for key in self._rows)
        self.warnings = list(sheet.warnings)
        if repeated := self._repeated_keys():
            named = ", ".join(repeated[:_MOST_NAMED]) + ", ..." * (len(repeated) > _MOST_NAMED)
            self.warnings.append(
                f"several rows have the same {self.key}, so none of them is told: {named}"
            )

    def without_heading(self, key: str) -> str:
        """Turn "unit 4B" into "4B", unless the table's own keys may begin with their heading."""
        if self._keys_repeat_heading:
            return key
        return re.sub(rf"(?i)^{re.escape(self.key)}[\s#:]+(?=\w)", "", key)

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
