"""Plays the scenarios of one file against its agent."""

import copy
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from offhook.config.problems import ConfigError, Problem
from offhook.config.source import Location
from offhook.loading.agent import Agent
from offhook.protocol.model import did_you_mean
from offhook.protocol.swml import HOOKS
from offhook.simulator.harness import Harness
from offhook.simulator.scenarios.differences import Difference
from offhook.simulator.scenarios.expectations import unmet
from offhook.simulator.scenarios.files import Suite
from offhook.simulator.scenarios.format import Scenario, Step
from offhook.simulator.scenarios.network import MockNetwork
from offhook.simulator.scenarios.stand_ins import stand_in, stand_ins

_START = Step(hook="start")


@dataclass(frozen=True)
class Verdict:
    name: str
    faults: list[Problem] = field(default_factory=list)


async def run_suite(suite: Suite, env: Mapping[str, str], only: str = "") -> AsyncIterator[Verdict]:
    """Raises `ConfigError` if the agent does not load, or the file names what it lacks."""
    chosen = [
        (index, scenario.within(suite.file))
        for index, scenario in enumerate(suite.file.scenarios)
        if only.casefold() in scenario.name.casefold()
    ]
    if not chosen:
        return
    network = MockNetwork()
    async with AsyncExitStack() as exits:
        exits.enter_context(network.sealed())
        harness = await _load(suite, env, network, exits)
        _check_names(suite, harness.agent)
        for index, scenario in chosen:
            faults = await _play(suite, ("scenarios", index), scenario, harness, network)
            yield Verdict(scenario.name, faults)


async def _load(
    suite: Suite, given: Mapping[str, str], network: MockNetwork, exits: AsyncExitStack
) -> Harness:
    file, source = suite.file, suite.source
    made_up = stand_ins(suite.agent)
    env = {**made_up, **given, **file.env}
    harness = Harness(
        config=suite.agent,
        env=env,
        transport=network,
        now=file.now.replace(tzinfo=file.now.tzinfo or UTC),
        without=file.without,
        caching=False,
    )
    network.expect(file.http)
    try:
        await exits.enter_async_context(harness)
        # Which keys the skills fall back on is only known once they have loaded.
        keys = {name for names in harness.agent.missing_env.values() for name in names}
        if keys := keys - env.keys():
            env |= {name: stand_in(name) for name in keys}
            await harness.host.load()
    except ConfigError as error:
        source.problems += error.problems
        if unset := ", ".join(sorted(made_up.keys() - file.env.keys())):
            source.report((), f'the agent got made-up values for {unset}; set any under "env"')
        if network.escapes:
            source.report((), f'a skill {network.escapes[0]}; leave it out with "without: NAME"')
    for request in dict.fromkeys(network.unmocked):
        source.report(["http"], f"while the agent loaded, no mock answered {request}")
    source.raise_errors()
    return harness


def _check_names(suite: Suite, agent: Agent) -> None:
    for index, scenario in enumerate(suite.file.scenarios):
        for number, step in enumerate(scenario.steps):
            for key, message in _unknown_names(step, agent):
                suite.source.report(("scenarios", index, "steps", number, *key), message)
    suite.source.raise_errors()


def _unknown_names(step: Step, agent: Agent) -> Iterator[tuple[Location, str]]:
    tool = agent.hooks.get(HOOKS[step.hook]) if step.hook else agent.tools.get(step.call or "")
    if step.hook and not tool:
        yield ["hook"], f"the agent has no {step.hook} hook"
    elif not tool:
        hint = did_you_mean(step.call or "", agent.tools) or f"; it has {', '.join(agent.tools)}"
        yield ["call"], f'the agent has no tool "{step.call}"{hint if agent.tools else ""}'
    elif not tool.handler:
        yield ["call"], f"{tool.name} runs on SignalWire's side, so it cannot be called here"
    else:
        # The dispatcher ignores a stray argument, so the step would test something else.
        known = tool.parameters.schema.get("properties", {})
        for name in step.args.keys() - known.keys():
            yield ["args", name], f'{tool.name} has no argument "{name}"{did_you_mean(name, known)}'


async def _play(
    suite: Suite, at: Location, scenario: Scenario, harness: Harness, network: MockNetwork
) -> list[Problem]:
    """Stops at the first step that fails, since the rest build on it."""
    call = harness.new_call(
        scenario.caller, scenario.dialled, scenario.caller_name, outbound=scenario.outbound
    )
    call.global_data |= copy.deepcopy(scenario.global_data)
    _set_clock(harness, scenario.now)
    steps: list[tuple[Location, str, Step]] = [
        ((*at, "steps", n), f"step {n + 1}", step) for n, step in enumerate(scenario.steps)
    ]
    if HOOKS["start"] in harness.agent.hooks and scenario.steps[0].hook != "start":
        steps.insert(0, (at, "before the steps", _START))
    for place, label, step in steps:
        network.expect(step.http + scenario.http)
        if faults := await _take(step, harness, network):
            source, what = suite.source, step.call or f"the {step.hook} hook"
            return [
                Problem(source.name, source.find((*place, *way)).line, f"{label}, {what}: {text}")
                for way, text in faults
            ]
    return []


async def _take(step: Step, harness: Harness, network: MockNetwork) -> list[tuple[Location, str]]:
    call = harness.conversation
    if call.ended and step.call:
        return [((), f"the agent has already left the call ({call.ended})")]
    if step.now:
        _set_clock(harness, step.now)
    outcome = await call.run(
        HOOKS[step.hook] if step.hook else step.call or "",
        copy.deepcopy(step.args),
        any_tool=bool(step.hook),
        lose_reply=step.lose_reply,
    )
    strays = [
        *(f"no mock answers {request}" for request in network.unmocked),
        *(f"it {way} by itself, which cannot be mocked" for way in network.escapes),
    ]
    if strays:
        return [((), stray) for stray in dict.fromkeys(strays)]
    found = await unmet(step.expect, outcome, network.requests, harness)
    return [(("expect", *difference.at), _diff(difference)) for difference in found]


def _set_clock(harness: Harness, now: datetime) -> None:
    harness.now = now.replace(tzinfo=now.tzinfo or ZoneInfo(harness.agent.config.timezone))


def _diff(difference: Difference) -> str:
    path = ".".join(key for key in difference.at if isinstance(key, str))
    return f"{path}\n  - expected {difference.expected}\n  + got      {difference.actual}"
