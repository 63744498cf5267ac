"""This module helps the commands find their config, and end on a fault without a traceback."""

from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

if TYPE_CHECKING:
    from offhook.config.environment import Settings
    from offhook.loading.opening import Opening
    from offhook.simulator.harness import Harness
    from offhook.store.store import Store

T = TypeVar("T")

_HELP = "The agent's YAML. By default config/agent.yaml, else agent.yaml."
ConfigArgument = Annotated[Path | None, typer.Argument(help=_HELP, show_default=False)]
ConfigOption = Annotated[Path | None, typer.Option("--config", "-c", help=_HELP)]


def fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)


def default_config() -> Path:
    usual = Path("config/agent.yaml")
    return usual if usual.exists() else Path("agent.yaml")


def find_config(given: Path | None) -> Path:
    """Return a YAML file or a folder of them."""
    config = given or default_config()
    if not config.exists():
        fail(f"{config}: no such file. Name a config, or start one with: offhook init .")
    return config


def find_agent(given: Path | None) -> Path:
    """Return one YAML file. A folder will do if it holds only one."""
    from offhook.loading.agent_files import yaml_names

    config = find_config(given)
    files = [config / name for name in yaml_names(config)] if config.is_dir() else [config]
    if len(files) != 1:
        fail(f"{config} holds {len(files)} agents; name one file.")
    return files[0]


async def sample_opening(harness: "Harness", caller: str = "") -> "Opening":
    """Return how a first call to the agent would begin now."""
    from offhook.dispatch.request import ToolRequest
    from offhook.protocol.requests import Parties

    agent = harness.agent
    parties = Parties(caller, next(iter(agent.config.numbers), "")) if caller else Parties()
    request = ToolRequest("", None, "", parties, global_data=agent.global_data)
    return await harness.runtime.dispatcher.open_call(agent, request)


def load_settings(config: Path | None) -> "Settings":
    """Read the environment, with the `.env` beside this config, and set logging up."""
    from offhook.config.environment import Settings, read_environment
    from offhook.loading.host import config_folder
    from offhook.telemetry.log import configure_logging

    # A mistyped config would have no .env beside it, and so could lead to another database.
    folder = config_folder(find_config(config) if config else default_config())
    with plain_errors():
        env = read_environment(folder, export=True)
        settings = Settings.from_env(env)
    configure_logging(settings.log_level, settings.log_format)
    return settings


def need_store(settings: "Settings") -> None:
    """Stop the command if there is no store yet.

    Opening a store makes one, which in the wrong folder would pass for the server's.
    """
    if not settings.has_store():
        fail(
            f"{settings.data_dir.absolute()} holds no database. Run this in the folder where the "
            "server was started, or set OFFHOOK_DATA_DIR."
        )


@asynccontextmanager
async def open_store(settings: "Settings") -> AsyncIterator["Store"]:
    from offhook.store.store import Store

    async with Store.open(settings.driver()) as store:
        await store.connect(within=1)
        yield store


@contextmanager
def plain_errors() -> Iterator[None]:
    from offhook.config.problems import ConfigError
    from offhook.store.database import StoreUnavailable
    from offhook.store.migrations import NewerFormat
    from offhook.telemetry.redaction import scrub

    try:
        yield
    except (ConfigError, NewerFormat) as error:
        fail(str(error))
    except StoreUnavailable as error:
        fail(scrub(f"The database cannot be used. {error}"))


def run(work: Coroutine[Any, Any, T]) -> T:
    import uvloop

    with plain_errors():
        return uvloop.run(work)
