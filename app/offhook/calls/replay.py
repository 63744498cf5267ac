"""This module queues a call's undelivered events again, when a person asks for that."""

from time import time

import msgspec

from offhook.loading.agent import Agent
from offhook.loading.subscriptions import OBSERVER
from offhook.skill.events import CALL_COMPLETED, Event
from offhook.store import deliveries, jobs
from offhook.store.database import CallKey
from offhook.store.drivers import Connection
from offhook.store.jobs import Job


def replay(sql: Connection, call: CallKey, agent: Agent, job_id: str = "") -> int:
    """Send a call's undelivered events again through this agent, and return how many are queued.

    A delivery to a destination that the agent no longer has gives way to those that it has.
    An empty call id stands for the events from outside any call, and `job_id` picks one of them.
    """
    if call.call_id:
        old = jobs.unfinished_deliveries(sql, *call)
    else:
        old = deliveries.failing_outside_calls(sql, call.agent, job_id)
    known = agent.subscriptions.destinations
    wanted = [job for job in old if job.lane in known]
    for job in old:
        if job.lane not in known:
            offered, served = _redirected(job, agent), deliveries.destinations_of(sql, job)
            jobs.add(sql, unserved := [new for new in offered if new.lane not in served])
            wanted += unserved if offered else [job]
    return deliveries.send_again(sql, old, wanted, agent.id)


def _redirected(job: Job, agent: Agent) -> list[Job]:
    data = msgspec.json.decode(job.payload)
    id = data["ai_session_id"] if job.event == CALL_COMPLETED else job.id
    event = Event(job.event, data, job.call_id, job.person, id)
    offered = agent.subscriptions.deliveries_for(event, time())
    return [new._replace(agent=job.agent) for new in offered if new.name != OBSERVER]
