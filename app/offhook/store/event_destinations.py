"""This module finds the destinations that one event of a call has been queued for."""

from offhook.store.drivers import Connection
from offhook.store.jobs import Job


def destinations_of(sql: Connection, delivery: Job) -> set[str]:
    """Return the keys of all that have this delivery's event, or are waiting for it."""
    query = """SELECT lane, payload FROM jobs
        WHERE call_id = ? AND agent = ? AND skill = '' AND event = ?"""
    rows = sql.run(query, delivery.call_id, delivery.agent, delivery.event)
    return {lane for lane, payload in rows if payload == delivery.payload}
