"""This module answers questions about the jobs that are deliveries, and sends them again."""

from collections.abc import Iterable
from time import time

from offhook.store import jobs
from offhook.store.database import CallKey
from offhook.store.drivers import Connection

_FAILING = f"FROM jobs WHERE {jobs.IS_FAILING} AND skill = ''"
FAILING = f"SELECT call_id, agent {_FAILING} AND call_id <> ''"


def troubled_calls(sql: Connection) -> list[CallKey]:
    """Return the calls with a delivery whose latest attempt failed.

    A call with an empty id stands for its agent's events from outside any call.
    """
    return sorted({CallKey(*row) for row in sql.run(f"SELECT call_id, agent {_FAILING}")})


def failing_outside_calls(sql: Connection, agent: str, job_id: str = "") -> list[jobs.Job]:
    """Return the failing deliveries that belong to no call, or only the one that is named."""
    query = f"SELECT id {_FAILING} AND call_id = '' AND agent = ?"
    ids = {id for (id,) in sql.run(query, agent) if job_id in ("", id)}
    return [job for job in jobs.unfinished_deliveries(sql, "", agent) if job.id in ids]


def depth(sql: Connection) -> dict[str, int]:
    """Count the deliveries that are `pending`, and those that have `failed`."""
    count = "SELECT COUNT(*) FROM jobs WHERE skill = ''"
    query = f"""SELECT ({count} AND status = 'pending'),
        ({count} AND {jobs.IS_FAILING} AND status <> 'pending')"""
    return dict(zip(("pending", "failed"), sql.run(query)[0], strict=True))


def send_again(
    sql: Connection, old: Iterable[jobs.Job], wanted: list[jobs.Job], served_by: str
) -> int:
    """Queue the `wanted` deliveries that are not done in place of `old` ones, and count them."""
    jobs.add(sql, wanted)
    for id in {job.id for job in old} - {job.id for job in wanted}:
        jobs.cancel(sql, id, time())
    return sum(jobs.start_over(sql, id, time(), served_by) for id in {job.id for job in wanted})


def destinations_of(sql: Connection, delivery: jobs.Job) -> set[str]:
    """Return the keys of the destinations that have this delivery's event, or wait for it."""
    query = """SELECT lane, payload FROM jobs
        WHERE call_id = ? AND agent = ? AND skill = '' AND event = ?"""
    rows = sql.run(query, delivery.call_id, delivery.agent, delivery.event)
    return {lane for lane, payload in rows if payload == delivery.payload}
