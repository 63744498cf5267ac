"""This module is `offhook init`, which copies a starter from the package into a folder."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from offhook.cli.common import fail

_STARTER = Path(__file__).with_name("starter")
# Where each file goes, and its name in the package, where hidden files would be left out.
_PLAIN_FILES = {
    "agent.yaml": "agent.yaml",
    ".env.example": "env.example",
    ".gitignore": "gitignore",
    "skills/README.md": "skills/README.md",
}


class BusinessKind(StrEnum):
    """Each kind of business has a whole receptionist under `starter/templates`."""

    SALON = "salon"
    RESTAURANT = "restaurant"
    PROPERTY = "property"
    CLINIC = "clinic"
    TRADES = "trades"


def init(
    directory: Annotated[Path, typer.Argument(help="Made if it does not exist.")],
    template: Annotated[
        BusinessKind | None,
        typer.Option(case_sensitive=False, help="Start with a whole receptionist of this kind."),
    ] = None,
) -> None:
    """Start an agent in a folder, ready to serve."""
    files = {name: _STARTER / source for name, source in _PLAIN_FILES.items()}
    business = _template_files(template) if template else {}
    # A business's own tenants.csv must not be mixed with a starter's other files.
    for name in ("agent.yaml", *business):
        if (directory / name).exists():
            fail(f"{directory / name} exists already. Nothing was changed.")
    try:
        for name, source in (files | business).items():
            if not (target := directory / name).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(source.read_bytes())
    except OSError as error:
        fail(f"Cannot write to {directory}: {error.strerror}.")
    typer.echo(f"Wrote {directory / 'agent.yaml'}. Next:")
    typer.echo(f"  cd {shlex.quote(str(directory))}")
    if template:
        typer.echo("  offhook test")
    typer.echo("  offhook serve")


def _template_files(kind: BusinessKind) -> dict[str, Path]:
    """Return a starter's files by name.

    Hidden files are left out, since running a starter in a checkout leaves a database there.
    """
    folder = _STARTER / "templates" / kind
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        str(name): folder / name
        for name in names
        if not any(part.startswith(".") for part in name.parts)
    }
