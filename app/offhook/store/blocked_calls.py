"""This module records a call that was turned away before it was answered."""

from asyncio import Future

from offhook.store.calls import CallUpdate, note_calls
from offhook.store.database import Database
from offhook.store.drivers import Connection
from offhook.telemetry.log import log

BLOCKED = "blocked"


def record_blocked(database: Database, update: CallUpdate, reason: str) -> None:
    """Write the record behind the reply. It is never open, so no report is waited for."""

    def write(sql: Connection) -> None:
        note_calls(sql, [update])
        query = """UPDATE calls SET status = ?, summary = ?, ended_at = ?
            WHERE call_id = ? AND agent = ? AND status = 'open'"""
        sql.run(query, BLOCKED, reason, update.at, *update.call)

    def finished(written: Future[None]) -> None:
        if error := written.exception():
            log.error("blocked call not recorded", call_id=update.call.call_id, cause=str(error))

    database.start_write(write, update.call).add_done_callback(finished)
