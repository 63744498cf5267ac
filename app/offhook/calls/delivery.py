"""This module delivers events to the destinations in the YAML."""

from functools import partial
from weakref import WeakKeyDictionary

from offhook.calls.events import QueuedEvent
from offhook.calls.incoming_texts import TEXT_RECEIVED
from offhook.calls.notices import notice_of
from offhook.calls.slack import post_to_slack
from offhook.calls.webhook import post_event, standard_body
from offhook.config.deliver import Destination, Email, Sms
from offhook.jobs.texts import TextSender
from offhook.jobs.worker import NotReady
from offhook.loading.agent import Agent
from offhook.loading.host import AgentHost
from offhook.outbound.oauth2 import OAuth2
from offhook.phrases import shortened
from offhook.skill.data import SkillData
from offhook.skill.events import Event
from offhook.skill.jobs import JobError
from offhook.skill.oauth2_options import OAuth2Options
from offhook.skill.texts import LONGEST_SMS, Text
from offhook.store.calls import read_parties
from offhook.store.database import CallKey, Database
from offhook.store.jobs import Attempt, Job

_LONGEST_HOLD = 3_600


class Deliverer:
    """This sends events to destinations of every kind."""

    def __init__(self, database: Database, texts: TextSender) -> None:
        self._database = database
        self._texts = texts
        self._held_until: dict[str, float] = {}
        self._mail_logins: WeakKeyDictionary[Agent, dict[OAuth2Options, OAuth2]] = (
            WeakKeyDictionary()
        )

    async def deliver(self, host: AgentHost, attempt: Attempt, queued: QueuedEvent) -> None:
        """Send one event to one destination, or raise `JobError`."""
        key, now = attempt.job.lane, host.agent.clock()
        if (destination := host.agent.subscriptions.destinations.get(key)) is None:
            raise JobError(
                "This destination is no longer in the YAML. Replay sends to those that are."
            )
        if (wait := self._held_until.get(key, 0) - now) > 0:
            raise NotReady(wait)
        try:
            await self._send(host, destination, attempt, queued)
        except JobError as error:
            # A receiver that asks for a pause gets it from its other deliveries too.
            self._held_until[key] = now + min(error.retry_after, _LONGEST_HOLD)
            raise

    async def _send(
        self, host: AgentHost, destination: Destination, attempt: Attempt, queued: QueuedEvent
    ) -> None:
        info, own = host.info, {}
        if destination.receiver.templates:
            from offhook.calls.delivery_templates import fill_templates  # It imports Jinja.

            own = fill_templates(host.agent, attempt.job.lane, queued.event, info.now())
        if destination.webhook:
            body = own["json"] if "json" in own else standard_body(queued)
            await post_event(destination.webhook, queued.event.id, body, info.http)
        elif destination.email:
            from offhook.calls.mail import mail_event  # It imports the mail libraries.

            login = self._mail_login(host, destination.email)
            id = _sending_id(attempt)
            await mail_event(destination.email, id, queued, info, login, self._database)
        else:
            words = own.get("text") or notice_of(queued, info.timezone).as_text(info.name)
            if destination.slack:
                id = _sending_id(attempt)
                await post_to_slack(destination.slack, id, words, info.http, self._database)
            elif destination.sms:
                await self._text(host, destination.sms, attempt, queued.event, words)

    async def _text(
        self, host: AgentHost, sms: Sms, attempt: Attempt, event: Event, words: str
    ) -> None:
        from offhook.skill.fields import for_texts  # Its tables of numbers are slow to load.

        lines = [sms.from_ or await self._own_line(attempt.job, event), *host.agent.config.numbers]
        senders = (for_texts(line, host.info.region, receiving=False) for line in lines)
        if (sender := next(filter(None, senders), None)) is None:
            raise JobError('There is no number to text from. Set "from".', final=True)
        text = Text(
            to=for_texts(sms.to[0], host.info.region, receiving=False) or "",
            from_=sender,
            body=shortened(words, LONGEST_SMS),
            at=host.info.clock(),
            call_id=event.call_id,
            person=event.person,
            id=_sending_id(attempt),
        )
        await self._texts.send(host.info, text)

    async def _own_line(self, job: Job, event: Event) -> str:
        """Return the number that the event's call or text came to, if there was one."""
        if event.type == TEXT_RECEIVED:
            return str(event.data.get("to"))
        call = CallKey(job.call_id, job.agent)
        parties = await self._database.read(partial(read_parties, call=call))
        return parties.own_line

    def _mail_login(self, host: AgentHost, email: Email) -> OAuth2 | None:
        """Return a mailbox's source of OAuth2 tokens, if it has one.

        Each version of an agent keeps its tokens, so that not every mail asks for one.
        """
        if email.oauth2 is None:
            return None
        logins = self._mail_logins.setdefault(host.agent, {})
        if email.oauth2 not in logins:
            storage = SkillData(host.info.storage, "offhook/mail")
            logins[email.oauth2] = email.oauth2.source(host.info.http, storage)
        return logins[email.oauth2]


def _sending_id(attempt: Attempt) -> str:
    """Return an id that stays across retries, and changes when a person sends it again."""
    return f"{attempt.job.id}/{attempt.first_due_at}"
