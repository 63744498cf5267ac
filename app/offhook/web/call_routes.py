"""This module answers the three requests of a call: its fetch, its tool calls and its report."""

from functools import partial
from time import time

import msgspec

from offhook.calls.conversations import earlier_summary
from offhook.calls.reports import keep_report
from offhook.dispatch.request import ToolRequest
from offhook.loading.host import AgentHost
from offhook.protocol.credentials import Grant, GrantKind, read_basic
from offhook.protocol.large_bodies import off_loop_if_large
from offhook.protocol.report import text_at
from offhook.protocol.requests import FetchRequest, Parties, SwaigRequest, decode, decode_report
from offhook.skill.callbacks import request_signer
from offhook.store.blocked_calls import record_blocked
from offhook.store.calls import CallUpdate
from offhook.store.database import CallKey
from offhook.web.call_addresses import CallAddresses
from offhook.web.served_runtime import ServedRuntime
from offhook.web.webhook_auth import WebhookAuth
from offhook.web.webhook_request import Refusal, WebhookRequest, unauthorized

_OPENS_DOCUMENT = frozenset({GrantKind.OPERATOR, GrantKind.HANDOFF})
_OPENS_CALL = frozenset({GrantKind.OPERATOR, GrantKind.CALL, GrantKind.UNBOUND})
_NOBODY = Parties()
_encode = msgspec.json.encode


class CallRoutes:
    """These routes check a request's credentials, bind it to its call, and answer it."""

    def __init__(self, served: ServedRuntime, auth: WebhookAuth, addresses: CallAddresses) -> None:
        self._auth = auth
        self._addresses = addresses
        self._dispatcher = served.runtime.dispatcher
        self._store = served.store

    async def document(self, host: AgentHost, request: WebhookRequest) -> bytes:
        grant = self._auth.grant(host, request, _OPENS_DOCUMENT)
        if grant is None:
            raise unauthorized()
        body = await request.body()
        self._auth.check_signature(request, body, required=True)
        fetch = decode(body, FetchRequest) if body.strip() else FetchRequest()
        if fetch.is_message:
            raise Refusal(400, "This address answers calls, and the request is about a text.")
        call_id = grant.call_among(fetch.named_call or request.query("call_id"))
        if call_id is None:
            raise unauthorized()
        parties = grant.parties or (Parties.of(fetch.call) if call_id and fetch.call else _NOBODY)
        return await self.open_call(host, request, call_id, parties)

    async def open_call(
        self, host: AgentHost, request: WebhookRequest, call_id: str, parties: Parties
    ) -> bytes:
        """Record that a call has begun, and return its document."""
        address = self._addresses.for_call(host, request, call_id, parties)
        agent, began = host.agent, time()
        opening = await self._dispatcher.open_call(agent, call_id, parties)
        if call_id:
            request.log_line.call_id = call_id
            update = CallUpdate(CallKey(call_id, agent.id), began, parties, "", agent.version)
            if opening.turned_away:
                record_blocked(self._store.database, update, opening.turned_away)
            else:
                self._store.journal.note_call(update)
        return opening.document(address.encode())

    async def swaig(self, host: AgentHost, request: WebhookRequest) -> bytes:
        grant = self._auth.grant(host, request, _OPENS_CALL)
        if grant is None and not host.agent.has_open_tools:
            raise unauthorized()
        body = await request.body(authenticated=grant is not None)
        self._auth.check_signature(request, body)
        sent = decode(body, SwaigRequest)
        if sent.action == "get_signature":
            return self._signatures(host, request, grant, sent)
        call_id = grant.call_among(sent.call_id, sent.conversation_id) if grant else None
        agent = host.agent
        tool = agent.tool(sent.function or "")
        if call_id is None and (tool is None or tool.secure):
            raise unauthorized()
        if not sent.function:
            raise Refusal(400, 'The JSON body is malformed: it names no "function".')
        parties = grant.parties if grant and call_id else None
        asked = ToolRequest(
            sent.function,
            sent.given,
            call_id or sent.call_id or "",
            parties or Parties((sent.caller_id_num or "")[:256]),
            sent.caller_id_name or "",
            trusted=call_id is not None,
            parties_known=parties is not None,
        )
        if tool and (tool.takes_call or tool.writes):  # A write's receipts are in `global_data`.
            asked.global_data, asked.meta_data = sent.read_data()
            asked.link = partial(self._addresses.for_handoff, request)
        # Any tool may queue a text, whose status callback needs an address.
        signer = partial(self._addresses.callback_signer, host.id, request)
        request_signer.set(signer if asked.trusted else None)
        outcome = await self._dispatcher.dispatch(agent, asked)
        line = request.log_line
        line.call_id, line.tool, line.outcome = asked.call_id, asked.tool, outcome.status
        return _encode(outcome.reply)

    async def post_prompt(self, host: AgentHost, request: WebhookRequest) -> bytes:
        grant = self._auth.grant(host, request, _OPENS_CALL)
        if grant is None:
            raise unauthorized()
        body = await request.body()
        self._auth.check_signature(request, body)
        report = await off_loop_if_large(len(body), decode_report, body)
        conversation = text_at(report, "conversation_id")[:256]
        call_id = grant.call_among(text_at(report, "call_id")[:256], conversation)
        if call_id is None:
            raise unauthorized()
        if not call_id:
            raise Refusal(400, 'The JSON body is malformed: it names no "call_id".')
        request.log_line.call_id = call_id
        update = CallUpdate(CallKey(call_id, host.id), time(), grant.parties or _NOBODY)
        any_conversation = grant.kind != GrantKind.CALL
        if report.get("action") == "fetch_conversation":
            summary = await earlier_summary(
                self._store.database, host.agent.config, update, conversation, any_conversation
            )
            return _encode({"conversation_summary": summary} if summary else {})
        await keep_report(self._store, host.agent, update, report, any_conversation, len(body))
        return b'{"stored":true}'

    def _signatures(
        self, host: AgentHost, request: WebhookRequest, grant: Grant | None, sent: SwaigRequest
    ) -> bytes:
        """Answer `get_signature`, by which another document includes this agent's functions."""
        call_id = grant.call_among(sent.call_id, sent.conversation_id) if grant else None
        if grant is None or call_id is None:
            raise unauthorized()
        if grant.kind == GrantKind.OPERATOR:
            address = self._addresses.for_call(host, request, call_id, _NOBODY)
        else:  # A token gets itself back, never one that would outlive or outreach it.
            login = read_basic(request.headers[b"authorization"])
            address = self._addresses.with_login(request, host.id, login)
        return host.agent.document.signatures(sent.functions or (), address)
