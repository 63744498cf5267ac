"""This package is the `offhook` command.

Each subcommand imports what it needs only when it runs.
"""

import gc
import io
import sys
from typing import Annotated

import typer

from offhook.cli import (
    backup,
    call,
    calls,
    chat,
    check,
    data,
    doctor,
    documents,
    importing,
    inbox,
    init,
    link,
    render,
    schema,
    serve,
    skills,
    test,
    url,
    users,
)

app = typer.Typer(
    help="Run a SignalWire phone agent from a YAML file.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    init.init,
    serve.serve,
    check.check,
    render.render,
    documents.documents,
    call.call,
    skills.skills,
    schema.schema,
    url.url,
    test.test,
    chat.chat,
    link.link,
    doctor.doctor,
    backup.backup,
):
    app.command()(command)
app.add_typer(importing.app, name="import")
app.add_typer(data.app, name="data")
app.add_typer(inbox.app, name="inbox")
app.add_typer(users.app, name="users")
app.add_typer(calls.app, name="calls")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"offhook {version('offhook')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON and records are UTF-8 in any locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    app(prog_name="offhook")
