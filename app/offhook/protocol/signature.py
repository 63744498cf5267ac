"""This module checks the platform's webhook signatures.

Each is an HMAC of the requested URL followed by the body.
"""

import hmac
from collections.abc import Iterable, Mapping

HEADERS = {b"x-signalwire-sha256-signature": "sha256", b"x-signalwire-signature": "sha1"}


def sign(key: str, url: str, body: bytes, digest: str = "sha256") -> str:
    return hmac.digest(key.encode(), url.encode() + body, digest).hex()


def is_signed(headers: Mapping[bytes, bytes]) -> bool:
    return any(name in headers for name in HEADERS)


def verify(key: str, urls: Iterable[str], body: bytes, headers: Mapping[bytes, bytes]) -> bool:
    """Say whether the request is signed, and every signature on it fits one spelling of its URL."""
    given = [(headers[name].lower(), digest) for name, digest in HEADERS.items() if name in headers]
    return bool(given) and any(
        all(hmac.compare_digest(sign(key, url, body, how).encode(), seen) for seen, how in given)
        for url in urls
    )
