"""This module finds any of very many numbers in a text, in one pass over it.

A pattern that lists each number would be tried number by number at each place in the text.
"""

import re
from collections.abc import Iterable, Iterator

from offhook.telemetry.spoken_dates import MONTHS, TWO_DIGIT_WORDS

DIGIT_WORDS = ("zero|oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
BETWEEN_DIGITS = r"[ ,./\u00a0\u202f\u2010-\u2014-]{0,3}"
DIGIT_OF = {word: str(n) for n, words in enumerate(DIGIT_WORDS) for word in words.split("|")}

_GROUP = r"[0-9]+|[^\W0-9_]+"
_GAP = rf"{BETWEEN_DIGITS}|[ ,.'/-]{{1,3}}|\s+"
_OTHER_WORD = rf"{TWO_DIGIT_WORDS}|(?:{MONTHS})[a-z]{{0,6}}|double|triple|slash|of"
_LONGEST = 120


class NumberIndex:
    """This holds those of some values that are numbers, such as 4111 1111 or "may twenty six"."""

    def __init__(self, values: Iterable[str]) -> None:
        self._group, self._gap = re.compile(_GROUP), re.compile(_GAP)
        self._values: dict[str, list[str]] = {}
        self._words: set[str] = set()
        other_word = re.compile(_OTHER_WORD)
        for value in values:
            groups = list(map(_plain, self._group.findall(value)))
            words = {group for group in groups if not group.isdecimal()}
            if (
                0 < len(key := "".join(groups)) <= _LONGEST
                and all(map(other_word.fullmatch, words))
                and all(map(self._gap.fullmatch, self._group.split(value)))
            ):
                self._values.setdefault(key, []).append(value)
                self._words |= words
        self._longest = max(map(len, self._values), default=0)

    @property
    def values(self) -> set[str]:
        return {value for alike in self._values.values() for value in alike}

    def find(self, text: str) -> Iterator[tuple[int, int, list[str]]]:
        """Yield the start and the end of each number in the text, and the values that it is."""
        begun: list[tuple[int, str]] = []  # This has where each stretch starts, and what it holds.
        end = 0
        for found in self._group.finditer(text):
            group = _plain(found[0])
            if not (group.isdecimal() or group in self._words):
                begun = []
                continue
            if not (begun and self._gap.fullmatch(text, end, found.start())):
                begun = []
            end, room = found.end(), self._longest - len(group)
            begun.append((found.start(), ""))
            begun = [(start, key + group) for start, key in begun if len(key) <= room]
            for start, key in begun:
                if key in self._values:
                    yield start, end, self._values[key]


def _plain(group: str) -> str:
    group = group.casefold()
    return DIGIT_OF.get(group, group)
