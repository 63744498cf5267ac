"""This module makes Offhook's requests to SignalWire's REST API."""

import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlsplit

import msgspec

from offhook.outbound.client import HttpClient
from offhook.outbound.failures import NoAnswer
from offhook.signalwire.errors import NO_SUCH_CONVERSATION, SignalWireError
from offhook.signalwire.resources import (
    SWML_HANDLER,
    ChatEnvelope,
    ChatResult,
    OwnedNumber,
    RegistryEntry,
    ResourcePage,
    SentText,
    SwmlWebhook,
)
from offhook.telemetry.redaction import scrub

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

_NUMBERS = "/api/relay/rest/phone_numbers"
_RESOURCES = "/api/fabric/resources"
_REGISTRY = "/api/relay/rest/registry/beta"
_LISTS_BY_SCOPE = {
    "Numbers": _NUMBERS,
    "Voice": "/api/voice/logs",
    "Messaging": "/api/messaging/logs",
    "DataSphere": "/api/datasphere/documents",
}
_MOST_PAGES = 100
_CHAT_SECONDS = 40  # SignalWire itself gives up on a turn after 30.
_COMMAND_SECONDS = 8
_NUMBERS_SECONDS = 20


class SignalWireClient:
    """This is a client for one project. Every method raises `SignalWireError` when it fails.

    SignalWire has no idempotency keys, so nothing is ever sent a second time.
    """

    def __init__(self, space_url: str, authorization: str, http: HttpClient) -> None:
        self.space_url = space_url
        self._headers = {"Authorization": authorization, "Accept": "application/json"}
        self._http = http

    async def ai_message(
        self, call_id: str, text: str, global_data: Mapping[str, Any] | None = None
    ) -> None:
        """Tell a live call's model something, and merge `global_data` into the call's own.

        The token needs the Voice scope. This has its own deadline, so it may outlast a tool's.
        """
        params: dict[str, Any] = {"role": "system", "message_text": text}
        if global_data:
            params["global_data"] = dict(global_data)
        command = {"command": "calling.ai_message", "id": call_id, "params": params}
        await self._send("POST", "/api/calling/calls", command, _COMMAND_SECONDS)

    async def send_text(
        self, *, to: str, from_: str, body: str, status_callback: str | None = None
    ) -> SentText:
        """Send a text from one of the project's numbers. The token needs the Messaging scope."""
        message = {"to": to, "from": from_, "body": body}
        if status_callback:
            message["status_callback"] = status_callback
        sent = _read(await self._send("POST", "/api/messaging/messages", message), SentText)
        if sent.status in ("failed", "undelivered"):
            cause = scrub(sent.error_message or "the text failed")
            raise SignalWireError(
                "refused", status=200, code=f"{sent.error_code or ''}", message=cause
            )
        return sent

    async def find_number(self, number: str) -> OwnedNumber | None:
        """Look up one of the project's numbers, in E.164. The token needs the Numbers scope."""
        alike = await self._list(
            _NUMBERS, ResourcePage[OwnedNumber], f"filter_number={quote(number)}"
        )
        # The filter matches any number that contains this one.
        return next((entry for entry in alike if entry.number == number), None)

    async def list_numbers(self) -> list[OwnedNumber]:
        """Return all of the project's numbers. The token needs the Numbers scope."""
        return await self._list(_NUMBERS, ResourcePage[OwnedNumber])

    async def numbers_in_campaigns(self) -> set[str]:
        """Return the numbers that an active 10DLC campaign lets send texts.

        The token needs the Messaging and Numbers scopes.
        """

        async def entries(*parts: str) -> list[RegistryEntry]:
            path = "/".join([_REGISTRY, *(quote(part, safe="") for part in parts)])
            return await self._list(path, ResourcePage[RegistryEntry])

        return {
            assignment.phone_number.number
            for brand in await entries("brands")
            for campaign in await entries("brands", brand.id, "campaigns")
            if campaign.state == "active"
            for assignment in await entries("campaigns", campaign.id, "numbers")
            if assignment.phone_number and assignment.state == "completed"
        }

    async def try_scope(self, scope: str) -> None:
        """Make a request that needs this scope of the token, and that changes nothing."""
        if scope != "Chat":
            await self._send("GET", f"{_LISTS_BY_SCOPE[scope]}?page_size=1", None, _NUMBERS_SECONDS)
            return
        try:
            await self._chat_method("chat_log", id=f"offhook-{uuid.uuid4()}")
        except SignalWireError as error:
            if error.code != NO_SUCH_CONVERSATION:
                raise

    async def start_chat(self, id: str, config_url: str) -> str:
        """Start a conversation with the agent at `config_url`, and return its greeting, if any.

        Chats are billed, and the token needs the Chat scope.
        """
        result = await self._chat_method("create_conversation", id=id, config_url=config_url)
        return result.initial_message or ""

    async def chat(self, id: str, message: str) -> str:
        """Run one whole turn of a conversation, tools included, and return the agent's answer."""
        return (await self._chat_method("chat", id=id, message=message)).response or ""

    async def end_chat(self, id: str) -> None:
        """End a conversation. SignalWire posts its report some seconds later."""
        await self._chat_method("end_conversation", id=id)

    async def route_calls(self, number_id: str, url: str) -> OwnedNumber:
        """Have a number's calls fetch their SWML from `url`, and return its new record."""
        change = {"call_handler": SWML_HANDLER, "call_relay_script_url": url}
        path = f"{_NUMBERS}/{quote(number_id, safe='')}"
        return _read(await self._send("PUT", path, change, _NUMBERS_SECONDS), OwnedNumber)

    async def url_for_texts(self, number: OwnedNumber) -> str | None:
        """Return the URL that a number's texts are posted to, if they go to one."""
        if not number.messaging_handler_resource_id:
            return None
        path = f"{_RESOURCES}/swml_webhooks/{quote(number.messaging_handler_resource_id, safe='')}"
        try:
            reply = await self._send("GET", path, None, _NUMBERS_SECONDS)
        except SignalWireError as error:
            if error.status != 404:
                raise
            return None  # The resource is of another kind.
        return _read(reply, SwmlWebhook).swml_webhook.primary_request_url

    async def route_texts(self, number: OwnedNumber, url: str) -> None:
        """Have a number's texts posted to `url`. Unlike calls, they need a resource for that."""
        name = f"Offhook texts to {number.number}"
        webhook = {"name": name, "used_for": "messaging", "primary_request_url": url}
        made = await self._send("POST", f"{_RESOURCES}/swml_webhooks", webhook, _NUMBERS_SECONDS)
        path = f"{_RESOURCES}/{quote(_read(made, SwmlWebhook).id, safe='')}/phone_routes"
        route = {"phone_route_id": number.id, "handler": "messaging"}
        await self._send("POST", path, route, _NUMBERS_SECONDS)

    async def _list(self, path: str, shape: type[ResourcePage[T]], query: str = "") -> list[T]:
        found: list[T] = []
        for _ in range(_MOST_PAGES):
            reply = await self._send("GET", f"{path}?{query}".rstrip("?"), None, _NUMBERS_SECONDS)
            page = _read(reply, shape)
            found += page.data
            if not page.links.next:
                break
            # Only the query is taken, so that the token goes to no other host.
            query = urlsplit(page.links.next).query
        return found

    async def _chat_method(self, method: str, **params: str) -> ChatResult:
        request = {"jsonrpc": "2.0", "id": str(uuid.uuid4()), "method": method, "params": params}
        reply = await self._send("POST", "/api/ai/chat", request, _CHAT_SECONDS)
        envelope = _read(reply, ChatEnvelope)
        if envelope.error:
            raise SignalWireError.from_chat(envelope.error.code, envelope.error.message)
        if envelope.result is None:
            raise SignalWireError("unreadable", uncertain=True, status=reply.status_code)
        return envelope.result

    async def _send(
        self, method: str, path: str, body: object, seconds: float | None = None
    ) -> "httpx.Response":
        try:
            reply = await self._http.send(
                method, self.space_url + path, headers=self._headers, json=body, timeout=seconds
            )
        except NoAnswer as error:
            raise SignalWireError.from_silence(error) from None
        if not reply.is_success:
            raise SignalWireError.from_reply(reply, safe=method == "GET")
        return reply


def _read(reply: "httpx.Response", record: type[T]) -> T:
    try:
        return msgspec.json.decode(reply.content, type=record)
    except ValueError:
        wrote = reply.request.method != "GET"
        raise SignalWireError("unreadable", uncertain=wrote, status=reply.status_code) from None
