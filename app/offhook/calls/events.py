"""This module turns a job back into the event that it carries."""

from functools import partial
from typing import NamedTuple

import msgspec

from offhook.jobs.worker import NotReady
from offhook.skill.events import CALL_COMPLETED, Event
from offhook.store import ledger
from offhook.store.calls import read_state_and_private
from offhook.store.database import CallKey, Database
from offhook.store.drivers import Connection
from offhook.store.jobs import Job
from offhook.store.record_types import Record
from offhook.store.records import read_record
from offhook.store.summaries import split_summary

_WRITE_POLL_SECONDS = 0.5


class QueuedEvent(NamedTuple):
    """This is an event, with the call's record if the event is that a call has ended."""

    event: Event
    record: Record | None


def call_completed(call: CallKey, session_id: str, *, is_reported: bool = True) -> Event:
    """Return the event that ends an AI session. The record is read only when a job takes it on."""
    id = session_id if is_reported else "unreported"
    return Event(CALL_COMPLETED, {"ai_session_id": session_id}, call.call_id, id=id)


async def read_event(database: Database, job: Job) -> QueuedEvent | None:
    """Return the job's event, or None if its call has been erased."""
    data, call = msgspec.json.decode(job.payload), CallKey(job.call_id, job.agent)
    if job.event != CALL_COMPLETED:
        if job.call_id and not job.skill:
            _, private = await database.read(partial(read_state_and_private, call=call))
            data = private.mask(data)
        return QueuedEvent(Event(job.event, data, job.call_id, job.person, job.id), None)
    if (record := await database.read(partial(_read_settled, call=call))) is None:
        return None
    # A call with several AI sessions ends once for each, with that session's summary.
    for session in record.sessions:
        if session.ai_session_id == data["ai_session_id"]:
            record.summary, record.summary_data = session.summary, session.summary_data
            record.prose, _ = split_summary(session.summary)
    data = msgspec.to_builtins(record) | data
    del data["deliveries"], data["delivery_failing"]
    return QueuedEvent(Event(job.event, data, job.call_id, record.other_party, job.id), record)


def _read_settled(sql: Connection, call: CallKey) -> Record | None:
    """Read a call's record, or raise `NotReady` while one of its writes is running.

    A caller may hang up during a booking. The call is complete only with its outcome.
    """
    if ledger.any_running(sql, call):
        raise NotReady(_WRITE_POLL_SECONDS)
    return read_record(sql, call)
