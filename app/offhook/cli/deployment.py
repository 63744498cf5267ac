"""This module holds what `link`, `doctor` and `chat --live` share to reach a deployment."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.common import (
    fail,
    load_settings,
    plain_errors,
)

if TYPE_CHECKING:
    from offhook.config.environment import Settings


UrlOption = Annotated[
    str | None, typer.Option(help="The public URL. By default SWML_PROXY_URL_BASE.")
]
AgentOption = Annotated[str | None, typer.Option(help="Which agent, if a folder is served.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]

_NOTICE = (
    "This uses SignalWire's chat API, which is billed to your account. The agent's tools run for "
    "real, and the conversation is recorded and delivered like a call."
)


def settings_at(url: str | None, config: Path) -> "Settings":
    """Load the settings, with the address that `--url` gives as the public one."""
    if url:
        os.environ["SWML_PROXY_URL_BASE"] = url if "://" in url else f"https://{url}"
    return load_settings(config)


def agree_to_live_chat(config: Path, agent: str | None, settings: "Settings", yes: bool) -> str:
    """Say what a live chat costs, ask a person who is there, and return the agent's address."""
    from offhook.diagnostics.live_chat import public_address

    typer.echo(_NOTICE)
    with plain_errors():
        address = public_address(config, agent, settings)
    if sys.stdin.isatty() and not (yes or typer.confirm(f"Talk to {address}?")):
        fail("Nothing was sent.")
    return address
