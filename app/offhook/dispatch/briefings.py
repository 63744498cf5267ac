"""This module asks an agent's skills about a call that is ringing, and makes its opening."""

import asyncio
from collections.abc import Awaitable
from types import NoneType
from typing import Any

from offhook.loading.agent import Agent
from offhook.loading.opening import Opening
from offhook.skill.briefing import Briefing
from offhook.skill.call import Call
from offhook.skill.skill import Skill
from offhook.store.database import StoreUnavailable
from offhook.telemetry.context import running_skill
from offhook.telemetry.log import log
from offhook.telemetry.secrets import declaring

BRIEFING_SECONDS = 0.5
"""The phone rings while briefings are read, so those that take longer are left out."""

LONGEST_BRIEFING = 8_000

_Given = str | Briefing | None
_READY = (str, Briefing, NoneType)


async def open_call(agent: Agent, call: Call) -> Opening:
    """Return how this call begins. A skill or a template that fails never loses the call."""
    texts: list[str] = []
    caller: dict[str, Any] = {}
    words = agent.document.words
    briefings, waiting = _ask_skills(agent, call)
    for place, task in waiting.items():
        briefings[place] = await task
    for briefing in briefings:
        if isinstance(briefing, Briefing):
            if briefing.turn_away:
                return Opening(agent.document, words, turned_away=briefing.turn_away)
            caller |= briefing.caller
            briefing = briefing.text
        if briefing:
            texts.append(briefing[:LONGEST_BRIEFING])
    if agent.template:
        with declaring(agent.secrets):
            words = agent.template.for_call(call, caller)
    return Opening(agent.document, words, "\n".join(texts))


def _ask_skills(agent: Agent, call: Call) -> tuple[list[_Given], dict[int, asyncio.Task[_Given]]]:
    """Return the briefings in the order of their skills, and by place the tasks still reading one.

    A briefing that fails is logged and left out.
    """
    briefings: list[_Given] = []
    waiting: dict[int, asyncio.Task[_Given]] = {}
    for skill in agent.briefers:
        try:
            given = skill.briefing(call)
        except Exception:
            log.exception("briefing failed", agent=agent.id, skill=skill.id)
            continue
        if not isinstance(given, _READY):
            waiting[len(briefings)] = asyncio.create_task(_within_deadline(agent, skill, given))
            agent.usage.hold_until(waiting[len(briefings)])
            given = None
        briefings.append(given)
    return briefings, waiting


async def _within_deadline(agent: Agent, skill: Skill, reading: Awaitable[_Given]) -> _Given:
    running_skill.set(skill.id)
    about = {"agent": agent.id, "skill": skill.id}
    with declaring(agent.secrets):
        try:
            async with asyncio.timeout(BRIEFING_SECONDS):
                briefing = await reading
            return briefing if isinstance(briefing, Briefing) else str(briefing or "")
        except (TimeoutError, StoreUnavailable) as error:
            log.warning("call answered without a briefing", cause=str(error) or "too slow", **about)
        except Exception:
            log.exception("briefing failed", **about)
    return None
