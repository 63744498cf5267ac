"""This module delivers events to the destinations in the YAML, and queues them again on request."""

from time import time

import msgspec

from offhook.calls.events import QueuedEvent
from offhook.calls.webhook import post_event
from offhook.loading.agent import Agent
from offhook.loading.subscriptions import OBSERVER
from offhook.outbound.client import HttpClient
from offhook.skill.events import CALL_COMPLETED, Event
from offhook.skill.jobs import JobError
from offhook.store import deliveries, jobs
from offhook.store.database import CallKey
from offhook.store.drivers import Connection
from offhook.store.jobs import Job


async def deliver(agent: Agent, job: Job, queued: QueuedEvent, http: HttpClient) -> None:
    """Send one event to one destination, or raise `JobError`."""
    destination = agent.config.destinations.get(job.lane)
    if destination is None:
        raise JobError("This destination is no longer in the YAML. Replay sends to those that are.")
    if destination.webhook:
        await post_event(destination.webhook, queued, http)
    elif destination.email:
        from offhook.calls.mail import mail_event

        await mail_event(destination.email, queued, agent.config)


def replay(sql: Connection, call: CallKey, agent: Agent) -> int:
    """Send a call's undelivered events again through this agent, and return how many are queued.

    A delivery to a destination that the agent no longer has gives way to those that it has.
    """
    old = jobs.unfinished_deliveries(sql, *call)
    known = agent.config.destinations
    wanted = [job for job in old if job.lane in known]
    for job in old:
        if job.lane not in known:
            wanted += _redirected(job, agent) or [job]
    return deliveries.send_again(sql, old, wanted, agent.id)


def _redirected(job: Job, agent: Agent) -> list[Job]:
    data = msgspec.json.decode(job.payload)
    id = data["ai_session_id"] if job.event == CALL_COMPLETED else job.id
    event = Event(job.event, data, job.call_id, job.person, id)
    offered = agent.subscriptions.deliveries_for(event, time())
    return [new._replace(agent=job.agent) for new in offered if new.name != OBSERVER]
