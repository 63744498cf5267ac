"""Phone numbers, in E.164."""

import re

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, PhoneNumberType

from offhook.skill.fields.spoken import with_digits

LONGEST_SMS = 1_600

_WRITTEN = re.compile(r"[(\s]*\+?[\d\s().,/\u2010-\u2015\u202a-\u202e-]+")
_REPEATS = {"double": 2, "triple": 3}
_NO_TEXTS = (PhoneNumberType.FIXED_LINE, PhoneNumberType.PREMIUM_RATE)


def read_phone(text: str, region: str) -> str:
    """Read a number as it is said or written in the region. A `ValueError` is for the model."""
    words = re.sub(r"\b(?:oh|o)\b", "0", text.lower())
    # "eight hundred five five five" starts with 800, not 805.
    digits = with_digits(re.sub(r"hundred(?! and)", "hundred,", words)).replace("plus", "+")
    digits = re.sub(r"(double|triple) (\d)", lambda m: m[2] * _REPEATS[m[1]], digits)
    if not (number := _parse(digits.replace(",", " ").replace("/", " "), region)):
        raise ValueError(
            "should be a whole phone number with its area code, and its country code if abroad"
        )
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def for_texts(address: str, region: str, *, receiving: bool) -> str | None:
    """The number to use in a text. SIP addresses and withheld numbers have none."""
    number = _parse(address[:64], region)
    if not number or (receiving and phonenumbers.number_type(number) in _NO_TEXTS):
        return None
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def _parse(text: str, region: str) -> PhoneNumber | None:
    # The library would make digits of any letters, as on a keypad.
    if not _WRITTEN.fullmatch(text):
        return None
    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None
    return number if phonenumbers.is_valid_number(number) or _has_the_shape(number) else None


def _has_the_shape(number: PhoneNumber) -> bool:
    """Ranges that are new, or kept for fiction, are not listed as valid."""
    country = phonenumbers.region_code_for_country_code(number.country_code or 0)
    example = phonenumbers.example_number_for_type(country, PhoneNumberType.MOBILE)
    digits = phonenumbers.national_significant_number(number)
    if not example or digits.startswith(("0", "1") if number.country_code == 1 else "0"):
        return False
    return len(digits) == len(phonenumbers.national_significant_number(example))
