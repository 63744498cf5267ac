"""This module holds `offhook doctor`."""

from collections import Counter
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.common import (
    SAMPLE_CALLER,
    ConfigArgument,
    fail,
    find_config,
    run,
)
from offhook.cli.deployment import (
    AgentOption,
    UrlOption,
    YesOption,
    agree_to_live_chat,
    settings_at,
)

if TYPE_CHECKING:
    from offhook.diagnostics.findings import Finding


def doctor(
    config: ConfigArgument = None,
    url: UrlOption = None,
    live: Annotated[
        bool, typer.Option("--live", help="Also have SignalWire run one turn, which is billed.")
    ] = False,
    agent: AgentOption = None,
    yes: YesOption = False,
) -> None:
    """Test a running server from outside, as SignalWire would."""
    from offhook.diagnostics.assumptions import examine_platform
    from offhook.diagnostics.doctor import examine

    if agent and not live:
        fail("--agent picks the agent for --live. Without that, every agent is checked.")
    path = find_config(config)
    settings = settings_at(url, path)
    address = agree_to_live_chat(path, agent, settings, yes) if live else None
    levels = run(_show(examine(path, settings)))
    if address:
        typer.echo("\nSignalWire now runs one turn. Its report can take a minute.")
        levels += run(_show(examine_platform(address, settings, SAMPLE_CALLER)))
    typer.echo(f"\nFailures: {levels['FAIL']}. Warnings: {levels['warn']}.")
    if levels["FAIL"]:
        raise typer.Exit(1)


async def _show(findings: AsyncIterator["Finding"]) -> Counter[str]:
    """Print each finding as it comes, and count them by level."""

    levels: Counter[str] = Counter()
    async for finding in findings:
        typer.echo(finding)
        levels[finding.level] += 1
    return levels
