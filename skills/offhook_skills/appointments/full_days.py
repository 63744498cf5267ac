"""This module remembers the days on which nothing fits, so that searches need not read them."""

from collections.abc import Mapping
from datetime import date

from offhook_skills.appointments.diary import DAY

_MOST_REMEMBERED = 20_000

Stamps = tuple[str | None, ...]
FullDays = dict[tuple[object, date], Stamps]
"""For one kind of search and one day, this has the diary's stamps from when the day was full."""


class FullDayMemory:
    """This is one search's view of the full days. Any change to a day, by anyone, voids its entry.

    The stamps must be read before the times are, so that a change in between voids it too.
    """

    def __init__(self, known: FullDays, kind: object, stamps: Mapping[int, str]) -> None:
        self._known = known
        self._kind = kind
        self._stamps = stamps

    def is_full(self, day: date, start: int, end: int) -> bool:
        """Say whether a day is still full. Its times depend on the span from `start` to `end`."""
        return self._known.get((self._kind, day)) == self._stamps_over(start, end)

    def note_full(self, day: date, start: int, end: int) -> None:
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        self._known[self._kind, day] = self._stamps_over(start, end)

    def _stamps_over(self, start: int, end: int) -> Stamps:
        return tuple(map(self._stamps.get, range(start // DAY, end // DAY + 1)))
