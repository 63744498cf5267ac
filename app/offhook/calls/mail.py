"""This module mails an event over SMTP."""

import asyncio
from contextlib import suppress
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from typing import Any

import aiosmtplib

from offhook.calls.at_most_once import at_most_once
from offhook.calls.events import QueuedEvent
from offhook.calls.notices import notice_of
from offhook.calls.record_text import describe
from offhook.config.deliver import Email
from offhook.deadlines import time_left
from offhook.outbound.failures import ServiceError
from offhook.outbound.oauth2 import OAuth2
from offhook.outbound.tls import tls_context
from offhook.phrases import printable
from offhook.skill.jobs import JobError
from offhook.skill.skill import AgentInfo
from offhook.store.database import Database
from offhook.store.record_types import Record

_DOUBT = "It may have been mailed."
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _MailConnection(aiosmtplib.SMTP):
    """This connection notes when the mail itself sets off. Until then, nothing can have arrived."""

    has_begun_data = False

    async def data(self, *arguments: Any, **options: Any) -> aiosmtplib.SMTPResponse:
        self.has_begun_data = True
        return await super().data(*arguments, **options)


async def mail_event(
    email: Email,
    id: str,
    queued: QueuedEvent,
    agent: AgentInfo,
    login: OAuth2 | None,
    database: Database,
) -> None:
    """Send the mail with this id to one recipient at most once, or raise `JobError`.

    With a `login`, a token replaces the password.
    """
    if not email.host:
        raise JobError("No mail server is set. Set SMTP_HOST.")
    usual = "tls" if email.port == 465 else "none" if email.host in _LOOPBACK else "starttls"
    security = email.security or usual
    smtp = _MailConnection(
        hostname=email.host,
        port=email.port,
        tls_context=await asyncio.to_thread(tls_context),
        use_tls=security == "tls",
        start_tls=security == "starttls",
    )
    message = _message(email, queued, agent)
    try:
        await smtp.connect()
        await _log_in(smtp, email, login)
        async with at_most_once(database, id, _DOUBT):
            await _send(smtp, email.host, message)
        # The server has taken the mail, so nothing that happens to QUIT may have it sent again.
        with suppress(aiosmtplib.SMTPException, OSError):
            await smtp.quit(timeout=min(1, time_left() / 2))
    except aiosmtplib.SMTPResponseException as refused:
        raise _refusal(email.host, refused) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        raise JobError(f"{email.host}: {error}") from None
    except ServiceError as error:
        cause = f"No OAuth2 token was given: {error.fix}."
        raise JobError(cause, final=error.kind == "bad_key") from None
    finally:
        smtp.close()


async def _log_in(smtp: aiosmtplib.SMTP, email: Email, login: OAuth2 | None) -> None:
    if login:
        user, token = email.username or parseaddr(email.from_ or "")[1], await login.token()
        await smtp.ehlo()
        try:
            await smtp.auth_xoauth2(user, token)
        except aiosmtplib.SMTPAuthenticationError:  # A token can be revoked before it expires.
            await smtp.auth_xoauth2(user, await login.token(refused=token))
    elif email.username is not None:
        password = email.password.get_secret_value() if email.password else ""
        await smtp.login(email.username, password)


async def _send(smtp: _MailConnection, host: str, message: EmailMessage) -> None:
    """Hand the mail over. Once it has set off, only a refusal shows that it was not taken."""
    try:
        await smtp.send_message(message)
    except aiosmtplib.SMTPRecipientsRefused as refused:
        raise _refusal(host, refused.recipients[0]) from None
    except aiosmtplib.SMTPResponseException as refused:
        raise _refusal(host, refused) from None
    except aiosmtplib.SMTPNotSupported as error:
        raise JobError(f"{host}: {error}", final=True) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        if not smtp.has_begun_data:
            raise JobError(f"{host}: {error}") from None
        raise JobError(f"{host}: {str(error).rstrip('.')}. {_DOUBT}", final=True) from None


def _refusal(host: str, reply: aiosmtplib.SMTPResponseException) -> JobError:
    """Turn a mail server's refusal into a job's error.

    In SMTP, only a code in the 400s means that the same request may be taken later.
    """
    return JobError(f"{host} answered {reply.code} {reply.message}", final=reply.code // 100 != 4)


def _message(email: Email, queued: QueuedEvent, agent: AgentInfo) -> EmailMessage:
    event, record = queued
    if record:
        subject = f"{'[Needs checking] ' * record.needs_checking}{agent.name}: {_call_with(record)}"
        text = describe(record, agent.timezone)
    else:
        notice = notice_of(queued, agent.timezone)
        subject, text = f"{agent.name}: {notice.title}", notice.as_text(agent.name)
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


def _call_with(record: Record) -> str:
    if record.direction == "outbound":
        return f"call to {record.dialled}"
    who = " ".join(filter(None, [record.caller_name[:60], record.caller]))
    return f"call from {who or 'an unknown caller'}"
