"""This module masks a call's private values, which its tools may use and no person may read."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from datetime import date
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import msgspec

from offhook.telemetry.number_index import BETWEEN_DIGITS, DIGIT_WORDS, NumberIndex
from offhook.telemetry.spoken_dates import wordings_of

MASK = "[redacted]"

_MOST_IN_A_PATTERN = 50
_ONLY_DIGITS = re.compile(r"[0-9 ,./-]*[0-9][0-9 ,./-]*")

_PRIVATE_NAME = re.compile(
    r"(?:^|[_-]|(?<=[a-z])(?=[A-Z]))(?i:pin(?:_?code|_?number)?|pass(?:word|code|phrase)|cv[vc]2?|ssn"
    r"|secret|(?:access|refresh|auth)?token|(?:api|access|secret)[_-]?key|credentials?|jwt"
    r"|(?:auth|session|set)[_-]?cookie)$|^(?i:(?:proxy[_-])?authorization)$"
    r"|^(?i:(?:credit|debit)?_?card_?(?:(?:security_?)?code|exp(?:iry|iration)?(?:_?date)?))$"
)
# A bakery has cookies, an insurer authorizations and a doctor credentials, so the value decides.
_VAGUE_NAME = re.compile(r"(?:cookie|authorization|credentials?)$", re.IGNORECASE)
_LOOKS_LIKE_A_KEY = re.compile(r"\S{16}|\w[=:]\S|^(?:Bearer|Basic) ")
_SHORTEST_INNER_KEY = 16
# A model sends these when it has no value. Masking one would blot an everyday word out of the call.
_NO_VALUE = frozenset({"none", "null", "n/a", "unknown", "not given", "not provided"})
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_EVERYDAY = re.compile(r"[0-9]{1,2}|.|yes|no|true|false", re.IGNORECASE)
_CODE = re.compile(r"(?=(?:.*[0-9]){3})[A-Za-z0-9 ,./-]{4,32}")


@lru_cache(maxsize=1024)
def is_private_name(name: str) -> bool:
    """Say whether a value of this name is sensitive without being marked so."""
    return _PRIVATE_NAME.search(name) is not None


class PrivateValues:
    """These are the names and the values that one call keeps out of its record.

    An everyday value, such as 2 or yes, tells nothing away from its name or its question. It is
    masked only under its name and `in_conversation`, so that an order for 2 stays readable.
    """

    names: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()
    _masks_everyday = False
    _many: "_ManyValues | None" = None

    @classmethod
    def decode(cls, *stored: str) -> "PrivateValues":
        private = cls()
        for encoded in filter(None, stored):
            private.add(*msgspec.json.decode(encoded))
        return private

    def encode(self) -> str:
        return msgspec.json.encode([sorted(self.names), sorted(self.values)]).decode()

    def __bool__(self) -> bool:
        return bool(self.names or self.values)

    def add(self, names: Iterable[str] = (), values: Iterable[object] = ()) -> None:
        """Mask whatever stands under one of these names, and these values wherever they stand."""
        self.names |= frozenset(names)
        self.values |= {text for text in _texts_in(list(values)) if text.lower() not in _NO_VALUE}

    def add_credentials(self, data: object, depth: int = 8) -> None:
        """Add each value in JSON-like data that has a credential's name."""
        if depth and isinstance(data, list):
            for item in data:
                self.add_credentials(item, depth - 1)
        elif depth and isinstance(data, dict):
            for name, item in data.items():
                if isinstance(item, dict | list):
                    self.add_credentials(item, depth - 1)
                    if is_private_name(str(name)):  # It may be {"value": ..., "type": "bearer"}.
                        self.add(values=[text for text in _texts_in(item) if _is_inner_key(text)])
                elif item and item is not True and _is_credential(str(name), item):
                    self.add([name], [item])

    def in_conversation(self) -> "PrivateValues":
        """Return a copy for transcripts, summaries and tools' replies, which masks every value."""
        copy = PrivateValues()
        copy.names, copy.values, copy._masks_everyday = self.names, self.values, True
        copy._many = self._if_many()
        return copy

    def mask_text(self, text: str) -> str:
        if not self.values:
            return text
        if many := self._if_many():
            return many.mask_text(text, self._masks_everyday)
        return _pattern(self.values, self._masks_everyday).sub(MASK, text)

    def mask(self, data: Any) -> Any:
        """Copy JSON-like data without the private values."""
        if isinstance(data, str):
            return self.mask_text(data)
        if isinstance(data, Mapping):
            return {k: MASK if k in self.names else self.mask(item) for k, item in data.items()}
        if isinstance(data, list | tuple):
            return [self.mask(item) for item in data]
        is_private = type(data) in (int, float) and str(data) in self.values
        return MASK if is_private and self.mask_text(str(data)) != str(data) else data

    def _if_many(self) -> "_ManyValues | None":
        if len(self.values) <= _MOST_IN_A_PATTERN:
            return None
        if not self._many or self._many.values is not self.values:
            self._many = _ManyValues(self.values)
        return self._many


class _ManyValues:
    """This masks a long list of values in a time that does not grow with the numbers among them."""

    def __init__(self, values: frozenset[str]) -> None:
        self.values = values
        self.numbers = NumberIndex(
            one for one in values if not (_EVERYDAY.fullmatch(one) or _ISO_DATE.fullmatch(one))
        )
        self.others = values - self.numbers.values

    def mask_text(self, text: str, with_everyday: bool) -> str:
        spans = [(start, end) for start, end, _ in self.numbers.find(text)]
        if self.others:
            spans += (found.span() for found in _pattern(self.others, with_everyday).finditer(text))
        kept, masked_to = [], 0
        for start, end in sorted(spans):
            if start >= masked_to:
                kept.append(text[masked_to:start])
            masked_to = max(masked_to, end)
        return MASK.join([*kept, text[masked_to:]])


private_in_force: ContextVar[PrivateValues] = ContextVar(
    "private_in_force",
    default=PrivateValues(),  # noqa: B039  # Nothing adds to the default.
)
"""These are the private values of the call whose tool is running."""


def values_in_text(values: Iterable[str], text: str) -> set[str]:
    """Return the values that the text holds, in any form that would be masked."""
    sought = _ManyValues(frozenset(values))
    held = {value for _, _, alike in sought.numbers.find(text) for value in alike}
    return held | {one for one in sought.others if _pattern(frozenset([one]), True).search(text)}


def _is_credential(name: str, value: object) -> bool:
    if _is_vague_name(name):
        return _LOOKS_LIKE_A_KEY.search(str(value)) is not None
    return is_private_name(name)


@lru_cache(maxsize=1024)
def _is_vague_name(name: str) -> bool:
    return _VAGUE_NAME.search(name) is not None


def _is_inner_key(text: str) -> bool:
    return len(text) >= _SHORTEST_INNER_KEY and " " not in text


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)
    elif not isinstance(value, bool | None) and (text := str(value).strip()):
        yield text.encode(errors="replace").decode()


@lru_cache(maxsize=64)
def _pattern(values: frozenset[str], with_everyday: bool) -> re.Pattern[str]:
    wanted = (value for value in values if with_everyday or not _EVERYDAY.fullmatch(value))
    longest_first = sorted(wanted, key=len, reverse=True)
    return re.compile("|".join(map(_as_written_or_said, longest_first)) or "(?!)", re.IGNORECASE)


def _as_written_or_said(value: str) -> str:
    """Return a pattern for the value. A transcript may space out digits, or put them in words."""
    if _ONLY_DIGITS.fullmatch(value):
        if _EVERYDAY.fullmatch(value):  # It is no piece of a time, a date, a price or a reference.
            return rf"(?<![\w$])(?<![0-9][:./-]){_read_out(value)}(?!\w|[:./-][0-9]| [ap]\.?m\b)"
        digits = rf"(?<![0-9]){_read_out(value)}(?![0-9])"
        if _ISO_DATE.fullmatch(value):
            with suppress(ValueError):
                return f"{digits}|{wordings_of(date.fromisoformat(value))}"
        return digits
    spellings = {value, quote(value, safe=""), msgspec.json.encode(value).decode()[1:-1]}
    either = "|".join(r"\s+".join(map(re.escape, spelling.split())) for spelling in spellings)
    if _CODE.fullmatch(value):
        either += "|" + _read_out(value)
    # A short value, such as a name, may well be part of an innocent word.
    return f"(?:{either})" if len(value) >= 8 else rf"(?<!\w)(?:{either})(?!\w)"


def _read_out(code: str) -> str:
    return BETWEEN_DIGITS.join(
        rf"(?:{sign}|\b(?:{DIGIT_WORDS[int(sign)]})\b)" if sign.isdigit() else sign
        for sign in code
        if sign.isalnum()
    )
