"""The first page: how the calls are going, and the state of each agent."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Request, Response

from offhook.config.problems import Problem
from offhook.loading.agent import Agent
from offhook.loading.host import AgentHost
from offhook.protocol.credentials import operator_url
from offhook.skill.outcome import SUCCESSES
from offhook.store.call_lists import count_troubled
from offhook.store.database import StoreUnavailable
from offhook.store.statistics import read_activity
from offhook.web.admin import Running
from offhook.web.console.charts import SPANS, Span, chart, periods
from offhook.web.console.guard import GuardedRoute
from offhook.web.console.pages import base_of, host_named, page
from offhook.web.console.wording import latency, number
from offhook.web.served_runtime import ServedRuntime

router = APIRouter(route_class=GuardedRoute)

MOST_TOOLS = 10

# A write that is still running is recorded again when it ends.
_NOT_FAILURES = (*sorted(SUCCESSES), "in_progress")


@dataclass(frozen=True)
class _Card:
    """One agent as it is at this moment."""

    id: str
    agent: Agent | None
    loaded_at: float | None
    errors: list[Problem]
    tools: dict[str, list[str]]
    """By skill."""
    url: str

    @classmethod
    def of(cls, host: AgentHost, url: str) -> "_Card":
        agent = host.agent if host.loaded_at else None
        tools: dict[str, list[str]] = {id: [] for id in (agent.skills if agent else ())}
        for tool in agent.tools.values() if agent else ():
            tools.setdefault(tool.skill, []).append(tool.name)
        errors = [p for p in host.error.problems if not p.is_warning] if host.error else []
        return cls(host.id, agent, host.loaded_at, errors, tools, url)


def zone_of(service: ServedRuntime, agent: str) -> tzinfo:
    """The timezone that times are shown in: that agent's, or else the first agent's."""
    zones = {each.id: each.config.timezone for each in service.reloader.agents()}
    return ZoneInfo(zones.get(agent) or zones.get(min(zones, default=""), "UTC"))


@router.get("")
async def overview(
    request: Request, service: Running, span: Span = "week", agent: str = ""
) -> Response:
    base, zone = base_of(request), zone_of(service, agent)
    try:
        figures = await _figures(service, span, agent, zone)
    except StoreUnavailable:
        figures = None
    hosts = sorted(service.reloader.hosts.items())
    cards = [_Card.of(host, _url(service, base, id)) for id, host in hosts]
    return await page(
        request,
        "overview.html",
        cards=[card for card in cards if agent in ("", card.id)],
        agents=[id for id, _ in hosts],
        agent=agent,
        span=span,
        spans=SPANS,
        zone=zone,
        figures=figures,
    )


@router.post("/url")
async def reveal_url(request: Request, service: Running, agent: str = "") -> Response:
    """The only page that holds a secret, so it is given only to the console's own form."""
    host, base = host_named(service, agent), base_of(request)
    return await page(
        request,
        "url.html",
        agent=host.agent,
        url=_url(service, operator_url(base, service.keys), host.id),
        is_local=urlsplit(base).hostname in ("localhost", "127.0.0.1", "::1"),
        is_plain=base.startswith("http:"),
    )


def _url(service: ServedRuntime, base: str, agent: str) -> str:
    return base + (service.path_of(agent) or "/")


async def _figures(service: ServedRuntime, span: Span, agent: str, zone: tzinfo) -> dict[str, Any]:
    edges, labels = periods(span, datetime.now(zone))
    read = service.store.database.read
    activity = await read(partial(read_activity, edges=edges, agent=agent, fine=_NOT_FAILURES))
    # Those that fail most come first, and then the busiest.
    tools = sorted(activity.tools.items(), key=lambda t: (-t[1].failures, -t[1].count, t[0]))
    return {
        "first_day": datetime.fromtimestamp(edges[0], zone).date(),
        "calls": sum(activity.calls),
        "total": activity.total,
        "tools": tools[:MOST_TOOLS],
        "more_tools": tools[MOST_TOOLS:],
        "troubled": await read(partial(count_troubled, agent=agent)),
        "call_chart": chart(labels, activity.calls, number),
        "latency_chart": chart(labels, [runs.mean for runs in activity.runs], latency),
        "failure_chart": chart(labels, [runs.failures for runs in activity.runs], number),
    }
