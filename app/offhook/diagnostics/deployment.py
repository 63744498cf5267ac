"""This module finds a deployment's public address, its agents and its login."""

from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from offhook.config.environment import Settings
from offhook.config.logins import load_keys
from offhook.diagnostics.findings import SetupError
from offhook.loading.agent_files import agent_files, agent_id
from offhook.protocol.credentials import Keys
from offhook.store.store import Store

_LOCAL_ENDINGS = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa")


def public_url(settings: Settings) -> str:
    """Return the public URL, unless it is missing or would carry the password in the clear."""
    url = settings.public_url
    if not url:
        raise SetupError(
            "No public URL is set.",
            "Set SWML_PROXY_URL_BASE to this server's https:// address, or pass --url.",
        )
    if urlsplit(url).scheme == "http" and not is_local(url):
        raise SetupError(
            f"{url} has no TLS, so passwords and calls would cross the internet unencrypted.",
            "Put a TLS proxy or a tunnel in front, and use its https:// address.",
        )
    return url


def is_local(url: str) -> bool:
    """Say whether the URL's host is plainly not one that the internet can reach."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(ValueError):
        return not ip_address(host).is_global
    # A name that ends in digits is a short form of an address, as in 127.1.
    return "." not in host or host.endswith(_LOCAL_ENDINGS) or host.rpartition(".")[2].isdigit()


def out_of_reach(url: str) -> SetupError:
    return SetupError(
        f"{url} is a local address, which SignalWire cannot reach.",
        "Set SWML_PROXY_URL_BASE to a public one. On a laptop, a tunnel gives you one.",
    )


def agent_paths(config: Path) -> dict[str, Path]:
    """Return each agent's YAML, by the path that it is served at. The path ends in a slash."""
    if not config.is_dir():
        return {"/": config}
    if files := agent_files(config):
        return {f"/{id}/": file for id, file in files.items()}
    raise SetupError(f"{config} holds no YAML files.", "Name the config that the server runs.")


def path_of_agent(config: Path, agent: str | None) -> str:
    """Return the path of the named agent, or of the only one."""
    paths = {path.strip("/") or agent_id(config): path for path in agent_paths(config)}
    if agent is None and len(paths) == 1:
        return next(iter(paths.values()))
    if agent in paths:
        return paths[agent]
    fix = f"Pass --agent with one of: {', '.join(paths)}."
    if agent is None:
        raise SetupError(f"{config} holds {len(paths)} agents.", fix)
    raise SetupError(f'{config} has no agent "{agent}".', fix)


async def operator_keys(settings: Settings) -> Keys:
    """Return the operator's login. No store is made, since its new password would open nothing."""
    if settings.password:
        return Keys(settings.user, settings.password.get_secret_value(), "")
    if not settings.has_store():
        raise SetupError(
            f"The server's password is not known here: {settings.data_dir} holds no database.",
            "Start the server and run this in the same place (with Docker: docker compose exec "
            "offhook offhook ...), or set SWML_BASIC_AUTH_PASSWORD to the server's.",
        )
    async with Store.open(settings.driver()) as store:
        return await load_keys(settings, store)
