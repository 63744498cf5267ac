"""This module holds the `offhook calls` commands."""

import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.common import (
    ConfigOption,
    fail,
    find_config,
    load_settings,
    print_json,
    say_there_are_more,
)
from offhook.cli.desk import read_party, with_desk

if TYPE_CHECKING:
    from offhook.calls.desk import Desk
    from offhook.store.call_lists import CallSearch
    from offhook.store.database import CallKey
    from offhook.store.record_types import Record


app = typer.Typer(help="Read, export, resend and erase call records.", no_args_is_help=True)

AgentFilter = Annotated[str, typer.Option(help="Only this agent's calls.", show_default=False)]
CallId = Annotated[str, typer.Argument(help="The call's id, or the start of it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OutcomeFilter = Annotated[
    list[str] | None, typer.Option(help="Only calls with this outcome, such as booked=yes.")
]
Since = Annotated[datetime | None, typer.Option(help="Only calls from this local time on.")]


_STILL_IN_USE = (
    "A call or a job of theirs has not ended, and may store more. Run this again once it has."
)
_LEFT_IN_SQLITE = (
    "Another program is reading the database, so its files still hold a copy of the erased data."
    " A running server removes it within a minute of that program ending. With no server, run"
    " this command again then."
)
_LEFT_IN_POSTGRES = (
    "No query can read the erased data, but PostgreSQL keeps its bytes in the table files until"
    " it reuses the space or you run VACUUM FULL, and in its log until that is recycled."
)


class CallStatus(StrEnum):
    """These are the statuses that calls can be listed by."""

    open = "open"
    reported = "reported"
    unreported = "unreported"
    blocked = "blocked"
    needs_checking = "needs_checking"
    delivery_failing = "delivery_failing"


class ExportFormat(StrEnum):
    """These are the forms of an export."""

    jsonl = "jsonl"
    csv = "csv"


@app.command("list")
def list_(
    search: Annotated[str, typer.Option(help="Words or numbers from anywhere in the call.")] = "",
    status: CallStatus | None = None,
    agent: AgentFilter = "",
    since: Since = None,
    outcome: OutcomeFilter = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    as_json: AsJson = False,
    config: ConfigOption = None,
) -> None:
    """List calls, newest first."""
    from offhook.calls.record_text import list_line

    wanted = replace(_search(agent, since, outcome), text=search, status=status or "", limit=limit)
    page = with_desk(config, lambda desk: desk.calls(wanted))
    if as_json:
        print_json(page.calls)
    else:
        typer.echo("\n".join(map(list_line, page.calls)) or "No calls.")
    if page.next:
        say_there_are_more(limit)


@app.command()
def show(
    id: CallId,
    agent: AgentFilter = "",
    as_json: AsJson = False,
    report: Annotated[
        bool, typer.Option("--report", help="Print SignalWire's reports whole.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Show one call."""
    from offhook.calls.record_text import describe
    from offhook.store.reports import originals

    async def work(desk: "Desk") -> None:
        call = await _find(desk, id, agent)
        if report:
            typer.echo(b"\n".join(await desk.store.database.read(partial(originals, call=call))))
        elif as_json:
            print_json(await desk.call(*call))
        else:
            typer.echo(describe(await desk.call(*call), None, deliveries=True))

    with_desk(config, work)


@app.command("to-test")
def to_test(
    id: CallId,
    agent: AgentFilter = "",
    config: ConfigOption = None,
) -> None:
    """Print a call as a scenario test, without personal details."""
    from offhook.simulator.scenarios.from_record import scenario_of
    from offhook.store.records import read_record

    async def work(desk: "Desk") -> None:
        read = partial(read_record, call=await _find(desk, id, agent), with_requests=True)
        record = await desk.store.database.read(read)
        if not (scenario := record and scenario_of(record)):
            fail("That call ran none of Offhook's tools, so there is nothing to replay.")
        typer.echo(scenario, nl=False)

    with_desk(config, work)


@app.command()
def export(
    format: ExportFormat = ExportFormat.jsonl,
    agent: AgentFilter = "",
    since: Since = None,
    outcome: OutcomeFilter = None,
    config: ConfigOption = None,
) -> None:
    """Write whole records to standard output, newest first."""
    from offhook.calls.export import csv_header, csv_line, each_record, json_line
    from offhook.store.outcomes import outcome_names

    search = _search(agent, since, outcome)

    async def work(desk: "Desk") -> None:
        header = b""
        line: Callable[[Record], bytes] = json_line
        if format == ExportFormat.csv:
            names = await desk.store.database.read(partial(outcome_names, agent=agent))
            header, line = csv_header(names), partial(csv_line, outcomes=names)
        sys.stdout.buffer.write(header)
        async for record in each_record(desk.store.database, search):
            sys.stdout.buffer.write(line(record))

    with_desk(config, work)


@app.command()
def forget(
    number: Annotated[str, typer.Argument(help="With its country code, or a SIP address.")],
    config: ConfigOption = None,
) -> None:
    """Erase every call with one person, on all agents. It cannot be undone."""
    from offhook.store.forgetting import forget_party

    party = read_party(number)
    erased = with_desk(config, lambda desk: forget_party(desk.store.database, party))
    if is_found := erased.calls or erased.other_rows:
        typer.echo(f"Calls erased: {erased.calls}.")
    if erased.other_rows:
        typer.echo(f"Skills' values, jobs and inbox items erased: {erased.other_rows}.")
    if erased.is_in_use:
        typer.echo(_STILL_IN_USE, err=True)
    if not erased.is_purged:
        is_postgres = load_settings(config).database_url
        typer.echo(_LEFT_IN_POSTGRES if is_postgres else _LEFT_IN_SQLITE, err=True)
    if not is_found:
        fail(f"No call is with {number}. A number needs its country code, as in +12025550143.")


@app.command()
def replay(
    id: Annotated[
        str | None, typer.Argument(help="By default, all with a failing delivery.")
    ] = None,
    agent: AgentFilter = "",
    to: Annotated[
        str, typer.Option(help="The agent that sends them, if their own was renamed or removed.")
    ] = "",
    config: ConfigOption = None,
) -> None:
    """Send a call again to the destinations that have not taken it."""
    from offhook import Harness
    from offhook.calls.replay import replay as queue_again
    from offhook.loading.agent_files import agent_files, agent_id
    from offhook.store import deliveries

    path = find_config(config)
    files = agent_files(path) if path.is_dir() else {agent_id(path): path}

    async def work(desk: "Desk") -> set[str]:
        calls = (
            [await _find(desk, id, agent)]
            if id
            else await desk.store.database.read(deliveries.troubled_calls)
        )
        calls = [call for call in calls if agent in ("", call.agent)]
        agents, queued = {to or call.agent for call in calls}, 0
        for name in agents & files.keys():
            async with Harness(config=files[name]) as harness:
                again = partial(queue_again, agent=harness.agent)
            for call in calls:
                if (to or call.agent) == name:
                    queued += await desk.store.database.write(partial(again, call=call))
        typer.echo(f"Deliveries queued for the server to send: {queued}.")
        return agents - files.keys()

    if others := with_desk(config, work):
        names = ", ".join(sorted(others))
        fail(
            f"Left out, as {path} does not hold them: {names}. Name their YAML with --config,"
            " or another agent with --to."
        )


def _search(agent: str, since: datetime | None, outcomes: list[str] | None) -> "CallSearch":
    from offhook.store.call_lists import CallSearch

    pairs = [outcome.partition("=") for outcome in outcomes or ()]
    if not all(equals for _, equals, _ in pairs):
        fail("Give an outcome with its value, such as --outcome booked=yes.")
    wanted = {name.strip(): value for name, _, value in pairs}
    return CallSearch(agent, since=since.timestamp() if since else None, outcomes=wanted)


async def _find(desk: "Desk", id: str, agent: str) -> "CallKey":
    calls = await desk.find_calls(id, agent)
    if not calls:
        fail(f"No call has the id {id}.")
    if len(calls) > 1:
        choices = "".join(f"\n  {call.call_id} --agent {call.agent}" for call in calls)
        fail(f"Several calls match. Choose one:{choices}")
    return calls[0]
