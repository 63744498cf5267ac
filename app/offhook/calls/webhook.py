"""Sends one finished call to a webhook or a mailbox."""

import base64
import hmac
from time import time

import msgspec

from offhook.config.agent import AgentConfig
from offhook.config.deliver import Destination, Webhook
from offhook.outbound.client import HttpClient, NoAnswer
from offhook.store.outbox import LEASE_SECONDS, Parcel
from offhook.store.records import Record


class Undelivered(Exception):
    """The message says why, for the operator."""


async def send(
    destination: Destination, parcel: Parcel, record: Record, config: AgentConfig, http: HttpClient
) -> None:
    # A call with several AI sessions is delivered once for each, with that session's summary.
    for session in record.sessions:
        if session.ai_session_id == parcel.session_id:
            record.summary, record.summary_data = session.summary, session.summary_data
    if destination.webhook:
        await _post(destination.webhook, parcel, record, http)
    elif destination.email:
        from offhook.calls.mail import mail_call

        if fault := await mail_call(destination.email, parcel.id, record, config):
            raise Undelivered(fault)


def signature_headers(secret: str, id: str, body: bytes) -> dict[str, str]:
    """As the Standard Webhooks specification defines them."""
    standard = secret.startswith("whsec_")
    key = base64.b64decode(secret.removeprefix("whsec_") + "==") if standard else secret.encode()
    now = str(int(time()))
    digest = hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")
    signature = "v1," + base64.b64encode(digest).decode()
    return {"webhook-timestamp": now, "webhook-signature": signature}


async def _post(webhook: Webhook, parcel: Parcel, record: Record, http: HttpClient) -> None:
    data = msgspec.structs.asdict(record) | {"ai_session_id": parcel.session_id}
    del data["deliveries"], data["delivery_failing"]
    event = {
        "type": "call.completed",
        "timestamp": record.ended_at or record.started_at,
        "data": data,
    }
    body = msgspec.json.encode(event)
    headers = webhook.headers | {"Content-Type": "application/json", "webhook-id": parcel.id}
    if webhook.secret:
        headers |= signature_headers(webhook.secret.get_secret_value(), parcel.id, body)
    try:
        url = webhook.url.get_secret_value()
        answer = await http.send("POST", url, headers=headers, content=body, timeout=LEASE_SECONDS)
    except NoAnswer as error:
        raise Undelivered(f"{error} {error.cause}".strip()) from None
    if not answer.is_success:
        raise Undelivered(f"The receiver answered {answer.status_code}.")
