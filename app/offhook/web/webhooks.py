"""This module finds the agent and the route for what SignalWire posts, and logs each answer."""

from time import monotonic
from urllib.parse import urlsplit

import msgspec

from offhook.calls.live_chats import LIVE_CHAT_PATH
from offhook.loading.host import AgentHost
from offhook.protocol.requests import MalformedRequest
from offhook.skill.callbacks import CALLBACK_PATH
from offhook.store.database import StoreUnavailable
from offhook.telemetry.batches import Batcher
from offhook.telemetry.log import log
from offhook.web.access_log import log_requests
from offhook.web.call_addresses import CallAddresses
from offhook.web.call_routes import CallRoutes
from offhook.web.callbacks import take_callback
from offhook.web.live_chat import LiveChatRoutes
from offhook.web.number_routing import ROUTED_PATHS, host_by_number
from offhook.web.public_url import local_path
from offhook.web.refused_requests import note_refusal
from offhook.web.served_runtime import ServedRuntime
from offhook.web.sms import answer_text
from offhook.web.webhook_auth import WebhookAuth
from offhook.web.webhook_request import Refusal, WebhookHandler, WebhookRequest, unauthorized

Target = tuple[AgentHost | None, str]
"""This is a request's agent and its route. Without an agent, the number in the body decides."""

_DOCUMENTS = ("", LIVE_CHAT_PATH)
_CALL_WEBHOOKS = ("/swaig", "/post_prompt")


class Webhooks:
    """This answers fetches, tool calls, reports, texts and callbacks."""

    def __init__(self, served: ServedRuntime) -> None:
        self.access_log = Batcher(log_requests)
        self._served = served
        self._reloader = served.reloader
        self._prefix = urlsplit(served.settings.public_url or "").path
        addresses = CallAddresses(served)
        self._auth = WebhookAuth(served, self._prefix)
        calls = CallRoutes(served, self._auth, addresses)
        self._routes: dict[str, WebhookHandler] = {
            "": calls.document,
            "/swaig": calls.swaig,
            "/post_prompt": calls.post_prompt,
            "/sms": lambda host, request: answer_text(served.store, self._auth, host, request),
            CALLBACK_PATH: lambda host, request: take_callback(served, host, request),
            **LiveChatRoutes(served, self._auth, calls).routes,
        }
        if served.settings.public_url:
            served.runtime.texts.signer_for = addresses.callback_signer

    def local_path(self, request: WebhookRequest) -> str:
        return local_path(self._prefix, request)

    def target_of(self, request: WebhookRequest) -> Target | None:
        """Return where the request goes, or None if its path is not a webhook's."""
        route = local_path(self._prefix, request)
        host = self._reloader.only
        if host is None and route not in ROUTED_PATHS:
            id, slash, rest = route[1:].partition("/")
            host, route = self._reloader.serving(id), slash + rest
            if host is None:
                return None
        return (host, route) if route in self._routes else None

    async def answer(self, target: Target, request: WebhookRequest) -> tuple[int, bytes]:
        """Return the reply's status and its JSON body."""
        began, line, (host, route) = monotonic(), request.log_line, target
        try:
            if request.method != "POST" and (route not in _DOCUMENTS or request.method != "GET"):
                raise Refusal(405, "Use POST.")
            if host is None:
                if self._served.keys.check(request.headers.get(b"authorization"), "") is None:
                    raise unauthorized()
                host = await host_by_number(self._reloader, request)
            status, body = 200, await self._routes[route](host, request)
        except (Refusal, MalformedRequest) as refusal:
            status = refusal.status
            body = _error(str(refusal))
            if host and status in (401, 403) and route in _CALL_WEBHOOKS:
                anomalies = self._served.runtime.dispatcher.anomalies
                await note_refusal(anomalies, host.id, request, status)
        except StoreUnavailable as error:
            line.cause = str(error)
            status, body = 503, _error("The database is unavailable. Send it again.")
        except Exception:
            log.exception("webhook crashed", route=route or "/")
            status, body = 500, _error("Something went wrong on our side.")
        line.agent, line.route, line.status = host.id if host else "", route or "/", status
        line.ms = int((monotonic() - began) * 100_000) / 100
        self.access_log.add(line)
        return status, body


def _error(reason: str) -> bytes:
    return msgspec.json.encode({"error": reason})
