"""This module loads the agent of one scenario file, and runs the file's scenarios on it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import UTC
from functools import partial

from offhook.config.problems import ConfigError, Problem
from offhook.config.source import Location
from offhook.loading.agent import Agent
from offhook.protocol.model import did_you_mean
from offhook.protocol.swml import HOOKS
from offhook.simulator.harness import Harness
from offhook.simulator.navigation import navigation_tools
from offhook.simulator.scenarios.files import Suite
from offhook.simulator.scenarios.format import ScenarioStep
from offhook.simulator.scenarios.network import MockNetwork
from offhook.simulator.scenarios.player import ScenarioPlayer
from offhook.simulator.scenarios.stand_ins import stand_in, stand_ins
from offhook.store.drivers import Connection, Row, insert_many
from offhook.store.migrations import tables_with


@dataclass(frozen=True)
class ScenarioResult:
    """This says how one scenario went. It passed if it has no faults."""

    name: str
    faults: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """These lines give a simulated caller's pass rate and transcripts."""
    skipped: str = ""
    """This says why the scenario was not run, if it was not."""


CallerSimulator = Callable[
    [Suite, ScenarioPlayer, Callable[[], Awaitable[None]]], Awaitable[ScenarioResult]
]
"""This plays a scenario that has a goal. Its last argument empties the store between runs."""


async def run_suite(
    suite: Suite, env: Mapping[str, str], only: str, simulate: CallerSimulator
) -> AsyncIterator[ScenarioResult | Problem]:
    """Give the agent's warnings, and then each result.

    This raises `ConfigError` if the agent does not load, or the file names what it lacks.
    """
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
        for warning in harness.agent.warnings:
            yield warning
        _check_names(suite, harness.agent)
        database = harness.store.database
        as_loaded = await database.read(_read_rows)
        reset = partial(database.write, partial(_put_back, rows=as_loaded))
        for index, scenario in chosen:
            player = ScenarioPlayer(suite.source, ("scenarios", index), scenario, harness, network)
            if scenario.goal:
                yield await simulate(suite, player, reset)
            else:
                await reset()
                yield ScenarioResult(scenario.name, await player.play())


def _read_rows(sql: Connection) -> dict[str, list[Row]]:
    """Read every agent's rows.

    A skill's `setup` may have stored something, and every scenario starts with just that.
    """
    return {table: sql.run(f"SELECT * FROM {table}") for table in tables_with("agent")}


def _put_back(sql: Connection, rows: dict[str, list[Row]]) -> None:
    for table, kept in rows.items():
        sql.run(f"DELETE FROM {table}")
        insert_many(sql, f"INSERT INTO {table}", kept)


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
        for name in scenario.expect.never_calls if scenario.expect else ():
            if name not in agent.tools:  # A misspelt name would pass for ever.
                message = f'the agent has no tool "{name}"{did_you_mean(name, agent.tools)}'
                suite.source.report(("scenarios", index, "expect", "never_calls"), message)
    suite.source.raise_errors()


def _unknown_names(step: ScenarioStep, agent: Agent) -> Iterator[tuple[Location, str]]:
    hook = "summary" if step.hang_up and step.args else step.hook
    if not (step.call or hook):
        return
    tools = {**agent.tools, **navigation_tools(agent.contexts)}
    tool = agent.hooks.get(HOOKS[hook]) if hook else tools.get(step.call or "")
    if hook and not tool:
        yield ["hook"], f"the agent has no {hook} hook"
    elif not tool:
        hint = did_you_mean(step.call or "", agent.tools) or f"; it has {', '.join(agent.tools)}"
        yield ["call"], f'the agent has no tool "{step.call}"{hint if agent.tools else ""}'
    elif not tool.handler:
        yield ["call"], f"{tool.name} runs on SignalWire's side, so it cannot be called here"
    else:
        # The dispatcher ignores a stray argument, so the step would test something else.
        known = tool.schema.get("properties", {})
        for name in step.args.keys() - known.keys():
            yield ["args", name], f'{tool.name} has no argument "{name}"{did_you_mean(name, known)}'
