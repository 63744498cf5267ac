"""This module gathers what an agent's skills add to one call's prompt."""

import asyncio
from collections.abc import Awaitable

from offhook.loading.agent import Agent
from offhook.skill.call import Call
from offhook.skill.skill import Skill
from offhook.store.database import StoreUnavailable
from offhook.telemetry.context import running_skill
from offhook.telemetry.log import log
from offhook.telemetry.secrets import declaring

BRIEFING_SECONDS = 0.5
"""The phone rings while briefings are read, so those that take longer are left out."""

LONGEST_BRIEFING = 8_000


async def read_briefings(agent: Agent, call: Call) -> str:
    """Return the briefings in the order of their skills. One that fails is logged and left out."""
    texts: list[str | None] = []
    waiting: dict[int, asyncio.Task[str | None]] = {}
    for skill in agent.briefers:
        try:
            text = skill.briefing(call)
        except Exception:
            log.exception("briefing failed", agent=agent.id, skill=skill.id)
            continue
        if not (text is None or isinstance(text, str)):
            waiting[len(texts)] = asyncio.create_task(_within_deadline(agent, skill, text))
            agent.usage.hold_until(waiting[len(texts)])
            text = None
        texts.append(text)
    for place, task in waiting.items():
        texts[place] = await task
    return "\n".join([text[:LONGEST_BRIEFING] for text in texts if text])


async def _within_deadline(agent: Agent, skill: Skill, text: Awaitable[str | None]) -> str | None:
    running_skill.set(skill.id)
    about = {"agent": agent.id, "skill": skill.id}
    with declaring(agent.secrets):
        try:
            async with asyncio.timeout(BRIEFING_SECONDS):
                return str(await text or "")
        except (TimeoutError, StoreUnavailable) as error:
            log.warning("call answered without a briefing", cause=str(error) or "too slow", **about)
        except Exception:
            log.exception("briefing failed", **about)
    return None
