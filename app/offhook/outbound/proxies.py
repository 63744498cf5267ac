"""This module decides which proxy, if any, an outbound request goes through."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from yarl import URL

from offhook.outbound.failures import NoAnswer
from offhook.telemetry.secrets import keep_secret


class ProxyRules:
    """These are `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, as they were when this was made."""

    def __init__(self) -> None:
        self._settings = getproxies_environment()
        self._choose = lru_cache(maxsize=256)(self._work_out)

    def proxy_for(self, url: URL) -> URL | None:
        """Return the proxy for this address. Loopback is never proxied."""
        if url.scheme not in self._settings:
            return None
        return self._choose(url.scheme, url.raw_host or "", url.port)

    def _work_out(self, scheme: str, host: str, port: int | None) -> URL | None:
        if self._is_direct(host.rstrip("."), port):
            return None
        typed = self._settings[scheme].strip()
        with suppress(ValueError):
            proxy = URL(typed if "://" in typed else f"http://{typed}")
            if proxy.scheme in ("http", "https") and proxy.host:
                keep_secret(proxy.password)
                return proxy
        cause = f"{scheme.upper()}_PROXY should look like http://proxy.example.com:3128"
        raise NoAnswer("unsendable", safe=True, cause=cause)

    def _is_direct(self, host: str, port: int | None) -> bool:
        if host.rpartition(".")[2] == "localhost":
            return True
        exempt = [entry.strip() for entry in self._settings.get("no", "").split(",")]
        for network in ("127.0.0.0/8", "::1", *exempt):
            with suppress(ValueError):  # One of the two is a name.
                if ip_address(host) in ip_network(network, strict=False):
                    return True
        names = ",".join(entry.removeprefix("*") for entry in exempt)
        return "*" in exempt or proxy_bypass_environment(f"{host}:{port}", {"no": names})
