"""This module finds which of a folder's agents a call or a text is for, by our own number."""

from offhook.loading.host import AgentHost
from offhook.loading.reloader import Reloader
from offhook.protocol.requests import FetchRequest, Parties, decode
from offhook.web.webhook_request import Refusal, WebhookRequest

ROUTED_PATHS = ("", "/sms")


async def host_by_number(reloader: Reloader, request: WebhookRequest) -> AgentHost:
    """Return the agent that lists the number. There is no default, which could be the wrong one."""
    body = await request.body()
    number = _our_number(decode(body, FetchRequest)) if body.strip() else ""
    # A SIP address may hold a phone number, as in sip:+12025550100@example.com.
    user = number.partition("@")[0].partition(":")[2]
    if host := reloader.serving_number(number) or reloader.serving_number(user):
        return host
    reason = (
        f'No running agent lists {number} under "numbers".'
        if number
        else "The request names no number. Use the agent's own address."
    )
    request.log_line.cause = reason
    raise Refusal(404, reason)


def _our_number(fetch: FetchRequest) -> str:
    if fetch.call:
        return Parties.of(fetch.call).own_line
    return str(fetch.message.get("to") or "")[:256] if fetch.is_message else ""
