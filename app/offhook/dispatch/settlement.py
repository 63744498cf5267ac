"""This module commits a write's outcome together with everything that the write changed."""

import re
from typing import Any

import msgspec

from offhook.dispatch.digests import readings
from offhook.dispatch.effects import loose_effect_after
from offhook.dispatch.idempotency import StoredResult
from offhook.dispatch.receipts import without_receipts
from offhook.dispatch.replies import action_names
from offhook.dispatch.request import NOTHING
from offhook.dispatch.state_draft import StateChanges
from offhook.dispatch.state_tracking import WatchedDict
from offhook.dispatch.tool_run import ToolRun
from offhook.skill.outcome import Outcome
from offhook.store import jobs, ledger
from offhook.store.drivers import Connection, Row
from offhook.store.journal import add_tool_calls
from offhook.store.ledger import Write, WriteStatus
from offhook.telemetry.log import log

_STATUSES: dict[str, WriteStatus] = {"ok": "succeeded", "unknown": "unknown"}
_SAYS_NO = re.compile(r'\s*\{.*"(?:ok|success)"\s*:\s*false', re.DOTALL)


def _is_unconfirmed(outcome: Outcome) -> bool:
    """Say whether a write that ended well may still have done nothing.

    A payment may be declined, and Python or an MCP server may answer with a refusal as data.
    """
    return "pay" in action_names(outcome.actions) or _SAYS_NO.match(outcome.response) is not None


class Settlement:
    """This is the transaction that ends one write. Saving it twice does no harm."""

    def __init__(
        self,
        run: ToolRun,
        arguments: dict[str, Any],
        write: Write,
        outcome: Outcome,
        *,
        is_heard: bool,
    ) -> None:
        self._draft = run.draft
        self._changes: StateChanges | None = None
        self.write = write
        try:
            self._changes = run.draft.changes() if run.keeps_changes else None
        except (TypeError, ValueError, RecursionError):
            self._lost_state()
        result = StoredResult(outcome.reply, is_unconfirmed=_is_unconfirmed(outcome))
        if (changes := self._changes) and not write.effect:
            result.readings = readings(changes.after, changes.keys_read, loose=False)
            result.loose_readings = readings(changes.after, changes.paths_read, loose=True)
        if isinstance(data := run.call.global_data, WatchedDict) and (keys := data.keys_read):
            given = without_receipts(run.request.global_data or NOTHING)
            result.global_readings = readings(given, keys, loose=False)
        if write.effect and outcome.ok:
            result.loose_effect_after = loose_effect_after(run, arguments, outcome)
        self.write = write._replace(
            status=_STATUSES.get(outcome.status, "failed"),
            result=msgspec.json.encode(result).decode(),
            unheard=int(not is_heard),
        )
        self.jobs = run.jobs()
        self.entries: list[Row] = []

    def save(self, sql: Connection) -> None:
        write, call = self.write, self._draft.call
        if write.status == "failed" and ledger.has_caller_left(sql, write):
            write = write._replace(unheard=1)
        if not ledger.settle(sql, write):
            return
        jobs.add(sql, self.jobs)
        add_tool_calls(sql, self.entries)
        self._draft.save_private(sql)
        if call and self._changes:
            try:
                self._changes.save(sql, call, force=True)
            except ValueError:
                self._lost_state()

    def _lost_state(self) -> None:
        about = {"tool": self.write.tool, **self.write.call._asdict()}
        log.exception("a write has run, but its state is unfit", **about)
