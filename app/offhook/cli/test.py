from pathlib import Path
from typing import Annotated

import typer

from offhook.cli.running import find_config, plain_errors

_HELP = "An agent's YAML, a folder of agents, or one scenario file."


def test(
    config: Annotated[Path | None, typer.Argument(help=_HELP, show_default=False)] = None,
    only: Annotated[
        str, typer.Option("--only", "-k", help="Run the scenarios whose name contains this.")
    ] = "",
) -> None:
    """Run an agent's scenario tests, with no network, keys or records."""
    import asyncio

    from offhook.simulator.scenarios.report import run_scenarios
    from offhook.telemetry.log import configure_logging

    path = find_config(config)
    configure_logging("error", "text")
    with plain_errors():
        # Not on uvloop, whose sockets would get past the guard on the network.
        if not asyncio.run(run_scenarios(path, only, typer.echo)):
            raise typer.Exit(1)
