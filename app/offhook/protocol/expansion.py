"""This module keeps the platform from expanding outside text.

The platform evaluates `${...}`, `%{...}` and `@{...}`, and documents no way to escape them.
"""

import re

_OPENING = re.compile(r"(?<=[$%@])\{")


class Verbatim(str):
    """This is a string that is sent as written, so the platform expands it.

    Joining it to other text gives a plain string again. Never build one from outside text.
    """

    __slots__ = ()


def defuse(text: str) -> str:
    """Put a space inside each opening. Deleting one could let its neighbours form another."""
    if "{" not in text or isinstance(text, Verbatim):
        return text
    return _OPENING.sub(" {", text)


def has_expansion(value: object) -> bool:
    return isinstance(value, str) and _OPENING.search(value) is not None
