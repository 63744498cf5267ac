"""This module finds a payment card's expiry date and security code in a conversation.

They look like any other short number, so only the words around them can tell.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from offhook.telemetry.number_index import BETWEEN_DIGITS, DIGIT_WORDS
from offhook.telemetry.private_values import MASK
from offhook.telemetry.spoken_dates import MONTHS, TWO_DIGIT_WORDS

_ONE_DIGIT = "|".join([*DIGIT_WORDS, "double", "triple"])
_MONTH = rf"(?:{MONTHS})[a-z]{{0,6}}[ ,.'/-]{{1,3}}(?:of )?"
_PART = rf"(?:[0-9]++|{TWO_DIGIT_WORDS}|{_ONE_DIGIT})\b"
# A price, a time of day and a piece of a reference are passed over.
_NUMBER = (
    rf"(?<![\w$:.+-])(?:{_MONTH})?{_PART}(?:(?: slash | of |{BETWEEN_DIGITS}){_PART}){{0,30}}+"
    r"(?![:-]\w| dollars| [ap]\.?m\b)"
)
_PRICE = r"[0-9]{1,9}\.[0-9]{2}\b(?!\.[0-9])"
_CODE = (
    r"(?<![a-z])(?:cv[vc]2?|csc)(?![a-z])|(?:security|verification|card|digit)[ _-]?code"
    r"|(?:code|digits|numbers?) (?:on|from) the (?:back|front)"
)
_EXPIRY = r"expir\w*|(?<![a-z])exp(?![a-z])|(?:valid|good) (?:thru|through|until)"
_TOKEN = (
    rf"(?P<card>{re.escape(MASK)})|(?P<code>{_CODE})|(?P<expiry>{_EXPIRY})"
    rf"|{_PRICE}|(?P<number>{_NUMBER})"
)
_ABOUT_THE_CARD = rf"{re.escape(MASK)}|card|cv[vc]"
_SENTENCE_END = r"(?<=[.?!])(?<!exp\.)\s+(?![0-9])"
_INVITES_AN_ANSWER = r"\?|\b(?:please|need|tell|read|give)\b|(?:\bis\W*|[^.!])$"
_ASKS_AGAIN = r"\b(?:again|repeat|ready|find|back|front)\b"
_PHONE = r"[0-9]{3}\D?[0-9]{3}\D?[0-9]{4}"
_WITHIN_PASSAGES = 8
_FEWEST_DIGITS, _MOST_IN_ONE_DETAIL, _MOST_DIGITS = 3, 6, 14


class Utterance(NamedTuple):
    """This is a turn of a conversation, or another text about it."""

    text: str
    is_the_callers: bool = False


def names_a_code(text: str) -> bool:
    """Say, quickly, whether the text speaks of a card's security code."""
    text = text.lower()
    return "cvv" in text or "cvc" in text or ("security code" in text and "card" in text)


def find_card_details(passages: Iterable[Utterance]) -> Iterator[str]:
    """Yield the expiry dates and security codes as they are written.

    The card's own number must be masked in the passages already.
    """
    awaited: list[str] = []
    since_the_card = _WITHIN_PASSAGES
    for text, is_the_callers in passages:
        text = text.lower()
        since_the_card = 0 if re.search(_ABOUT_THE_CARD, text) else since_the_card + 1
        if since_the_card > _WITHIN_PASSAGES:
            awaited = []
            continue
        if not is_the_callers and "?" in text and not re.search(_ASKS_AGAIN, text):
            awaited = []
        for sentence in re.split(_SENTENCE_END, text):
            named = list(awaited) if is_the_callers else []
            found = list(_details_in(sentence, named))
            yield from found
            if re.search(_INVITES_AN_ANSWER, sentence):
                awaited = named if is_the_callers or named else awaited
            elif found and is_the_callers:
                awaited = [kind for kind in awaited if kind in named]


def _details_in(sentence: str, named: list[str]) -> Iterator[str]:
    """Yield each number that is due after a detail's name, or that runs on from the card's own.

    `named` holds the details that have been named and not yet given, and is kept up to date.
    """
    card_ends = None
    for token in re.finditer(_TOKEN, sentence):
        if token.lastgroup == "card":
            card_ends = token.end()
        elif token.lastgroup in ("code", "expiry") and token.lastgroup not in named:
            named.append(token.lastgroup)
        elif token.lastgroup == "number":
            is_due = named or (card_ends is not None and _runs_on(token, card_ends))
            if is_due and (digits := _count_digits(token[0])):
                yield token[0]
                card_ends = token.end()
                del named[: 1 if digits <= _MOST_IN_ONE_DETAIL else 2]


def _runs_on(number: re.Match[str], card_ends: int) -> bool:
    """Say whether a number follows straight on, and is no house number or quantity of something."""
    sentence = number.string
    counts_something = number[0].isdigit() and re.compile(" (?!and )[a-z]").match(
        sentence, number.end()
    )
    gap = re.compile(r"\W{0,5}(?:and )?").fullmatch(sentence, card_ends, number.start())
    return bool(gap and not counts_something)


def _count_digits(number: str) -> int:
    """Return about how many digits a number has, or 0 if it cannot be such a detail."""
    digits = len(re.findall(rf"[0-9]|\b(?:{_ONE_DIGIT})\b", number))
    digits += 2 * len(re.findall(rf"\b(?:{TWO_DIGIT_WORDS})\b|^{_MONTH}", number))
    is_possible = _FEWEST_DIGITS <= digits <= _MOST_DIGITS and not re.fullmatch(_PHONE, number)
    return digits if is_possible else 0
