"""This module mails an event over SMTP."""

import asyncio
from email.message import EmailMessage
from email.utils import formatdate
from zoneinfo import ZoneInfo

import aiosmtplib

from offhook.calls.events import QueuedEvent
from offhook.calls.text import describe, describe_event, printable
from offhook.config.agent import AgentConfig
from offhook.config.deliver import Email
from offhook.outbound.tls import tls_context
from offhook.skill.jobs import JobError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


async def mail_event(email: Email, queued: QueuedEvent, config: AgentConfig) -> None:
    if not email.host:
        raise JobError("No mail server is set. Set SMTP_HOST.")
    usual = "tls" if email.port == 465 else "none" if email.host in _LOOPBACK else "starttls"
    security = email.security or usual
    try:
        await aiosmtplib.send(
            _message(email, queued, config),
            hostname=email.host,
            port=email.port,
            username=email.username,
            password=email.password.get_secret_value() if email.password else None,
            tls_context=await asyncio.to_thread(tls_context),
            use_tls=security == "tls",
            start_tls=security == "starttls",
        )
    except (aiosmtplib.SMTPException, OSError) as error:
        raise JobError(f"{email.host}: {error}") from None


def _message(email: Email, queued: QueuedEvent, config: AgentConfig) -> EmailMessage:
    event, record = queued
    if record:
        who = (
            " ".join(filter(None, [record.caller_name[:60], record.caller])) or "an unknown caller"
        )
        subject = f"{'[Needs checking] ' * record.needs_checking}{config.name}: call from {who}"
        text = describe(record, ZoneInfo(config.timezone))
    else:
        subject, text = f"{config.name}: {event.type.replace('.', ' ')}", describe_event(event)
    message = EmailMessage()
    message["From"] = email.from_
    message["To"] = ", ".join(email.to)
    # "=?" would start an encoded word, which the mail library decodes, line breaks included.
    message["Subject"] = " ".join(printable(subject).split()).replace("=?", "= ?")
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{event.id}@offhook.invalid>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text)
    return message
