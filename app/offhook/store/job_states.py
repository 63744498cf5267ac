"""This module tells a person how the jobs and deliveries that they ask about are getting on."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from offhook.store.drivers import Connection, marks
from offhook.store.values import optional_datetime


class JobState(NamedTuple):
    """This is where a job stands. Its `error` is that of the latest attempt that failed."""

    status: str
    attempts: int
    error: str
    next_attempt_at: datetime | None


def read_job_states(sql: Connection, ids: Collection[str]) -> dict[str, JobState]:
    query = (
        f"SELECT id, status, attempts, error, due_at FROM jobs WHERE id IN ({marks(['', *ids])})"
    )
    return {
        id: JobState(
            status, attempts, error, optional_datetime(due_at if status == "pending" else None)
        )
        for id, status, attempts, error, due_at in sql.run(query, "", *ids)
    }
