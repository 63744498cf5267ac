"""This module defines what the skill needs from an outside calendar.

Every time has a timezone, and every span includes its start but not its end. An event that
Offhook creates has an id that Offhook chose, which is 32 lower-case hexadecimal digits.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime


class CalendarError(Exception):
    """This means that a calendar could not be read or changed.

    The message is for staff, and holds no secret.

    With `uncertain`, a change may have happened or may yet happen. Without it, nothing changed.
    """

    def __init__(self, message: str, *, uncertain: bool = False) -> None:
        super().__init__(message)
        self.uncertain = uncertain


@dataclass(frozen=True, slots=True)
class BusyTime:
    """This is the time that one event takes up. It has no title, so that none can leak."""

    starts: datetime
    ends: datetime
    event_id: str | None = None
    """This is the id that Offhook chose, or None for anybody else's event."""


@dataclass(frozen=True, slots=True)
class NewCalendarEvent:
    """This is an event to create. Its title and description are plain text from a caller."""

    id: str
    starts: datetime
    ends: datetime
    title: str
    description: str


class ReadableCalendar(ABC):
    """This calendar tells when somebody is busy. A feed is this kind and no more."""

    @abstractmethod
    async def busy(self, start: datetime, end: datetime) -> list[BusyTime]:
        """List everything that overlaps a span, uncut and in any order, with repeats expanded.

        Cancelled events are left out, and so are free ones unless Offhook created them. If any
        part of the answer is missing, this raises `CalendarError`.
        """

    async def close(self) -> None:  # noqa: B027
        """Stop any background work. The skill calls this once, when it is cleaned up."""


class WritableCalendar(ReadableCalendar):
    """This calendar also holds Offhook's events. It caches nothing, and each change can repeat."""

    @abstractmethod
    async def read(self, event_id: str) -> BusyTime | None:
        """Return where one of Offhook's events is now, or None if it is missing or cancelled.

        A calendar that is itself missing or out of reach raises `CalendarError`.
        """

    @abstractmethod
    async def create(self, event: NewCalendarEvent) -> None:
        """Add an event. If one with its id was added before, change nothing and return."""

    @abstractmethod
    async def move(self, event_id: str, starts: datetime, ends: datetime) -> bool:
        """Change an event's times and nothing else. Return False if it is missing or cancelled."""

    @abstractmethod
    async def delete(self, event_id: str) -> None:
        """Remove an event. One that is already gone is no error."""
