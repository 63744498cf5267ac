"""This module serves the list of calls, with its search and its filters."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from functools import partial
from math import inf
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from offhook.store.agents import unseen_since
from offhook.store.call_lists import MOST_COUNTED, CallSearch, CallsPage
from offhook.web.console.call_wording import STATUSES, outcome_value
from offhook.web.console.guard import DeskRoute
from offhook.web.console.screen import DeskScreen, Screen
from offhook.web.console.wording import as_words
from offhook.web.cursors import read_cursor, write_cursor

router = APIRouter(route_class=DeskRoute)


@router.get("/calls")
async def calls(
    screen: Screen,
    q: Annotated[str, Query(max_length=200)] = "",
    status: str = "",
    outcome: str = "",
    since: str = "",
    until: str = "",
    before: str = "",
) -> Response:
    were_swapped = bool(since and until and since > until)
    if were_swapped:
        since, until = until, since
    name, _, value = outcome.partition("=")
    search = CallSearch(
        text=q.strip(),
        status=status,
        before=read_cursor(before, tuple[float, str, str]),
        agents=screen.agents,
        outcomes={name: value} if name else {},
    )
    searches = await _by_timezone(screen, search, since, until)
    found = _merged([await screen.desk.calls(each) for each in searches])
    filters = {"q": q, "status": status, "outcome": outcome, "since": since, "until": until}
    return await screen.page(
        "calls.html",
        calls=found.calls,
        count=sum([await screen.desk.count_calls(each) for each in searches]),
        most_counted=MOST_COUNTED,
        filters=filters | {"agent": screen.chosen},
        were_swapped=were_swapped,
        older=write_cursor(found.next),
        is_first=not before,
        statuses=STATUSES,
        outcomes=_outcome_filters(screen, outcome),
    )


async def _by_timezone(
    screen: DeskScreen, search: CallSearch, since: str, until: str
) -> list[CallSearch]:
    """Split a search by timezone, since a day begins at each agent's own midnight."""
    groups: dict[tzinfo, list[str] | None] = {screen.zone(screen.chosen): screen.agents}
    if (since or until) and screen.has_several_zones:
        # An agent that no longer runs still has its calls.
        known = await screen.desk.store.database.read(partial(unseen_since, moment=inf))
        ids = {*(one.agent for one in known), *(one.id for one in screen.desk.running_agents())}
        zones = {screen.zone(id) for id in ids}
        groups = {zone: [id for id in ids if screen.zone(id) == zone] for zone in zones}
    return [
        replace(search, agents=agents, since=_start(since, zone), until=_start(until, zone, 1))
        for zone, agents in groups.items()
    ]


def _start(day: str, zone: tzinfo, days_later: int = 0) -> float | None:
    if not day:
        return None
    try:
        wanted = date.fromisoformat(day) + timedelta(days_later)
        return datetime.combine(wanted, time(), zone).timestamp()
    except (ValueError, OverflowError):
        raise HTTPException(400, "A date is wrong. Write dates as 2027-01-31.") from None


def _merged(pages: list[CallsPage]) -> CallsPage:
    """Join pages that begin at one position. They end where the first of them does.

    A call's time is rounded, so only a page's own position says exactly where it ends.
    """
    end = max(filter(None, (page.next for page in pages)), default=None)
    calls = [call for page in pages for call in page.calls]
    calls.sort(key=lambda call: call.started_at, reverse=True)
    if end:
        last = next(i for i, call in enumerate(calls) if (call.call_id, call.agent) == end[1:])
        del calls[last + 1 :]
    return CallsPage(calls, end)


def _outcome_filters(screen: DeskScreen, chosen: str) -> dict[str, str]:
    """Offer each value of the outcomes that have a fixed few, and whatever is already chosen."""
    pairs = [
        (name, str(value).lower())
        for agent in screen.desk.running_agents()
        if screen.chosen in ("", agent.id)
        for name, spec in agent.config.outcomes.items()
        if (values := ("yes", "no") if spec.type == "boolean" else spec.allowed)
        for value in (*values, "")
    ]
    if chosen:
        pairs.append(chosen.partition("=")[::2])
    return {f"{name}={value}": f"{as_words(name)}: {outcome_value(value)}" for name, value in pairs}
