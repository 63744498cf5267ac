"""This module gathers what the day left, through the API, the CLI, the services and the logs."""

import json
from dataclasses import dataclass
from datetime import timedelta

from tests.day.deployment import SERVICES
from tests.support.phone import client
from tests.support.server import ADMIN


@dataclass
class Evidence:
    """This is all that the audit reads, besides what the customers heard."""

    records: list[dict]
    inbox: list[dict]
    diary: list[dict]
    webhooks: dict[str, dict]
    """These are the bodies by `webhook-id`, on which a receiver is told to de-duplicate."""
    slack: list[str]
    mails: list[str]
    """Each is a mail's text. A mailbox need not de-duplicate, so a repeat counts as a second."""
    texts: list[dict]
    calendars: list[dict]
    """These are the events in outside calendars, in the form of the diary's rows."""
    outputs: dict[str, str]
    """This is everything else that a person or a service could read, by where it was."""


def gather(deployment):
    first, second = deployment.replicas
    exported, data = _printed(first, "calls", "export"), _printed(first, "data", "export")
    diary = [
        row | {"agent": starter}
        for starter in deployment.starters
        if starter in SERVICES
        for row in _diary(second, starter, deployment.now.date())
    ]
    requests = [seen for service in deployment.web_services for seen in service.requests]
    mails = list(deployment.mail.taken)
    return Evidence(
        records=[json.loads(line) for line in exported.splitlines()],
        inbox=_listed(second, "inbox"),
        diary=diary,
        webhooks={seen.headers["webhook-id"]: seen.json for seen in list(deployment.crm.taken)},
        slack=[seen.json["text"] for seen in deployment.slack.taken],
        mails=[mail.get_content() for mail in mails],
        texts=list(deployment.signalwire.texts),
        calendars=deployment.calendars.rows(_stragglers(data)) if deployment.calendars else [],
        outputs={
            "the list of calls": json.dumps(_listed(first, "calls")),
            "offhook data export": data,
            "the metrics": _get(first, "/metrics").text,
            "a request to a service": "\n".join(seen.body.decode() for seen in requests),
            "a mail's subject": "\n".join(mail["Subject"] for mail in mails),
            "the logs": first.log + second.log,
        },
    )


def _stragglers(data):
    """Return the ids of the events that Offhook will remove once their requests cannot arrive.

    A swamped server may store an event after Offhook has given it up. The job that removes it
    waits ten minutes, which the day does not.
    """
    jobs = [row for row in map(json.loads, data.splitlines()) if row["table"] == "jobs"]
    return {
        job["payload"]["place"]["event_id"]
        for job in jobs
        if (job["name"], job["status"], job["attempts"]) == ("remove_event", "pending", 0)
    }


def _diary(replica, starter, today):
    path = f"agents/{starter}/skills/appointments/views/diary"
    for days in range(0, 90, 30):
        start, end = today + timedelta(days), today + timedelta(days + 30)
        yield from _listed(replica, path, start=str(start), end=str(end))


def _listed(replica, path, **query):
    items, query = [], query | {"limit": 500}
    while True:
        page = _get(replica, f"/api/v1/{path}", **query).json()
        items += page["items"]
        if not page["next"]:
            return items
        query["cursor"] = page["next"]


def _get(replica, path, **query):
    response = client.get(replica.base + path, params=query, auth=ADMIN)
    assert response.is_success, response.text
    return response


def _printed(replica, *arguments):
    done = replica.cli(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout
