"""A day of 2,000 calls for each starter, with crashes and outages, and its audit.

The day `salon+caldav` is the salon's, with its staff's calendars on a CalDAV server. STARTERS,
CALLS and SEED choose other days. The suite fails if the audit finds a fault.
"""

import os
import sys
import time
from collections import Counter

from tests.bench.load import table
from tests.day.deployment import STARTERS
from tests.day.play import play_day
from tests.support.postgres import Cluster

CALLS = int(os.environ.get("CALLS", 2_000))
SEED = int(os.environ.get("SEED", 1))
ROUNDS = 4
DAYS = os.environ.get("STARTERS", "").split() or [*STARTERS, "salon+caldav"]


def figures(day):
    lines = [line for customer in day.customers for line in customer.lines]
    heard = Counter(one.heard.value for customer in day.customers for one in customer.requests)
    troubles = Counter(trouble for line in lines for trouble in line.troubles)
    del troubles["none"]
    return {
        "Calls": len(lines),
        **{f"Requests, caller heard: {what}": count for what, count in heard.items()},
        **{f"Writes with trouble: {trouble}": count for trouble, count in troubles.items()},
        "Reloads, database restarts and crashes, each": ROUNDS,
        "Failures of services": sum(service.failures for service in day.deployment.services),
        "Appointments": sum(row["status"] == "booked" for row in day.evidence.diary),
        "Events in outside calendars": sum(bool(row["phone"]) for row in day.evidence.calendars),
        "Mails": len(day.evidence.mails),
        "Texts": len(day.evidence.texts),
        "Reminders among them": sum("Reminder:" in text["body"] for text in day.evidence.texts),
        "Webhooks": len(day.evidence.webhooks),
        "Slack messages": len(day.evidence.slack),
        **Counter(f"Inbox: {item['kind']}" for item in day.evidence.inbox),
    }


def run(folder):
    columns, faults = {}, []
    with Cluster() as cluster:
        for name in DAYS:
            began, (starter, _, calendars) = time.monotonic(), name.partition("+")
            plan = {
                "calls": CALLS,
                "rounds": ROUNDS,
                "seed": SEED,
                "has_calendars": bool(calendars),
            }
            day = play_day(folder / name, cluster, [starter], **plan)
            faults += (found := day.faults())
            seconds = round(time.monotonic() - began)
            columns[name] = figures(day) | {"Seconds": seconds, "Faults": len(found)}
    names = sorted({name for column in columns.values() for name in column})
    table(("", *columns), [(n, *(one.get(n, 0) for one in columns.values())) for n in names])
    if faults:
        sys.exit("\n".join(faults))
