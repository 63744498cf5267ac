"""This module defines one run of a tool, and runs its handler."""

import asyncio
from dataclasses import replace
from time import monotonic
from typing import Any

import msgspec

from offhook.deadlines import Overdue, by, ends_at
from offhook.dispatch.opt_outs import without_stopped_texts
from offhook.dispatch.replies import (
    APOLOGY,
    INTERRUPTED,
    NO_STORE,
    TOO_SLOW,
    UNKNOWN,
    reply_for,
    saying,
)
from offhook.dispatch.request import ToolRequest
from offhook.dispatch.state_draft import StateDraft
from offhook.errors import ToolError
from offhook.loading.agent import Agent
from offhook.skill.call import Call
from offhook.skill.outcome import Outcome
from offhook.skill.tool import Tool
from offhook.store.crash_log import log_crash
from offhook.store.database import StoreUnavailable
from offhook.store.jobs import Job
from offhook.telemetry.context import running_skill
from offhook.telemetry.log import log


class ToolRun(msgspec.Struct):
    """This is a request together with all that its tool needs in order to run."""

    agent: Agent
    tool: Tool
    request: ToolRequest
    draft: StateDraft
    call: Call
    keeps_changes: bool = False
    """This becomes true if the handler returns, or fails on purpose with a `ToolError`."""

    async def handle(self, arguments: dict[str, Any], seconds: float) -> Outcome:
        """Check the tool's prerequisites, run its handler, and say what any error means."""
        tool = self.tool
        assert tool.handler is not None
        end = monotonic() + seconds
        outer_end, outer_skill = ends_at.set(end), running_skill.set(tool.skill)
        self.keeps_changes, self.call.events = False, ()
        try:
            if tool.requires and (lacking := self._lacking()):
                return saying("unmet", f"{tool.name} cannot run yet. {lacking}")
            result = await by(end, tool.handler(arguments, self.call))
            outcome = Outcome("ok", reply_for(result, tool.max_length), result)
            if "action" in outcome.reply:
                database, region = self.draft.database, self.agent.config.country
                outcome = await without_stopped_texts(database, outcome, self.call, region)
        except ToolError as error:
            is_unknown = error.uncertain and tool.writes
            outcome = (
                saying("unknown", f"{error} {UNKNOWN}")
                if is_unknown
                else saying("failed", str(error))
            )
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            # If the task is not being cancelled, the handler let slip a cancellation of its own.
            if task and task.cancelling():
                raise
            outcome = await self._explain(error, seconds)
            if tool.writes and tool.resumable and isinstance(error, StoreUnavailable):
                return saying("unknown", INTERRUPTED)
            return (
                saying("unknown", f"Sorry, something went wrong. {UNKNOWN}")
                if tool.writes
                else outcome
            )
        finally:
            ends_at.reset(outer_end)
            running_skill.reset(outer_skill)
        self.keeps_changes = True
        return outcome

    def jobs(self) -> list[Job]:
        """Return the jobs that pass on the events which the handler emitted."""
        if not (self.call.events and self.keeps_changes):
            return []
        subscriptions, now = self.agent.subscriptions, self.agent.clock()
        # Without credentials, a request may name any call, so its events belong to none.
        events = (
            self.call.events
            if self.draft.call
            else (replace(e, call_id="") for e in self.call.events)
        )
        return [job for event in events for job in subscriptions.jobs_for(event, now)]

    async def _explain(self, error: BaseException, seconds: float) -> Outcome:
        about = {"agent": self.agent.id, "tool": self.tool.name, "call_id": self.call.id}
        if isinstance(error, Overdue):
            log.warning("tool stopped at its deadline", seconds=round(seconds, 1), **about)
            return saying("timeout", TOO_SLOW)
        if isinstance(error, StoreUnavailable):
            log.error("tool could not reach the database", cause=str(error), **about)
            return saying("refused", NO_STORE)
        await log_crash(self.draft.database, "tool crashed", error, **about)
        return saying("error", APOLOGY)

    def _lacking(self) -> str:
        state, reasons = self.draft.stored, []
        for key in self.tool.requires:
            if check := self.agent.prerequisites.get(key):
                reasons.append(check(state.get(key)))
            elif state.get(key) in (None, "", [], {}) or state[key] is False:
                reasons.append(f"It needs {key} first.")
        return " ".join(filter(None, reasons))
