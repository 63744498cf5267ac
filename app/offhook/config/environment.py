"""This module reads the server's own settings from environment variables and `.env` files."""

import io
import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from dotenv.parser import parse_stream
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError

from offhook.config.env_variables import fill_known, is_secret_name, keep_url_secrets
from offhook.config.problems import ConfigError, Problem, shown
from offhook.errors import OptionError, require_extra
from offhook.skill.options import Options, OptionsOrigin
from offhook.skill.signalwire_account import SignalWireAccount
from offhook.store.drivers import Driver, Postgres, Sqlite
from offhook.telemetry.log import Format, Level
from offhook.telemetry.redaction import strip_logins
from offhook.telemetry.secrets import keep_secret

_exported: dict[str, str] = {}


def env_files(folder: Path) -> list[Path]:
    """Return the `.env` files for a config in this folder. The later one wins."""
    return list(dict.fromkeys([Path.cwd() / ".env", folder.absolute() / ".env"]))


def read_environment(folder: Path, *, export: bool = False) -> dict[str, str]:
    """Return the process's variables over those of the `.env` files.

    `export` copies the files' values into `os.environ`, for code that looks only there.
    """
    own = {name: value for name, value in os.environ.items() if _exported.get(name) != value}
    # An empty variable hides nothing: compose files pass unset ones on that way.
    real = {name: value for name, value in own.items() if value}
    env: dict[str, str] = {}
    for file in filter(Path.is_file, env_files(folder)):
        for name, value, literal in _read_env_file(file):
            env[name] = value if literal else fill_known(value, ChainMap(real, env, own))
    # Drop-ins read variables that no config names. But `PROXY_AUTH=disabled` is only a word.
    named_secret = (text for name, text in (env | real).items() if is_secret_name(name))
    keep_secret(*(text for text in named_secret if len(text) > 9 or not text.isalpha()))
    if export:
        # Under an ASCII locale, other characters get through only as bytes.
        _exported.update({name: os.fsdecode(env[name].encode()) for name in env.keys() - real})
        os.environ.update(_exported)
    return own | env | real


def withdraw_exports() -> None:
    """Call this before workers start, or they would take the files' values for their own.

    They would then miss every edit. The server's settings stay, so that all workers agree on them.
    """
    for name in _exported.keys() - {field.alias for field in Settings.model_fields.values()}:
        del _exported[name]
        os.environ.pop(name, None)


def _read_env_file(file: Path) -> Iterator[tuple[str, str, bool]]:
    """Yield each name, its value, and whether that is in single quotes."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "save the file as UTF-8 text"
        raise ConfigError([Problem(shown(file), 0, f"cannot be read: {cause}")]) from None
    lines = [line for line in parse_stream(io.StringIO(text)) if line.key or line.error]
    if broken := [e.original for e in lines if e.value is None or "\0" in e.original.string]:
        # An entry's text starts with the blank lines above it.
        starts = (first + text[: -len(text.lstrip())].count("\n") for text, first in broken)
        raise ConfigError(Problem(shown(file), line, "expected NAME=value") for line in starts)
    for line in lines:
        typed = line.original.string.partition("=")[2].lstrip()
        yield line.key or "", line.value or "", typed.startswith("'")


def _public_url(url: str) -> str:
    parts = urlsplit(url := strip_logins(url.strip()).rstrip("/"))
    unusable = parts.query or parts.fragment or any(sign in url for sign in ' "\\{')
    if parts.scheme not in ("http", "https") or not parts.hostname or unusable:
        raise ValueError("should look like https://agent.example.com")
    return url


def _postgres_url(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
        raise ValueError("should start with postgresql://; leave it unset for SQLite")
    keep_url_secrets(url.get_secret_value())
    return url


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class Settings(Options):
    """These are the server's settings. Each field's alias is its variable."""

    user: str = Field("signalwire", alias="SWML_BASIC_AUTH_USER", pattern="^[^:]+$")
    password: SecretStr | None = Field(None, alias="SWML_BASIC_AUTH_PASSWORD")
    admin_password: SecretStr | None = Field(None, alias="OFFHOOK_ADMIN_PASSWORD")
    token_key: SecretStr | None = Field(None, alias="SIGNALWIRE_SWAIG_SECRET")
    signing_key: SecretStr | None = Field(None, alias="SIGNALWIRE_SIGNING_KEY")
    require_signatures: bool = Field(False, alias="OFFHOOK_REQUIRE_SIGNATURES")
    public_url: Annotated[str, AfterValidator(_public_url)] | None = Field(
        None, alias="SWML_PROXY_URL_BASE"
    )
    port: int = Field(3000, alias="PORT", ge=0, le=65535)
    data_dir: Path = Field(Path(".offhook"), alias="OFFHOOK_DATA_DIR")
    database_url: Annotated[SecretStr, AfterValidator(_postgres_url)] | None = Field(
        None, alias="OFFHOOK_DATABASE_URL"
    )
    drain_seconds: int = Field(0, alias="OFFHOOK_DRAIN_SECONDS", ge=0)
    log_level: Annotated[Level, BeforeValidator(_lower)] = Field("info", alias="OFFHOOK_LOG_LEVEL")
    log_format: Annotated[Format, BeforeValidator(_lower)] = Field(
        "auto", alias="OFFHOOK_LOG_FORMAT"
    )
    account: SignalWireAccount

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Settings":
        names = (field.alias for field in cls.model_fields.values() if field.alias)
        given = {name: env[name] for name in names if env.get(name)}
        try:
            settings = cls.model_validate(
                given | {"account": {}}, context=OptionsOrigin(Path.cwd(), env)
            )
        except ValidationError as error:
            raise ConfigError(
                Problem(str(e["loc"][0]), 0, e["msg"].removeprefix("Value error, "))
                for e in error.errors()
            ) from None
        if settings.require_signatures and not settings.signing_key:
            raise ConfigError(
                [Problem("OFFHOOK_REQUIRE_SIGNATURES", 0, "needs SIGNALWIRE_SIGNING_KEY")]
            )
        return settings

    def has_store(self) -> bool:
        return bool(self.database_url) or Path(self.driver().name).exists()

    def driver(self) -> Driver:
        if not self.database_url:
            return Sqlite(self.data_dir)
        try:
            require_extra("postgres", "psycopg")
        except OptionError as error:
            raise ConfigError([Problem("OFFHOOK_DATABASE_URL", 0, str(error))]) from None
        return Postgres(self.database_url.get_secret_value())
