"""This module is the `offhook serve` command."""

import os
import tempfile
from contextlib import ExitStack
from typing import Annotated

import typer

from offhook.cli.common import ConfigArgument, fail, find_config, load_settings, run


def serve(
    config: ConfigArgument = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default PORT, else 3000.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Processes; one per core is enough.")] = 1,
) -> None:
    """Serve an agent, or each YAML in a folder at /<id>."""
    path = find_config(config)
    with ExitStack() as exits:
        if workers > 1:  # prometheus_client looks for this when it is imported.
            folder = exits.enter_context(tempfile.TemporaryDirectory(prefix="offhook-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        settings = load_settings(path)
        from offhook.web import server

        port = settings.port if port is None else port
        try:
            listener = exits.enter_context(server.bind(host, port))
        except OSError as error:
            fail(f"Cannot listen on {host}:{port}: {error.strerror}. Try --port or --host.")
        if workers == 1:
            run(server.serve(path, settings, listener))
        else:
            run(server.rehearse(path, listener))
            server.supervise(path, settings, listener, workers)
