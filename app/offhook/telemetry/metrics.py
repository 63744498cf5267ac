"""This module holds the Prometheus metrics. No label ever comes from a caller."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

# `offhook serve --workers` sets this before its workers import prometheus_client.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_RELOADS = "offhook_reloads_total"

_registry = CollectorRegistry()


def _counter(name: str, description: str, *labels: str) -> Counter:
    return Counter(f"offhook_{name}", description, labels, registry=_registry)


requests = _counter("requests", "Webhook requests.", "agent", "route", "status")
_tool_calls = _counter("tool_calls", "Tool calls by outcome.", "agent", "tool", "outcome")
_tool_seconds = Histogram(
    "offhook_tool_seconds",
    "Time to answer a tool call.",
    ("agent", "tool"),
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 30),
    registry=_registry,
)
upstream_errors = _counter("upstream_errors", "Failed outside requests.", "service", "kind")
_duplicates = _counter("duplicates_stopped", "Writes that were not run again.", "agent", "tool")
# Every worker sees the same edit, so their counts are not added up, as a counter's would be.
reloads = Gauge(
    _RELOADS, "Config reloads.", ("agent", "result"), registry=_registry, multiprocess_mode="max"
)
deliveries = _counter("delivery_attempts", "Attempts to deliver a call.", "agent", "kind", "result")

jobs = _counter("job_attempts", "Attempts at the jobs of skills.", "agent", "skill", "result")
log_lines_dropped = _counter("log_lines_dropped", "Log lines that standard error did not take.")
task_crashes = _counter("task_crashes", "Background tasks that had to be restarted.", "task")


ToolLabels = tuple[str, str, str]
"""These are a tool call's agent, tool and outcome."""


def count_tool_calls(calls: Iterable[tuple[ToolLabels, float]]) -> None:
    """Count a batch of tool calls, each with the seconds that it took."""
    times: defaultdict[ToolLabels, list[float]] = defaultdict(list)
    for labels, seconds in calls:
        times[labels].append(seconds)
    for (agent, tool, outcome), taken in times.items():
        _tool_calls.labels(agent, tool, outcome).inc(len(taken))
        observe = _tool_seconds.labels(agent, tool).observe
        for seconds in taken:
            observe(seconds)
        if outcome in ("replayed", "repeated"):
            _duplicates.labels(agent, tool).inc(len(taken))


class _Scrape(Collector):
    """This collects the metrics for one scrape."""

    def __init__(self, outbox: Mapping[str, int] | None) -> None:
        self._outbox = outbox

    def collect(self) -> Iterable[Metric]:
        shared = SHARED_FOLDER in os.environ
        source = MultiProcessCollector(None) if shared else _registry  # type: ignore[no-untyped-call]
        for family in source.collect():
            # Workers keep no creation times, and one process should show the same series.
            family.samples = [s for s in family.samples if not s.name.endswith("_created")]
            yield _as_counter(family) if family.name == _RELOADS else family
        up = self._outbox is not None
        yield GaugeMetricFamily("offhook_store_up", "Whether the database answers.", value=up)
        depth = GaugeMetricFamily("offhook_outbox_depth", "Unsent deliveries.", labels=["status"])
        for status, count in (self._outbox or {}).items():
            depth.add_metric([status], count)
        yield depth


def _as_counter(gauge: Metric) -> Metric:
    counter = CounterMetricFamily(gauge.name, gauge.documentation)
    counter.samples = gauge.samples
    return counter


def exposition(outbox: Mapping[str, int] | None) -> bytes:
    """Render every worker's metrics. `outbox` is None while the database is down."""
    return generate_latest(_Scrape(outbox))
