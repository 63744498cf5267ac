"""This module answers `POST /sms`, where the texts to our numbers arrive."""

import msgspec

from offhook.calls.incoming_texts import IncomingText, receive_text
from offhook.loading.host import AgentHost
from offhook.protocol.credentials import GrantKind
from offhook.protocol.requests import decode
from offhook.store.store import Store
from offhook.telemetry.secrets import declaring
from offhook.web.webhook_auth import WebhookAuth
from offhook.web.webhook_request import WebhookRequest, unauthorized


class TextRequest(msgspec.Struct, frozen=True):
    """This is the body of the platform's request for a messaging document."""

    message: IncomingText


async def answer_text(
    store: Store, auth: WebhookAuth, host: AgentHost, request: WebhookRequest
) -> bytes:
    """Return the messaging document, which sends a reply or only accepts the text."""
    if auth.grant(host, request, {GrantKind.OPERATOR}) is None:
        raise unauthorized()
    body = await request.body()
    auth.check_signature(request, body, required=True, is_message=True)
    with declaring(host.agent.secrets):
        reply = await receive_text(store, host.agent, decode(body, TextRequest).message)
    step: dict[str, object] = {"reply": {"body": reply}} if reply else {"receive": {}}
    return msgspec.json.encode({"version": "1.0.0", "sections": {"main": [step]}})
