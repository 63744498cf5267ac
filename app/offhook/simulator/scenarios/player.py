"""This module plays the steps of one scenario."""

import copy
from collections.abc import Iterable
from datetime import datetime
from functools import partial

from offhook.config.problems import Problem
from offhook.config.source import Location, Source
from offhook.protocol.swml import HOOKS
from offhook.simulator.harness import Harness
from offhook.simulator.scenarios.differences import Difference, as_shown
from offhook.simulator.scenarios.expectations import (
    Consequences,
    call_differences,
    reply_differences,
)
from offhook.simulator.scenarios.format import NewCall, Scenario, ScenarioStep
from offhook.simulator.scenarios.network import MockNetwork
from offhook.skill.outcome import Outcome
from offhook.store.calls import CallUpdate, note_calls

StepFault = tuple[Location, str]
"""This is the way from a step to the line at fault, and what is wrong there."""


class ScenarioPlayer:
    """This plays one scenario on a harness, and stops at the first step that fails."""

    def __init__(
        self,
        source: Source,
        at: Location,
        scenario: Scenario,
        harness: Harness,
        network: MockNetwork,
    ) -> None:
        self._source = source
        self._at = at
        self.scenario = scenario
        self.harness = harness
        self.network = network
        self._is_on_call = False

    async def play(self) -> list[Problem]:
        scenario, steps = self.scenario, self.scenario.steps
        self.harness.now = self._local(scenario.now)
        self._is_on_call = False
        if steps and not steps[0].new_call:
            self.network.expect(scenario.http)
            faults = await self._answer(NewCall(), steps[0])
            if faults := self.unmocked_requests() or faults:
                return self.problems((), "before the steps, the start hook", faults)
        for number, (step, following) in enumerate(zip(steps, [*steps[1:], None], strict=False)):
            self.network.expect(step.http + scenario.http)
            if faults := await self._take(step, following):
                return self.problems(("steps", number), f"step {number + 1}, {step.label}", faults)
        return []

    async def next_call(self, given: NewCall) -> None:
        """End the call that is going on, as every real call ends, and dial another."""
        if self._is_on_call:
            await self.harness.end_call()
        parties = self.scenario.model_copy(update=given.model_dump(exclude_none=True))
        call = self.harness.new_call(
            parties.caller, parties.dialled, parties.caller_name, outbound=parties.outbound
        )
        call.global_data |= copy.deepcopy(self.scenario.global_data)
        # The store would date the call by the real clock, and `callers` reads that date.
        began = CallUpdate(call.key, self.harness.agent.clock(), call.parties, call.caller_name)
        await self.harness.store.database.write(partial(note_calls, updates=[began]))
        self._is_on_call = True

    def unmocked_requests(self) -> list[StepFault]:
        """Return what the agent tried to reach that no mock stands in for."""
        strays = [
            *(f"no mock answers {request}" for request in self.network.unmocked),
            *(f"it {way} by itself, which cannot be mocked" for way in self.network.escapes),
        ]
        return [((), stray) for stray in dict.fromkeys(strays)]

    def problems(self, place: Location, label: str, faults: Iterable[StepFault]) -> list[Problem]:
        source = self._source
        return [
            Problem(source.name, source.find((*self._at, *place, *way)).line, f"{label}: {text}")
            for way, text in faults
        ]

    async def _answer(self, given: NewCall, following: ScenarioStep | None) -> list[StepFault]:
        """Begin the next call, and return its faults.

        A start hook may well fail, as for an unknown caller. Only a crash is a fault.
        """
        await self.next_call(given)
        call = self.harness.conversation
        await call.answer()
        if call.ended or (following and following.hook == "start"):
            return []
        outcome = await call.hook("start")
        await self.harness.run_jobs()
        crashed = outcome and outcome.status == "error"
        return [((), f"it crashed: {as_shown(outcome.response)}")] if outcome and crashed else []

    async def _take(self, step: ScenarioStep, following: ScenarioStep | None) -> list[StepFault]:
        harness, before = self.harness, Consequences.so_far(self.harness)
        if harness.conversation.ended and step.call:
            return [((), f"the agent has already left the call ({harness.conversation.ended})")]
        await self._move_clock(step)
        faults: list[StepFault] = []
        if step.new_call:
            faults = await self._answer(step.new_call, following)
            before = before._replace(texts_in_call=[])
        if step.far_ends:
            harness.conversation.far_ends = step.far_ends
        outcome = await self._act(step)
        await harness.run_jobs()
        if faults := self.unmocked_requests() or faults:
            return faults
        found = list(reply_differences(step.expect, outcome)) if outcome else []
        results = Consequences.so_far(harness).since(before)
        found += await call_differences(step.expect, results, self.network.requests, harness)
        return list(map(as_fault, found))

    async def _act(self, step: ScenarioStep) -> Outcome | None:
        call, arguments = self.harness.conversation, copy.deepcopy(step.args)
        if step.call:
            return await call.use(step.call, arguments, lose_reply=step.lose_reply)
        if step.hook:
            hook = HOOKS[step.hook]
            return await call.run(hook, arguments, any_tool=True, lose_reply=step.lose_reply)
        if step.hang_up:
            await call.end(step.hang_up.summary, arguments)
            self._is_on_call = False
        return None

    async def _move_clock(self, step: ScenarioStep) -> None:
        harness = self.harness
        assert harness.now is not None
        if step.wait:
            await harness.advance(step.wait)
        elif step.now:
            await harness.advance(self._local(step.now).timestamp() - harness.now.timestamp())
            harness.now = self._local(step.now)

    def _local(self, now: datetime) -> datetime:
        return now.replace(tzinfo=now.tzinfo or self.harness.host.info.timezone)


def as_fault(difference: Difference) -> StepFault:
    path = ".".join(key for key in difference.at if isinstance(key, str))
    text = f"{path}\n  - expected {difference.expected}\n  + got      {difference.actual}"
    return ("expect", *difference.at), text
