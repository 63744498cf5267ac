"""This module lets one tool run several others, with the platform's part played between them."""

from typing import Any

from offhook.protocol.expansion import Verbatim
from offhook.protocol.result import SwaigFunctionResult
from offhook.simulator.call_progress import CallProgress
from offhook.simulator.far_ends import FarEnds
from offhook.simulator.platform import Platform
from offhook.skill.call import Call
from offhook.skill.outcome import Outcome


class ToolChain:
    """This runs several tools from within one, each seeing the global data of those before it.

    The platform hears of none of them until the outer tool returns `result`.
    """

    def __init__(self, call: Call) -> None:
        self._agent = call.agent
        self._progress = CallProgress(global_data=dict(call.global_data))
        self._platform = Platform(self._progress, {}, {})
        self._result = SwaigFunctionResult()

    async def run(self, tool: str, arguments: object) -> Outcome:
        """Run a tool, waiting for the end of a slow write."""
        data = self._progress.global_data
        outcome = await self._agent.run(tool, arguments, dict(data))
        while outcome.status == "in_progress":
            outcome = await self._agent.run(tool, arguments, dict(data))
        # Scripts are left to the real platform, which alone knows how they end.
        self._platform.apply([act for act in outcome.actions if "SWML" not in act], FarEnds(), {})
        self._result.actions += map(_as_sent, outcome.actions)
        self._result.post_process |= outcome.reply.get("post_process", False)
        return outcome

    def result(self, response: str) -> SwaigFunctionResult:
        """Return the outer tool's result, which carries the actions of all the inner ones."""
        self._result.response = response
        return self._result


def _as_sent(value: Any) -> Any:
    """Mark actions as `Verbatim`. They are defused already, so any expansion in them is meant."""
    if isinstance(value, dict):
        return {key: _as_sent(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_sent(item) for item in value]
    return Verbatim(value) if isinstance(value, str) else value
