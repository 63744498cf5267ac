"""This module holds what `offhook chat --live` and `offhook doctor --live` share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.running import fail

if TYPE_CHECKING:
    from offhook.config.environment import Settings

SAMPLE_CALLER = "+12025550143"

AgentOption = Annotated[str | None, typer.Option(help="Which agent, if a folder is served.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]

_NOTICE = (
    "This uses SignalWire's chat API, which is billed to your account. The agent's tools run for "
    "real, and the conversation is recorded and delivered like a call."
)


def agree_to_live_chat(config: Path, agent: str | None, settings: "Settings", yes: bool) -> str:
    """Say what a live chat costs, ask a person who is there, and return the agent's address."""
    from offhook.diagnostics.findings import SetupError
    from offhook.diagnostics.live_chat import public_address

    typer.echo(_NOTICE)
    try:
        address = public_address(config, agent, settings)
    except SetupError as error:
        fail(str(error))
    if sys.stdin.isatty() and not (yes or typer.confirm(f"Talk to {address}?")):
        fail("Nothing was sent.")
    return address
