"""This command exports what is stored beside the calls."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.common import ConfigOption, fail
from offhook.cli.desk import read_party, with_desk

if TYPE_CHECKING:
    from offhook.calls.desk import Desk

app = typer.Typer(help="Export skills' data, jobs and inbox items.", no_args_is_help=True)


@app.command()
def export(
    person: Annotated[
        str | None,
        typer.Option(help="Only what is marked with this number or SIP address."),
    ] = None,
    agent: Annotated[str, typer.Option(help="Only this agent's.", show_default=False)] = "",
    config: ConfigOption = None,
) -> None:
    """Write skills' data, jobs and inbox items to standard output, as JSON Lines."""
    from offhook.config.env_variables import is_secret_name
    from offhook.store.data_export import each_row
    from offhook.telemetry.redaction import scrub_json
    from offhook.telemetry.secrets import keep_secret

    party = None if person is None else read_party(person)

    async def work(desk: "Desk") -> int:
        keep_secret(*(value for name, value in os.environ.items() if is_secret_name(name)))
        count = 0
        async for row in each_row(desk.store.database, agent, party):
            sys.stdout.write(f"{scrub_json(row)}\n")
            count += 1
        return count

    if not with_desk(config, work) and person:
        fail(f"Nothing is marked with {person}. A number needs its country code.")
