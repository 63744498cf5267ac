"""This module sends a calendar's requests, and words their failures for staff."""

from collections.abc import Callable, Container
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import httpx
import msgspec

from offhook import HttpClient, ServiceError, ToolError
from offhook_skills._second_try import with_second_try
from offhook_skills.appointments.calendars.interface import BusyTime, CalendarError

T = TypeVar("T")

LARGEST_REPLY_MB = 20
MOST_EVENTS = 50_000
MOST_PAGES = 100
# Servers place all-day and floating events in a timezone of their own, so each is asked for
# more than is wanted, and the answer is trimmed here.
MARGIN = timedelta(hours=26)

_READS = ("GET", "PROPFIND", "REPORT")
_REDIRECTS = (301, 302, 307, 308)
_MOST_REDIRECTS = 5
_REASONS = {
    401: "did not accept the login",
    403: "does not allow this; check who it is shared with",
    404: "was not found; check its address and who it is shared with",
    429: "is getting too many requests",
}


class CalendarClient:
    """This sends requests for one calendar. Its errors quote neither an address nor a reply.

    It follows a redirect only to an address that `trusts` accepts. `explain` may find a better
    reason for a refusal in its body than the status gives.
    """

    def __init__(
        self,
        http: HttpClient,
        label: str,
        auth: Any = None,
        trusts: Callable[[httpx.URL], bool] = lambda url: False,
        explain: Callable[[bytes], str | None] = lambda content: None,
    ) -> None:
        self._http = http
        self._explain = explain
        self._label = label
        self._auth = auth
        self._trusts = trusts

    async def send(
        self, method: str, url: str, *, allow: Container[int] = (), **parts: Any
    ) -> httpx.Response:
        """Return a reply whose status is a success or is in `allow`, or raise `CalendarError`."""
        for _ in range(_MOST_REDIRECTS + 1):
            send = partial(self._send_once, method, url, parts)
            reply = await with_second_try(send, is_read=method in _READS)
            if reply.status_code not in _REDIRECTS or "location" not in reply.headers:
                break
            url = self.follow(url, reply.headers["location"])
        if reply.is_success or reply.status_code in allow:
            return reply
        reason = None
        with suppress(ValueError, RecursionError):
            reason = self._explain(reply.content)
        raise self.refusal(reply.status_code, reason, writing=method not in _READS)

    def follow(self, base: str, link: str) -> str:
        """Return the address that a redirect or a link leads to, if it is safe to go there."""
        try:
            url = httpx.URL(base).join(link.strip())
        except (httpx.InvalidURL, ValueError):
            raise self.error("gave an address that is not valid") from None
        if not self._trusts(url):
            place = f"{url.scheme}://{url.netloc.decode()}"[:100]
            raise self.error(f"points to {place}; if that is right, give that address instead")
        return str(url)

    def decode(self, reply: httpx.Response, shape: type[T]) -> T:
        """Read a JSON reply. Whatever `shape` does not name is dropped."""
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except (ValueError, RecursionError):
            raise self.unreadable() from None

    def error(self, what: str, *, uncertain: bool = False) -> CalendarError:
        return CalendarError(f"{self._label} {what}.", uncertain=uncertain)

    def unreadable(self) -> CalendarError:
        return self.error("gave an answer that could not be understood")

    def too_many_events(self) -> CalendarError:
        return self.error(f"has more than {MOST_EVENTS:,} events in the days asked for")

    def refusal(
        self, status: int, reason: str | None = None, *, writing: bool = False
    ) -> CalendarError:
        reason = reason or _REASONS.get(status, "is having trouble" if status >= 500 else "refused")
        return self.error(f"{reason} (HTTP {status})", uncertain=writing and status >= 500)

    async def _send_once(self, method: str, url: str, parts: dict[str, Any]) -> httpx.Response:
        limit = LARGEST_REPLY_MB * 2**20
        try:
            reply: httpx.Response = await self._http.send(
                method, url, auth=self._auth, safe=method in _READS, limit=limit, **parts
            )
        except ServiceError as error:
            raise self.error(f"gave no access token; {error.fix}") from None
        except ToolError as error:
            what = f"failed: {str(error).rstrip('.')}"
            if getattr(error, "fault", None) == "too_large":
                what = f"sent more than the limit of {LARGEST_REPLY_MB} MB"
            raise self.error(what, uncertain=error.uncertain) from None
        return reply


def same_origin(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def overlaps(time: BusyTime, start: datetime, end: datetime) -> bool:
    """Say whether an event takes up any of a span. One of no length counts only if it is ours."""
    if time.starts == time.ends:
        return time.event_id is not None and start <= time.starts < end
    return time.starts < end and time.ends > start


def in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(microsecond=0)
