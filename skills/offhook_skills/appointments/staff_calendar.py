"""This module talks to one member's outside calendar, under deadlines and in the diary's terms."""

import asyncio
import hashlib
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import TypeVar

from offhook_skills.appointments.calendars import CalendarOptions
from offhook_skills.appointments.calendars.interface import (
    BusyTime,
    CalendarError,
    NewCalendarEvent,
    ReadableCalendar,
    WritableCalendar,
)
from offhook_skills.appointments.diary import LONGEST_ENTRY, TakenTime, moment
from offhook_skills.appointments.records import Placement

T = TypeVar("T")

READ_SECONDS = 5.0
WRITE_SECONDS = 10.0

_SAY_WHERE = {"caldav", "username", "name", "google", "microsoft"}


class StaffCalendar:
    """This is an outside calendar. Every method can raise `CalendarError`."""

    def __init__(self, options: CalendarOptions, client: ReadableCalendar) -> None:
        self.client = client
        place = options.model_dump_json(include=_SAY_WHERE, exclude_defaults=True)
        self.digest = hashlib.sha256(place.encode()).hexdigest()[:12]
        """This tells one calendar from another, whatever its password or its feeds."""
        self.is_writable = isinstance(client, WritableCalendar)

    async def busy(self, start: int, end: int) -> list[TakenTime]:
        found = await _read(self.client.busy(moment(start), moment(end)))
        return [_as_taken(busy) for busy in found]

    async def find(self, place: Placement) -> Placement | None:
        """Return where a placement's event is now, or None if it has gone."""
        if not (busy := await _read(self._writable.read(place.event_id))):
            return None
        taken = _as_taken(busy)
        ends = min(taken.ends, taken.starts + LONGEST_ENTRY)
        return replace(place, starts=taken.starts, ends=ends, calendar=self.digest)

    async def put(self, target: Placement, event: NewCalendarEvent | None) -> bool:
        """Create the event, or without one move it. Return False if there is none to move.

        When the calendar's answer is lost, this asks what happened, and then tries once more.
        """
        try:
            return await self._put_once(target, event)
        except CalendarError as error:
            if not error.uncertain:
                raise
            with suppress(CalendarError):
                return await self.find(target) == target or await self._put_once(target, event)
            raise

    async def delete(self, event_id: str) -> None:
        await _write(self._writable.delete(event_id))

    async def _put_once(self, target: Placement, event: NewCalendarEvent | None) -> bool:
        if event:
            await _write(self._writable.create(event))
            return True
        times = moment(target.starts), moment(target.ends)
        return await _write(self._writable.move(target.event_id, *times))

    @property
    def _writable(self) -> WritableCalendar:
        assert isinstance(self.client, WritableCalendar)
        return self.client


def _as_taken(busy: BusyTime) -> TakenTime:
    starts = int(busy.starts.timestamp())
    return TakenTime(starts, max(ceil(busy.ends.timestamp()), starts + 1), "", busy.event_id or "")


async def _read(work: Awaitable[T]) -> T:
    return await _within(READ_SECONDS, work, uncertain=False)


async def _write(work: Awaitable[T]) -> T:
    return await _within(WRITE_SECONDS, work, uncertain=True)


async def _within(seconds: float, work: Awaitable[T], *, uncertain: bool) -> T:
    try:
        return await asyncio.wait_for(work, seconds)
    except TimeoutError:
        message = f"The calendar did not answer in {seconds:g} seconds."
        raise CalendarError(message, uncertain=uncertain) from None
