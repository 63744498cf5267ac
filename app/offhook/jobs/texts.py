"""This module sends texts, each at most once, and shows a person those that fail."""

from collections.abc import Callable
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from offhook.jobs.worker import NotReady
from offhook.signalwire.errors import SignalWireError
from offhook.skill.callbacks import Callback, CallbackSigner
from offhook.skill.jobs import JobError
from offhook.skill.signalwire_account import SignalWireAccount
from offhook.skill.skill import AgentInfo
from offhook.skill.texts import STATUS, TEXTS, Text
from offhook.store import inbox, texts
from offhook.store.calls import read_state_and_private
from offhook.store.database import CallKey, Database
from offhook.store.drivers import Connection
from offhook.store.jobs import Job
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.log import log
from offhook.telemetry.redaction import scrub_json

FAILED_TEXT = "failed_text"
MORNING, NIGHT = time(8), time(21)
RETRY_SECONDS = 86_400
"""A text that SignalWire certainly did not take is tried again for this long."""

_NO_ACCOUNT = "Set SIGNALWIRE_SPACE, SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN."
_NOT_AGAIN = "It was not sent again, because it may have gone out."


class OptedOut(JobError):
    """This means that the recipient has told the sending number to stop."""

    def __init__(self, text: Text) -> None:
        cause = f"{text.to} has replied STOP. Texts resume when it sends START to {text.from_}."
        super().__init__(cause, final=True)


class MaybeSent(JobError):
    """This means that nobody can tell whether SignalWire took a text."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} {_NOT_AGAIN}", final=True)


class TextSender:
    """This sends every text that does not go out from within a call."""

    def __init__(self, database: Database, *, is_live: bool) -> None:
        self._database = database
        self._is_live = is_live
        self.collected: list[Text] = []
        """Where calls are only rehearsed, texts come here instead of going out."""
        self.signer_for: Callable[[str], CallbackSigner] | None = None
        """A server that knows its public URL sets this, and then hears how each text fares."""

    async def run_job(self, agent: AgentInfo, job: Job) -> None:
        """Send a text that a skill has queued, or act on a report about one."""
        if job.name == STATUS:
            report = msgspec.json.decode(job.payload, type=Callback)
            await self._database.write(partial(_note_status, agent=job.agent, report=report))
            return
        text, now = msgspec.json.decode(job.payload, type=Text), agent.clock()
        expires_at = text.expires_at or float("inf")
        earliest = _next_daytime(text.at, agent.timezone) if text.daytime_only else text.at
        if earliest >= expires_at:
            log.info("text dropped: it expires before it may go out", agent=agent.id)
            return
        if text.daytime_only and (wait := _next_daytime(now, agent.timezone) - now) > 0:
            raise NotReady(wait)
        try:
            if now >= expires_at:
                raise JobError("It could not be sent in time.", final=True)
            await self.send(agent, text)
        except OptedOut:
            log.info("text dropped: its recipient has replied STOP", agent=agent.id)
        except JobError as error:
            if not error.final and now < earliest + RETRY_SECONDS:
                raise
            log.warning("text failed", agent=agent.id, cause=str(error), call_id=text.call_id)
            await self._database.write(partial(_show_unsent, agent=job.agent, text=text, why=error))

    async def send(self, agent: AgentInfo, text: Text) -> None:
        """Send a text now, or raise `JobError`. That is `final` unless trying again is safe."""
        if await self._database.read(partial(texts.has_opted_out, person=text.to, line=text.from_)):
            raise OptedOut(text)
        if not self._is_live:
            self.collected.append(text)
            return
        if not (account := SignalWireAccount.of(agent.env)).is_complete:
            raise JobError(_NO_ACCOUNT, final=True)
        if self.signer_for:
            text = text.reporting_to(self.signer_for(agent.id))
        await agent.http.prepare()
        # SignalWire has no idempotency key, so the claim is stored before the request leaves.
        if not await self._database.write(partial(texts.claim, text_id=text.id, now=agent.clock())):
            raise MaybeSent("Offhook was interrupted while it sent this text.")
        try:
            await account.client(agent.http).send_text(
                to=text.to, from_=text.from_, body=text.body, status_callback=text.status_url
            )
        except SignalWireError as error:
            if error.uncertain:
                raise MaybeSent(error.cause) from None
            await self._database.write(partial(texts.release, text_id=text.id))
            raise JobError(error.cause, final=not error.can_retry) from None


def _next_daytime(moment: float, zone: ZoneInfo) -> float:
    """Return this moment if it is in the daytime, or else the next morning."""
    local = datetime.fromtimestamp(moment, zone)
    if MORNING <= local.time() < NIGHT:
        return moment
    day = local.date() + timedelta(days=local.time() >= NIGHT)
    return datetime.combine(day, MORNING, zone).timestamp()


def _show_unsent(sql: Connection, agent: str, text: Text, why: JobError) -> None:
    how = "may not have been sent" if isinstance(why, MaybeSent) else "was not sent"
    details = {"to": text.to, "text": None if text.sensitive else text.body, "error": str(why)}
    call = CallKey(text.call_id, agent)
    _show(sql, call, text.id, text.person, f"A text to {text.to} {how}.", details)


def _note_status(sql: Connection, agent: str, report: Callback) -> None:
    data, text_id = report.data, report.context["text"]
    if data.get("status") == "delivered":  # This settles a text that may not have been sent.
        inbox.withdraw(sql, inbox.item_id(agent, TEXTS, text_id))
    elif data.get("status") in ("undelivered", "failed"):
        cause = data.get("error_message") or "The carrier gave no reason."
        details = {
            "to": data.get("to"),
            "text": None if report.context["sensitive"] else data.get("body"),
            "error": f"{cause} ({code})" if (code := data.get("error_code")) else cause,
        }
        title = f"A text to {data.get('to') or report.person} did not arrive."
        _show(sql, CallKey(report.call_id, agent), text_id, report.person or "", title, details)


def _show(
    sql: Connection, call: CallKey, text_id: str, person: str, title: str, details: dict[str, Any]
) -> None:
    """Put a text in the inbox, unless someone has already dealt with it there."""
    id = inbox.item_id(call.agent, TEXTS, text_id)
    if (item := inbox.read_item(sql, id)) and item.resolved_at:
        return
    _, private = read_state_and_private(sql, call)
    known = {name: value for name, value in details.items() if value}
    masked = without_numbers(scrub_json(private.mask(known)))
    inbox.add(sql, inbox.NewItem(id, call.agent, call.call_id, FAILED_TEXT, title, masked, person))
