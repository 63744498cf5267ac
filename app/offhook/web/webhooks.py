"""This module answers what SignalWire posts: fetches, tool calls, reports, texts and callbacks."""

from collections.abc import Container
from functools import partial
from time import monotonic, time
from urllib.parse import urlsplit

import msgspec
from starlette.types import Receive, Scope, Send

from offhook.calls.live_chats import LIVE_CHAT_PATH
from offhook.calls.reports import earlier_summary, keep_report
from offhook.dispatch.request import ToolRequest
from offhook.loading.host import AgentHost
from offhook.protocol import signature
from offhook.protocol.credentials import (
    HANDOFF_SECONDS,
    Grant,
    Kind,
    operator_url,
    read_basic,
    with_login,
)
from offhook.protocol.large_bodies import off_loop_if_large
from offhook.protocol.report import text_at
from offhook.protocol.requests import (
    FetchRequest,
    MalformedRequest,
    Parties,
    SwaigRequest,
    decode,
    decode_report,
)
from offhook.skill.callbacks import CALLBACK_PATH, CallbackSigner, request_signer
from offhook.store.blocked_calls import record_blocked
from offhook.store.calls import CallUpdate
from offhook.store.database import CallKey, StoreUnavailable
from offhook.telemetry.batches import Batcher
from offhook.web.access_log import log_requests
from offhook.web.address import local_path, public_base
from offhook.web.callbacks import take_callback
from offhook.web.live_chat import LiveChatRoutes
from offhook.web.number_routing import ROUTED_PATHS, host_by_number
from offhook.web.refused_requests import note_refusal
from offhook.web.served_runtime import ServedRuntime
from offhook.web.sms import answer_text
from offhook.web.webhook_request import Refusal, Route, WebhookRequest, respond, unauthorized

_TOKEN_GRACE = 86_400
_OPENS_DOCUMENT = frozenset({Kind.OPERATOR, Kind.HANDOFF})
_OPENS_CALL = frozenset({Kind.OPERATOR, Kind.CALL, Kind.UNBOUND})
_OPENS_TEXTS = frozenset({Kind.OPERATOR})
_NOBODY = Parties()
_DOCUMENTS = ("", LIVE_CHAT_PATH)
_CALL_WEBHOOKS = ("/swaig", "/post_prompt")
_encode = msgspec.json.encode


class Webhooks:
    """This finds the agent and the route that a request is for, and checks its credentials."""

    def __init__(self, service: ServedRuntime) -> None:
        self.access = Batcher(log_requests)
        self._service = service
        self._settings = service.settings
        self._public_url = service.settings.public_url
        self._signing_key = service.settings.signing_key
        self._keys = service.keys
        self._dispatcher = service.runtime.dispatcher
        self._reloader = service.reloader
        self._journal = service.store.journal
        self._prefix = urlsplit(self._public_url or "").path
        self._routes: dict[str, Route] = {
            "": self._document,
            "/swaig": self.swaig,
            "/post_prompt": self.post_prompt,
            "/sms": self._sms,
            CALLBACK_PATH: self._callback,
            **LiveChatRoutes(service, self).routes,
        }
        if self._public_url:
            service.runtime.texts.signer_for = self._signer

    def local_path(self, scope: Scope) -> str:
        return local_path(self._prefix, scope)

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> bool:
        """Answer the request, or return False if the path is not a webhook's."""
        path = name = local_path(self._prefix, scope)
        host = self._reloader.only
        if host is None and path not in ROUTED_PATHS:
            id, slash, rest = path[1:].partition("/")
            host, name = self._reloader.serving(id), slash + rest
            if host is None:
                return False
        if name not in self._routes:
            return False
        began = monotonic()
        exchange = WebhookRequest(scope, receive)
        try:
            if scope["method"] != "POST" and (name not in _DOCUMENTS or scope["method"] != "GET"):
                raise Refusal(405, "Use POST.")
            if host is None:
                if self._keys.check(exchange.headers.get(b"authorization"), "") is None:
                    raise unauthorized()
                host = await host_by_number(self._reloader, exchange)
            status, body = 200, await self._routes[name](host, exchange)
        except (Refusal, MalformedRequest) as refusal:
            status = refusal.status if isinstance(refusal, Refusal) else 400
            body = _encode({"error": str(refusal)})
            if host and status in (401, 403) and name in _CALL_WEBHOOKS:
                await note_refusal(self._dispatcher.anomalies, host.id, exchange, status)
        except StoreUnavailable as error:
            exchange.facts["cause"] = str(error)
            status, body = 503, _encode({"error": "The database is unavailable. Send it again."})
        await respond(send, status, body)
        took = int((monotonic() - began) * 100_000) / 100
        line = {
            "agent": host.id if host else "",
            "route": name or "/",
            "status": status,
            "ms": took,
            **exchange.facts,
        }
        self.access.add(line)
        return True

    async def _document(self, host: AgentHost, exchange: WebhookRequest) -> bytes:
        grant = self.grant(host, exchange, _OPENS_DOCUMENT)
        if grant is None:
            raise unauthorized()
        body = await exchange.body()
        self.check_signature(exchange, body, required=True)
        fetch = decode(body, FetchRequest) if body.strip() else FetchRequest()
        if fetch.is_message:
            raise Refusal(400, "This address answers calls, and the request is about a text.")
        call_id = grant.call_among(fetch.named_call or exchange.query("call_id"))
        if call_id is None:
            raise unauthorized()
        parties = grant.parties or (Parties.of(fetch.call) if call_id and fetch.call else _NOBODY)
        return await self.open_call(host, exchange, call_id, parties)

    async def open_call(
        self, host: AgentHost, exchange: WebhookRequest, call_id: str, parties: Parties
    ) -> bytes:
        """Record that a call has begun, and return its document."""
        address = self._webhook_address(host, exchange, call_id, parties)
        agent, opening, began = host.agent, None, time()
        if agent.briefers or agent.template:
            about = ToolRequest("", None, call_id, parties, global_data=agent.global_data)
            opening = await self._dispatcher.open_call(agent, about)
        if call_id:
            exchange.facts["call_id"] = call_id
            update = CallUpdate(CallKey(call_id, agent.id), began, parties, "", agent.version)
            if opening and opening.turned_away:
                record_blocked(self._service.store.database, update, opening.turned_away)
            else:
                self._journal.note_call(update)
        return (opening.document if opening else agent.document.render)(address.encode())

    async def swaig(self, host: AgentHost, exchange: WebhookRequest) -> bytes:
        grant = self.grant(host, exchange, _OPENS_CALL)
        if grant is None and not host.agent.has_open_tools:
            raise unauthorized()
        body = await exchange.body(authenticated=grant is not None)
        self.check_signature(exchange, body)
        request = decode(body, SwaigRequest)
        if request.action == "get_signature":
            return self._signatures(host, exchange, grant, request)
        call_id = grant.call_among(request.call_id, request.conversation_id) if grant else None
        agent = host.agent
        tool = agent.tool(request.function or "")
        if call_id is None and (tool is None or tool.secure):
            raise unauthorized()
        if not request.function:
            raise Refusal(400, 'The JSON body is malformed: it names no "function".')
        parties = grant.parties if grant and call_id else None
        asked = ToolRequest(
            request.function,
            request.given,
            call_id or request.call_id or "",
            parties or Parties((request.caller_id_num or "")[:256]),
            request.caller_id_name or "",
            trusted=call_id is not None,
            parties_known=parties is not None,
        )
        if tool and (tool.takes_call or tool.writes):  # A write's receipts are in `global_data`.
            asked.global_data, asked.meta_data = request.read_data()
            asked.link = partial(self._handoff_url, exchange)
        request_signer.set(partial(self._signer, host.id, exchange) if asked.trusted else None)
        outcome = await self._dispatcher.dispatch(agent, asked)
        exchange.facts = {"call_id": asked.call_id, "tool": asked.tool, "outcome": outcome.status}
        return _encode(outcome.reply)

    async def post_prompt(self, host: AgentHost, exchange: WebhookRequest) -> bytes:
        grant = self.grant(host, exchange, _OPENS_CALL)
        if grant is None:
            raise unauthorized()
        body = await exchange.body()
        self.check_signature(exchange, body)
        report = await off_loop_if_large(len(body), decode_report, body)
        conversation = text_at(report, "conversation_id")[:256]
        call_id = grant.call_among(text_at(report, "call_id")[:256], conversation)
        if call_id is None:
            raise unauthorized()
        if not call_id:
            raise Refusal(400, 'The JSON body is malformed: it names no "call_id".')
        exchange.facts["call_id"] = call_id
        update = CallUpdate(CallKey(call_id, host.id), time(), grant.parties or _NOBODY)
        database, config = self._service.store.database, host.agent.config
        any_conversation = grant.kind != Kind.CALL
        if report.get("action") == "fetch_conversation":
            summary = await earlier_summary(
                database, config, update, conversation, any_conversation
            )
            return _encode({"conversation_summary": summary} if summary else {})
        await keep_report(
            self._service.store, host.agent, update, report, any_conversation, len(body)
        )
        return b'{"stored":true}'

    async def _sms(self, host: AgentHost, exchange: WebhookRequest) -> bytes:
        if self.grant(host, exchange, _OPENS_TEXTS) is None:
            raise unauthorized()
        body = await exchange.body()
        self.check_signature(exchange, body, required=True, is_message=True)
        return await answer_text(self._service.store, host.agent, body)

    async def _callback(self, host: AgentHost, exchange: WebhookRequest) -> bytes:
        signer = CallbackSigner(self._keys.callback_key, host.id)
        return await take_callback(self._service.store, signer, exchange)

    def _signer(self, agent: str, exchange: WebhookRequest | None = None) -> CallbackSigner:
        base = self._base(exchange) if exchange else self._public_url
        address = f"{base}{self._service.path_of(agent)}"
        return CallbackSigner(self._keys.callback_key, agent, address)

    def _signatures(
        self, host: AgentHost, exchange: WebhookRequest, grant: Grant | None, request: SwaigRequest
    ) -> bytes:
        call_id = grant.call_among(request.call_id, request.conversation_id) if grant else None
        if grant is None or call_id is None:
            raise unauthorized()
        if grant.kind == Kind.OPERATOR:
            address = self._webhook_address(host, exchange, call_id, _NOBODY)
        else:  # A token gets itself back, never one that would outlive or outreach it.
            login = read_basic(exchange.headers[b"authorization"])
            address = self._address(exchange, host.id, login)
        return host.agent.document.signatures(request.functions or (), address)

    def grant(
        self, host: AgentHost, exchange: WebhookRequest, kinds: Container[int]
    ) -> Grant | None:
        grant = self._keys.check(exchange.headers.get(b"authorization"), host.id)
        return grant if grant and grant.kind in kinds else None

    def _webhook_address(
        self, host: AgentHost, exchange: WebhookRequest, call_id: str, who: Parties
    ) -> str:
        kind = Kind.CALL if call_id else Kind.UNBOUND
        seconds = host.agent.config.longest_call + _TOKEN_GRACE
        login = self._keys.issue(kind, host.id, call_id, who, seconds)
        return self._address(exchange, host.id, login)

    def _handoff_url(
        self, exchange: WebhookRequest, agent: str, request: ToolRequest
    ) -> str | None:
        if not (request.key(agent) and self._reloader.serving(agent)):
            return None
        login = self._keys.issue(
            Kind.HANDOFF, agent, request.call_id, request.parties, HANDOFF_SECONDS
        )
        return self._address(exchange, agent, login)

    def _address(self, exchange: WebhookRequest, agent: str, login: bytes) -> str:
        return with_login(self._base(exchange) + self._service.path_of(agent), login.decode())

    def _base(self, exchange: WebhookRequest) -> str:
        return public_base(self._public_url, exchange.scope, exchange.headers)

    def check_signature(
        self,
        exchange: WebhookRequest,
        body: bytes,
        *,
        required: bool = False,
        is_message: bool = False,
    ) -> None:
        if self._signing_key is None:
            return
        # The platform's docs and its SDK disagree on whether other requests are signed.
        required = required or self._settings.require_signatures
        if not (required or signature.is_signed(exchange.headers)):
            return
        if not self.has_valid_signature(exchange, body, is_message=is_message):
            url = self._base(exchange) + self.local_path(exchange.scope)
            exchange.facts["cause"] = f"signature missing or not for {url}"
            raise Refusal(403, "The signature is missing or wrong.")

    def has_valid_signature(
        self, exchange: WebhookRequest, body: bytes, *, is_message: bool = False
    ) -> bool:
        key, scope = self._signing_key, exchange.scope
        url = self._base(exchange) + self.local_path(scope)
        query = f"?{scope['query_string'].decode('latin-1')}" if scope["query_string"] else ""
        # A final slash changes the signature, and is not always passed on as it was sent.
        urls = [url + query, f"{url}/{query}"]
        if is_message:  # Unlike a call's, a text's signature covers the login in its URL.
            urls += [operator_url(spelling, self._keys) for spelling in urls]
        return key is not None and signature.verify(
            key.get_secret_value(), urls, body, exchange.headers
        )
