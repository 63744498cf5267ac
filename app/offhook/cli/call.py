"""This module holds the `offhook call` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from offhook.cli.common import SAMPLE_CALLER, ConfigOption, fail, find_agent, load_settings, run


def call(
    tool: Annotated[str, typer.Argument(help="The tool's name.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Lists and objects are JSON."),
    ] = None,
    config: ConfigOption = None,
    caller: Annotated[str, typer.Option(help="The calling number.")] = SAMPLE_CALLER,
) -> None:
    """Run one tool for real, and print its reply. It leaves no record."""
    path = find_agent(config)
    load_settings(path)
    if not run(_call(path, tool, arguments or [], caller)):
        raise typer.Exit(1)


async def _call(path: Path, name: str, pairs: list[str], caller: str) -> bool:
    from offhook import Harness
    from offhook.protocol.model import did_you_mean
    from offhook.simulator.callers import CALLER_ADVICE, read_caller
    from offhook.telemetry.redaction import display_json

    async with Harness(config=path) as harness:
        tools = harness.agent.tools
        if name not in tools:
            known = f". It has: {', '.join(tools)}" if tools else "."
            fail(f'{path} has no tool "{name}"{did_you_mean(name, tools) or known}')
        if tools[name].handler is None:
            fail(f"{name} runs on SignalWire's side, so it cannot be called from here.")
        arguments = _read_pairs(pairs, tools[name].schema["properties"])
        conversation = harness.new_call(
            read_caller(caller, harness.host.info.region) or fail(CALLER_ADVICE)
        )
        outcome = await conversation.run(name, arguments, any_tool=True)
        while outcome.status == "in_progress":
            outcome = await conversation.run(name, arguments, any_tool=True)
        await harness.run_jobs()
        typer.echo(display_json(outcome.reply))
    return outcome.ok


def _read_pairs(pairs: list[str], properties: dict[str, Any]) -> dict[str, Any]:
    from offhook.protocol.schema import from_text

    arguments = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or name not in properties:
            fail(f'"{pair}" should be NAME=VALUE. The names are: {", ".join(properties) or "none"}')
        arguments[name] = from_text(text, properties[name])
    return arguments
