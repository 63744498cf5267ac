"""This module counts tries and issues codes, inside a transaction, so that limits hold everywhere.

A key that is in no row is counted, locked and capped like any other, so that it does not show.
"""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from offhook import Transaction
from offhook_skills.lookup.index import loose

MOST_TRIES = 5
MOST_TRIES_IN_A_CALL = 10
"""This stops one caller from trying a common PIN on row after row."""
MOST_CODES_IN_A_CALL = 3
LOCK = timedelta(hours=1)
CODE_LIFETIME = timedelta(minutes=10)

_CODES_FOR_A_ROW = {"hour": (3, timedelta(hours=1)), "day": (8, timedelta(days=1))}
_NEW_CODE_AFTER = 30
_LONGEST_CALL = timedelta(days=1)


@dataclass(frozen=True)
class Challenge:
    """This is one call's attempt to open the row with one key."""

    key: str
    """This is counted loosely, so that no other spelling earns more tries."""
    row: str
    """This is the row's key exactly as the table has it, or empty if there is no such row."""
    call_id: str

    def is_locked(self, data: Transaction) -> bool:
        tries, in_call = data.get(self._at("tries"), 0), data.get(f"call-tries/{self.call_id}", 0)
        return bool(tries >= MOST_TRIES or in_call >= MOST_TRIES_IN_A_CALL)

    def check(
        self, data: Transaction, readings: Sequence[str], pin: str | None
    ) -> Literal["right", "wrong", "locked"]:
        """Check a row's PIN or, without one, the code that was texted for this row and call.

        The `readings` are one answer, as it was given and with its number words as digits.
        """
        if self.is_locked(data):
            return "locked"
        sent = data.get(self._at("code", self.call_id), {})
        expected = sent.get("digest") if pin is None else loose(pin) and self._proof(pin)
        given = [self._proof(reading) for reading in readings]
        # Success leaves the count alone, since rows such as 1-12 and 11-2 share it.
        if self.row and expected and any(hmac.compare_digest(expected, one) for one in given):
            return "right"
        _count(data, self._at("tries"), LOCK)
        _count(data, f"call-tries/{self.call_id}", _LONGEST_CALL)
        return "locked" if self.is_locked(data) else "wrong"

    def fresh_code_time(self, data: Transaction, now: float) -> float | None:
        """Return when a code was issued, if that was only just now, as for a resend."""
        at: float = data.get(self._at("code", self.call_id), {}).get("at", 0)
        return at if now - at < _NEW_CODE_AFTER else None

    def issue_code(
        self, data: Transaction, now: float, per_hour: int, *, is_real: bool
    ) -> str | None:
        """Return a new code, or None at a cap. One that is not real opens nothing."""
        caps = {self._at("codes", span): cap for span, cap in _CODES_FOR_A_ROW.items()}
        caps[f"call-codes/{self.call_id}"] = MOST_CODES_IN_A_CALL, _LONGEST_CALL
        caps[f"all-codes/{now // 3600:.0f}"] = per_hour, timedelta(hours=1)
        if any(data.get(counter, 0) >= most for counter, (most, _) in caps.items()):
            return None
        for counter, (_, lifetime) in caps.items():
            _count(data, counter, lifetime)
        # A model may give the code as a number, which would lose a leading zero.
        code = str(100_000 + secrets.randbelow(900_000))
        sent = {"at": now, "digest": self._proof(code) if is_real else None}
        data.set(self._at("code", self.call_id), sent, expires=CODE_LIFETIME)
        return code

    def _proof(self, code: str) -> str:
        return _digest(f"{self.call_id} {self.row}", code)

    def _at(self, kind: str, *more: str) -> str:
        """Return where a value is stored. A key may name a person, so only its digest is stored."""
        return "/".join([kind, _digest("", self.key), *more])


def _count(data: Transaction, counter: str, lifetime: timedelta) -> None:
    data.set(counter, data.get(counter, 0) + 1, expires=lifetime)


def _digest(salt: str, text: str) -> str:
    return hashlib.sha256(f"{salt} {loose(text)}".encode(errors="replace")).hexdigest()[:32]
