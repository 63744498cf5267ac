"""This module runs every scenario that a path stands for, and says how each went."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from textwrap import indent

from offhook.config.environment import read_environment
from offhook.config.problems import ConfigError, Problem, shown
from offhook.simulator.scenarios.files import Selection, Suite
from offhook.simulator.scenarios.run import run_suite

# It says where drop-ins are. No other variable is passed on, so results match on every machine.
_KEPT = "SIGNALWIRE_SKILL_PATHS"


async def run_scenarios(path: Path, only: str, say: Callable[[str], object]) -> bool:
    """Say whether there were scenarios, and all of them passed."""
    selection = Selection.of(path)
    env = {k: v for k, v in read_environment(selection.folder).items() if k == _KEPT}
    counts: Counter[str] = Counter()
    warned: set[str] = set()
    for suite in selection.suites():
        try:
            if isinstance(suite, ConfigError):
                raise suite
            await _report(suite, env, only, say, counts, warned)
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
    unread = f", {broken} file{'s' if broken > 1 else ''} with errors" if broken else ""
    say(f"\n{counts['passed']} passed, {counts['failed']} failed{unread}")
    return not (counts["failed"] or broken)


async def _report(
    suite: Suite,
    env: dict[str, str],
    only: str,
    say: Callable[[str], object],
    counts: Counter[str],
    warned: set[str],
) -> None:
    heading = f"{suite.source.name}\n"
    async for result in run_suite(suite, env, only):
        if isinstance(result, Problem):
            if str(result) not in warned:
                say(str(result))
            warned.add(str(result))
            continue
        counts["failed" if result.faults else "passed"] += 1
        say(f"{heading}  {'FAIL' if result.faults else 'ok  '}  {result.name}")
        heading = ""
        for fault in result.faults:
            say(indent(str(fault), " " * 8))
