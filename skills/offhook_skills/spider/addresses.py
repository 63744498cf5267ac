"""This module tells a public web address from any other by its spelling. It resolves nothing."""

import re
from ipaddress import IPv4Address, IPv6Address, IPv6Network
from urllib.parse import urlsplit

import idna

from offhook_skills._domains import is_within

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d+(?:[/?#]|$))")
# Parsers disagree about these, so the host that we check might not be the one that is fetched.
_AMBIGUOUS = re.compile(r"[\\\x00-\x1f\x7f]")
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z0-9-]{1,63}")
# Browsers read a host that ends in a number as IPv4, in any base: 0x7f.1 is loopback.
_NUMERIC = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)$")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_PRIVATE_NAMES = (
    *("arpa", "consul", "corp", "home", "internal", "intranet", "invalid", "lan", "local"),
    *("localdomain", "localdomain6", "localhost", "onion", "private", "svc", "test"),
    # Public names that exist to point at loopback, or at any address written into them.
    *("localtest.me", "lvh.me", "nip.io", "sslip.io", "traefik.me", "vcap.me", "xip.io"),
)


def public_address(typed: str) -> tuple[str, str] | None:
    """Return an address in one clear spelling, with its host, or None unless it is public."""
    if _AMBIGUOUS.search(typed := typed.strip()):
        return None
    try:
        parts = urlsplit(typed if _SCHEME.match(typed) else f"https://{typed.removeprefix('//')}")
        host = parts.hostname or ""
        host = (host if host.isascii() else idna.encode(host, uts46=True).decode()).rstrip(".")
        if parts.scheme not in ("http", "https") or "@" in parts.netloc or not _is_public(host):
            return None
        netloc = (f"[{host}]" if ":" in host else host) + (f":{parts.port}" if parts.port else "")
    except ValueError:
        return None
    return parts._replace(netloc=netloc, fragment="").geturl().replace(" ", "%20"), host


def _is_public(host: str) -> bool:
    """Say whether a host is public.

    This raises `ValueError` for a number that is not written in the standard way.
    """
    if ":" in host:
        six = IPv6Address(host)
        disguised = six.sixtofour or six.teredo or six.scope_id
        return six in _GLOBAL_UNICAST and six.is_global and not disguised
    if _NUMERIC.search(host):
        four = IPv4Address(host)
        return four.is_global and not four.is_multicast
    return bool(_NAME.fullmatch(host)) and not is_within(host, _PRIVATE_NAMES)
