"""This module holds `offhook link`."""

from typing import Annotated

import typer

from offhook.cli.common import ConfigOption, fail, find_config, run
from offhook.cli.deployment import AgentOption, UrlOption, YesOption, settings_at


def link(
    number: Annotated[str, typer.Argument(help="A number of your project, as in +12025550100.")],
    config: ConfigOption = None,
    agent: AgentOption = None,
    url: UrlOption = None,
    texts: Annotated[bool, typer.Option(help="Point its texts here too.")] = True,
    yes: YesOption = False,
) -> None:
    """Point a SignalWire number's calls and texts at this server."""
    from offhook.diagnostics.findings import for_terminal
    from offhook.diagnostics.link import make_link, plan_link

    path = find_config(config)
    settings = settings_at(url, path)
    plan = run(plan_link(number, path, agent, settings, with_texts=texts))
    if plan.doubt:
        typer.echo(for_terminal(f"Warning: {plan.doubt} Calls fail until it answers."), err=True)
    if not (plan.moves_calls or plan.moves_texts):
        typer.echo(f"{plan.number.number} already points to {plan.address}")
        return
    typer.echo(for_terminal(f"{plan.number.number}  {plan.number.name or ''}").rstrip())
    typer.echo(for_terminal(f"  now: {plan.number.destination}"))
    typer.echo(f"  new: {plan.address} (with this server's login)")
    if plan.moves_texts:
        typer.echo(for_terminal(f"  texts now: {plan.texts_destination}"))
        typer.echo(f"  texts new: {plan.address_for_texts} (--no-texts leaves them)")
    what = "calls and texts" if plan.moves_texts else "calls"
    if not (yes or typer.confirm(f"Send its {what} to the new address?")):
        fail("Nothing was changed.")
    run(make_link(plan, settings))
    typer.echo(f"Done. Call {plan.number.number}.")
