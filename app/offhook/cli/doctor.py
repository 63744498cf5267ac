import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.running import ConfigArgument, fail, find_config, load_settings, run

if TYPE_CHECKING:
    from offhook.config.environment import Settings

UrlOption = Annotated[
    str | None, typer.Option(help="The public URL. By default SWML_PROXY_URL_BASE.")
]


def doctor(config: ConfigArgument = None, url: UrlOption = None) -> None:
    """Test a running server from outside, as SignalWire would."""
    path = find_config(config)
    levels = run(_report(path, settings_at(url, path)))
    typer.echo(f"\nFailures: {levels['FAIL']}. Warnings: {levels['warn']}.")
    if levels["FAIL"]:
        raise typer.Exit(1)


def settings_at(url: str | None, config: Path) -> "Settings":
    if url:
        os.environ["SWML_PROXY_URL_BASE"] = url if "://" in url else f"https://{url}"
    return load_settings(config)


async def _report(config: Path, settings: "Settings") -> Counter[str]:
    from offhook.diagnostics.doctor import examine
    from offhook.diagnostics.faults import Fault

    levels: Counter[str] = Counter()
    try:
        async for finding in examine(config, settings):
            typer.echo(finding)
            levels[finding.level] += 1
    except Fault as fault:
        fail(str(fault))
    return levels
