"""This module keeps a recent copy of a Google Sheet."""

import asyncio
import csv
import io
from functools import partial
from urllib.parse import quote

import msgspec

from offhook import (
    NoAnswer,
    OptionError,
    ServiceError,
    Skill,
    count_failure,
    google_service_account,
    log,
    refusal_of,
)
from offhook.skill.sheets import SheetError, parse_sheet
from offhook_skills._second_try import with_second_try
from offhook_skills.lookup.index import RowIndex
from offhook_skills.lookup.options import LookupConfig

LARGEST_SHEET = 32 * 1024 * 1024

_API = "https://sheets.googleapis.com"
_SCOPE = "https://www.googleapis.com/auth/spreadsheets.readonly"
_FETCH_SECONDS = 30
_FIXES = {
    400: 'check the name under "sheet", and that the file is a Google Sheet and no Excel file',
    403: "share the sheet with the service account's address, and enable the Sheets API",
    404: 'check "google_sheet"',
}


class _Values(msgspec.Struct):
    """This is Google's answer. It leaves out empty cells at the end of each row."""

    values: list[list[str]] = []


class GoogleSheet:
    """This fetches the sheet when its copy is too old. A copy is never used once it is."""

    def __init__(self, skill: Skill, config: LookupConfig) -> None:
        self._skill, self._config = skill, config
        agent = skill.agent
        if not (key_file := config.credentials or agent.env.get("GOOGLE_APPLICATION_CREDENTIALS")):
            raise OptionError('set GOOGLE_APPLICATION_CREDENTIALS or "credentials"', "google_sheet")
        self._auth = google_service_account(agent.http, agent.folder / key_file, _SCOPE)
        tab = "'{}'!".format(config.sheet.replace("'", "''")) if config.sheet else ""
        cells = quote(f"{tab}A:ZZ", safe="")
        self._url = (
            f"{config.base_url or _API}/v4/spreadsheets/{config.google_sheet}/values/{cells}"
        )
        self._fetch: asyncio.Task[RowIndex] | None = None
        self._fetched_at = 0.0

    async def index(self) -> RowIndex:
        """Return the rows, or raise `ToolError`. Lookups that come together share one request."""
        now, fetch = self._skill.agent.clock(), self._fetch
        is_old = (
            now - self._fetched_at >= self._config.refresh.total_seconds()
            or not self._skill.agent.http.caching
        )
        if fetch is None or (fetch.done() and (is_old or fetch.cancelled() or fetch.exception())):
            fetch = self._fetch = asyncio.create_task(self._read())
            self._fetched_at = now
        return await asyncio.shield(fetch)

    async def _read(self) -> RowIndex:
        get = partial(self._skill.agent.http.send, "GET", self._url, auth=self._auth)
        try:
            reply = await with_second_try(
                partial(get, limit=LARGEST_SHEET, timeout=_FETCH_SECONDS), is_read=True
            )
        except NoAnswer as silence:
            raise self._failure(ServiceError(silence.fault), silence.fault) from None
        if not reply.is_success:
            status = reply.status_code
            raise self._failure(
                ServiceError(refusal_of(status)), _FIXES.get(status, f"HTTP {status}")
            )
        try:
            return await asyncio.to_thread(self._indexed, reply.content)
        except (SheetError, msgspec.DecodeError) as error:
            count_failure(self._skill.id, "unreadable")
            raise self._failure(ServiceError("unreadable"), str(error)) from None

    def _indexed(self, answer: bytes) -> RowIndex:
        """Read the cells as a saved file would be read, so that title rows are handled alike."""
        rows, text = msgspec.json.decode(answer, type=_Values).values, io.StringIO()
        width = max(map(len, rows), default=0)
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
            row + [""] * (width - len(row)) for row in rows
        )
        return RowIndex(parse_sheet(text.getvalue()), self._config)

    def _failure(self, error: ServiceError, fix: str) -> ServiceError:
        log.warning("the Google Sheet cannot be read", skill=self._skill.id, fix=fix)
        return error
