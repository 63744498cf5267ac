"""This module takes what the platform posts to a URL that `call.callback_url` made."""

from time import time
from typing import Any
from urllib.parse import parse_qs

from offhook.jobs.callbacks import queue_callback
from offhook.loading.host import AgentHost
from offhook.protocol.requests import decode
from offhook.skill.callbacks import CallbackSigner
from offhook.web.served_runtime import ServedRuntime
from offhook.web.webhook_request import Refusal, WebhookRequest


async def take_callback(served: ServedRuntime, host: AgentHost, request: WebhookRequest) -> bytes:
    """Store what the platform posted to a callback's URL.

    The ticket in the URL is the credential. The platform may not sign these requests.
    """
    signer = CallbackSigner(served.keys.callback_key, host.id)
    token = parse_qs(request.query_string.decode("latin-1")).get("ticket", [""])[0]
    if (ticket := signer.read(token, time())) is None:
        raise Refusal(403, "This address has expired, or was not made by this server.")
    request.log_line.call_id = ticket.call_id
    data = decode(await request.body(authenticated=False), dict[str, Any])
    await queue_callback(served.store, host.id, ticket, data, time())
    return b'{"stored":true}'
