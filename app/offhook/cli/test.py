"""This module holds the `offhook test` command."""

from pathlib import Path
from typing import Annotated

import typer

from offhook.cli.common import find_config, plain_errors

_HELP = "An agent's YAML, a folder of agents, or one scenario file."


def test(
    config: Annotated[Path | None, typer.Argument(help=_HELP, show_default=False)] = None,
    only: Annotated[
        str, typer.Option("--only", "-k", help="Run the scenarios whose name contains this.")
    ] = "",
    models: Annotated[
        bool, typer.Option(help="Run simulated callers, whose model requests are billed.")
    ] = True,
) -> None:
    """Run an agent's scenario tests, with no records. Only a simulated caller needs a key."""
    import asyncio

    from offhook.llm.simulated_caller import simulate_caller
    from offhook.simulator.scenarios.report import run_scenarios
    from offhook.telemetry.log import configure_logging

    path = find_config(config)
    configure_logging("error", "text")
    with plain_errors():
        # Not on uvloop, whose sockets would get past the guard on the network.
        if not asyncio.run(
            run_scenarios(path, only, typer.echo, simulate_caller if models else None)
        ):
            raise typer.Exit(1)
