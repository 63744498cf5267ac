"""This module runs every scenario that a path stands for, and says how each went."""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from textwrap import indent

from offhook.config.environment import read_environment
from offhook.config.problems import ConfigError, Problem, shown
from offhook.phrases import counted, without_control_codes
from offhook.simulator.scenarios.files import Selection, Suite
from offhook.simulator.scenarios.player import ScenarioPlayer
from offhook.simulator.scenarios.run import CallerSimulator, ScenarioResult, run_suite

# It says where drop-ins are. No other variable is passed on, so results match on every machine.
_KEPT = "SIGNALWIRE_SKILL_PATHS"
_MARKS = {"passed": "ok  ", "failed": "FAIL", "skipped": "skip"}


async def run_scenarios(
    path: Path, only: str, say: Callable[[str], object], simulate: CallerSimulator | None = None
) -> bool:
    """Say whether there were scenarios, and none of them failed."""
    selection = Selection.of(path)
    env = {k: v for k, v in read_environment(selection.folder).items() if k == _KEPT}
    counts: Counter[str] = Counter()
    warned: set[str] = set()
    for suite in selection.suites():
        try:
            if isinstance(suite, ConfigError):
                raise suite
            results = run_suite(suite, env, only, simulate or _skip)
            await _report(suite, results, say, counts, warned)
        except ConfigError as error:
            counts["broken"] += 1
            say(f"ERROR\n{indent(str(error), '  ')}")
    if not counts:
        where = shown(selection.folder / "tests")
        say(
            f'No scenario\'s name contains "{only}".'
            if only and selection.files
            else f"No scenarios for {path}. Write some in {where}/*.yaml or NAME.test.yaml."
        )
        return False
    broken = counts["broken"]
    unread = f", {counted(broken, 'file')} with errors" if broken else ""
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    say(f"\n{counts['passed']} passed, {counts['failed']} failed{skipped}{unread}")
    return not (counts["failed"] or broken)


async def _skip(_: Suite, player: ScenarioPlayer, __: object) -> ScenarioResult:
    return ScenarioResult(player.scenario.name, skipped="this run has no model")


async def _report(
    suite: Suite,
    results: AsyncIterator[ScenarioResult | Problem],
    say: Callable[[str], object],
    counts: Counter[str],
    warned: set[str],
) -> None:
    heading = f"{suite.source.name}\n"
    async for result in results:
        if isinstance(result, Problem):
            if str(result) not in warned:
                say(str(result))
            warned.add(str(result))
            continue
        ending = "skipped" if result.skipped else "failed" if result.faults else "passed"
        counts[ending] += 1
        why = f": {result.skipped}" if result.skipped else ""
        say(f"{heading}  {_MARKS[ending]}  {result.name}{why}")
        heading = ""
        for line in (*result.notes, *map(str, result.faults)):
            say(indent(without_control_codes(line), " " * 8))
