"""This module works out the server's public address from what one request shows."""

import re
from functools import lru_cache
from urllib.parse import quote

from offhook.web.webhook_request import Refusal, WebhookRequest

_HOST = re.compile(rb"(?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?")
_PREFIX = re.compile(rb"(?:/[A-Za-z0-9._~-]+)*")
_FORWARDED = re.compile(rb'\b(host|proto)="?([^";,\s]+)', re.IGNORECASE)


def public_base(configured: str | None, request: WebhookRequest) -> str:
    """Return the URL of the server's root, with no final slash.

    Forwarded headers are believed because they shape only the reply to whoever sent them.
    """
    mount, headers = request.mount, request.headers
    if configured:
        return configured if configured.endswith(mount) else configured + quote(mount)
    return _from_headers(
        headers.get(b"x-forwarded-proto"),
        headers.get(b"x-forwarded-host"),
        headers.get(b"x-forwarded-prefix", b""),
        headers.get(b"forwarded", b""),
        headers.get(b"host", b""),
        request.scheme,
        mount,
    )


def local_path(configured_prefix: str, request: WebhookRequest) -> str:
    """Return the request's path from the server's root, with no final slash.

    A proxy may or may not remove its path prefix, so either is accepted.
    """
    path = request.path
    for prefix in (request.mount, configured_prefix):
        if prefix and f"{path}/".startswith(f"{prefix}/"):
            path = path[len(prefix) :]
    return path.rstrip("/")


@lru_cache(maxsize=64)
def _from_headers(
    proto: bytes | None,
    forwarded_host: bytes | None,
    prefix: bytes,
    forwarded: bytes,
    host: bytes,
    scheme: str,
    mount: str,
) -> str:
    standard = {name.lower(): value for name, value in _FORWARDED.findall(_first(forwarded))}
    # Apache passes the public host on, but not the scheme.
    usual = b"https" if forwarded_host else scheme.encode()
    proto = _first(proto or standard.get(b"proto") or usual).lower()
    host = _first(forwarded_host or standard.get(b"host") or host)
    prefix = _first(prefix).rstrip(b"/")
    if not (proto in (b"http", b"https") and _HOST.fullmatch(host) and _PREFIX.fullmatch(prefix)):
        raise Refusal(400, "The Host or forwarded headers are not usable; set SWML_PROXY_URL_BASE.")
    base = (b"%s://%s%s" % (proto, host, prefix)).decode()
    return base if prefix and base.endswith(mount) else base + quote(mount)


def _first(values: bytes) -> bytes:
    """Return a forwarded header's first value.

    Each proxy in a chain adds its own value, and the first is the public one.
    """
    return values.partition(b",")[0].strip()
