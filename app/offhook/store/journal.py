"""This module records fetches and tool calls behind the reply, so that no caller waits."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from offhook.protocol.requests import Parties
from offhook.store.calls import CallUpdate, note_calls
from offhook.store.database import PATIENCE, CallKey, Database
from offhook.store.drivers import Connection, Row, insert_many
from offhook.telemetry.log import log

FLUSH_SECONDS = 0.05
_RETRY_SECONDS = 1.0
_PAGE_ENTRIES = 5_000
_ENTRY_BYTES = 400
_MOST_BYTES = 128 * 1024 * 1024

_SPANS = {"hour": 3_600, "day": 86_400}
_ADD_TO_SUMS = """
    ON CONFLICT ({span}, agent, tool, outcome) DO UPDATE SET
        calls = sums.calls + excluded.calls,
        milliseconds = sums.milliseconds + excluded.milliseconds,
        slowest = CASE WHEN excluded.slowest > sums.slowest
            THEN excluded.slowest ELSE sums.slowest END
"""


@dataclass(slots=True)
class _Page:
    """This is what one transaction will write."""

    calls: dict[CallKey, CallUpdate] = field(default_factory=dict)
    tool_calls: list[Row] = field(default_factory=list)
    entries: int = 0
    size: int = 0

    def write(self, sql: Connection) -> None:
        note_calls(sql, self.calls.values())
        add_tool_calls(sql, [row for row in self.tool_calls if row[-1]])
        # Charts read these sums, so their cost does not grow with the number of calls.
        hours: dict[Row, list[float]] = {}
        for _, agent, at, tool, outcome, milliseconds, _ in self.tool_calls:
            name = "" if outcome == "unavailable" else tool
            hours.setdefault((at // 3_600 * 3_600, agent, name, outcome), []).append(milliseconds)
        for span, seconds in _SPANS.items():
            sums: dict[Row, list[float]] = {}
            for (start, *labels), times in hours.items():
                sums.setdefault((int(start // seconds), *labels), []).extend(times)
            rows = sorted((*key, len(ms), sum(ms), max(ms)) for key, ms in sums.items())
            table = f"INSERT INTO tool_{span}s AS sums"
            insert_many(sql, table, rows, _ADD_TO_SUMS.format(span=span))


def add_tool_calls(sql: Connection, rows: list[Row]) -> None:
    insert_many(sql, "INSERT INTO tool_calls", rows)


class Journal:
    """This gathers entries and commits many at once.

    While the database is down, entries wait in memory, up to a limit.
    """

    def __init__(self, database: Database) -> None:
        self.config_versions: dict[str, str] = {}
        """These name the config that each agent runs now. A call keeps the first that it meets."""
        self._database = database
        self._page = _Page()
        self._sealed: list[_Page] = []
        self._size = 0
        self._dropped = 0
        self._writer: asyncio.Task[None] | None = None
        self._hurry = asyncio.Event()

    def note_call(self, update: CallUpdate, size: int = 0) -> bool:
        """Note a call. False if there is no room left to remember it."""
        if self._size > _MOST_BYTES:
            self._dropped += 1
            return False
        if self._page.entries >= _PAGE_ENTRIES:
            self._seal()
        page, call = self._page, update.call
        earlier = page.calls.get(call)
        if earlier is None:
            if not update.config_version:
                update = replace(update, config_version=self.config_versions.get(call.agent, ""))
            page.calls[call] = update
        elif not (earlier.caller_name and earlier.parties.dialled):
            page.calls[call] = replace(
                earlier,
                parties=earlier.parties if earlier.parties.dialled else update.parties,
                caller_name=earlier.caller_name or update.caller_name,
            )
        page.entries += 1
        page.size += size + _ENTRY_BYTES
        self._size += size + _ENTRY_BYTES
        if self._writer is None:
            self._writer = asyncio.create_task(self._write_all())
        return True

    def note_tool_call(
        self, update: CallUpdate, tool: str, outcome: str, milliseconds: float, detail: str
    ) -> None:
        """Note a tool call. `detail` is masked JSON. Without it, the call is only counted."""
        if self.note_call(update, len(detail)):
            row = (*update.call, update.at, tool, outcome, milliseconds, detail)
            self._page.tool_calls.append(row)

    def parties(self, call: CallKey) -> Parties | None:
        """Return the parties of a call whose fetch has not been written yet."""
        for page in (*self._sealed, self._page):
            if (update := page.calls.get(call)) and update.parties.dialled:
                return update.parties
        return None

    def config_version(self, call: CallKey) -> str:
        """Return the version that a call's unwritten first request met, or else today's."""
        noted = (page.calls[call] for page in (*self._sealed, self._page) if call in page.calls)
        today = self.config_versions.get(call.agent, "")
        return next((update.config_version for update in noted), today)

    async def close(self) -> None:
        self._hurry.set()
        if self._writer:
            await asyncio.wait([self._writer], timeout=PATIENCE)
        if self._writer:
            self._writer.cancel()
            lost = sum(page.entries for page in (*self._sealed, self._page))
            log.error("stopping with entries that the database never took", entries=lost)

    def _seal(self) -> None:
        self._sealed.append(self._page)
        self._page = _Page()

    async def _write_all(self) -> None:
        failing = False
        while self._sealed or self._page.entries:
            if not self._sealed:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry.wait(), FLUSH_SECONDS)
                self._seal()
            try:
                # No time limit: a page given up on might still commit, and be written twice.
                await self._database.start_write(self._sealed[0].write)
            except Exception as error:
                if not failing:
                    log.error("cannot record calls; holding them in memory", cause=str(error))
                failing = True
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            self._size -= self._sealed.pop(0).size
            if failing or self._dropped:
                log.warning("recording calls again", entries_dropped=self._dropped)
                failing, self._dropped = False, 0
        self._writer = None
