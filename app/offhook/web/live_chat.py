"""This module serves a conversation that SignalWire's chat API holds with an agent.

How that service fetches a document is not documented, so a live chat has routes of its own. Its
fetch needs only a ticket, whatever its method, body or signature. Its tool calls and its report
pass through the ordinary handlers, and how each arrived is noted on the way.
"""

import asyncio
import hashlib
import hmac
import secrets
from functools import partial
from typing import Any

import msgspec

from offhook.calls import live_chats
from offhook.calls.live_chats import (
    CHECK_TOOL,
    CONTROL_PATH,
    ID_PREFIX,
    LIVE_CHAT_PATH,
    ChatControl,
    ChatProgress,
    ChatTicket,
    LoginState,
    ObservedRequest,
    RequestPurpose,
    SignatureState,
    StoredLiveChat,
)
from offhook.dispatch.receipts import RECEIPT_PREFIX
from offhook.loading.document import META_DATA_TOKEN
from offhook.loading.host import AgentHost
from offhook.protocol import signature
from offhook.protocol.credentials import GrantKind, read_basic
from offhook.protocol.requests import (
    BadArguments,
    MalformedRequest,
    Parties,
    SwaigRequest,
    decode,
    read_arguments,
)
from offhook.store.database import CallKey
from offhook.store.journal import FLUSH_SECONDS
from offhook.store.records import read_record
from offhook.web.call_routes import CallRoutes
from offhook.web.served_runtime import ServedRuntime
from offhook.web.webhook_auth import WebhookAuth
from offhook.web.webhook_request import Refusal, WebhookHandler, WebhookRequest, unauthorized

_DIALLED = "+12025550100"
"""This fictional number is the one dialled, for an agent that lists none of its own."""
_CHECK_RECEIPT = f"{RECEIPT_PREFIX}check"
_CHECK_FUNCTION = {
    "function": CHECK_TOOL,
    "description": "Test the connection when asked to. Call it first with no code.",
    "parameters": {
        "type": "object",
        "properties": {"code": {"type": "string", "description": "The code that it gave you."}},
    },
    "meta_data_token": META_DATA_TOKEN,
}

_encode = msgspec.json.encode


class _NamedCall(msgspec.Struct):
    """These are the ids by which a tool call or a report names its call."""

    call_id: str | None = None
    conversation_id: str | None = None


class LiveChatRoutes:
    """These routes start a live chat, serve it, and say what it has shown."""

    def __init__(self, served: ServedRuntime, auth: WebhookAuth, calls: CallRoutes) -> None:
        self._database = served.store.database
        self._has_signing_key = served.settings.signing_key is not None
        self._auth = auth
        self._calls = calls
        self.routes: dict[str, WebhookHandler] = {
            CONTROL_PATH: self._control,
            LIVE_CHAT_PATH: self._document,
            f"{LIVE_CHAT_PATH}/swaig": partial(self._watch, "tool call", self._tool_call),
            f"{LIVE_CHAT_PATH}/post_prompt": partial(self._watch, "report", calls.post_prompt),
        }

    async def _control(self, host: AgentHost, request: WebhookRequest) -> bytes:
        """Start a live chat, end it, or say what it has shown.

        A ticket opens a document, so it takes all that an ordinary fetch takes to get one.
        """
        if self._auth.grant(host, request, {GrantKind.OPERATOR}) is None:
            raise unauthorized()
        body = await request.body()
        self._auth.check_signature(request, body, required=True)
        asked = decode(body, ChatControl)
        if asked.action == "start":
            return _encode(await self._start(host, asked))
        call = CallKey(asked.id, host.id)
        if (chat := await self._read(call)) is None:
            raise Refusal(410, "This live chat has ended.")
        await asyncio.sleep(2 * FLUSH_SECONDS)  # Tool calls are recorded behind their replies.
        record = await self._database.read(partial(read_record, call=call))
        if asked.action == "end":
            await self._database.write(partial(live_chats.delete_chat, call=call))
        is_reported = bool(record and record.sessions)
        return _encode(
            ChatProgress(chat.observed, record.tool_calls if record else [], is_reported)
        )

    async def _start(self, host: AgentHost, asked: ChatControl) -> ChatTicket:
        started = ChatTicket(ID_PREFIX + secrets.token_hex(12), secrets.token_hex(20))
        parties = Parties(asked.caller, next(iter(host.agent.config.numbers), _DIALLED))
        chat = StoredLiveChat(_digest(started.ticket.encode()), parties, asked.has_check_tool)
        call = CallKey(started.id, host.id)
        await self._database.write(partial(live_chats.save_chat, call=call, chat=chat))
        return started

    async def _document(self, host: AgentHost, request: WebhookRequest) -> bytes:
        call, chat = await self._chat_of(host, request)
        if chat is None:
            raise unauthorized()
        password = read_basic(request.headers.get(b"authorization")).partition(b":")[2]
        ticket = request.query("ticket").encode() or password
        is_accepted = hmac.compare_digest(_digest(ticket), chat.ticket_digest)
        login: LoginState = "accepted" if is_accepted else "wrong" if ticket else "missing"
        signed = self._signature(request, await request.body(authenticated=is_accepted))
        await self._note(call, ObservedRequest("fetch", login, signed, 200 if is_accepted else 401))
        if not is_accepted:
            raise unauthorized()
        document = await self._calls.open_call(host, request, call.call_id, chat.parties)
        return _for_live_chat(document, call.call_id, chat.has_check_tool)

    async def _watch(
        self,
        purpose: RequestPurpose,
        handler: WebhookHandler,
        host: AgentHost,
        request: WebhookRequest,
    ) -> bytes:
        """Answer as for any call. A report may well come after the command has ended the chat."""
        call, chat = await self._chat_of(host, request)
        if chat is None:
            return await handler(host, request)
        login, status = await self._login(host, request), 500
        signed = self._signature(request, await request.body(authenticated=login == "accepted"))
        try:
            reply, status = await handler(host, request), 200
        except (Refusal, MalformedRequest) as refusal:
            status = refusal.status
            raise
        finally:
            await self._note(call, ObservedRequest(purpose, login, signed, status))
        return reply

    async def _tool_call(self, host: AgentHost, request: WebhookRequest) -> bytes:
        call, chat = await self._chat_of(host, request)
        if chat and chat.has_check_tool:
            if await self._login(host, request) != "accepted":
                raise unauthorized()
            body = await request.body()
            if (asked := decode(body, SwaigRequest)).function == CHECK_TOOL:
                self._auth.check_signature(request, body)
                return _encode(await self._check_echo(call, chat.ticket_digest[:6], asked))
        return await self._calls.swaig(host, request)

    async def _check_echo(self, call: CallKey, code: str, asked: SwaigRequest) -> dict[str, Any]:
        """Leave a receipt as a write does. A request with the code proves that the reply came."""
        try:
            has_code = read_arguments(asked.given).get("code") == code
        except BadArguments:
            has_code = False
        if not has_code:
            return {
                "response": f'Now call {CHECK_TOOL} again, with the code "{code}".',
                "action": [{"set_global_data": {_CHECK_RECEIPT: code}}],
            }

        global_data, _ = asked.read_data()

        def change(observed: live_chats.ChatObservations) -> None:
            observed.is_echoed = (global_data or {}).get(_CHECK_RECEIPT) == code

        await self._database.write(partial(live_chats.observe, call=call, change=change))
        return {"response": "The test is over. Say so in one sentence."}

    async def _login(self, host: AgentHost, request: WebhookRequest) -> LoginState:
        grant = self._auth.grant(host, request, {GrantKind.CALL})
        if grant is None:
            return "wrong" if b"authorization" in request.headers else "missing"
        named = decode(await request.body(), _NamedCall)
        is_ours = grant.call_among(named.call_id, named.conversation_id)
        return "accepted" if is_ours else "for another call"

    def _signature(self, request: WebhookRequest, body: bytes) -> SignatureState:
        if not self._has_signing_key:
            return "unchecked"
        if not signature.is_signed(request.headers):
            return "missing"
        return "valid" if self._auth.has_valid_signature(request, body) else "wrong"

    async def _chat_of(
        self, host: AgentHost, request: WebhookRequest
    ) -> tuple[CallKey, StoredLiveChat | None]:
        call = CallKey(request.query("id"), host.id)
        return call, await self._read(call)

    async def _read(self, call: CallKey) -> StoredLiveChat | None:
        if not (call.call_id.startswith(ID_PREFIX) and call.call_id.isprintable()):
            return None
        return await self._database.read(partial(live_chats.read_chat, call=call))

    async def _note(self, call: CallKey, seen: ObservedRequest) -> None:
        await self._database.write(
            lambda sql: live_chats.observe(sql, call, lambda known: known.requests.add(seen))
        )


def _for_live_chat(encoded: bytes, id: str, has_check_tool: bool) -> bytes:
    """Point a call's document at the live chat's routes, and add the check tool if it is wanted."""

    def moved(url: str) -> str:
        base, _, route = url.rpartition("/")
        return f"{base}{LIVE_CHAT_PATH}/{route}?id={id}"

    document = msgspec.json.decode(encoded)
    # A caller who is turned away gets a document with no `ai` verb.
    for ai in (verb["ai"] for verb in document["sections"]["main"] if "ai" in verb):
        defaults = ai["SWAIG"]["defaults"]
        defaults["web_hook_url"] = moved(defaults["web_hook_url"])
        ai["post_prompt_url"] = moved(ai["post_prompt_url"])
        if has_check_tool:
            ai["SWAIG"].setdefault("functions", []).append(_CHECK_FUNCTION)
            for context in ai["prompt"].get("contexts", {}).values():
                for step in context["steps"]:
                    step.get("functions", []).append(CHECK_TOOL)
    return _encode(document)


def _digest(ticket: bytes) -> str:
    return hashlib.sha256(ticket).hexdigest()
