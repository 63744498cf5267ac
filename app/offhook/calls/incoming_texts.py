"""This module acts on a text to one of our numbers: STOP, START, HELP, or words for a person."""

import re
import unicodedata
from typing import Any, Literal

import msgspec

from offhook.loading.agent import Agent
from offhook.protocol.expansion import defuse
from offhook.protocol.requests import Identifier
from offhook.skill.events import new_event
from offhook.skill.texts import signed
from offhook.store import inbox, jobs, texts
from offhook.store.drivers import Connection
from offhook.store.store import Store
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.redaction import scrub_json

TEXT_RECEIVED = "text.received"

Keyword = Literal["stop", "start", "help"]

_LONGEST_BODY = 10_000
_KEYWORDS: dict[Keyword, str] = {
    "stop": "stop ?(?:all)?|unsubscribe|opt ?out|revoke|cancel|end|quit|arret|alto",
    "start": "start|unstop",
    "help": "help|info|aide|ayuda",
}
# People need not use a keyword: a plain request to stop counts as well.
_ASKS_TO_STOP = re.compile(
    r"\b(?:(?:stop|quit|no more|dont|do not|never)(?: ever| sending| send)?"
    r"(?: me| us)?(?: all| any| more| the| these| those| your)*"
    r" (?:texting|messaging|contacting|texts|messages|reminders|(?:text|message|contact) "
    r"(?:me|us|this number))|unsubscribe|opt me out|(?:remove me from|take me off) \w+ list)\b"
    r"|^stop stop\b"
)
_COURTESIES = re.compile(r"\b(?:please|pls|plz|thanks|thank you|now)\b")
_REPLIES: dict[Keyword, str] = {
    "stop": "you will get no more texts from this number. Reply START to get them again.",
    "start": "you can get texts from this number again. Reply STOP to end them.",
    "help": "for help, call {line}. Reply STOP to end texts. Message rates may apply.",
}


class Attachment(msgspec.Struct, frozen=True, gc=False):
    """This is a picture or a file that came with a text."""

    url: str = ""


class IncomingText(msgspec.Struct, frozen=True, gc=False):
    """This is the `message` that the platform posts when a text arrives.

    Without `gc=False`, the check of a request's depth would wander off into this class itself.
    """

    message_id: Identifier
    from_: Identifier = msgspec.field(name="from")
    to: Identifier
    body: str | None = None
    media: list[Attachment] | None = None


async def receive_text(store: Store, agent: Agent, text: IncomingText) -> str | None:
    """Act on a text once, however often it is posted, and return the reply if it gets one."""
    keyword, is_for_staff = understand((text.body or "")[:_LONGEST_BODY])

    def act(sql: Connection) -> bool:
        _act(sql, agent, text, keyword, is_for_staff)
        return texts.has_opted_out(sql, text.from_, text.to)

    overtaken = "start" if await store.database.write(act) else "stop"
    store.jobs_added.set()
    if keyword is None or keyword == overtaken:  # A late resend must not confirm what was undone.
        return None
    return defuse(signed(agent.config.name, _REPLIES[keyword].format(line=text.to)))


def understand(body: str) -> tuple[Keyword | None, bool]:
    """Return what a text asks of Offhook, and whether a person should read it."""
    unmarked = re.sub("[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", body).lower())
    words = " ".join(re.findall(r"[^\W_]+", _COURTESIES.sub("", unmarked)))
    for keyword, spellings in _KEYWORDS.items():
        if re.fullmatch(spellings, words):
            return keyword, words == "cancel"  # That may also be about an appointment.
    return "stop" if _ASKS_TO_STOP.search(words) else None, True


def _act(
    sql: Connection, agent: Agent, text: IncomingText, keyword: Keyword | None, is_for_staff: bool
) -> None:
    now = agent.clock()
    if not texts.claim(sql, f"from {text.from_} {text.message_id}", now):
        return
    if keyword in ("stop", "start"):
        texts.set_opted_out(sql, text.from_, text.to, is_opted_out=keyword == "stop")
    if not is_for_staff:
        return
    details: dict[str, Any] = {"message": (text.body or "")[:_LONGEST_BODY]}
    if text.media:
        details["attachments"] = [attachment.url for attachment in text.media[:10]]
    if keyword:
        details["note"] = "This number gets no more texts until it sends START."
    id = inbox.item_id(agent.id, TEXT_RECEIVED, f"{text.from_} {text.message_id}")
    title, masked = f"A text from {text.from_}", without_numbers(scrub_json(details))
    inbox.add(sql, inbox.NewItem(id, agent.id, "", "text", title, masked, text.from_))
    event = new_event(TEXT_RECEIVED, {"from": text.from_, "to": text.to, **details}, "", text.from_)
    jobs.add(sql, agent.subscriptions.jobs_for(event, now))
