"""These commands list and close what needs a person."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.common import ConfigOption, print_json, say_there_are_more
from offhook.cli.desk import with_desk
from offhook.phrases import printable

if TYPE_CHECKING:
    from offhook.store.inbox import InboxItem

app = typer.Typer(help="List, resolve and reopen what needs a person.", no_args_is_help=True)

ItemId = Annotated[str, typer.Argument(help="The item's id, as the list shows it.")]


class ItemStatus(StrEnum):
    """This says which items to list."""

    open = "open"
    resolved = "resolved"
    all = "all"


@app.command("list")
def list_(
    status: ItemStatus = ItemStatus.open,
    agent: Annotated[str, typer.Option(help="Only this agent's items.", show_default=False)] = "",
    limit: Annotated[int, typer.Option(min=1, max=1_000_000)] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the details.")] = False,
    config: ConfigOption = None,
) -> None:
    """List items, newest first."""

    from offhook.store.inbox import InboxSearch

    resolved = None if status == ItemStatus.all else status == ItemStatus.resolved
    search = InboxSearch([agent] if agent else None, resolved=resolved, limit=limit)
    items, more = with_desk(config, lambda desk: desk.inbox(search))
    if as_json:
        print_json(items)
    else:
        typer.echo("\n".join(map(_line, items)) or "No items.")
    if more:
        say_there_are_more(limit)


@app.command()
def resolve(
    id: ItemId,
    note: Annotated[str, typer.Option(help="What was done about it.", show_default=False)] = "",
    config: ConfigOption = None,
) -> None:
    """Close an item. If it is closed already, the first name and note stay."""
    typer.echo(_line(with_desk(config, lambda desk: desk.resolve(id, note))))


@app.command()
def reopen(id: ItemId, config: ConfigOption = None) -> None:
    """Open an item again."""
    typer.echo(_line(with_desk(config, lambda desk: desk.reopen(id))))


def _line(item: "InboxItem") -> str:
    when = f"{item.created_at.astimezone():%Y-%m-%d %H:%M}"
    note = item.note and f": {item.note}"
    closed = f"(resolved by {item.resolved_by}{note})" if item.resolved_at else ""
    parts = item.id, when, item.agent, item.kind, item.person, item.title, closed
    # A caller's words must not reach the terminal as control codes.
    return printable("  ".join(filter(None, parts))).replace("\n", " ")
