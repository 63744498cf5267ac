"""Decides whether a request for a write is a new write.

Requests carry no id, and honest repeats come seconds apart. But the platform echoes global data,
so a write's reply leaves a receipt there. A later request without that receipt never got the
reply. One that has it comes from a model which knows that the write was done.
"""

import hashlib
import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import msgspec
from pydantic import BaseModel, SecretStr

from offhook.dispatch.replies import RECEIPT_PREFIX, saying
from offhook.skill.outcome import Outcome
from offhook.skill.state import Draft, Reading, has_changed
from offhook.skill.tool import Tool
from offhook.store import writes as ledger
from offhook.store.calls import read_state
from offhook.store.database import CallKey
from offhook.store.drivers import Connection
from offhook.telemetry.log import log
from offhook.telemetry.redaction import scrub_json

UNKNOWN = (
    "It is not known whether this went through. Do not try it again."
    " Tell the caller that it needs checking by a member of staff."
)

_MOST_RECEIPTS = 2_000


class _Result(msgspec.Struct):
    reply: dict[str, Any]
    readings: list[Reading] = []


class Claim:
    """One request's bid to run a write."""

    def __init__(
        self, call: CallKey, tool: Tool, arguments: dict[str, Any], global_data: Mapping[str, Any]
    ) -> None:
        fingerprint = hashlib.sha256(_canonical([tool.name, arguments]).encode()).hexdigest()[:32]
        receipts = [str(v)[:8] for k, v in global_data.items() if k.startswith(RECEIPT_PREFIX)]
        self._repeatable = tool.repeatable
        # A key of its own, since parallel replies would overwrite each other in a shared one.
        self._receipt_key = RECEIPT_PREFIX + fingerprint[:10]
        self.receipt_shown = str(global_data.get(self._receipt_key, ""))
        self.attempt = ledger.Attempt(
            call=call,
            fingerprint=fingerprint,
            id=str(uuid.uuid4()),
            skill=tool.skill,
            tool=tool.name,
            arguments=scrub_json(arguments),
            receipts_seen=" ".join(receipts[-_MOST_RECEIPTS:]),
        )

    def decide(self, sql: Connection) -> ledger.Earlier | dict[str, Any]:
        """Win the right to run and get the call's state, or get the attempt that stands."""
        state = read_state(sql, self.attempt.call)
        while not ledger.claim(sql, self.attempt):
            # The failed claim locked the row, so it cannot change before it is replaced.
            if earlier := ledger.read_earlier(sql, self.attempt):
                if not self._is_new(sql, earlier, state):
                    return earlier
                ledger.claim(sql, self.attempt, replacing=earlier.id)
                break
        return state

    def recall(self, earlier: ledger.Earlier) -> Outcome:
        """Answer from an attempt that has ended."""
        if earlier.status == "unknown":
            return saying("unknown", UNKNOWN)
        reply = msgspec.json.decode(earlier.result, type=_Result).reply
        if earlier.status == "failed":
            return Outcome("failed", reply)
        if self.receipt_shown != _receipt(earlier.id):
            return Outcome("replayed", reply)
        said = Outcome("ok", reply).response
        return saying("repeated", f"This was already done, so it was not done again. {said}")

    def with_receipt(self, outcome: Outcome) -> Outcome:
        if not outcome.ok:
            return outcome
        receipt = {"set_global_data": {self._receipt_key: _receipt(self.attempt.id)}}
        return Outcome(
            "ok", outcome.reply | {"action": [*outcome.actions, receipt]}, outcome.result
        )

    def settlement(self, outcome: Outcome, draft: Draft) -> Callable[[Connection], None]:
        """A query that stores the outcome together with the state that the write changed."""
        status: ledger.WriteStatus = "unknown" if outcome.status == "unknown" else "failed"
        save, readings = None, []
        if outcome.ok:
            status = "succeeded"
            try:
                save, readings = draft.saver(force=True), draft.readings()
            except (TypeError, ValueError, RecursionError):
                self._lost_state()
        result = msgspec.json.encode(_Result(outcome.reply, readings)).decode()

        def settle(sql: Connection) -> None:
            if ledger.settle(sql, self.attempt, status, result) and save:
                try:
                    save(sql)
                except ValueError:
                    self._lost_state()

        return settle

    def _is_new(self, sql: Connection, earlier: ledger.Earlier, state: dict[str, Any]) -> bool:
        if earlier.status != "succeeded":
            return earlier.status == "failed"
        return self.receipt_shown == _receipt(earlier.id) and (
            self._repeatable
            or has_changed(state, msgspec.json.decode(earlier.result, type=_Result).readings)
            or ledger.was_followed(sql, self.attempt, self.receipt_shown)
        )

    def _lost_state(self) -> None:
        call = self.attempt.call._asdict()
        log.exception("a write succeeded, but its state is unfit", tool=self.attempt.tool, **call)


def _contents(value: object) -> object:
    """A `repr` alone would hide secrets and some fields, and order sets by chance."""
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    if isinstance(value, set | frozenset):
        return sorted(map(_canonical, value))
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value) if isinstance(value, BaseModel) else repr(value)


# Fingerprints are stored, so this spelling is part of the store's format.
_canonical = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=_contents
).encode


def _receipt(attempt_id: str) -> str:
    return attempt_id[:8]


def without_receipts(global_data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in global_data.items() if not key.startswith(RECEIPT_PREFIX)}


def is_receipt(action: Mapping[str, Any]) -> bool:
    data = action.get("set_global_data")
    return isinstance(data, dict) and bool(data) and not without_receipts(data)
