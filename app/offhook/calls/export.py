"""This module writes records as JSON Lines or CSV."""

import csv
import io
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial

import msgspec

from offhook.store.call_lists import CallSearch, list_calls
from offhook.store.database import CallKey, Database
from offhook.store.record_types import Record
from offhook.store.records import read_records
from offhook.store.values import text_or_json

CSV_COLUMNS = (
    *("call_id", "agent", "started_at", "ended_at", "caller", "caller_name", "dialled"),
    *("direction", "status", "needs_checking", "summary", "summary_data", "state"),
    *("recording_url", "tool_calls", "transcript", "name", "config_version", "usage"),
)

# A spreadsheet that splits on semicolons or tabs starts a new cell after each of them.
_SIGNS = r"[-+=@\uff1d\uff0b\uff0d\uff20]"  # And their full-width forms.
_FORMULA_START = re.compile(rf'(?:\A|(?<=[;\t\r\n]))(?=[ "]*+{_SIGNS})|\A(?=[\t\r])')


async def each_record(database: Database, search: CallSearch) -> AsyncIterator[Record]:
    """Give every matching record, newest first, with only a page of them in memory."""
    while True:
        page = await database.read(partial(list_calls, search=search))
        calls = [CallKey(call.call_id, call.agent) for call in page.calls]
        for record in await database.read(partial(read_records, calls=calls)):
            yield record
        if page.next is None:
            return
        search = replace(search, before=page.next)


def json_line(record: Record) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def csv_header(outcomes: Sequence[str] = ()) -> bytes:
    """Return the CSV's first line.

    Each outcome gets a column. Without a byte order mark, Excel would garble accents.
    """
    return _csv([*CSV_COLUMNS, *(f"outcomes.{name}" for name in outcomes)]).encode("utf-8-sig")


def csv_line(record: Record, outcomes: Sequence[str] = ()) -> bytes:
    values = msgspec.to_builtins(record)
    values["summary"] = "\n".join(session.summary for session in record.sessions)
    values["transcript"] = "\n".join(f"{line.speaker}: {line.text}" for line in record.transcript)
    cells = [*(values[column] for column in CSV_COLUMNS), *map(record.outcomes.get, outcomes)]
    return _csv([_cell(value) for value in cells]).encode()


def _cell(value: object) -> str:
    if type(value) in (int, float):  # A negative number is no formula.
        return str(value)
    text = "" if value is None else text_or_json(value)
    return _FORMULA_START.sub("'", text.replace("\0", ""))


def _csv(cells: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()
