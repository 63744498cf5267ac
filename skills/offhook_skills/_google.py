"""This module reads the errors that Google's APIs have in common."""

from typing import TYPE_CHECKING

from offhook import Service, ServiceError

if TYPE_CHECKING:
    import httpx


class GoogleService(Service):
    """This is the base of a client of one of Google's APIs."""

    def diagnose(self, reply: "httpx.Response") -> ServiceError:
        said = reply.text.lower()
        if "api_key_invalid" in said or "api key not valid" in said:
            return ServiceError("bad_key")
        # Some of the APIs, Calendar among them, throttle with 403 and not with 429.
        throttled = reply.status_code == 403 and "limitexceeded" in said
        # Quotas by the minute and by the day share a status, and only the first soon passes.
        daily = any(words in said for words in ("per day", "perday", "dailylimit"))
        if daily and (throttled or reply.status_code == 429):
            return ServiceError("quota")
        if throttled:
            return ServiceError("rate_limit", wait=1)
        return super().diagnose(reply)
