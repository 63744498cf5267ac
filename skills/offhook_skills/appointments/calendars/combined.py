"""This module joins several sources of busy time into one calendar."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from offhook_skills.appointments.calendars.interface import (
    BusyTime,
    NewCalendarEvent,
    ReadableCalendar,
    WritableCalendar,
)


class FeedGroup(ReadableCalendar):
    """This is busy whenever one of its sources is, and unreadable whenever one of them is."""

    def __init__(self, sources: Sequence[ReadableCalendar]) -> None:
        self._sources = sources

    async def busy(self, start: datetime, end: datetime) -> list[BusyTime]:
        answers = await asyncio.gather(*(source.busy(start, end) for source in self._sources))
        return [time for answer in answers for time in answer]

    async def close(self) -> None:
        for source in self._sources:
            await source.close()


class WritableWithFeeds(FeedGroup, WritableCalendar):
    """This books in one calendar, and also keeps clear of the events in some feeds."""

    def __init__(self, main: WritableCalendar, feeds: Sequence[ReadableCalendar]) -> None:
        super().__init__([main, *feeds])
        self._main = main

    async def read(self, event_id: str) -> BusyTime | None:
        return await self._main.read(event_id)

    async def create(self, event: NewCalendarEvent) -> None:
        await self._main.create(event)

    async def move(self, event_id: str, starts: datetime, ends: datetime) -> bool:
        return await self._main.move(event_id, starts, ends)

    async def delete(self, event_id: str) -> None:
        await self._main.delete(event_id)
