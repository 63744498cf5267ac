"""This module turns a call's text into the words that are indexed, and a search into terms.

Both sides lose their case, accents and punctuation here, so the databases compare plain words
and give the same answers.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache

Spelling = tuple[str, ...]
"""A call has a spelling if it has each of these words, or a word that starts so."""
Term = list[Spelling]
"""A call has a term if it has any one of these spellings."""

LONGEST_WORD = 40
MOST_TERMS = 12

_WITHOUT_DECOMPOSITION = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i"}
    | dict.fromkeys("\u02bb\u02bc", "'")
    | dict.fromkeys([*map(chr, range(0x2010, 0x2016)), "\u2212"], "-")
)
# Thai, Japanese and Chinese put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_PUNCTUATION = re.compile(r"[\W_]+")
# This is a number of seven digits or more, however it is spaced.
_NUMBER = re.compile(r"[0-9](?<![a-z0-9].)(?:[ ()./-]{0,3}[0-9]){6,19}(?![a-z0-9]|-[a-z])")
_SHORTEST_ENDING = 4
_NATIONAL_DIGITS = 10


def words_in(text: str) -> set[str]:
    """Return the words that a text is found by.

    `O'Brien` gives `o`, `brien` and `obrien`. A long number gives each of its endings.
    """
    text = _fold(text)
    words: set[str] = set()
    for chunk in set(text.split()):
        pieces = [chunk] if chunk.isalnum() else _PUNCTUATION.split(chunk)
        words.update(pieces)
        words.add("".join(pieces))
    for number in _NUMBER.findall(text):
        digits = _PUNCTUATION.sub("", number)
        words.update(digits[start:] for start in range(len(digits) - _SHORTEST_ENDING + 1))
    return {word[:LONGEST_WORD] for word in words if word}


def terms_in(search: str) -> list[Term]:
    """Return the terms that a call must all have."""
    text = " ".join(_fold(search).split())
    terms = [_number_term(number) for number in _NUMBER.findall(text)]
    terms += _word_terms(_NUMBER.sub(" ", text))
    return terms[:MOST_TERMS]


def is_prefix(word: str) -> bool:
    """Say whether a search word also finds the words that start with it.

    A single character stands only for itself, since nearly every call has a word with it.
    """
    return len(word) > 1


def has_terms(text: str, terms: list[Term]) -> bool:
    """Give the answer that the index would give for this text."""
    spaced = f" {' '.join(words_in(text))} "
    return _holds(terms, lambda word: (f" {word}" if is_prefix(word) else f" {word} ") in spaced)


def may_have_terms(text: str, terms: list[Term]) -> bool:
    """Rule most texts out, in a fraction of the time that `has_terms` takes."""
    squeezed = _fold(text).encode().translate(None, _ascii_punctuation()).decode()
    if not squeezed.isascii():
        squeezed = _PUNCTUATION.sub("", squeezed)
    return _holds(terms, squeezed.__contains__)


def _holds(terms: list[Term], has_word: Callable[[str], bool]) -> bool:
    return all(any(all(map(has_word, spelling)) for spelling in term) for term in terms)


def _number_term(number: str) -> Term:
    """Return the spellings under which a number may be stored.

    A stored number has no zeros for dialling out, and one that was said has no country.
    """
    digits = _PUNCTUATION.sub("", number)
    spellings = {digits, re.sub("^00?", "", digits), digits[-_NATIONAL_DIGITS:]}
    return [(spelling,) for spelling in sorted(spellings)]


def _word_terms(text: str) -> Iterator[Term]:
    for chunk in dict.fromkeys(text.split()):
        pieces = [piece[:LONGEST_WORD] for piece in _PUNCTUATION.split(chunk) if piece]
        if pieces:
            yield sorted({("".join(pieces)[:LONGEST_WORD],), tuple(pieces[:MOST_TERMS])})


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return _NOT_ASCII.sub(lambda found: _plain(found[0]), decomposed)


@cache
def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] == "M" or category in ("Cf", "Cs"):  # These are accents and invisible marks.
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if re.fullmatch(f"[{_UNSPACED}]", character):
        return f" {character} "
    return character.translate(_WITHOUT_DECOMPOSITION)


@cache
def _ascii_punctuation() -> bytes:
    return bytes(code for code in range(128) if not chr(code).isalnum())
