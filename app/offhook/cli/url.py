"""This module is the `offhook url` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from offhook.cli.common import (
    ConfigArgument,
    base_url,
    default_config,
    load_settings,
    need_store,
    open_store,
    run,
)

if TYPE_CHECKING:
    from offhook.config.environment import Settings


def url(config: ConfigArgument = None) -> None:
    """Print the URL to give SignalWire, and the console's login."""
    settings = load_settings(config)
    has_config = config or default_config().exists()
    if not has_config:
        need_store(settings)
    is_new = not (settings.has_store() or (settings.password and settings.admin_password))
    typer.echo(run(_logins(config, settings)))
    if is_new:
        typer.echo(f"These passwords are new, for a server started in {Path.cwd()}.", err=True)
    if not has_config:
        typer.echo("If the server runs a folder of agents, name it: offhook url DIR", err=True)
    if not settings.public_url:
        typer.echo("SignalWire needs a public address: set SWML_PROXY_URL_BASE to it.", err=True)


async def _logins(config: Path | None, settings: "Settings") -> str:
    from offhook.config.logins import admin_password, load_keys
    from offhook.loading.agent_files import agent_files, name_problem
    from offhook.web.server import login_lines

    paths = [""]
    if config and config.is_dir():
        files = agent_files(config)
        paths = [f"/{id}" for id, file in files.items() if not name_problem(file, id)]
    base = base_url(settings)
    async with open_store(settings) as store:
        keys = await load_keys(settings, store)
        return login_lines(base, paths, keys, await admin_password(settings, store))
