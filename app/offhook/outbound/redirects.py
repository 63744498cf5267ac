"""This module decides whether a redirect is safe to follow with a service's key."""

from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx


def redirect_within_host(reply: "httpx.Response") -> str | None:
    """Return where a reply redirects to, if that has the same scheme, host and port."""
    import httpx

    if reply.has_redirect_location:
        here = reply.url
        with suppress(httpx.InvalidURL, ValueError):
            there = here.join(reply.headers["location"])
            if (there.scheme, there.netloc) == (here.scheme, here.netloc):
                return str(there.copy_with(userinfo=here.userinfo))
    return None
