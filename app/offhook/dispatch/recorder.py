"""This module puts tool calls on their call's record."""

from contextvars import Context, copy_context

import msgspec

from offhook.dispatch.replies import action_names
from offhook.dispatch.request import ToolRequest
from offhook.skill.outcome import Outcome
from offhook.store.calls import CallUpdate
from offhook.store.database import CallKey
from offhook.store.drivers import Row
from offhook.store.journal import Journal
from offhook.telemetry.batches import Batcher
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.log import log
from offhook.telemetry.redaction import scrub_json

_LONGEST_ENTRY = 64 * 1024

_Finished = tuple[Context, CallKey, ToolRequest, Outcome, float, float, bool]


class Recorder:
    """This makes each tool call's entry. Without a journal, it records nothing."""

    def __init__(self, journal: Journal | None) -> None:
        self._journal = journal
        # Made one after another at the loop's next turn, entries cost half as much.
        self._waiting = Batcher(self._note_all, seconds=0)

    def record(
        self,
        call: CallKey | None,
        request: ToolRequest,
        outcome: Outcome,
        at: float,
        seconds: float,
        *,
        only_counts: bool = False,
    ) -> None:
        """Record a tool call behind its reply."""
        if self._journal and call:
            self._waiting.add((copy_context(), call, request, outcome, at, seconds, only_counts))

    def entries_for_commit(
        self,
        call: CallKey | None,
        request: ToolRequest,
        outcome: Outcome,
        at: float,
        seconds: float,
    ) -> list[Row]:
        """Return a write's entry, which is committed with its outcome and so is never lost."""
        if not (self._journal and call):
            return []
        self.record(call, request, outcome, at, seconds, only_counts=True)
        return [
            (*call, at, request.tool, outcome.status, seconds * 1000, _detail(request, outcome))
        ]

    def flush(self) -> None:
        self._waiting.flush()

    def _note_all(self, waiting: list[_Finished]) -> None:
        """Pass tool calls to the journal. Each one's context holds its private values."""
        for context, call, request, outcome, at, seconds, only_counts in waiting:
            assert self._journal
            try:
                detail = "" if only_counts else context.run(_detail, request, outcome)
            except Exception:  # It must not cost the other calls their entries.
                log.exception("tool call not recorded", tool=request.tool, call_id=call.call_id)
                continue
            update = CallUpdate(call, at, request.parties, request.caller_name)
            self._journal.note_tool_call(
                update, request.tool, outcome.status, seconds * 1000, detail
            )


def _detail(request: ToolRequest, outcome: Outcome) -> str:
    entry = {"arguments": request.arguments, "response": outcome.response}
    # Actions are only named, since their values can hold a destination's credentials.
    if "action" in outcome.reply and (actions := action_names(outcome.actions)):
        entry["actions"] = actions
    if request.exchanges:
        entry["requests"] = request.exchanges
    detail = without_numbers(scrub_json(entry))
    if len(detail) > _LONGEST_ENTRY:
        parts = msgspec.json.decode(detail).items()
        return scrub_json(
            {name: scrub_json(part)[:8_000] for name, part in parts if name != "requests"}
        )
    return detail
