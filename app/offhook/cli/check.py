from pathlib import Path

import typer

from offhook.cli.running import ConfigArgument, fail, find_config, load_settings, run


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
            agent = harness.agent
    except ConfigError as error:
        typer.echo(error)
        return False
    for warning in agent.warnings:
        typer.echo(warning)
    typer.echo(f"{file}: OK. Skills: {len(agent.skills)}. Tools: {len(agent.tools)}.")
    return True
