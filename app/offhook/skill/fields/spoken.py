"""Reads numbers, answers and addresses as people say them. A `ValueError` is for the model."""

import math
import re

from text_to_num import alpha2digit  # type: ignore[import-untyped]

_YES = {"yes", "y", "yeah", "yep", "yup", "sure", "ok", "okay", "correct", "true", "on", "1"}
_YES |= {"right", "that's right", "that's correct", "of course", "absolutely"}
_NO = {"no", "n", "nope", "nah", "false", "off", "0"}
_NUMBER = re.compile(
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?", re.ASCII
)
_SYMBOLS = {
    "at": "@",
    "dot": ".",
    "period": ".",
    "fullstop": ".",
    "underscore": "_",
    "dash": "-",
    "hyphen": "-",
    "plus": "+",
    "apostrophe": "'",
}
_LEAD_IN = re.compile(r"^(?:mailto:|(?:it['\u2019]s|[a-z' -]{1,40} is:?) (?!at |dot |@))")
_TWO_WORDS = re.compile(
    r"(?<=\bat) (?:sign|symbol)\b|(?<=\bfull) (?=stop\b)|(?<=\bunder) (?=score\b)"
)
_SPELT_OUT = re.compile(r"(?<!\S)\w(?:-\w){2,}(?!\S)")
# Words about the address, which are no part of it: before it, inside it, or after its ending.
_REMARKS = re.compile(
    r"^(?:um|uh|er|so|yes|yeah|sure|ok|okay|my|use|e-?mail) (?![@.])"
    r"|\b(?:as in|double|capital|lowercase|uppercase|spaces?|word) (?![@.])|\. ?\w\w+ [^.@]*$"
)
_EMAIL = re.compile(r"[\w'+%&=-]+(?:\.[\w'+%&=-]+)*@(?:[^\W_]+(?:-+[^\W_]+)*\.)+[^\W\d_][\w-]+")
_LONGEST_EMAIL = 254


def with_digits(text: str) -> str:
    """The text in lower case, with English number words as digits."""
    return str(alpha2digit(re.sub(r"\ba (?=hundred|thousand)", "one ", text.lower()), "en", 0))


def read_yes_no(text: str) -> bool:
    answer = re.sub(r"[,.!]| please| thanks| thank you", "", text.lower())
    if answer not in _YES | _NO:
        raise ValueError("should be yes or no")
    return answer in _YES


def read_number(text: str) -> int | float:
    digits = text
    if not _NUMBER.fullmatch(digits):
        digits = re.sub("^(?:minus|negative) ", "-", with_digits(text)).removesuffix(".")
    if not _NUMBER.fullmatch(digits):
        raise ValueError("should be a number in digits, such as 1200 or 2.5, with no unit")
    digits = digits.replace(",", "")
    number = float(digits)
    if not math.isfinite(number):
        raise ValueError("is too large")
    if digits.lstrip("+-").isdigit():
        return int(digits)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def read_email(text: str) -> str:
    words = _LEAD_IN.sub("", " ".join(text.lower().strip("<>").rstrip(".,").split()))
    address = _spelling(words) if " " in words else words
    if len(address) > _LONGEST_EMAIL or not _EMAIL.fullmatch(address):
        raise ValueError("should be a whole email address, such as ann@example.com")
    return address


def _spelling(spoken: str) -> str:
    spoken = _TWO_WORDS.sub("", spoken.replace(", ", " "))
    spoken = _SPELT_OUT.sub(lambda letters: letters[0].replace("-", " "), spoken)
    words = [_SYMBOLS.get(word, word) for word in spoken.split()]
    if (
        with_digits(spoken) != spoken  # "ann two" may be ann2 or anntwo.
        or _REMARKS.search(" ".join(words))
        or any(map(_EMAIL.fullmatch, words))
    ):
        raise ValueError("could be spelt more than one way; give it exactly as it is written")
    return "".join(words)
