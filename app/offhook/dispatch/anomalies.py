"""This module remembers odd requests until `calls/platform_watch.py` has judged them."""

from enum import Enum, auto
from time import time
from typing import NamedTuple

from offhook.store.database import CallKey

CHALLENGE_SECONDS = 30.0
"""A request with no login may come again with one. By this time, its tool is on the record."""

_MOST_WAITING = 1_000


class AnomalyKind(Enum):
    """This is what was odd about a request."""

    NO_RECEIPT = auto()
    MISSING_LOGIN = auto()
    WRONG_LOGIN = auto()
    MISSING_SIGNATURE = auto()
    WRONG_SIGNATURE = auto()


class Anomaly(NamedTuple):
    """This is an odd request. It proves nothing yet, and a stranger may have sent it."""

    kind: AnomalyKind
    call: CallKey


class AnomalyLog:
    """This holds a bounded number of anomalies in memory, so noting one makes nobody wait."""

    def __init__(self) -> None:
        self.echoing_agents: set[str] = set()
        """These agents have lately had a request that carried a receipt."""
        self._waiting: dict[Anomaly, float] = {}

    def note(self, kind: AnomalyKind, call: CallKey) -> None:
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.setdefault(Anomaly(kind, call), time())

    def take(self, now: float) -> dict[Anomaly, float]:
        """Remove the anomalies that are ready to be judged, and return each with its time."""
        taken = {
            anomaly: at
            for anomaly, at in self._waiting.items()
            if anomaly.kind is not AnomalyKind.MISSING_LOGIN or at < now - CHALLENGE_SECONDS
        }
        for anomaly in taken:
            del self._waiting[anomaly]
        return taken
