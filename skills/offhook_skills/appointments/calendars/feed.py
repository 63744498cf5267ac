"""This module reads a published ICS feed as busy time."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from time import monotonic
from urllib.parse import unquote

import httpx

from offhook import AgentInfo
from offhook_skills.appointments.calendars.client import CalendarClient, same_origin
from offhook_skills.appointments.calendars.ics_busy import busy_times
from offhook_skills.appointments.calendars.ics_reading import IcsDocument, UnreadableIcs
from offhook_skills.appointments.calendars.interface import BusyTime, ReadableCalendar

_DOWNLOAD_SECONDS = 30
_SLOW_SECONDS = 1
_SLOW_FEED_KEPT_SECONDS = 120


class IcsFeed(ReadableCalendar):
    """This fetches its feed for every question, unless the feed is too slow for a caller.

    Callers share one download, which outlives them, so that a slow feed is ready for the next.
    """

    def __init__(self, url: str, emails: Sequence[str], agent: AgentInfo) -> None:
        self._url = url
        address = httpx.URL(url)
        self._client = CalendarClient(
            agent.http,
            f"The feed at {address.host}",
            trusts=lambda to: to.scheme == "https" or same_origin(to, address),
        )
        # Google's address for a feed has the owner's email in it.
        self._emails = [*emails, *(p for p in unquote(address.path).split("/") if "@" in p)]
        self._zone = agent.timezone
        self._download: asyncio.Task[IcsDocument] | None = None
        self._document: IcsDocument | None = None
        self._digest = b""
        self._unless_same: dict[str, str] = {}
        self._kept_until = 0.0

    async def busy(self, start: datetime, end: datetime) -> list[BusyTime]:
        if self._download is None or (self._download.done() and monotonic() >= self._kept_until):
            self._download = asyncio.create_task(self._fetch())
            self._download.add_done_callback(lambda task: task.cancelled() or task.exception())
        try:
            document = await asyncio.shield(self._download)
            times = await asyncio.to_thread(busy_times, [document], self._zone, start, end)
        except UnreadableIcs as error:
            raise self._client.error(str(error)) from None
        # A feed's copy of a booking may be old, so it must not pass for the booking itself.
        return [replace(time, event_id=None) if time.event_id else time for time in times]

    async def close(self) -> None:
        if self._download:
            self._download.cancel()
            await asyncio.wait([self._download])

    async def _fetch(self) -> IcsDocument:
        began = monotonic()
        reply = await self._client.send(
            "GET",
            self._url,
            headers=self._unless_same,
            allow=[304] if self._unless_same else [],
            timeout=_DOWNLOAD_SECONDS,
        )
        if reply.status_code != 304:
            await asyncio.to_thread(self._read, reply.content)
            etag = reply.headers.get("etag")
            self._unless_same = {"If-None-Match": etag} if etag else {}
        if monotonic() - began > _SLOW_SECONDS:
            self._kept_until = monotonic() + _SLOW_FEED_KEPT_SECONDS
        assert self._document
        return self._document

    def _read(self, content: bytes) -> None:
        if (digest := hashlib.sha256(content).digest()) != self._digest:
            self._document = IcsDocument(content.decode("utf-8-sig", "replace"), self._emails)
            self._digest = digest
