"""This module decides what can be dialled. Anything else is never sent to the platform."""

import re

from phonenumbers import PhoneNumberType, number_type, parse

from offhook.skill.fields import is_e164, read_phone

_SIP = re.compile(r"sips?:[^\s{}@]+@[^\s{}@]+|sips?:[\w.-]+(?::[0-9]+)?", re.I)
_PLAIN_SIP = re.compile(r"sips?:[\w.+-]{1,128}@[a-z0-9.-]{1,253}(?::[0-9]{1,5})?", re.I | re.A)
_RESOURCE = re.compile(r"/(?:public|private)/[^\s{}]+")
_SCRIPT = re.compile(r"https?://[^\s{}/]+[^\s{}]*", re.I)


def is_script(address: str) -> bool:
    """Say whether it is the URL of another SWML document, rather than something that rings."""
    return _SCRIPT.fullmatch(address) is not None


def holds_login(address: str) -> bool:
    return re.search(r"^sips?:[^@]*:[^@]*@|^https?://[^/]*@|\?", address, re.I) is not None


def configured_address(text: str, region: str) -> str | None:
    """Return an address that the operator wrote, as the platform wants it."""
    text = text.strip()
    if is_e164(text) or any(kind.fullmatch(text) for kind in (_SIP, _RESOURCE, _SCRIPT)):
        return text
    return _number(text, region)


def asked_address(text: str, region: str) -> str | None:
    """Read an address that the model gave: only a whole number or a SIP address."""
    if _PLAIN_SIP.fullmatch(text := text.strip()):
        return text
    number = _number(text, region)
    return number if number and number_type(parse(number)) != PhoneNumberType.PREMIUM_RATE else None


def _number(text: str, region: str) -> str | None:
    try:
        return read_phone(text.removeprefix("tel:"), region)
    except ValueError:
        return None
