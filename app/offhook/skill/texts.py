"""This module defines a text message, and the job that sends it."""

import re
import uuid

import msgspec

from offhook.skill.callbacks import CALLBACK_SECONDS, CallbackSigner, CallbackTicket
from offhook.store.jobs import Job, job_id

TEXTS = "offhook/texts"
"""This stands in the place of a skill in the jobs and callbacks that belong to texts."""

SEND = "send_text"
STATUS = "text_status"
LONGEST_SMS = 1_600
"""This is the most characters that one text message can hold."""
UNNAMED = "Agent"
"""This is what an agent without a `name` is called."""

_E164 = re.compile(r"\+[1-9][0-9]{6,14}")
_ATTEMPT_SECONDS = 20.0


def is_e164(number: str | None) -> bool:
    """Say whether text has the shape of an international number, such as +12025550143."""
    return bool(_E164.fullmatch(number or ""))


def signed(name: str, words: str) -> str:
    """Begin a text with its sender's name, if the sender has one."""
    return words[:1].upper() + words[1:] if name == UNNAMED else f"{name}: {words}"


class Text(msgspec.Struct, frozen=True, kw_only=True):
    """This is a text message to send. Its times are in seconds since 1970."""

    to: str
    from_: str
    body: str
    at: float
    daytime_only: bool = False
    expires_at: float | None = None
    sensitive: bool = False
    call_id: str = ""
    person: str = ""
    """The text is erased with this person. That is its recipient, unless it goes to staff."""
    status_url: str | None = None
    id: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        if not (is_e164(self.to) and is_e164(self.from_)):
            raise ValueError("a text's two numbers are written as in +12025550100")
        if not 0 < len(self.body.strip()) <= len(self.body) <= LONGEST_SMS:
            raise ValueError(f"a text has 1 to {LONGEST_SMS} characters")

    def reporting_to(self, signer: CallbackSigner) -> "Text":
        """Return this text with the URL at which SignalWire says whether it arrived."""
        context = {"text": self.id, "sensitive": self.sensitive}
        expires_at = int(self.at) + CALLBACK_SECONDS
        ticket = CallbackTicket(
            TEXTS, STATUS, expires_at, self.call_id, self.person, "", False, context
        )
        return msgspec.structs.replace(self, status_url=signer.url(ticket))

    def job(self, agent: str, id: str) -> Job:
        return Job(
            id=id,
            agent=agent,
            call_id="",  # With one, a reminder would keep its call past `retention_days`.
            skill=TEXTS,
            name=SEND,
            event="",
            payload=msgspec.json.encode(self).decode(),
            person=self.person,
            lane=f"{agent}/{TEXTS}",
            label="",
            seconds=_ATTEMPT_SECONDS,
            due_at=self.at,
        )


def text_job_id(agent: str, skill: str, key: str) -> str:
    return job_id("sms_", agent, skill, key)
