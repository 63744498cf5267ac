"""This module words each way that a request fails, for the model and for the operator."""

from typing import Literal

from offhook.errors import ToolError

Fault = Literal["unsendable", "unreachable", "timeout", "broken", "too_large"]
Refusal = Literal["bad_key", "forbidden", "quota", "rate_limit", "outage", "refused"]
FailureKind = Refusal | Fault | Literal["unreadable"]

_REFUSALS: dict[int, Refusal] = {
    401: "bad_key",
    402: "quota",
    403: "forbidden",
    408: "outage",
    429: "rate_limit",
}
_WORDS: dict[FailureKind, str] = {
    "unsendable": "The request was not sent, because a value in it cannot be used.",
    "unreachable": "The service could not be reached.",
    "timeout": "The service did not answer in time.",
    "broken": "The service's answer was cut off.",
    "too_large": "The service's answer was too large to use.",
    "bad_key": "The service did not accept our key, so it cannot be used until that is fixed.",
    "forbidden": "The service does not allow us this request, so trying again will not help.",
    "quota": "Our quota with the service is used up, so it cannot be used for now.",
    "rate_limit": "The service is getting too many requests from us. Try again in a moment.",
    "outage": "The service is having trouble at the moment. It may work later.",
    "refused": "The service could not handle that request.",
    "unreadable": "The service gave an answer that could not be understood.",
}
ADVICE: dict[FailureKind, str] = {
    "bad_key": "check the skill's api_key",
    "forbidden": "check what the key and its plan allow",
    "quota": "raise the plan's quota, or wait until it renews",
    "rate_limit": "if this is frequent, raise the plan's rate limit",
    "outage": "if this lasts, see the service's status page",
    "refused": "check the skill's options, base_url included",
    "unreadable": "check base_url, and any proxy on the way",
    "unsendable": "check base_url and api_key for stray characters",
    "unreachable": "check base_url, DNS and the firewall",
    "timeout": "if this is frequent, raise the skill's timeout",
    "broken": "if this is frequent, check the network and any proxy on the way",
    "too_large": "ask the service for less",
}


class NoAnswer(ToolError):
    """This means that a request got no usable answer.

    The message never holds the URL, which may hold a key.
    """

    def __init__(self, fault: Fault, *, safe: bool, cause: str = "") -> None:
        sent = fault not in ("unsendable", "unreachable")
        super().__init__(_WORDS[fault], uncertain=sent and not safe)
        self.fault = fault
        self.cause = cause


class ServiceError(ToolError):
    """This means that a service failed.

    The model gets the sentence for this `kind`, and the log gets `fix`.

    `wait` is the seconds to pause before the one retry. Without it there is none.
    """

    def __init__(self, kind: FailureKind, fix: str = "", *, wait: float | None = None) -> None:
        super().__init__(_WORDS[kind])
        self.kind = kind
        self.fix = fix
        self.wait = wait


def refusal_of(status: int) -> Refusal:
    """Say what a failing HTTP status usually means."""
    return _REFUSALS.get(status, "outage" if status >= 500 else "refused")


def count_failure(skill: str, kind: FailureKind) -> None:
    """Count a failed outside request. `Service` and the shared client count their own."""
    from offhook.telemetry import metrics  # Commands that run no tool start faster without it.

    metrics.upstream_errors.labels(skill, kind).inc()
