"""This module runs the methods that a skill has marked with `@job`, `@on` or `@callback`."""

from collections.abc import Callable
from typing import Any

import msgspec
from pydantic import ValidationError

from offhook.loading.agent import Agent
from offhook.skill.callbacks import CALLBACK_MARK, Callback
from offhook.skill.events import HANDLER_MARK, Event
from offhook.skill.jobs import GIVE_UP_SECONDS, JOB_MARK, JobError, definition_of
from offhook.skill.texts import TEXTS
from offhook.skill.threads import as_async
from offhook.store.jobs import Job

MISSING_METHOD_SECONDS = 300
"""During a rolling restart, another replica may have a method that this one lacks."""


async def run_skill_job(agent: Agent, job: Job, event: Event | None) -> None:
    if (method := _method(agent, job)) is None:
        raise JobError(f"The agent no longer has {job.name} in a skill named {job.skill}.")
    run = as_async(method)
    if event:
        await run(event)
        return
    if hasattr(method, CALLBACK_MARK):
        await run(msgspec.json.decode(job.payload, type=Callback))
        return
    try:
        arguments = definition_of(method).decode(job.payload)
    except ValidationError:
        raise JobError(f"The arguments of {job.name} have changed since.", final=True) from None
    await run(**arguments)


def give_up_after(agent: Agent, job: Job) -> float:
    """Return the seconds for which a failing job is tried again."""
    if job.skill in ("", TEXTS):
        return GIVE_UP_SECONDS
    if (method := _method(agent, job)) is None:
        return MISSING_METHOD_SECONDS
    return definition_of(method).give_up_after if hasattr(method, JOB_MARK) else GIVE_UP_SECONDS


def _method(agent: Agent, job: Job) -> Callable[..., Any] | None:
    method = getattr(agent.skills.get(job.skill), job.name, None)
    marks = [HANDLER_MARK] if job.event else [JOB_MARK, CALLBACK_MARK]
    return method if any(hasattr(method, mark) for mark in marks) else None
