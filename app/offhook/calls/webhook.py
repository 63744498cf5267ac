"""This module posts an event to a webhook."""

import base64
import hmac
from datetime import UTC, datetime
from time import time

import msgspec

from offhook.calls.events import QueuedEvent
from offhook.config.deliver import Webhook
from offhook.outbound.client import HttpClient
from offhook.outbound.failures import NoAnswer
from offhook.skill.jobs import JobError


async def post_event(webhook: Webhook, queued: QueuedEvent, http: HttpClient) -> None:
    event, record = queued
    at = (record.ended_at or record.started_at) if record else datetime.now(UTC)
    about = {} if record else {"call_id": event.call_id or None}
    body = msgspec.json.encode({"type": event.type, "timestamp": at, **about, "data": event.data})
    headers = webhook.headers | {"Content-Type": "application/json", "webhook-id": event.id}
    if webhook.secret:
        headers |= signature_headers(webhook.secret.get_secret_value(), event.id, body)
    try:
        answer = await http.send(
            "POST", webhook.url.get_secret_value(), headers=headers, content=body
        )
    except NoAnswer as error:
        raise JobError(str(error)) from None
    if not answer.is_success:
        raise JobError(f"The receiver answered {answer.status_code}.")


def signature_headers(secret: str, id: str, body: bytes) -> dict[str, str]:
    """Return the headers that the Standard Webhooks specification defines."""
    standard = secret.startswith("whsec_")
    key = base64.b64decode(secret.removeprefix("whsec_") + "==") if standard else secret.encode()
    now = str(int(time()))
    digest = hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")
    signature = "v1," + base64.b64encode(digest).decode()
    return {"webhook-timestamp": now, "webhook-signature": signature}
