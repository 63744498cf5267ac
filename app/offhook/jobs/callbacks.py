"""This module queues what is posted to a callback's URL, so that a crash cannot lose it."""

from typing import Any

import msgspec

from offhook.skill.call import unless_withheld
from offhook.skill.callbacks import Callback, CallbackTicket
from offhook.skill.jobs import ATTEMPT_SECONDS
from offhook.store import jobs
from offhook.store.store import Store


async def queue_callback(
    store: Store, agent: str, ticket: CallbackTicket, data: dict[str, Any], now: float
) -> None:
    id = jobs.job_id("cb_", agent, msgspec.json.encode([ticket, data]).decode())
    person = unless_withheld(ticket.dialled if ticket.outbound else ticket.caller)
    parties = ticket.caller, ticket.dialled, ticket.outbound, person
    posted = Callback(data, ticket.call_id, *parties, ticket.context, id)
    job = jobs.Job(
        id=id,
        agent=agent,
        call_id=ticket.call_id,
        skill=ticket.skill,
        name=ticket.method,
        event="",
        payload=msgspec.json.encode(posted).decode(),
        person=person or "",
        lane=f"{agent}/{ticket.skill}",
        label="",
        seconds=ATTEMPT_SECONDS,
        due_at=now,
    )
    await store.database.write(lambda sql: jobs.add(sql, [job]))
    store.jobs_added.set()
