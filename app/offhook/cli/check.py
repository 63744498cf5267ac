"""This module is the `offhook check` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from offhook.cli.common import (
    ConfigArgument,
    agents_at,
    fail,
    find_config,
    load_settings,
    run,
    sample_opening,
)

if TYPE_CHECKING:
    from offhook.loading.agent import Agent
    from offhook.loading.directory import AgentDirectory

_CHARACTERS_PER_TOKEN = 4


def check(config: ConfigArgument = None) -> None:
    """Report every problem in a config, with its line."""
    from offhook.loading.directory import AgentDirectory

    path = find_config(config)
    load_settings(path)
    if not (files := agents_at(path)):
        fail(f"{path} holds no YAML files.")
    directory = AgentDirectory[Path]() if path.is_dir() else None
    if not all([run(_check(file, directory)) for file in files]):  # noqa: C419
        raise typer.Exit(1)


async def _check(file: Path, directory: "AgentDirectory[Path] | None") -> bool:
    """Check one agent. In a folder, it must also have an address and numbers of its own."""
    from offhook import ConfigError, Harness
    from offhook.loading.directory import address_problems

    try:
        async with Harness(config=file) as harness:
            agent, prompt = harness.agent, (await sample_opening(harness)).prompt
        claims = harness.host.claims
        if directory and (problems := address_problems(claims) + directory.claim(file, claims)):
            raise ConfigError([*problems, *agent.warnings])
    except ConfigError as error:
        typer.echo(error)
        if not any(Path(problem.file).resolve() == file.resolve() for problem in error.problems):
            typer.echo(f"{file}: cannot be loaded, because of the above.")
        return False
    for warning in agent.warnings:
        typer.echo(warning)
    typer.echo(f"{file}: OK. Skills: {len(agent.skills)}. Tools: {len(agent.tools)}.")
    typer.echo(_sizes(prompt, agent))
    return True


def _sizes(prompt: str, agent: "Agent") -> str:
    """Say how large the prompt and the active tools are. The model reads both on every turn."""
    active = [tool for tool in agent.tools.values() if tool.active]
    tools = sum(len(f"{tool.name}{tool.description}{json.dumps(tool.schema)}") for tool in active)
    tokens = max(round((len(prompt) + tools) / _CHARACTERS_PER_TOKEN, -1), 10)
    return (
        f"  Prompt: {len(prompt):,} characters, and {tools:,} for tools;"
        f" about {tokens:,.0f} tokens on every turn."
    )
