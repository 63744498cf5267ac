"""This module finds payment card numbers and US social security numbers in what people say."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import combinations

import msgspec

from offhook.telemetry.card_details import Utterance, find_card_details, names_a_code
from offhook.telemetry.private_values import BETWEEN_DIGITS, DIGIT_WORDS, MASK, PrivateValues

_DIGIT_OF = {word: str(n) for n, words in enumerate(DIGIT_WORDS) for word in words.split("|")}
_WORD = "|".join(_DIGIT_OF)
_GROUP = re.compile(rf"[0-9]+|{_WORD}", re.IGNORECASE)
# A group ends where its word does, so "10am" after a card is no part of it.
_WHOLE_GROUP = rf"(?:[0-9]++|{_WORD})(?!\w)"
# A run may cross from one line to the next, as when a caller reads a card out in several turns.
_RUN = re.compile(
    rf"(?<![\w+])(?<!\w-){_WHOLE_GROUP}(?:{BETWEEN_DIGITS}\n?{_WHOLE_GROUP})*+(-\w)?",
    re.IGNORECASE,
)
# This turns each digit into 0, each letter into lower case, and all else into a space.
_SIMPLIFIED = bytes(
    ord("0" if sign.isdigit() else sign.lower() if sign.isalpha() else " ")
    for sign in map(chr, range(128))
).ljust(256)
# This is far quicker than `_RUN`, which then need look only where this has found enough digits.
_ENOUGH_DIGITS = re.compile(rf" (?=[0zotfsen])(?:(?:0|{_WORD}) *+){{9,}}+".encode())
# One in ten runs of 16 digits passes a card's check, so what is plainly something else is left out.
_DECIMAL = re.compile(r"(?<![0-9.])[0-9]{1,3}\.[0-9]{2,}+(?!\.[0-9])")
_PHONE = re.compile(
    r"(?<![0-9])(?:[0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}|[0-9]{10})(?![0-9])"
    rf"|^(?:(?:[0-9]|{_WORD}){BETWEEN_DIGITS}){{10}}$",
    re.IGNORECASE | re.MULTILINE,
)
_ASKS_FOR_A_CARD = re.compile(
    r"card|visa|amex|american express|credit|debit|expir|tarjeta|carte|karte", re.IGNORECASE
)
_ASKS_FOR_PAYMENT = re.compile(
    r"(?:credit|debit|master) ?card|visa|amex|american express", re.IGNORECASE
)
# These are the prefixes and the lengths that the card networks issue.
_CARD = re.compile(
    r"(?:4|5[0-8]|2[2-7]|35|6)[0-9]*(?<=^[0-9]{16})|[46][0-9]{18}|3[47][0-9]{13}|3[0689][0-9]{12}"
)
_SSN = re.compile(r"(?!000|666)[0-9]{3}(?!00)[0-9]{2}(?!0000)[0-9]{4}")
_ASKS_FOR_SSN = re.compile(r"social(?! media)|(?<![a-z])ssn|s\.s\.n|seguro", re.IGNORECASE)
_SHORTEST_CARD, _LONGEST_CARD = 14, 19
_CONTEXT = 200
_MANY_LINES = 200
_MOST_SOUGHT = 50
_SHORTEST_RUN = 9


def find_numbers(text: str, conversation: str = "") -> list[str]:
    """Return the digits of each such number in the text, and of its part on each line.

    If the text is only one side of a `conversation`, that tells whether a card was asked for.
    """
    found: list[str] = []
    for run in _long_runs(text):
        context = text[max(0, run.start() - _CONTEXT) : run.end() + _CONTEXT // 5]
        stretches = _DECIMAL.sub("|", run[0])
        if _PHONE.search(stretches) and not _ASKS_FOR_A_CARD.search(conversation or context):
            stretches = _PHONE.sub("|", stretches)
        for stretch in stretches.split("|"):
            lines = [_groups(line) for line in stretch.split("\n")]
            groups = [group for line in lines for group in line]
            if sum(map(len, groups)) < 9:
                continue
            numbers = list(_numbers_among(groups, _ASKS_FOR_SSN.search(context) is not None))
            # A card with one digit misheard fails its check, and is still easy to put right.
            is_card_shaped = not numbers and _CARD.fullmatch(whole := "".join(groups))
            if is_card_shaped and _ASKS_FOR_PAYMENT.search(context):
                numbers = [whole]
            parts = {"".join(line): None for line in lines}
            for number in numbers:
                found += [number, *_parts_within(number, parts)]
    return found


def _parts_within(number: str, parts: Collection[str]) -> list[str]:
    """List the lines of digits that a number holds, in a time that does not grow with the text."""
    if len(parts) > _MANY_LINES:
        pieces = (number[start:end] for start, end in combinations(range(len(number) + 1), 2))
        parts = [piece for piece in pieces if piece in parts]
    return [part for part in parts if len(part) > 2 and part in number]


def with_card_details(numbers: list[str], passages: Sequence[Utterance]) -> list[str]:
    """Add to the numbers that the passages hold the expiry dates and security codes of cards."""
    has_a_card = any(len(number) >= _SHORTEST_CARD for number in numbers)
    if not (has_a_card or names_a_code(" ".join(passage.text for passage in passages))):
        return numbers
    cards = _private(numbers if has_a_card else [])
    masked = (passage._replace(text=cards.mask_text(passage.text)) for passage in passages)
    return [*numbers, *find_card_details(masked)]


def may_have_digits(text: str) -> bool:
    """Say, quickly, whether the text has enough digits in a row for such a number."""
    return b"000000000" in text.encode("ascii", "ignore").translate(_SIMPLIFIED, b" ,./-")


def mask_numbers(text: str) -> str:
    """Mask the numbers in plain text."""
    return _private(with_card_details(find_numbers(text), [Utterance(text)])).mask_text(text)


def without_numbers(encoded: str) -> str:
    """Mask the numbers that encoded JSON holds as digits. This is quick when there are none."""
    if not may_have_digits(encoded):
        return encoded
    text = encoded.replace("\\n", " ")
    if not (found := find_numbers(text)):
        return encoded
    numbers = _private(with_card_details(found, [Utterance(text)]))
    return msgspec.json.encode(numbers.mask(msgspec.json.decode(encoded))).decode()


class _LongList(PrivateValues):
    """This masks every long run of digits, since seeking so many numbers one by one takes minutes.

    Short values, such as security codes, are still sought, unless they are too many as well.
    """

    def mask_text(self, text: str) -> str:
        edges = [0, *(edge for run in _long_runs(text) for edge in run.span()), len(text)]
        kept = MASK.join(
            text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)
        )
        return self._short_values.mask_text(kept)

    @cached_property
    def _short_values(self) -> PrivateValues:
        short = [value for value in self.values if len(value) < _SHORTEST_RUN]
        return _private(short if len(short) <= _MOST_SOUGHT else [])


def _private(numbers: list[str]) -> PrivateValues:
    private = _LongList() if len(set(numbers)) > _MOST_SOUGHT else PrivateValues()
    private.add(values=numbers)
    return private


def _long_runs(text: str) -> Iterator[re.Match[str]]:
    """Yield the runs of digits, written or spelt, that may be long enough for such a number."""
    simplified = b" " + text.encode("ascii", "replace").translate(_SIMPLIFIED)
    for place in _ENOUGH_DIGITS.finditer(simplified):
        for run in _RUN.finditer(text, place.start(), place.end() + 1):
            if not run[1]:  # With a hyphen and a letter after it, it is a piece of an id.
                yield run


def _groups(line: str) -> list[str]:
    return [_DIGIT_OF.get(group.casefold(), group) for group in _GROUP.findall(line)]


def _numbers_among(groups: list[str], is_about_ssn: bool) -> Iterator[str]:
    """Yield the card and Social Security numbers among groups of digits.

    A card is often followed by its expiry date, so any stretch of whole groups may be one.
    """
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
