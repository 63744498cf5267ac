"""These commands manage front-desk logins."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.common import ConfigOption, fail
from offhook.cli.desk import with_desk

if TYPE_CHECKING:
    from offhook.calls.desk import Desk

app = typer.Typer(help="Add, list and remove front-desk logins.", no_args_is_help=True)

UserName = Annotated[str, typer.Argument(help="The name to log in with.", show_default=False)]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input.")
]


@app.command()
def add(
    name: UserName,
    agent: Annotated[list[str], typer.Option(help="An agent's id. Repeat it for several.")],
    from_stdin: FromStdin = False,
    config: ConfigOption = None,
) -> None:
    """Make a login that sees these agents alone."""
    from offhook.calls.desk_users import add_user
    from offhook.store.agents import served_agents

    if not all(agents := [id.strip() for given in agent for id in given.split(",")]):
        fail("--agent needs an agent's id.")
    password = _password(from_stdin)

    async def work(desk: "Desk") -> list[str]:
        await add_user(desk.store.database, name, password, agents)
        return await desk.store.database.read(served_agents)

    served = with_desk(config, work)
    typer.echo(f"{name} can log in to the console and the API, and sees: {', '.join(agents)}.")
    for id in agents:
        if served and id not in served:
            known = ", ".join(served)
            typer.echo(f'No server has run an agent "{id}" yet. These have run: {known}.', err=True)


@app.command("list")
def list_(config: ConfigOption = None) -> None:
    """List the users, with their agents."""
    from offhook.store.users import list_users

    users = with_desk(config, lambda desk: desk.store.database.read(list_users))
    typer.echo("\n".join(f"{user.name}  {', '.join(user.agents)}" for user in users) or "No users.")


@app.command()
def remove(name: UserName, config: ConfigOption = None) -> None:
    """Remove a user, and log them out everywhere."""
    from offhook.calls.desk_users import remove_user

    renewed = with_desk(config, lambda desk: remove_user(desk.store.database, name))
    typer.echo(f"{name} is removed.")
    if renewed:
        typer.echo(
            f"They could see the private feeds of {', '.join(renewed)}, so those have new"
            " addresses. The console shows them."
        )


@app.command()
def password(name: UserName, from_stdin: FromStdin = False, config: ConfigOption = None) -> None:
    """Give a user a new password, and log them out everywhere."""
    from offhook.calls.desk_users import change_password

    new = _password(from_stdin)
    with_desk(config, lambda desk: change_password(desk.store.database, name, new))
    typer.echo(f"{name} has a new password.")


def _password(from_stdin: bool) -> str:
    if from_stdin:
        try:
            return sys.stdin.buffer.read().decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            fail("The password must be UTF-8 text.")
    if not sys.stdin.isatty():
        fail("There is no terminal to ask for a password. Pipe it in, with --password-stdin.")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
