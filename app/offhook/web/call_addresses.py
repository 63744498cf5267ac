"""This module makes the URLs through which the platform comes back to us during a call."""

from offhook.dispatch.request import ToolRequest
from offhook.loading.host import AgentHost
from offhook.protocol.credentials import HANDOFF_SECONDS, GrantKind, with_login
from offhook.protocol.requests import Parties
from offhook.skill.callbacks import CallbackSigner
from offhook.web.public_url import public_base
from offhook.web.served_runtime import ServedRuntime
from offhook.web.webhook_request import WebhookRequest

_TOKEN_GRACE = 86_400


class CallAddresses:
    """This builds each URL on the address that a request came to, and puts credentials in it."""

    def __init__(self, served: ServedRuntime) -> None:
        self._served = served
        self._keys = served.keys
        self._public_url = served.settings.public_url

    def for_call(
        self, host: AgentHost, request: WebhookRequest, call_id: str, parties: Parties
    ) -> str:
        """Return the base of a call's webhooks. Without a call's id, it is good for any call."""
        kind = GrantKind.CALL if call_id else GrantKind.UNBOUND
        seconds = host.agent.config.longest_call + _TOKEN_GRACE
        login = self._keys.issue(kind, host.id, call_id, parties, seconds)
        return self.with_login(request, host.id, login)

    def for_handoff(self, request: WebhookRequest, agent: str, asked: ToolRequest) -> str | None:
        """Return a short-lived URL that hands a call to another agent, if that one is served."""
        if not (asked.key(agent) and self._served.reloader.serving(agent)):
            return None
        login = self._keys.issue(
            GrantKind.HANDOFF, agent, asked.call_id, asked.parties, HANDOFF_SECONDS
        )
        return self.with_login(request, agent, login)

    def with_login(self, request: WebhookRequest, agent: str, login: bytes) -> str:
        base = public_base(self._public_url, request)
        return with_login(base + self._served.path_of(agent), login.decode())

    def callback_signer(self, agent: str, request: WebhookRequest | None = None) -> CallbackSigner:
        base = public_base(self._public_url, request) if request else self._public_url
        address = f"{base}{self._served.path_of(agent)}"
        return CallbackSigner(self._keys.callback_key, agent, address)
