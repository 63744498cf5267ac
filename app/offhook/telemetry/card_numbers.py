"""This module finds payment card numbers and US social security numbers in what people say."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

import msgspec

from offhook.telemetry.card_details import Utterance, find_card_details, names_a_code
from offhook.telemetry.number_index import BETWEEN_DIGITS, DIGIT_OF
from offhook.telemetry.private_values import PrivateValues

_WORD = "|".join(DIGIT_OF)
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
_MANY_DETAILS = 50


def find_numbers(text: str, conversation: str = "") -> list[str]:
    """Return the digits of each such number in the text, and of its part on each line.

    If the text is only one side of a `conversation`, that tells whether a card was asked for.
    """
    found: list[str] = []
    is_asked_for = None
    for run in _long_runs(text):
        context = text[max(0, run.start() - _CONTEXT) : run.end() + _CONTEXT // 5]
        stretches = _DECIMAL.sub("|", run[0])
        if _PHONE.search(stretches):
            if is_asked_for is None or not conversation:
                is_asked_for = bool(_ASKS_FOR_A_CARD.search(conversation or context))
            if not is_asked_for:
                stretches = _PHONE.sub("|", stretches)
        is_about_ssn = bool(_ASKS_FOR_SSN.search(context))
        is_about_payment = bool(_ASKS_FOR_PAYMENT.search(context))
        for stretch in stretches.split("|"):
            lines = [_groups(line) for line in stretch.split("\n")]
            groups = [group for line in lines for group in line]
            if sum(map(len, groups)) < 9:
                continue
            numbers = list(_numbers_among(groups, is_about_ssn))
            # A card with one digit misheard fails its check, and is still easy to put right.
            is_card_shaped = not numbers and _CARD.fullmatch(whole := "".join(groups))
            if is_card_shaped and is_about_payment:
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
    details = list(find_card_details(masked))
    if len(set(details)) > _MANY_DETAILS:
        # These are a list, and not speech. As a date, each would be sought in all of its wordings.
        details = [one.replace("-", " ") if one[-1].isdecimal() else one for one in details]
    return [*numbers, *details]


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


def _private(numbers: list[str]) -> PrivateValues:
    private = PrivateValues()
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
    return [DIGIT_OF.get(group.casefold(), group) for group in _GROUP.findall(line)]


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
