"""This module logs and counts the webhooks' requests, in batches once the replies are out."""

from collections import Counter
from operator import itemgetter
from typing import Any

from offhook.telemetry import metrics
from offhook.telemetry.log import log_each

_labels_of = itemgetter("agent", "route", "status")


def log_requests(lines: list[dict[str, Any]]) -> None:
    """Log and count requests. Each line has at least `agent`, `route` and `status`."""
    for labels, count in Counter(map(_labels_of, lines)).items():
        metrics.requests.labels(*labels).inc(count)
    log_each("request", lines)
