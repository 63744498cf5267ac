"""This module holds what the commands share: finding the config, printing, and failing plainly."""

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

SAMPLE_CALLER = "+12025550143"

_HELP = "The agent's YAML. By default config/agent.yaml, else agent.yaml."
ConfigArgument = Annotated[Path | None, typer.Argument(help=_HELP, show_default=False)]
ConfigOption = Annotated[Path | None, typer.Option("--config", "-c", help=_HELP)]


def fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)


def print_json(value: object) -> None:
    import msgspec

    typer.echo(msgspec.json.format(msgspec.json.encode(value)))


def say_there_are_more(limit: int) -> None:
    typer.echo(f"These are the newest {limit}. For more, raise --limit.", err=True)


def default_config() -> Path:
    usual = Path("config/agent.yaml")
    return usual if usual.exists() else Path("agent.yaml")


def find_config(given: Path | None) -> Path:
    """Return a YAML file or a folder of them."""
    config = given or default_config()
    if not config.exists():
        fail(f"{config}: no such file. Name a config, or start one with: offhook init .")
    return config


def agents_at(config: Path) -> list[Path]:
    """Return the agents' files in a folder, or the one file that is named."""
    from offhook.loading.agent_files import yaml_names

    return [config / name for name in yaml_names(config)] if config.is_dir() else [config]


def find_agent(given: Path | None) -> Path:
    """Return one YAML file. A folder will do if it holds only one."""
    config = find_config(given)
    if len(files := agents_at(config)) != 1:
        fail(f"{config} holds {len(files)} agents; name one file.")
    return files[0]


async def sample_opening(harness: "Harness", caller: str = "") -> "Opening":
    """Return how a first call to the agent would begin now."""
    from offhook.protocol.requests import Parties

    agent = harness.agent
    parties = Parties(caller, next(iter(agent.config.numbers), "")) if caller else Parties()
    return await harness.runtime.dispatcher.open_call(agent, "", parties)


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


def base_url(settings: "Settings") -> str:
    """Return the server's public URL, or its local one while none is set."""
    return settings.public_url or f"http://localhost:{settings.port}"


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
    """End the command with a message, not a traceback, on a fault that its user can mend."""
    from offhook.config.problems import ConfigError
    from offhook.diagnostics.findings import SetupError
    from offhook.store.database import StoreUnavailable
    from offhook.store.migrations import NewerFormat
    from offhook.telemetry.redaction import scrub

    try:
        yield
    except (ConfigError, NewerFormat, SetupError) as error:
        fail(str(error))
    except StoreUnavailable as error:
        fail(scrub(f"The database cannot be used. {error}"))


def run(work: Coroutine[Any, Any, T]) -> T:
    import uvloop

    with plain_errors():
        return uvloop.run(work)
