"""This module reads the caller's number that a person types for a simulated call."""

import re

from offhook.skill.call import unless_withheld
from offhook.skill.fields.phones import read_phone

CALLER_ADVICE = "Give a whole number such as +12025550143, a sip: address, or anonymous."

_SIP_ADDRESS = re.compile(r"sips?:[!-~]{1,120}@[!-~]{1,120}")


def read_caller(typed: str, region: str) -> str | None:
    """Return the caller as the platform would send it, or None if no call could come from it."""
    text = typed.strip()
    if _SIP_ADDRESS.fullmatch(text):
        return text
    if unless_withheld(text) is None:
        return "anonymous"
    try:
        return read_phone(text, region)
    except ValueError:
        return None
