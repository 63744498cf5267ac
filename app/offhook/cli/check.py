"""This module is the `offhook check` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from offhook.cli.running import (
    ConfigArgument,
    fail,
    find_config,
    load_settings,
    run,
    sample_opening,
)

if TYPE_CHECKING:
    from offhook.loading.agent import Agent

_CHARACTERS_PER_TOKEN = 4


def check(config: ConfigArgument = None) -> None:
    """Report every problem in a config, each with its file and line."""
    from offhook.loading.reloader import agent_files, name_problem

    path = find_config(config)
    load_settings(path)
    files = list(agent_files(path).values()) if path.is_dir() else [path]
    if not files:
        fail(f"{path} holds no YAML files.")
    misnamed = [problem for file in files if path.is_dir() and (problem := name_problem(file))]
    for problem in misnamed:
        typer.echo(problem)
    if not all([run(_check(file)) for file in files]) or misnamed:  # noqa: C419
        raise typer.Exit(1)


async def _check(file: Path) -> bool:
    from offhook import ConfigError, Harness

    try:
        async with Harness(config=file) as harness:
            agent, prompt = harness.agent, (await sample_opening(harness)).prompt
    except ConfigError as error:
        typer.echo(error)
        return False
    for warning in agent.warnings:
        typer.echo(warning)
    typer.echo(f"{file}: OK. Skills: {len(agent.skills)}. Tools: {len(agent.tools)}.")
    typer.echo(_sizes(prompt, agent))
    return True


def _sizes(prompt: str, agent: "Agent") -> str:
    """The model reads the prompt and the active tools again on every turn."""
    active = [tool for tool in agent.tools.values() if tool.active]
    tools = sum(len(f"{tool.name}{tool.description}{json.dumps(tool.schema)}") for tool in active)
    tokens = max(round((len(prompt) + tools) / _CHARACTERS_PER_TOKEN, -1), 10)
    return (
        f"  Prompt: {len(prompt):,} characters, and {tools:,} for tools;"
        f" about {tokens:,.0f} tokens on every turn."
    )
