"""This module does the work of `offhook calls to-test`."""

from functools import partial

import typer

from offhook.cli.running import fail
from offhook.simulator.scenarios.from_record import scenario_of
from offhook.store.database import CallKey, Database
from offhook.store.records import read_record


async def print_scenario(database: Database, call: CallKey) -> None:
    record = await database.read(partial(read_record, call=call, with_requests=True))
    if not (scenario := record and scenario_of(record)):
        fail("That call ran none of Offhook's tools, so there is nothing to replay.")
    typer.echo(scenario, nl=False)
