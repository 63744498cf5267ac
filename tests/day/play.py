"""This module plays one day from start to end."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from offhook_skills.appointments.holds import SETTLE_SECONDS
from tests.day.audit import audit
from tests.day.customers import Customer, invent_customers
from tests.day.deployment import Deployment
from tests.day.evidence import Evidence, gather

CALLS_AT_ONCE = 16

_LEASE_SECONDS = 26
"""The work that a crash or an outage cut short is taken up again within this time."""
_SETTLING_SECONDS = 90
"""The audit gives up when its faults have not grown fewer for this long."""


@dataclass
class Day:
    """This is a day that has been played."""

    deployment: Deployment
    customers: list[Customer]
    evidence: Evidence

    def faults(self):
        return audit(self.deployment, self.customers, self.evidence)


def play_day(
    folder, cluster, starters, *, calls, rounds, seed, remind_within=90, has_calendars=False
):
    """Play `calls` calls to each starter, through `rounds` of a reload, an outage and a crash.

    The seed decides who rings and what they want. The machine decides what each mishap hits.
    """
    customers = invent_customers(starters, calls, seed)
    deployment = Deployment(folder, cluster, starters, seed, remind_within, has_calendars)
    with deployment.running():
        mishaps = []
        for number in range(rounds):
            crash = partial(deployment.crash, number % 2)
            mishaps += [deployment.restart_database, crash, deployment.reload]
        last_harm = _play_calls(deployment, customers, mishaps)
        for service in deployment.services:
            service.is_mended = True
        quiet_from = max(last_harm + _LEASE_SECONDS, deployment.reminders_due.timestamp())
        if has_calendars:  # A change that was left in doubt is settled by a job.
            quiet_from = max(quiet_from, time.time() + SETTLE_SECONDS + 5)
        time.sleep(max(0, quiet_from - time.time()))
        return _once_settled(deployment, customers)


def _play_calls(deployment, customers, mishaps):
    """Start each mishap amid its own share of the calls. Return when the last harm was done."""
    shares = len(mishaps)
    with ThreadPoolExecutor(CALLS_AT_ONCE) as lines:
        playing = []
        for number, mishap in enumerate(mishaps):
            start, end = (len(customers) * n // shares for n in (number, number + 1))
            playing += [lines.submit(one.play, deployment) for one in customers[start:end]]
            playing[(2 * start + end) // 3].result()
            if mishap != deployment.reload:
                last_harm = time.time()
            mishap()
        for call in playing:
            call.result()
    return last_harm


def _once_settled(deployment, customers):
    """Gather the evidence until the retries have made good every fault, or make no headway."""
    fewest, give_up = float("inf"), 0
    while faults := (day := Day(deployment, customers, gather(deployment))).faults():
        if len(faults) < fewest:
            fewest, give_up = len(faults), time.monotonic() + _SETTLING_SECONDS
        is_waiting = any(" is missing" in fault or " is still " in fault for fault in faults)
        if not is_waiting or time.monotonic() > give_up:
            break
        time.sleep(2)
    return day
