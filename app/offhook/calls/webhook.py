"""This module posts an event to a webhook, and reads the answer as Standard Webhooks says."""

import base64
import hmac
from datetime import UTC, datetime
from time import time
from typing import TYPE_CHECKING, Any

import msgspec

from offhook.calls.events import QueuedEvent
from offhook.config.deliver import Webhook
from offhook.outbound.client import HttpClient
from offhook.outbound.failures import NoAnswer
from offhook.outbound.retry_after import retry_after
from offhook.skill.jobs import JobError

if TYPE_CHECKING:
    import httpx

_APPS_SCRIPT_OUTPUT = "https://script.googleusercontent.com/"
"""A Google Apps Script that has run redirects here. One that wants a login redirects elsewhere."""

_GONE = 410


def standard_body(queued: QueuedEvent) -> dict[str, Any]:
    event, record = queued
    at = (record.ended_at or record.started_at) if record else datetime.now(UTC)
    about = {} if record else {"call_id": event.call_id or None}
    return {"type": event.type, "timestamp": at, **about, "data": event.data}


async def post_event(webhook: Webhook, id: str, data: object, http: HttpClient) -> None:
    body = msgspec.json.encode(data)
    headers = webhook.headers | {"Content-Type": "application/json", "webhook-id": id}
    if webhook.secret:
        headers |= signature_headers(webhook.secret.get_secret_value(), id, body)
    try:
        answer = await http.send("POST", webhook.address, headers=headers, content=body)
    except NoAnswer as error:
        # After an answer that was too large, the receiver has done its work, or refused it.
        raise JobError(str(error), final=error.fault in ("too_large", "unsendable")) from None
    _check_answer(answer)


def _check_answer(answer: "httpx.Response") -> None:
    status, location = answer.status_code, answer.headers.get("location", "")
    if answer.is_success or (status == 302 and location.startswith(_APPS_SCRIPT_OUTPUT)):
        return
    cause = f"The receiver answered {status}."
    if answer.is_redirect:
        advice = "A redirect does not say whether it took this, so check there, and check the URL."
        raise JobError(f"{cause} {advice}", final=True)
    if status == _GONE:
        raise JobError(f"{cause} It wants no more, so take it out of the YAML.", final=True)
    raise JobError(cause, retry_after=retry_after(answer.headers))


def signature_headers(secret: str, id: str, body: bytes) -> dict[str, str]:
    """Return the headers that the Standard Webhooks specification defines."""
    standard = secret.startswith("whsec_")
    key = base64.b64decode(secret.removeprefix("whsec_") + "==") if standard else secret.encode()
    now = str(int(time()))
    digest = hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")
    signature = "v1," + base64.b64encode(digest).decode()
    return {"webhook-timestamp": now, "webhook-signature": signature}
