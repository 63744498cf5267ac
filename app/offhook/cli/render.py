"""This module is the `offhook render` command."""

from pathlib import Path
from typing import Annotated

import typer

from offhook.cli.running import ConfigArgument, find_agent, load_settings, run, sample_opening


def render(
    config: ConfigArgument = None,
    caller: Annotated[str, typer.Option(help="The calling number, as in +12025550143.")] = "",
) -> None:
    """Print a call's SWML document, with secrets masked."""
    path = find_agent(config)
    settings = load_settings(path)
    base = settings.public_url or f"http://localhost:{settings.port}"
    typer.echo(run(_render(path, base, caller)))


async def _render(path: Path, base: str, caller: str) -> str:
    from offhook import Harness

    async with Harness(config=path) as harness:
        return (await sample_opening(harness, caller)).for_display(base)
