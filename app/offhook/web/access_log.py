"""This module logs and counts the webhooks' requests, in batches once the replies are out."""

from collections import Counter
from operator import attrgetter

import msgspec
from msgspec import UNSET, UnsetType

from offhook.telemetry import metrics
from offhook.telemetry.log import log_each

_labels_of = attrgetter("agent", "route", "status")


class RequestLine(msgspec.Struct, gc=False):
    """This is what the log says about one request. It is filled in as the request is answered."""

    agent: str = ""
    route: str = ""
    status: int = 0
    ms: float = 0
    call_id: str | UnsetType = UNSET
    tool: str | UnsetType = UNSET
    outcome: str | UnsetType = UNSET
    cause: str | UnsetType = UNSET


def log_requests(lines: list[RequestLine]) -> None:
    for labels, count in Counter(map(_labels_of, lines)).items():
        metrics.requests.labels(*labels).inc(count)
    log_each("request", lines)
