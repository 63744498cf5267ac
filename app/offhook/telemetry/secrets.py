"""This module knows which values are secret, and whose they are.

A secret belongs to the version of the agent that declared it, and ends with that version. What is
declared outside any agent, such as the server's own passwords, belongs to the process.
"""

import base64
import json
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import time
from urllib.parse import quote, quote_plus

from offhook.telemetry.context import running_skill

_ALWAYS_MASKED_LENGTH, _SHORTEST_MASKED = 6, 4
_ORDINARY = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9a-f-]+|[\W\d_]+")
"""Masking a short word, number or piece of an id would garble text, and give the secret away."""

_changing = threading.RLock()
_generation = 0
"""This counts the changes to any secrets, so that each owner knows when to list its own anew."""


class Secrets:
    """These are the secrets of one version of an agent, or those of the process."""

    def __init__(self) -> None:
        self._by_skill: dict[str, dict[str, float]] = {}
        """For each skill, this has the spellings and the time until which each is needed."""
        self._spellings: tuple[str, ...] = ()
        self._generation = -1
        with _changing:
            _live.append(self)

    @property
    def spellings(self) -> tuple[str, ...]:
        """These are all the ways to write its secrets and the process's, longest first."""
        if self._generation != _generation:
            with _changing:
                owners = _live if self is _process else (_process, self)
                found = set().union(*(part for one in owners for part in one._by_skill.values()))
                # A secret that contains another is then masked whole.
                self._spellings = tuple(sorted(found, key=len, reverse=True))
                self._generation = _generation
        return self._spellings

    def add(self, values: Iterable[str], until: float) -> None:
        found = {spelling for value in values for spelling in _spell(value)}
        with _changing:
            known = self._by_skill.setdefault(running_skill.get(), {})
            if not found <= known.keys():
                for spelling in [one for one, end in known.items() if end < time()]:
                    del known[spelling]
                _forget_spellings()
            known |= {spelling: max(until, known.get(spelling, 0)) for spelling in found}

    def share_with(self, newer: "Secrets", skill: str) -> None:
        """Pass a skill's secrets on, now and later, to a version in which it keeps running."""
        with _changing:
            newer._by_skill[skill] = self._by_skill.setdefault(skill, {})
            _forget_spellings()

    def withdraw(self) -> None:
        """Stop masking these anywhere else, because their version is over or was refused."""
        with _changing:
            _live.remove(self)
            _forget_spellings()


_live: list[Secrets] = []
_process = Secrets()

secrets_in_force: ContextVar[Secrets] = ContextVar("secrets_in_force", default=_process)
"""These are the running agent's secrets. Outside any agent, those of all agents are masked."""


def keep_secret(*values: str | None, seconds: float = inf) -> None:
    """Mask these values from now on, also where they are URL-, JSON- or base64-encoded.

    Give `seconds` for a token that expires, so that old ones do not pile up.
    """
    given = (value.strip() for value in values if value)
    secrets_in_force.get().add(filter(_can_be_masked, given), time() + seconds)


def every_secret() -> tuple[str, ...]:
    """Return the spellings of all the process's secrets, since its agents share one log."""
    return _process.spellings


@contextmanager
def declaring(secrets: Secrets | None) -> Iterator[None]:
    """Give the secrets that are declared inside the block to this owner, or to the process."""
    outer = secrets_in_force.set(secrets or _process)
    try:
        yield
    finally:
        secrets_in_force.reset(outer)


def _can_be_masked(secret: str) -> bool:
    is_odd = len(secret) >= _SHORTEST_MASKED and not _ORDINARY.fullmatch(secret)
    return is_odd or len(secret) >= _ALWAYS_MASKED_LENGTH


def _forget_spellings() -> None:
    global _generation
    _generation += 1


def _spell(value: str) -> Iterator[str]:
    yield from (value, quote(value, safe=""), quote_plus(value))
    yield from (json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1])
    yield from _in_base64(value.encode())


def _in_base64(secret: bytes) -> Iterator[str]:
    """Yield how a secret looks at each offset in encoded text, as after a user's name."""
    for before, first in enumerate((0, 2, 3)):
        encoded = base64.b64encode(bytes(before) + secret).decode()
        yield encoded[first : (before + len(secret)) * 4 // 3]
