"""This module notices when real traffic shows that the platform disagrees with Offhook.

It looks for receipts that are not echoed, for calls whose own requests are refused, and for reports
that never come. Each takes several calls to prove, and gives one inbox item for each agent. After a
person has resolved the item, only later calls count towards opening it again.
"""

from functools import partial
from time import time
from typing import NamedTuple

import msgspec

from offhook.calls import platform_fixes as fixes
from offhook.calls.live_chats import ID_PREFIX
from offhook.dispatch.anomalies import Anomaly, AnomalyKind, AnomalyLog
from offhook.store import inbox, skill_data
from offhook.store import platform_evidence as evidence
from offhook.store.database import Database
from offhook.store.drivers import Connection
from offhook.telemetry.log import log

SETUP_PROBLEM = "setup_problem"
"""This is the kind of the inbox items that this module adds."""

ANOMALY_SECONDS = 2.0
RESEND_SECONDS = 5.0
"""The platform resends within this long of a lost reply, and only a resend lacks its receipt."""
REPORT_SWEEP_SECONDS = 60.0
OVERDUE_SECONDS = 1_800.0
"""Hardly any call lasts this long, so by then its report should have come."""

_OWNER = "offhook.platform_watch"
_DAY = 86_400
_REMEMBERED_SECONDS = 30 * _DAY
_CALLS_WITHOUT_TOOLS = 10
"""A caller who hangs up at once leaves no report, so it takes this many calls that used no tool."""


class Disagreement(NamedTuple):
    """This is one way in which the platform can disagree, and how many calls prove it."""

    name: str
    calls_needed: int
    title: str
    effect: str

    def item_id(self, agent: str) -> str:
        return inbox.item_id(agent, _OWNER, self.name)


RECEIPTS = Disagreement(
    "receipts",
    3,
    "SignalWire is not sending back the receipts for what the agent has done.",
    fixes.WITHOUT_RECEIPTS,
)
CREDENTIALS = Disagreement(
    "credentials",
    2,
    "SignalWire's requests during calls are being refused.",
    "The agent cannot use its tools, or calls are left with no summary or transcript.",
)
REPORTS = Disagreement(
    "reports",
    3,
    "SignalWire's end-of-call reports are not arriving.",
    "Calls have no summary or transcript, and are passed on hours late.",
)

_MEANINGS = {
    AnomalyKind.NO_RECEIPT: (RECEIPTS, fixes.NO_ECHO),
    AnomalyKind.MISSING_LOGIN: (CREDENTIALS, fixes.MISSING_LOGIN),
    AnomalyKind.WRONG_LOGIN: (CREDENTIALS, fixes.WRONG_LOGIN),
    AnomalyKind.MISSING_SIGNATURE: (CREDENTIALS, fixes.MISSING_SIGNATURE),
    AnomalyKind.WRONG_SIGNATURE: (CREDENTIALS, fixes.WRONG_SIGNATURE),
}


class PlatformWatch:
    """This judges anomalies and overdue reports in the background."""

    def __init__(self, database: Database, anomalies: AnomalyLog) -> None:
        self._database = database
        self._anomalies = anomalies
        self._swept_until = time() - OVERDUE_SECONDS - _DAY

    async def judge_anomalies(self) -> None:
        anomalies = self._anomalies.take(time())
        echoing, self._anomalies.echoing_agents = self._anomalies.echoing_agents, set()

        def genuine(sql: Connection) -> list[Anomaly]:
            return [one for one, at in anomalies.items() if _is_evidence(sql, one, at)]

        for anomaly in await self._database.read(genuine) if anomalies else ():
            await self._database.write(partial(_count, anomaly=anomaly))
        if echoing:
            await self._database.write(partial(_clear_receipts, agents=echoing))

    async def look_for_missing_reports(self) -> None:
        """Judge the agents that have a newly overdue call, and those that may have recovered."""
        since, until = self._swept_until, time() - OVERDUE_SECONDS

        def verdicts(sql: Connection) -> dict[str, bool]:
            agents = evidence.agents_lacking_reports(sql, since, until)
            agents |= evidence.agents_with_open_items(sql, SETUP_PROBLEM)
            changes = {agent: _report_verdict(sql, agent, until) for agent in agents}
            return {agent: change for agent, change in changes.items() if change is not None}

        for agent, are_missing in (await self._database.read(verdicts)).items():
            change = partial(_show, fix=fixes.NO_REPORTS) if are_missing else _clear
            await self._database.write(partial(change, agent=agent, what=REPORTS))
        self._swept_until = until


def _is_evidence(sql: Connection, anomaly: Anomaly, at: float) -> bool:
    kind, call = anomaly
    if call.call_id.startswith(ID_PREFIX):  # A chat says nothing certain about phone calls.
        return False
    if kind is AnomalyKind.NO_RECEIPT:
        return evidence.was_answered_before(sql, call, at - RESEND_SECONDS)
    # A stranger does not know the id of a call that is under way.
    if not evidence.is_under_way(sql, call, since=at - _DAY):
        return False
    # The platform may send its login only after a challenge, and then the tool has run.
    return not (kind is AnomalyKind.MISSING_LOGIN and evidence.has_tool_calls(sql, call))


def _count(sql: Connection, anomaly: Anomaly) -> None:
    """Add a call to those that show a disagreement, and tell a person once there are enough."""
    (call_id, agent), (what, fix) = anomaly.call, _MEANINGS[anomaly.kind]
    owner, now = skill_data.Owner(agent, _OWNER), time()
    skill_data.lock(sql, owner)
    if _is_open(sql, agent, what):
        return
    calls = {call_id, *(skill_data.load(sql, owner, what.name, now, set[str]) or ())}
    if len(calls) >= what.calls_needed:
        skill_data.delete(sql, owner, what.name)
        _show(sql, agent, what, fix)
    else:
        skill_data.save(sql, owner, what.name, calls, now + 7 * _DAY)


def _report_verdict(sql: Connection, agent: str, until: float) -> bool | None:
    """Return True to open the item about reports, False to withdraw it, and None to leave it."""
    item = inbox.read_item(sql, REPORTS.item_id(agent))
    horizon = until - _REMEMBERED_SECONDS
    reported = evidence.latest_reported(sql, agent, horizon, ID_PREFIX)
    if item and not item.resolved_at:
        has_recovered = (
            reported
            and not evidence.count_unreported(sql, agent, reported, until, ID_PREFIX).in_all
        )
        return False if has_recovered else None
    if _is_open(sql, agent, CREDENTIALS):  # That item has the cause, and its fix.
        return None
    resolved = (item, inbox.read_item(sql, CREDENTIALS.item_id(agent)))
    fixed = (one.resolved_at.timestamp() for one in resolved if one and one.resolved_at)
    since = max([reported or horizon, *fixed])
    calls = evidence.count_unreported(sql, agent, since, until, ID_PREFIX)
    telling = calls.with_tool_calls if reported else calls.in_all
    return telling >= REPORTS.calls_needed or calls.in_all >= _CALLS_WITHOUT_TOOLS or None


def _is_open(sql: Connection, agent: str, what: Disagreement) -> bool:
    item = inbox.read_item(sql, what.item_id(agent))
    return bool(item and not item.resolved_at)


def _show(sql: Connection, agent: str, what: Disagreement, fix: str) -> None:
    log.warning("the platform disagrees", agent=agent, problem=what.title, fix=fix)
    details = msgspec.json.encode({"effect": what.effect, "fix": fix}).decode()
    inbox.add(
        sql, inbox.NewItem(what.item_id(agent), agent, "", SETUP_PROBLEM, what.title, details)
    )


def _clear_receipts(sql: Connection, agents: set[str]) -> None:
    for agent in sorted(agents):  # Replicas lock the rows in one order, so they cannot deadlock.
        _clear(sql, agent, RECEIPTS)


def _clear(sql: Connection, agent: str, what: Disagreement) -> None:
    skill_data.delete(sql, skill_data.Owner(agent, _OWNER), what.name)
    inbox.withdraw(sql, what.item_id(agent))
