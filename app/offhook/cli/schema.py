"""This module is the `offhook schema` command."""

import json

import typer

from offhook.cli.common import ConfigOption
from offhook.cli.skills import known_skills


def schema(config: ConfigOption = None) -> None:
    """Print the YAML's JSON Schema, for an editor."""
    from offhook.loading.editor_schema import editor_schema

    typer.echo(json.dumps(editor_schema(known_skills(config)), indent=2))
