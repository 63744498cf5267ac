"""This module gives skills' feeds their private addresses, and reads the feed behind one."""

import hmac
from functools import partial
from typing import NamedTuple

import msgspec

from offhook.calls.desk import Desk, DeskError
from offhook.calls.desk_users import FEED_KEY, drop_feed_key
from offhook.calls.desk_views import SkillOffer, offers_of, run_offer
from offhook.loading.agent import Agent
from offhook.skill.views import FEED_MARK, FeedDefinition
from offhook.telemetry.redaction import redact
from offhook.telemetry.secrets import declaring


class FeedLink(NamedTuple):
    """This is a feed's private address, as a path from the server's root."""

    agent: str
    skill: str
    title: str
    part: str
    path: str


async def feed_links(desk: Desk, agent: str) -> list[FeedLink]:
    links = []
    for feed, part, token in await _feeds(desk, desk.agent(agent)):
        path = f"/api/feeds/{agent}/{token}"
        links.append(FeedLink(agent, feed.skill.id, feed.definition.title, part, path))
    return links


async def renew_feeds(desk: Desk, agent: str) -> None:
    """Give all of an agent's feeds new addresses, so that the old ones stop working."""
    await desk.store.database.write(partial(drop_feed_key, agent=desk.agent(agent).id))


async def read_feed(desk: Desk, agent: str, token: str) -> tuple[str, str]:
    """Return the text and the content type of the feed that a token opens."""
    for feed, part, wanted in await _feeds(desk, desk.agent(agent)):
        if hmac.compare_digest(token.encode(), wanted.encode()):
            names = feed.definition.parameters.model_fields if feed.definition.each else {}
            text = await run_offer(feed, dict.fromkeys(list(names)[:1], part), None)
            with declaring(feed.agent.secrets):
                return redact(text), feed.definition.content_type
    raise DeskError(404, "There is no feed at this address.")


async def _feeds(desk: Desk, agent: Agent) -> list[tuple[SkillOffer[FeedDefinition], str, str]]:
    """Return each of an agent's feeds, with each of its parts and that part's token."""
    if not (feeds := list(offers_of([agent], FEED_MARK))):
        return []
    key = (await desk.store.secret(FEED_KEY + agent.id)).encode()
    return [
        (feed, part, hmac.new(key, msgspec.json.encode([*feed.path, part]), "sha256").hexdigest())
        for feed in feeds
        for part in (feed.definition.each(feed.skill) if feed.definition.each else [""])
    ]
