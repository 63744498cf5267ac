"""This module serves the overview: how the calls are going, and how each agent is set up."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response

from offhook.config.problems import Problem
from offhook.loading.agent import Agent
from offhook.loading.host import AgentHost
from offhook.protocol.credentials import operator_url
from offhook.skill.outcome import SUCCESSES
from offhook.store.database import StoreUnavailable
from offhook.store.statistics import count_outcomes, read_activity
from offhook.web.console.charts import SPANS, OverviewSpan, chart, periods, shares
from offhook.web.console.guard import DeskRoute, GuardedRoute
from offhook.web.console.pages import host_named, page
from offhook.web.console.screen import DeskScreen, Screen
from offhook.web.console.wording import latency, number
from offhook.web.served_runtime import ServedRuntime
from offhook.web.visitors import RunningServer, public_address

router = APIRouter(route_class=DeskRoute)
admin_router = APIRouter(route_class=GuardedRoute)

MOST_TOOLS = 10

# A write that is still running is recorded again when it ends.
_NOT_FAILURES = (*sorted(SUCCESSES), "in_progress")


@dataclass(frozen=True)
class _AgentCard:
    """This is one agent as it is at this moment."""

    id: str
    agent: Agent | None
    loaded_at: float | None
    errors: list[Problem]
    tools: dict[str, list[str]]
    """These are the tools' names, by skill."""
    url: str

    @classmethod
    def of(cls, host: AgentHost, url: str) -> "_AgentCard":
        agent = host.agent if host.loaded_at else None
        tools: dict[str, list[str]] = {id: [] for id in (agent.skills if agent else ())}
        for tool in agent.tools.values() if agent else ():
            tools.setdefault(tool.skill, []).append(tool.name)
        errors = [p for p in host.error.problems if not p.is_warning] if host.error else []
        return cls(host.id, agent, host.loaded_at, errors, tools, url)


@router.get("/overview")
async def overview(screen: Screen, served: RunningServer, span: OverviewSpan = "week") -> Response:
    """Show the figures of the user's agents. Only the admin also sees how they are set up."""
    try:
        figures = await _figures(screen, span)
    except StoreUnavailable:
        figures = None
    base = public_address(screen.request)
    hosts = served.reloader.hosts if screen.desk.user.is_admin else {}
    cards = [
        _AgentCard.of(host, _url(served, base, id))
        for id, host in sorted(hosts.items())
        if screen.chosen in ("", id)
    ]
    return await screen.page("overview.html", cards=cards, span=span, spans=SPANS, figures=figures)


@admin_router.post("/url")
async def reveal_url(request: Request, served: RunningServer, agent: str = "") -> Response:
    """Show an agent's URL. It holds the operator's password, so only our own form gets it."""
    host, base = host_named(served, agent), public_address(request)
    return await page(
        request,
        "url.html",
        agent=host.agent,
        url=_url(served, operator_url(base, served.keys), host.id),
        is_local=urlsplit(base).hostname in ("localhost", "127.0.0.1", "::1"),
        is_plain=base.startswith("http:"),
    )


def _url(served: ServedRuntime, base: str, agent: str) -> str:
    return base + (served.path_of(agent) or "/")


async def _figures(screen: DeskScreen, span: OverviewSpan) -> dict[str, Any]:
    zone, read = screen.zone(screen.chosen), screen.desk.store.database.read
    edges, labels = periods(span, datetime.now(zone))
    among: dict[str, Any] = {"agent": screen.chosen, "agents": screen.desk.user.agents}
    activity = await read(partial(read_activity, edges=edges, fine=_NOT_FAILURES, **among))
    outcomes = await read(partial(count_outcomes, since=edges[0], until=edges[-1], **among))
    # Those that fail most come first, and then the busiest.
    tools = sorted(activity.tools.items(), key=lambda t: (-t[1].failures, -t[1].count, t[0]))
    return {
        "first_day": datetime.fromtimestamp(edges[0], zone).date(),
        "calls": sum(activity.calls),
        "total": activity.total,
        "tools": tools[:MOST_TOOLS],
        "more_tools": tools[MOST_TOOLS:],
        "outcomes": {name: shares(counts) for name, counts in outcomes.items()},
        "zone": zone.key.replace("_", " "),
        "call_chart": chart(labels, activity.calls, number),
        "latency_chart": chart(labels, [runs.mean for runs in activity.runs], latency),
        "failure_chart": chart(labels, [runs.failures for runs in activity.runs], number),
    }
