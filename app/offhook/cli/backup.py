"""This module holds the `offhook backup` command."""

from pathlib import Path
from typing import Annotated

import typer

from offhook.cli.common import ConfigOption, fail, load_settings, need_store


def backup(
    file: Annotated[Path, typer.Argument(help="The file to make.")], config: ConfigOption = None
) -> None:
    """Copy the SQLite store to a new file. The server can keep running."""
    from offhook.store.drivers import Sqlite

    settings = load_settings(config)
    need_store(settings)
    driver = settings.driver()
    if not isinstance(driver, Sqlite):
        fail("This store is in PostgreSQL. Back it up with pg_dump.")
    try:
        driver.back_up(file)
    except FileExistsError:
        fail(f"{file} exists already. Name a new file.")
    except driver.errors as error:
        fail(f"{driver.name} was not backed up to {file}: {error}")
    typer.echo(f"Backed up {driver.name} to {file}")
