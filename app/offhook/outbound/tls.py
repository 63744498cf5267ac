"""This module decides which certificate authorities every outbound connection trusts."""

import os
import ssl
from functools import cache


def tls_context() -> ssl.SSLContext:
    """Return the shared context for clients. Do not change it.

    It trusts `SSL_CERT_FILE` and `SSL_CERT_DIR` if either is set. Otherwise it trusts the system's
    authorities and Mozilla's. The first call reads files, so make it off the event loop.
    """
    return _context(os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None)


@cache
def _context(file: str | None, folder: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=file, capath=folder)
    if not (file or folder):
        import certifi

        context.load_verify_locations(certifi.where())  # Python on macOS comes with none.
    return context
