"""This module is `offhook import`, which drafts YAML from other kinds of file."""

from pathlib import Path
from typing import Annotated

import typer

from offhook.cli.common import fail

app = typer.Typer(help="Draft YAML from another kind of file.", no_args_is_help=True)


@app.command()
def openapi(
    spec: Annotated[Path, typer.Argument(help="An OpenAPI 3 or Swagger 2 file, in JSON or YAML.")],
    operations: Annotated[
        list[str] | None,
        typer.Argument(help='Ids, or routes such as "GET /slots". Name none to list them.'),
    ] = None,
) -> None:
    """Print operations as custom tools, for you to edit."""
    from offhook.config.openapi.document import OpenApiDocument, OpenApiError, words
    from offhook.config.openapi.tools import tools_as_yaml

    try:
        document = OpenApiDocument.read(spec)
        if not document.operations:
            raise OpenApiError("it has no operations; if they are in other files, bundle it first")
        if operations:
            typer.echo(tools_as_yaml(document, operations), nl=False)
            return
    except OpenApiError as error:
        fail(f"{spec}: {error}")
    for each in document.operations:
        columns = (words(text) for text in (each.id, each.route, each.details.get("summary")))
        typer.echo("  ".join(filter(None, columns)))
