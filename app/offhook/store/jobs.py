"""This module keeps the one queue of later work: deliveries, skills' jobs and event handlers.

A job is `pending` until it is `done`. One that gives up is `failed`, and one whose agent no server
runs is `stranded`. Both are in the inbox, where a person can have them `dismissed`.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from offhook.store import inbox
from offhook.store.drivers import Connection, insert_many, marks

LEASE_MARGIN = 5.0
"""A lease outlasts its attempt by this many seconds, so two attempts never overlap."""

IS_FAILING = "error <> '' AND status <> 'dismissed'"
"""This condition picks the jobs whose latest attempt failed, and that still matter."""

_STRANDED = "No server runs this agent any more. Its file may have been renamed or removed."


class Job(NamedTuple):
    """This is a piece of later work. One without a `skill` is a delivery."""

    id: str
    agent: str
    call_id: str
    skill: str
    name: str
    """This is the skill's method, or the kind of destination."""
    event: str
    """This is the type of the event that the payload belongs to, if it belongs to one."""
    payload: str
    person: str
    lane: str
    """Jobs in one lane share a limit, so that a receiver which hangs holds up no other."""
    label: str
    seconds: float
    """An attempt may take this long."""
    due_at: float


class Attempt(NamedTuple):
    """This is a job that one process has leased."""

    job: Job
    lease: str
    number: int
    first_due_at: float
    served_by: str
    """This agent runs the job. It is the job's own, unless a person has chosen another."""


_FIELDS = ", ".join(Job._fields)
_START_OVER = "status = 'pending', attempts = 0"


def job_id(prefix: str, *identity: str) -> str:
    return prefix + hashlib.sha256("\n".join(identity).encode()).hexdigest()[:32]


def add(sql: Connection, jobs: Iterable[Job]) -> None:
    """Queue the jobs whose ids are not there yet."""
    _insert(sql, jobs, "NOTHING")


def replace(sql: Connection, job: Job) -> None:
    """Queue a job in place of any with its id. If that one is running, this one waits for it."""
    changed = ("payload", "person", "seconds", "due_at", "first_due_at")
    values = ", ".join(f"{column} = excluded.{column}" for column in changed)
    _insert(sql, [job], f"UPDATE SET {values}, {_START_OVER}, error = '', lease = ''")
    inbox.withdraw(sql, job.id)


def cancel(sql: Connection, id: str, now: float) -> bool:
    """Cancel a job, and say whether it was waiting. An attempt that has begun runs to its end."""
    inbox.withdraw(sql, id)
    if sql.run("DELETE FROM jobs WHERE id = ? AND leased_until <= ? RETURNING 1", id, now):
        return True
    sql.run("UPDATE jobs SET status = 'done', error = '', lease = '' WHERE id = ?", id)
    return False


def look_ahead(sql: Connection, now: float) -> tuple[bool, float | None]:
    """Say whether a job is due now, and when the next one after that will be."""
    pending = "FROM jobs WHERE status = 'pending' AND due_at"
    query = f"""SELECT EXISTS (SELECT 1 {pending} <= ? AND leased_until <= ?),
        (SELECT MIN(due_at) {pending} > ?)"""
    [(is_due, next_due)] = sql.run(query, now, now, now)
    return bool(is_due), next_due


def take(
    sql: Connection, lease: str, now: float, agents: Sequence[str], busy: Sequence[str], most: int
) -> list[Attempt]:
    """Lease the due jobs of these agents, passing over the `busy` lanes."""
    rows = sql.run(
        f"""UPDATE jobs SET lease = ?, leased_until = seconds + ?, attempts = attempts + 1
        WHERE id IN (
            SELECT id FROM jobs WHERE status = 'pending' AND due_at <= ? AND leased_until <= ?
                AND served_by IN ({marks(agents)}) AND lane NOT IN ({marks(["", *busy])})
            ORDER BY due_at LIMIT ? {sql.driver.skip_locked}
        ) RETURNING {_FIELDS}, attempts, first_due_at, served_by""",
        *(lease, now + LEASE_MARGIN, now, now, *agents, "", *busy, most),
    )
    taken = [Attempt(Job(*row[:-3]), lease, *row[-3:]) for row in rows]
    return sorted(taken, key=lambda attempt: attempt.job.due_at)


def finish(sql: Connection, attempt: Attempt) -> None:
    """Record a success. Only a call's deliveries are kept, because its record lists them."""
    job = attempt.job
    if _end(sql, attempt, "status = 'done', error = ''"):
        inbox.withdraw(sql, job.id)
        if job.skill or not job.call_id:
            sql.run("DELETE FROM jobs WHERE id = ?", job.id)


def retry(sql: Connection, attempt: Attempt, due_at: float, error: str) -> None:
    _end(sql, attempt, "due_at = ?, error = ?", due_at, error)


def postpone(sql: Connection, attempt: Attempt, due_at: float) -> None:
    """Put back a job that could not begin yet. That does not count as an attempt."""
    _end(sql, attempt, "due_at = ?, attempts = attempts - 1", due_at)


def give_up(sql: Connection, attempt: Attempt, error: str) -> None:
    if _end(sql, attempt, "status = 'failed', error = ?", error):
        inbox.add(sql, _inbox_item(attempt.job, error))


def start_over(sql: Connection, id: str, now: float, served_by: str = "") -> bool:
    """Try a job that is not done again now, and say whether it could be queued."""
    query = f"""UPDATE jobs SET {_START_OVER}, due_at = ?, first_due_at = ?,
            served_by = COALESCE(NULLIF(?, ''), served_by)
        WHERE id = ? AND status <> 'done' AND leased_until <= ? RETURNING 1"""
    return bool(sql.run(query, now, now, served_by, id, now))


def strand(sql: Connection, unseen_since: float) -> int:
    """Show a person the overdue jobs of agents that no server runs, and return their number."""
    query = f"""UPDATE jobs SET status = 'stranded', error = ? WHERE id IN (
            SELECT id FROM jobs WHERE status = 'pending' AND due_at < ?
                AND served_by NOT IN (SELECT agent FROM agents WHERE seen_at >= ?)
            LIMIT 200 {sql.driver.skip_locked}
        ) RETURNING {_FIELDS}"""
    stranded = [Job(*row) for row in sql.run(query, _STRANDED, unseen_since, unseen_since)]
    for job in stranded:
        inbox.add(sql, _inbox_item(job, _STRANDED))
    return len(stranded)


def revive(sql: Connection, seen_since: float, now: float) -> None:
    """Queue the stranded jobs again whose agents have come back."""
    query = f"""UPDATE jobs SET {_START_OVER}, error = '', first_due_at = ?
        WHERE {IS_FAILING} AND status = 'stranded'
            AND served_by IN (SELECT agent FROM agents WHERE seen_at >= ?) RETURNING id"""
    for (id,) in sql.run(query, now, seen_since):
        inbox.withdraw(sql, id)


def waiting(sql: Connection, agent: str) -> list[Job]:
    """Return the agent's pending jobs, the earliest first."""
    query = f"SELECT {_FIELDS} FROM jobs WHERE status = 'pending' AND agent = ? ORDER BY due_at"
    return [Job(*row) for row in sql.run(query, agent)]


def unfinished_deliveries(sql: Connection, call_id: str, agent: str) -> list[Job]:
    query = f"""SELECT {_FIELDS} FROM jobs
        WHERE call_id = ? AND agent = ? AND skill = '' AND status <> 'done'"""
    return [Job(*row) for row in sql.run(query, call_id, agent)]


def _insert(sql: Connection, jobs: Iterable[Job], on_conflict: str) -> None:
    rows = [(*job, job.due_at, job.agent) for job in jobs]
    insert = f"INSERT INTO jobs ({_FIELDS}, first_due_at, served_by)"
    insert_many(sql, insert, rows, f"ON CONFLICT (id) DO {on_conflict}")


def _end(sql: Connection, attempt: Attempt, changes: str, *values: object) -> bool:
    """Record an attempt, unless the job was replaced or its lease passed to another process."""
    release = "lease = '', leased_until = 0"
    query = f"UPDATE jobs SET {changes}, {release} WHERE id = ? AND lease = ? RETURNING 1"
    if sql.run(query, *values, attempt.job.id, attempt.lease):
        return True
    replaced = "id = ? AND lease = ''"
    sql.run(
        f"DELETE FROM jobs WHERE {replaced} AND status = 'done' AND skill <> ''", attempt.job.id
    )
    sql.run(f"UPDATE jobs SET {release} WHERE {replaced}", attempt.job.id)
    return False


def _inbox_item(job: Job, error: str) -> inbox.NewItem:
    if job.skill:
        kind, title = inbox.FAILED_JOB, f"The task {job.name} of {job.skill} could not be done."
    else:
        what = "This call" if job.event == "call.completed" else f"The event {job.event}"
        kind, title = inbox.FAILED_DELIVERY, f"{what} was not delivered to {job.label}."
    details = msgspec.json.encode({"error": error}).decode()
    return inbox.NewItem(job.id, job.agent, job.call_id, kind, title, details, job.person, job.id)
