"""This module logs and counts the webhooks' requests, in batches once the replies are out."""

import asyncio
from collections import Counter
from typing import Any

from offhook.telemetry import metrics
from offhook.telemetry.log import log_each

_DELAY_SECONDS = 0.005


class AccessLog:
    """This holds the log lines that wait for the next batch."""

    def __init__(self) -> None:
        self._lines: list[dict[str, Any]] = []

    def add(self, line: dict[str, Any]) -> None:
        """The line has at least `agent`, `route` and `status`."""
        if not self._lines:
            asyncio.get_running_loop().call_later(_DELAY_SECONDS, self.flush)
        self._lines.append(line)

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        counts = Counter([(line["agent"], line["route"], line["status"]) for line in lines])
        for labels, count in counts.items():
            metrics.requests.labels(*labels).inc(count)
        log_each("request", lines)
