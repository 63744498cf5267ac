"""This module is the `offhook render` command."""

from pathlib import Path
from typing import Annotated

import typer

from offhook.cli.common import (
    ConfigArgument,
    base_url,
    find_agent,
    load_settings,
    run,
    sample_opening,
)


def render(
    config: ConfigArgument = None,
    caller: Annotated[str, typer.Option(help="The calling number, as in +12025550143.")] = "",
) -> None:
    """Print a call's SWML document, with secrets masked."""
    path = find_agent(config)
    base = base_url(load_settings(path))
    typer.echo(run(_render(path, base, caller)))


async def _render(path: Path, base: str, caller: str) -> str:
    from offhook import Harness

    async with Harness(config=path) as harness:
        return (await sample_opening(harness, caller)).for_display(base)
