"""This module finds payment card numbers and US social security numbers in what people say."""

import re
from collections.abc import Iterator

import msgspec

from offhook.telemetry.private_values import BETWEEN_DIGITS, DIGIT_WORDS, PrivateValues

_DIGIT_OF = {word: str(n) for n, words in enumerate(DIGIT_WORDS) for word in words.split("|")}
_WORD = "|".join(_DIGIT_OF)
_GROUP = re.compile(rf"[0-9]+|{_WORD}", re.IGNORECASE)
# A run may cross from one line to the next, as when a caller reads a card out in several turns.
_RUN = re.compile(
    rf"(?<![\w+])(?<!\w-)(?:[0-9]++|{_WORD})(?:{BETWEEN_DIGITS}\n?(?:[0-9]++|{_WORD}))*+(?!-?\w)",
    re.IGNORECASE,
)
_NINE_DIGITS = re.compile(rf"[0-9](?:{BETWEEN_DIGITS}[0-9]){{8}}")
# These are the prefixes and the lengths that the card networks issue.
_CARD = re.compile(
    r"(?:4|5[0-8]|2[2-7]|35|6)[0-9]*(?<=^[0-9]{16})|[46][0-9]{18}|3[47][0-9]{13}|3[0689][0-9]{12}"
)
_SSN = re.compile(r"(?!000|666)[0-9]{3}(?!00)[0-9]{2}(?!0000)[0-9]{4}")
_ASKS_FOR_SSN = re.compile(r"social|(?<![a-z])ssn|s\.s\.n|seguro", re.IGNORECASE)
_LONGEST_CARD = 19
_CONTEXT = 200


def find_numbers(text: str) -> list[str]:
    """Return the digits of each such number in the text, and of its part on each line."""
    found: list[str] = []
    for run in _RUN.finditer(text):
        if len(run[0]) < 9:
            continue
        lines = [_groups(line) for line in run[0].split("\n")]
        groups = [group for line in lines for group in line]
        context = text[max(0, run.start() - _CONTEXT) : run.end() + _CONTEXT // 5]
        asked = _ASKS_FOR_SSN.search(context) is not None
        for number in _numbers_among(groups, asked):
            parts = ("".join(line) for line in lines)
            found += [number, *(part for part in parts if len(part) > 2 and part in number)]
    return found


def without_numbers(encoded: str) -> str:
    """Mask the numbers that encoded JSON holds as digits. This is quick when there are none."""
    if not (_NINE_DIGITS.search(encoded) and (found := find_numbers(encoded.replace("\\n", " ")))):
        return encoded
    numbers = PrivateValues()
    numbers.add(values=found)
    return msgspec.json.encode(numbers.mask(msgspec.json.decode(encoded))).decode()


def _groups(line: str) -> list[str]:
    return [_DIGIT_OF.get(group.casefold(), group) for group in _GROUP.findall(line)]


def _numbers_among(groups: list[str], is_about_ssn: bool) -> Iterator[str]:
    """A card is often followed by its expiry date, so any stretch of whole groups may be one."""
    for start in range(len(groups)):
        digits = ""
        for count, group in enumerate(groups[start : start + _LONGEST_CARD], 1):
            if len(digits := digits + group) > _LONGEST_CARD:
                break
            if _CARD.fullmatch(digits) and _passes_luhn(digits):
                yield digits
            elif _SSN.fullmatch(digits):
                shape = [len(one) for one in groups[start : start + count]]
                if shape == [3, 2, 4] or (is_about_ssn and count == len(groups)):
                    yield digits


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value - 9 * (value > 9) for value in doubled) % 10 == 0
