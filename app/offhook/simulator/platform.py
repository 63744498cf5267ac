"""This module applies a reply's actions to a simulated call, as the platform does."""

from collections.abc import Mapping
from typing import Any

from offhook.protocol.contexts import Context, Step
from offhook.simulator.call_progress import CallProgress
from offhook.simulator.far_ends import FarEnds
from offhook.simulator.script import PlatformEvent, ScriptRun
from offhook.simulator.variables import expand


class Platform:
    """This carries out the actions of replies, as SignalWire does."""

    def __init__(
        self, progress: CallProgress, contexts: Mapping[str, Context], tools: Mapping[str, object]
    ) -> None:
        self._progress = progress
        self._contexts = contexts
        self._tools = tools

    @property
    def step(self) -> Step | None:
        return next((step for step in self._steps if step.name == self._progress.step), None)

    @property
    def next_steps(self) -> list[str]:
        """Return the steps that the model may move to.

        A step with no list of its own has its context's.
        """
        step = self.step
        if step is None or step.end:
            return []
        lists = step.valid_steps, self._contexts[self._progress.context].valid_steps, ["next"]
        names = next(names for names in lists if names is not None)
        return list(filter(None, map(self.step_named, names)))

    @property
    def next_contexts(self) -> list[str]:
        if (step := self.step) is None:
            return []
        own = step.valid_contexts
        return (self._contexts[self._progress.context].valid_contexts or []) if own is None else own

    def step_named(self, name: str) -> str:
        """Turn `next` into the following step's name, or into nothing at the last step."""
        if name != "next":
            return name
        names = [*(step.name for step in self._steps), ""]
        return names[names.index(self._progress.step) + 1] if self.step else ""

    def enter_context(self, name: str) -> None:
        if context := self._contexts.get(name):
            self._progress.context = name
            self.enter_step(context.first_step)

    def enter_step(self, name: str) -> None:
        name = self.step_named(name)
        if step := next((step for step in self._steps if step.name == name), None):
            self._progress.step = name
            # A list resets the active set, toggles included. Without one it carries over.
            if step.functions is not None:
                self._progress.toggled = {tool: tool in step.functions for tool in self._tools}

    def apply(
        self, actions: list[dict[str, Any]], far_ends: FarEnds, scope: Mapping[str, Any]
    ) -> tuple[list[PlatformEvent], str]:
        """Return what happened on the line, and what the scripts then told the model."""
        progress = self._progress
        events: list[PlatformEvent] = []
        for action in actions:
            if not isinstance(script := action.get("SWML"), Mapping):
                for name, value in action.items():
                    self._apply(name, value, events)
            elif progress.ended in (None, "stop"):
                run = ScriptRun(far_ends, self.scope(scope), progress.variables, events)
                ending = run.run(script)
                if ending in (None, "elsewhere"):  # The agent resumes, unless it was left for good.
                    ending = "transfer" if action.get("transfer") else progress.ended
                elif ending == "ai" or (ending == "hangup" and run.was_connected):
                    ending = "transfer"
                progress.ended = ending
        told = str(progress.variables.pop("ai_response", ""))
        return events, "" if progress.ended else expand(told, self.scope(scope))

    def scope(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Add the call's data to the platform's own variables."""
        data, variables = self._progress.global_data, self._progress.variables
        return {**given, **data, **variables, "global_data": data, "vars": variables}

    @property
    def _steps(self) -> list[Step]:
        context = self._contexts.get(self._progress.context)
        return context.steps if context else []

    def _apply(self, name: str, value: Any, events: list[PlatformEvent]) -> None:
        progress = self._progress
        match name:
            case "set_global_data":
                progress.global_data |= value
            case "set_meta_data":
                progress.meta_data |= value
            case "unset_global_data" | "unset_meta_data":
                data = progress.global_data if name == "unset_global_data" else progress.meta_data
                for key in [value] if isinstance(value, str) else value:
                    data.pop(key, None)
            case "toggle_functions":
                progress.toggled |= {toggle["function"]: toggle["active"] for toggle in value}
            case "change_step":
                self.enter_step(value)
            case "change_context":
                self.enter_context(value)
            case "hold" | "playback_bg":
                events.append(PlatformEvent(name, value if isinstance(value, dict) else {}))
            case "transfer" if value:
                events.append(
                    PlatformEvent(name, value if isinstance(value, dict) else {"dest": value})
                )
                progress.ended = progress.ended or name
            case "hangup" | "stop" if value:
                progress.ended = progress.ended or name
