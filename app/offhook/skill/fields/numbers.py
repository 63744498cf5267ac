"""This module reads a number, in digits or in words. Its `ValueError` is written for the model."""

import math
import re
from decimal import Decimal

from offhook.skill.fields.languages import base_language, check_length, fold, with_digits

_WITH_POINT = re.compile(
    r"(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,4})?", re.ASCII
)
_WITH_COMMA = re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?", re.ASCII)
_SPACED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?: \d{3})+(?:[.,]\d+)?", re.ASCII)
_SIGN = re.compile(r"(-|(?:minus|negative|menos|moins) )|\+?")
_SCALES = {
    "en": {"dozen": 12, "hundred": 100, "thousand": 1_000, "million": 10**6},
    "es": {"docena": 12, "mil": 1_000, "millon": 10**6, "millones": 10**6},
    "fr": {"douzaine": 12, "mille": 1_000, "million": 10**6},
}
_AND = {"en": "and", "es": "y", "fr": "et"}
_FRACTIONS = {
    "en": {"(?:a |one )?half(?: a)?": "0.5", "(?:a|one) quarter": "0.25", "three quarters": "0.75"},
    "es": {"medi[oa]": "0.5", "(?:un )?cuarto": "0.25", "tres cuartos": "0.75"},
    "fr": {"(?:une? )?demie?": "0.5", "(?:un )?quart": "0.25", "trois quarts": "0.75"},
}


def read_number(text: str, language: str = "en") -> int | float:
    """Read a number such as "1,200", "two and a half" or "5 thousand"."""
    check_length(text)
    # Folding would make 5² into 52, and 1½ into 11/2.
    if any(character.isnumeric() and not character.isascii() for character in text):
        raise _unreadable()
    words, code = (
        re.sub(r"(?<=[a-z])-(?=[a-z])|\.$", " ", fold(text)).strip(),
        base_language(language),
    )
    sign = _SIGN.match(words)
    assert sign
    words = words[sign.end() :]
    for spoken_in in dict.fromkeys((code, "en")):
        if (size := _scaled(words, spoken_in)) is not None:
            return _as_json_number(size.copy_negate() if sign[1] else size)
    raise _unreadable()


def _unreadable() -> ValueError:
    return ValueError("should be a number in digits, such as 1200 or 2.5, with no unit")


def _scaled(words: str, code: str) -> Decimal | None:
    """Read a number that may end in a word such as "thousand" or "dozen"."""
    if (number := _mixed(words, code)) is not None:
        return number
    count, _, unit = words.rpartition(" ")
    scales = _SCALES.get(code, {})
    scale = scales.get(unit) or scales.get(unit.removesuffix("s"))
    number = Decimal(1) if count == "a" else _mixed(count, code)
    return number * scale if scale and number and number < 1_000 else None


def _mixed(words: str, code: str) -> Decimal | None:
    """Read a number that may end in a fraction."""
    for pattern, fraction in _FRACTIONS.get(code, {}).items():
        if found := re.fullmatch(rf"(?:(.+) {_AND[code]} )?{pattern}", words):
            whole = with_digits(found[1] or "0", code)
            # "A million and a half" is not a million plus 0.5.
            return int(whole) + Decimal(fraction) if re.fullmatch("[0-9]{1,2}", whole) else None
    if code != "en" and _SPACED_THOUSANDS.fullmatch(words):
        words = words.replace(" ", "")
    return _figures(with_digits(words, code), code)


def _figures(digits: str, code: str) -> Decimal | None:
    """Read a number that is written in digits.

    Outside English, a point and a comma may each mark either thousands or decimals.
    """
    readings = set()
    if _WITH_POINT.fullmatch(digits):
        readings.add(Decimal(digits.replace(",", "")))
    if code != "en" and _WITH_COMMA.fullmatch(digits):
        readings.add(Decimal(digits.replace(".", "").replace(",", ".")))
    if len(readings) > 1:
        small, large = (f"{reading.normalize():f}" for reading in sorted(readings))
        raise ValueError(f"could be {small} or {large}; give it as a JSON number, not as text")
    return readings.pop() if readings else None


def _as_json_number(number: Decimal) -> int | float:
    if not math.isfinite(float(number)):
        raise ValueError("is too large")
    return int(number) if number == number.to_integral_value() else float(number)
