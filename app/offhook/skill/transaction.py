"""This module lets a skill change its data, jobs, texts and inbox items all or not at all."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
from pydantic_core import to_json, to_jsonable_python

from offhook.skill.call import Call
from offhook.skill.callbacks import Callback, request_signer
from offhook.skill.events import Event, new_event
from offhook.skill.jobs import definition_of
from offhook.skill.texts import Text, is_e164, text_job_id
from offhook.store import inbox, jobs, skill_data, texts
from offhook.store.drivers import Connection
from offhook.store.store import Store
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.redaction import redact, scrub_json

Seconds = float | timedelta

LONGEST_KEY = 512
LARGEST_VALUE = 1024 * 1024
MOST_KEYS = 100_000

_AFTER_ANY_TEXT = "\U0010ffff"


@dataclass(frozen=True)
class Storage:
    """This connects the skills of one agent to the store."""

    store: Store
    agent: str
    clock: Callable[[], float]
    jobs_for: Callable[[Event], list[jobs.Job]]
    """This gives the jobs that take an event to its handlers and destinations."""


class Transaction:
    """This is what the function that is given to `self.data.transaction` works with.

    Whatever is marked with a `person`, which is a number or a SIP address, is erased when that
    person is forgotten.
    """

    def __init__(self, sql: Connection, storage: Storage, skill: str) -> None:
        self._sql = sql
        self._storage = storage
        self._owner = skill_data.Owner(storage.agent, skill)
        self._now = storage.clock()
        self.added_jobs = False

    def get(self, key: str, default: Any = None) -> Any:
        stored = skill_data.get(self._sql, self._owner, _checked(key), self._now)
        return default if stored is None else msgspec.json.decode(stored)

    def set(
        self,
        key: str,
        value: Any,
        *,
        person: str | None = None,
        expires: Seconds | None = None,
        needed_until: datetime | None = None,
    ) -> None:
        """Store a JSON value. It vanishes once it `expires`.

        A person's value is also erased `retention_days` after it was last set, or after
        `needed_until` if that is later.
        """
        needed = max(self._now, _timestamp(needed_until) if needed_until else 0)
        expires_at = None if expires is None else self._now + _seconds(expires)
        entry = skill_data.StoredValue(
            _checked(key), _limited(to_json(value).decode()), person or "", needed, expires_at
        )
        skill_data.put(self._sql, self._owner, entry)

    def delete(self, key: str) -> bool:
        """Remove a value, and say whether there was one."""
        return skill_data.delete(self._sql, self._owner, _checked(key))

    def range(
        self,
        start: str = "",
        stop: str = _AFTER_ANY_TEXT,
        *,
        prefix: str = "",
        limit: int = MOST_KEYS,
        reverse: bool = False,
    ) -> dict[str, Any]:
        """Return the values in the order of their keys, from `start` up to but not `stop`.

        With a `prefix`, only keys that begin with it are returned.
        """
        start, stop = max(start, prefix), min(stop, prefix + _AFTER_ANY_TEXT)
        rows = skill_data.between(self._sql, self._owner, start, stop, self._now, limit, reverse)
        return {key: msgspec.json.decode(value) for key, value in rows}

    def schedule(
        self,
        method: Callable[..., Any],
        arguments: Mapping[str, Any] | None = None,
        *,
        after: Seconds = 0,
        at: datetime | None = None,
        key: str | None = None,
        person: str | None = None,
    ) -> None:
        """Run a `@job` later. It takes the place of one of the same method with the same `key`."""
        definition = definition_of(method)
        job = jobs.Job(
            id=self._job_id(method, uuid.uuid4().hex if key is None else key),
            agent=self._owner.agent,
            call_id="",
            skill=self._owner.skill,
            name=method.__name__,
            event="",
            payload=_limited(definition.encode(arguments or {})),
            person=person or "",
            lane="/".join(self._owner),
            label="",
            seconds=definition.timeout,
            due_at=(_timestamp(at) if at else self._now) + _seconds(after),
        )
        jobs.replace(self._sql, job)
        self.added_jobs = True

    def unschedule(self, method: Callable[..., Any], key: str) -> bool:
        """Cancel the job with this key, and say whether it was still waiting."""
        return jobs.cancel(self._sql, self._job_id(method, key), self._now)

    def send_text(
        self,
        *,
        to: str,
        from_: str,
        body: str,
        at: datetime | None = None,
        key: str | None = None,
        daytime_only: bool = False,
        expires_at: datetime | None = None,
        sensitive: bool = False,
        call: Call | Callback | None = None,
    ) -> None:
        """Send a text at most once, now or `at` a time. One that fails goes to the inbox.

        It takes the place of a waiting text with the same `key`. With `daytime_only`, it waits
        until it is between 8:00 and 21:00. The words of a `sensitive` text are shown to nobody.
        """
        text = Text(
            to=to,
            from_=from_,
            body=redact(body),
            at=max(_timestamp(at) if at else 0, self._now),
            daytime_only=daytime_only,
            expires_at=_timestamp(expires_at) if expires_at else None,
            sensitive=sensitive,
            call_id=_call_id(call),
            person=to,
        )
        if signer := request_signer.get():
            text = text.reporting_to(signer())
        id = text_job_id(*self._owner, text.id if key is None else key)
        jobs.replace(self._sql, text.job(self._owner.agent, id))
        self.added_jobs = True

    def cancel_text(self, key: str) -> bool:
        """Cancel the text with this key, and say whether it was still waiting."""
        return jobs.cancel(self._sql, text_job_id(*self._owner, key), self._now)

    def may_text(self, to: str | None, from_: str | None) -> bool:
        """Say whether both are phone numbers in E.164, and `to` has not told `from_` to stop."""
        if not (to and from_ and is_e164(to) and is_e164(from_)):
            return False
        return not texts.has_opted_out(self._sql, to, from_)

    def emit(
        self,
        type: str,
        data: Mapping[str, Any] | None = None,
        *,
        call: Call | Callback | None = None,
        person: str | None = None,
    ) -> None:
        """Send an event to `@on` handlers and to `deliver`."""
        event = new_event(type, data, *_about(call, person))
        jobs.add(self._sql, self._storage.jobs_for(event))
        self.added_jobs = True

    def add_to_inbox(
        self,
        kind: str,
        title: str,
        details: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        call: Call | Callback | None = None,
        person: str | None = None,
    ) -> None:
        """Show staff something to deal with. One with the same `key` is updated and reopened."""
        id = inbox.item_id(*self._owner, uuid.uuid4().hex if key is None else key)
        call_id, person = _about(call, person)
        masked = without_numbers(scrub_json([title, to_jsonable_python(dict(details or {}))]))
        title, details = msgspec.json.decode(masked)
        encoded = _limited(msgspec.json.encode(details).decode())
        inbox.add(
            self._sql, inbox.NewItem(id, self._owner.agent, call_id, kind, title, encoded, person)
        )

    def resolve_in_inbox(self, key: str, note: str) -> None:
        """Close an item. The key of a write with an unknown outcome is its idempotency key."""
        inbox.resolve(self._sql, inbox.item_id(*self._owner, key), "Offhook", note)

    def _job_id(self, method: Callable[..., Any], key: str) -> str:
        return jobs.job_id("job_", *self._owner, method.__name__, key)


def _about(call: Call | Callback | None, person: str | None) -> tuple[str, str]:
    return _call_id(call), person or (call.person if call else None) or ""


def _call_id(call: Call | Callback | None) -> str:
    return call.call_id if isinstance(call, Callback) else call.id if call else ""


def _checked(key: str) -> str:
    if not isinstance(key, str) or len(key) > LONGEST_KEY or "\0" in key:
        raise ValueError(f"a key is text of up to {LONGEST_KEY} characters, without a NUL")
    return key


def _limited(encoded: str) -> str:
    if len(encoded) > LARGEST_VALUE:
        raise ValueError(f"a value is limited to {LARGEST_VALUE} characters of JSON")
    return encoded


def _seconds(length: Seconds) -> float:
    return length.total_seconds() if isinstance(length, timedelta) else float(length)


def _timestamp(moment: datetime) -> float:
    if moment.tzinfo is None:
        raise ValueError("a time needs a timezone; start from self.agent.now()")
    return moment.timestamp()
