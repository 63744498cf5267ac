"""One run of a tool's handler: its prerequisites, its deadline, and what its errors mean."""

import asyncio
from time import monotonic
from typing import Any

from offhook.deadlines import Overdue, by, ends_at
from offhook.dispatch.idempotency import UNKNOWN
from offhook.dispatch.replies import reply_for, saying
from offhook.errors import ToolError
from offhook.loading.agent import Agent
from offhook.skill.call import Call
from offhook.skill.outcome import Outcome
from offhook.skill.state import Draft
from offhook.skill.tool import Tool
from offhook.store.database import StoreUnavailable
from offhook.telemetry.context import running_skill
from offhook.telemetry.log import log

APOLOGY = "Sorry, something went wrong on our side, so that could not be done."
TOO_SLOW = "That took too long and was stopped. Apologise, and offer to try again."
NO_STORE = "That cannot be done right now because of a problem on our side. Try again shortly."


async def attempt(
    agent: Agent, tool: Tool, arguments: dict[str, Any], call: Call, draft: Draft, seconds: float
) -> Outcome:
    assert tool.handler is not None
    end = monotonic() + seconds
    outer_end, outer_skill = ends_at.set(end), running_skill.set(tool.skill)
    try:
        if tool.requires and (lacking := _lacking(agent, tool, draft.stored)):
            return saying("unmet", f"{tool.name} cannot run yet. {lacking}")
        result = await by(end, tool.handler(arguments, call))
        return Outcome("ok", reply_for(result, tool.max_length), result)
    except ToolError as error:
        if error.uncertain and tool.writes:
            return saying("unknown", f"{error} {UNKNOWN}")
        return saying("failed", str(error))
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        task = asyncio.current_task()
        if task and task.cancelling():  # Otherwise the handler let slip a cancellation of its own.
            raise
        about = {"agent": agent.id, "tool": tool.name, "call_id": call.id}
        if isinstance(error, Overdue):
            log.warning("tool stopped at its deadline", seconds=round(seconds, 1), **about)
            outcome = saying("timeout", TOO_SLOW)
        elif isinstance(error, StoreUnavailable):
            log.error("tool could not reach the call's state", cause=str(error), **about)
            outcome = saying("refused", NO_STORE)
        else:
            log.error("tool crashed", exc_info=error, **about)
            outcome = saying("error", APOLOGY)
        return (
            saying("unknown", f"Sorry, something went wrong. {UNKNOWN}") if tool.writes else outcome
        )
    finally:
        ends_at.reset(outer_end)
        running_skill.reset(outer_skill)


def _lacking(agent: Agent, tool: Tool, state: dict[str, Any]) -> str:
    reasons = []
    for key in tool.requires:
        if check := agent.prerequisites.get(key):
            reasons.append(check(state.get(key)))
        elif state.get(key) in (None, "", [], {}) or state[key] is False:
            reasons.append(f"It needs {key} first.")
    return " ".join(filter(None, reasons))
