"""This module counts wrong passwords, so that the brake on guessing holds across replicas.

Each address from which a user has logged in has an allowance of its own, and all other addresses
share one. A stranger therefore cannot lock a user out of the places where they work. The counts
are expiring values in the skills' table, under an owner that no agent can be.
"""

from hashlib import sha256
from math import ceil
from typing import NamedTuple

from offhook.store import skill_data
from offhook.store.drivers import Connection

MOST_GUESSES = 10
WINDOW_SECONDS = 15 * 60
FAMILIAR_SECONDS = 90 * 86_400


class LoginAttempt(NamedTuple):
    """This is one attempt to log in."""

    name: str
    source: str
    """This is a digest of the address that the attempt came from."""
    fingerprint: str
    """This tells passwords apart, so that a script with one stale password counts only once."""
    at: float


class LoginAllowance(NamedTuple):
    """This says how many wrong passwords an attempt's name and address have used up."""

    is_familiar: bool
    guesses: dict[str, float]
    """These are the fingerprints that still count, each with the time at which it stops."""

    def seconds_to_wait(self, now: float) -> int:
        return ceil(min(self.guesses.values()) - now) if len(self.guesses) >= MOST_GUESSES else 0


def read_allowance(sql: Connection, guess: LoginAttempt) -> LoginAllowance:
    owner = _owner(guess.name)
    is_familiar = skill_data.get(sql, owner, f"familiar:{guess.source}", guess.at) is not None
    guesses = (
        skill_data.load(sql, owner, _key(guess, is_familiar), guess.at, dict[str, float]) or {}
    )
    return LoginAllowance(is_familiar, {one: end for one, end in guesses.items() if end > guess.at})


def count(sql: Connection, guess: LoginAttempt) -> int:
    """Count a guess before it is checked. Return the seconds to wait if it may not be checked."""
    skill_data.lock(sql, _owner(guess.name))
    allowance = read_allowance(sql, guess)
    if not (wait := allowance.seconds_to_wait(guess.at)):
        allowance.guesses.setdefault(guess.fingerprint, guess.at + WINDOW_SECONDS)
        _save(sql, guess, allowance)
    return wait


def accept(sql: Connection, guess: LoginAttempt) -> None:
    """Take back a guess that was right, and remember where it came from."""
    owner = _owner(guess.name)
    skill_data.lock(sql, owner)
    allowance = read_allowance(sql, guess)
    allowance.guesses.pop(guess.fingerprint, None)
    _save(sql, guess, allowance)
    skill_data.save(sql, owner, f"familiar:{guess.source}", True, guess.at + FAMILIAR_SECONDS)


def release(sql: Connection, name: str) -> None:
    """Forget all that the brake knows of a name."""
    sql.run("DELETE FROM skill_data WHERE agent = ? AND skill = ?", *_owner(name))


def _save(sql: Connection, guess: LoginAttempt, allowance: LoginAllowance) -> None:
    key, until = _key(guess, allowance.is_familiar), guess.at + WINDOW_SECONDS
    skill_data.save(sql, _owner(guess.name), key, allowance.guesses, until)


def _key(guess: LoginAttempt, is_familiar: bool) -> str:
    return f"guesses:{guess.source if is_familiar else 'strangers'}"


def _owner(name: str) -> skill_data.Owner:
    """Return where a name's counts are kept.

    The name is hashed, since people sometimes type their password in its place.
    """
    return skill_data.Owner("", f"login:{sha256(name.encode()).hexdigest()}")
