"""This module reads phone numbers into the E.164 form, such as +12025550143."""

import re

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, PhoneNumberType

from offhook.skill.fields.languages import LONGEST_SPOKEN, check_length, fold, with_digits

_WRITTEN = re.compile(r"[(\s]*\+?[\d\s().,/\u2010-\u2015\u202a-\u202e-]+")
_EXTENSION = re.compile(r"(.+?)[ ,;]*(?:extension|ext[.=]?|x|poste) ?((?:\d ?){1,7})\.?")
_REPEATS = {"double": 2, "doble": 2, "triple": 3}
_NO_TEXTS = (PhoneNumberType.FIXED_LINE, PhoneNumberType.PREMIUM_RATE)
# North America and Britain keep these ranges for fiction, so people try an agent out with them.
_FICTIONAL = re.compile(r"\+1[2-9]\d\d55501\d\d|\+44(?:7700900|1632960)\d{3}")
# Mexico's mobiles had a 1 after the country code until 2019, and people still give it.
_OLD_MEXICAN_MOBILE = re.compile(r"^\W*\+ ?52\W*1(?=(?:\D*\d){10}\D*$)")


def read_phone(text: str, region: str) -> str:
    """Read a number that an operator wrote, which need only have the shape of the region's."""
    return _in_e164(_whole_number(_as_digits(text, "en"), region))


def read_spoken_phone(text: str, region: str, language: str = "en") -> str:
    """Read a number that a caller gave, which must be in a range that is in use.

    An extension is kept, as in "+12025550143 ext. 12". A `ValueError` is written for the model.
    """
    digits = _as_digits(text, "en")
    if not _is_written(digits):
        digits = _as_digits(text, language)
    extended = _EXTENSION.fullmatch(digits)
    number = _whole_number(extended[1] if extended else digits, region)
    written = _in_e164(number)
    if not (phonenumbers.is_valid_number(number) or _FICTIONAL.fullmatch(written)):
        raise ValueError("is not a number in use; ask for it again, with its area code")
    return f"{written} ext. {extended[2].replace(' ', '')}" if extended else written


def spoken_as_digits(text: str, language: str = "en") -> str:
    """Turn the number words in a code into digits, so that "double oh four B" is "00 4 b"."""
    words = fold(text[:LONGEST_SPOKEN])
    return _number_words_as_digits(_number_words_as_digits(words, "en"), language)


def _is_written(digits: str) -> bool:
    extended = _EXTENSION.fullmatch(digits)
    return bool(_WRITTEN.fullmatch(extended[1] if extended else digits))


def _as_digits(text: str, language: str) -> str:
    check_length(text)
    # In a phone number, "eight hundred five five five" starts with 800, not 805.
    return _number_words_as_digits(re.sub(r"hundred(?! and)", "hundred,", fold(text)), language)


def _number_words_as_digits(words: str, language: str) -> str:
    digits = with_digits(re.sub(r"\b(?:oh|o)\b", "0", words), language)
    digits = re.sub(r"\b(?:plus|mas)\b", "+", digits)
    return re.sub(r"(dou?ble|triple) (\d)", lambda m: m[2] * _REPEATS[m[1]], digits)


def _whole_number(digits: str, region: str) -> PhoneNumber:
    if not (number := _parse(digits.replace(",", " ").replace("/", " "), region)):
        raise ValueError(
            "should be a whole phone number with its area code, and its country code if abroad"
        )
    return number


def _in_e164(number: PhoneNumber) -> str:
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def for_texts(address: str, region: str, *, receiving: bool) -> str | None:
    """Give the number to use in a text. SIP addresses and withheld numbers have none."""
    number = _parse(address[:64], region)
    if not number or (receiving and phonenumbers.number_type(number) in _NO_TEXTS):
        return None
    return _in_e164(number)


def _parse(text: str, region: str) -> PhoneNumber | None:
    # The library would make digits of any letters, as on a keypad.
    if not _WRITTEN.fullmatch(text):
        return None
    try:
        number = phonenumbers.parse(_OLD_MEXICAN_MOBILE.sub("+52", text), region)
    except phonenumbers.NumberParseException:
        return None
    return number if phonenumbers.is_valid_number(number) or _has_the_shape(number) else None


def _has_the_shape(number: PhoneNumber) -> bool:
    """Say whether a number is as long as its country's are.

    Ranges that are new, or kept for fiction, are not listed as valid.
    """
    country = phonenumbers.region_code_for_country_code(number.country_code or 0)
    example = phonenumbers.example_number_for_type(country, PhoneNumberType.MOBILE)
    digits = phonenumbers.national_significant_number(number)
    if not example or digits.startswith(("0", "1") if number.country_code == 1 else "0"):
        return False
    return len(digits) == len(phonenumbers.national_significant_number(example))
