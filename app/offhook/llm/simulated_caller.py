"""This module lets a model play the caller of a scenario, while it also plays the agent."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from offhook.config.agent import ChatModel
from offhook.config.env_variables import fill_in
from offhook.config.environment import read_environment
from offhook.config.extends import read_agent_source
from offhook.config.problems import Problem
from offhook.errors import OptionError
from offhook.llm.chat import Chat, ChatEvent, Speech, ToolUse
from offhook.llm.language_model import TURN_SECONDS, LanguageModel
from offhook.llm.turn import AnswerToolbox, ModelFailure
from offhook.outbound.client import HttpClient
from offhook.simulator.scenarios.differences import Difference
from offhook.simulator.scenarios.expectations import Consequences, among, call_differences
from offhook.simulator.scenarios.files import Suite
from offhook.simulator.scenarios.format import NewCall
from offhook.simulator.scenarios.patterns import GoalExpectations
from offhook.simulator.scenarios.player import ScenarioPlayer, StepFault, as_fault
from offhook.simulator.scenarios.run import ScenarioResult
from offhook.skill.outcome import SUCCESSES
from offhook.skill.tool import Tool

_PROMPT = """\
You are a person who has phoned a business. Each message is what you hear. Answer with only the \
words that you say aloud, in a sentence or two, and give details only when they come up.

Who you are: {persona}
What you want: {goal}
It is {now:%A, %Y-%m-%d, %H:%M}, and your number is {number}.

When you have what you want, or clearly cannot get it, call hang_up."""
_SILENCE = "(The line is open, and nobody speaks.)"
_HANG_UP = Tool(name="hang_up", description="End the call.", handler=lambda *_: None)


async def simulate_caller(
    suite: Suite, player: ScenarioPlayer, reset: Callable[[], Awaitable[None]]
) -> ScenarioResult:
    """Play a scenario that has a goal, as often as it asks. `reset` empties the store."""
    scenario = player.scenario
    http = HttpClient()
    passed, faults, shown = 0, list[Problem](), list[str]()
    try:
        with player.network.unsealed():
            model = await _open_model(suite, player, http)
        if isinstance(model, str):
            return ScenarioResult(
                scenario.name, skipped=f"it needs a model, and {model} is not set"
            )
        for run in range(1, scenario.runs + 1):
            await reset()
            lines = [f"Run {run}:"]
            found = await player.play() or player.problems(
                (), f"run {run}", await _play_call(player, model, lines)
            )
            passed += not found
            faults += found
            shown += lines if found or run == 1 else ()
    except (OptionError, ModelFailure) as error:  # The agent was not put to the test.
        return ScenarioResult(scenario.name, player.problems((), "the model", [((), str(error))]))
    finally:
        await http.close()
    is_enough = passed / scenario.runs >= scenario.pass_rate
    rate = f"{passed} of {scenario.runs} runs passed ({passed / scenario.runs:.0%})"
    notes = [f"{rate} on {model.endpoint}.", *shown]
    if is_enough:
        return ScenarioResult(scenario.name, notes=[*notes, *map(str, faults)])
    return ScenarioResult(scenario.name, faults, notes)


async def _open_model(
    suite: Suite, player: ScenarioPlayer, http: HttpClient
) -> LanguageModel | str:
    """Return the model, or else the variable that it lacks.

    The agent under test has made-up variables, so its `model` is read again with the real ones.
    """
    env = read_environment(suite.agent.parent)
    source = read_agent_source(suite.agent, env)
    choice = ChatModel(name="")
    if node := source.root.child("model"):
        if unset := [variable for _, variable in fill_in(node, env)]:
            return unset[0]
        choice = source.validate(ChatModel, node) or choice
    info = replace(player.harness.host.info, env=env, http=http)
    key = choice.api_key.get_secret_value() if choice.api_key else None
    model = await LanguageModel.open(
        info,
        choice.name,
        base_url=choice.base_url,
        api_key=key,
        around_requests=player.network.unsealed,
    )
    return model.endpoint.missing_key or model


async def _play_call(
    player: ScenarioPlayer, model: LanguageModel, lines: list[str]
) -> list[StepFault]:
    """Hold one call, add its transcript to `lines`, and return what was not as expected."""
    scenario, harness = player.scenario, player.harness
    player.network.expect(scenario.http)
    await player.next_call(NewCall())
    call, before = harness.conversation, Consequences.so_far(harness)
    about: dict[str, Any] = {"now": harness.host.info.now(), "number": call.parties.caller}
    prompt = _PROMPT.format(persona=scenario.persona, goal=scenario.goal, **about)
    chat, handset = Chat(harness.host, call, model), AnswerToolbox([_HANG_UP])
    caller = model.dialogue(prompt, handset)
    used: list[ToolUse] = []

    async def hear(events: list[ChatEvent]) -> str:
        await harness.run_jobs()
        for event in events:
            if isinstance(event, ToolUse):
                used.append(event)
                lines.append(f"    {event.name}({dict(event.arguments)}): {event.reply}")
            elif isinstance(event, Speech):
                lines.append(f"  agent: {event.text}")
            elif event.failed:
                raise ModelFailure(event.text)
            else:
                lines.append(f"  * {event.text}")
        return " ".join(event.text for event in events if isinstance(event, Speech))

    heard, turns = await hear(await chat.start()), 0
    while not chat.ended:
        turn = await caller.turn(heard or _SILENCE, max_rounds=2, seconds=TURN_SECONDS)
        if turn.failure:
            raise turn.failure
        if handset.closed:
            await hear(await chat.hang_up())
        elif (turns := turns + 1) > scenario.max_turns:
            return [((), f"the call was not over after {scenario.max_turns} turns")]
        else:
            lines.append(f"  caller: {turn.answer}")
            heard = await hear(await chat.say(turn.answer))
    expect = scenario.expect or GoalExpectations()
    results = Consequences.so_far(harness).since(before)
    found = await call_differences(expect, results, player.network.requests, harness)
    return player.unmocked_requests() or list(
        map(as_fault, [*_tool_differences(expect, used), *found])
    )


def _tool_differences(expect: GoalExpectations, used: list[ToolUse]) -> list[Difference]:
    succeeded = [(use.name, use.arguments) for use in used if use.status in SUCCESSES]
    found = [] if expect.calls is None else list(among("calls", expect.calls, succeeded))
    return found + [
        Difference(("never_calls", index), f"no call of {name}", "one")
        for index, name in enumerate(expect.never_calls)
        if any(use.name == name for use in used)
    ]
