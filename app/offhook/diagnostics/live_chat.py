"""This module holds a conversation with a deployed agent, through SignalWire's chat API."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import TypeVar

import msgspec

from offhook.calls.live_chats import (
    CONTROL_PATH,
    LIVE_CHAT_PATH,
    ChatControl,
    ChatProgress,
    ChatTicket,
)
from offhook.config.environment import Settings
from offhook.diagnostics import deployment
from offhook.diagnostics.account import LEAVE_TRIAL, is_unverified, require_credentials
from offhook.diagnostics.deployment_client import DeploymentClient
from offhook.diagnostics.findings import SetupError
from offhook.outbound.client import HttpClient
from offhook.protocol.credentials import Keys, with_login
from offhook.signalwire.client import SignalWireClient
from offhook.signalwire.errors import DOCUMENT_NOT_FETCHED, NO_SUCH_CONVERSATION, SignalWireError
from offhook.store.record_types import RecordedToolCall
from offhook.telemetry.secrets import keep_secret

T = TypeVar("T")

REPORT_SECONDS = 45
"""The report is waited for this long. The documentation says that it takes seconds."""

_POLL_SECONDS = 0.5


class ChatApiError(SetupError):
    """This means that a method of the chat API failed.

    After one that `is_passing`, the conversation can go on.
    """

    def __init__(self, error: SignalWireError) -> None:
        super().__init__(error.cause, _fix_for(error))
        self.code = error.code
        self.is_passing = error.status != 401 and error.code != NO_SUCH_CONVERSATION


def public_address(config: Path, agent: str | None, settings: Settings) -> str:
    """Return the agent's address, provided that the platform can be asked to reach it."""
    require_credentials(settings.account)
    base = deployment.public_url(settings)
    if deployment.is_local(base) and not deployment.is_local(settings.account.space_url):
        raise deployment.out_of_reach(base)
    return base + deployment.path_of_agent(config, agent)


class LiveChat:
    """This is one conversation. The platform fetches the document, calls tools and reports."""

    def __init__(
        self, server: DeploymentClient, platform: SignalWireClient, address: str, keys: Keys
    ) -> None:
        self.id = ""
        self._ticket = ""
        self._server = server
        self._platform = platform
        self._address = address.rstrip("/")
        self._login = keys.user, keys.password
        self._is_running = False
        self._seen: list[RecordedToolCall] = []

    @classmethod
    @asynccontextmanager
    async def open(
        cls, address: str, settings: Settings, caller: str, *, has_check_tool: bool = False
    ) -> AsyncIterator["LiveChat"]:
        """Have the server make ready for a chat. Nothing is billed until `begin`."""
        keys = await deployment.operator_keys(settings)
        async with AsyncExitStack() as exits:
            server = await exits.enter_async_context(DeploymentClient.open(settings))
            http = HttpClient()
            exits.push_async_callback(http.close)
            await server.fetch_document(address, keys)  # Only an Offhook is shown the password.
            chat = cls(server, settings.account.client(http), address, keys)
            started = await chat._ask(ChatControl("start", "", caller, has_check_tool), ChatTicket)
            chat.id, chat._ticket = started.id, started.ticket
            keep_secret(started.ticket)
            exits.push_async_callback(chat._close)
            yield chat

    async def begin(self) -> str:
        """Start the conversation, and return the agent's greeting if it speaks first."""
        url = f"{self._address}{LIVE_CHAT_PATH}?id={self.id}"
        try:
            return await self._begin_at(with_login(url, f"chat:{self._ticket}"))
        except ChatApiError as error:
            if error.code != DOCUMENT_NOT_FETCHED:
                raise
        # The service may drop a login. A query comes second, because proxies put it in their logs.
        return await self._begin_at(f"{url}&ticket={self._ticket}")

    async def say(self, message: str) -> str:
        with _explained():
            return await self._platform.chat(self.id, message)

    async def hang_up(self) -> None:
        """End the conversation, if it has begun, so that the platform sends its report."""
        if self._is_running:
            self._is_running = False
            with _explained():
                await self._platform.end_chat(self.id)

    async def progress(self) -> ChatProgress:
        """Return what the server has seen of this chat so far."""
        return await self._ask(ChatControl("read", self.id), ChatProgress)

    def unseen(self, tool_calls: list[RecordedToolCall]) -> list[RecordedToolCall]:
        """Return those of the chat's tool calls that were not there the last time."""
        new = [done for done in tool_calls if done not in self._seen]
        self._seen = tool_calls
        return new

    async def wait_for_report(self) -> ChatProgress:
        """Return once the report is stored, has been refused for good, or is overdue."""
        give_up = monotonic() + REPORT_SECONDS
        while True:
            progress = await self.progress()
            # A request with no login may only be asking for the challenge.
            is_answered = any(
                seen.purpose == "report"
                and seen.login != "missing"
                and (progress.is_reported or 400 <= seen.status < 500)
                for seen in progress.observed.requests
            )
            if is_answered or monotonic() > give_up:
                return progress
            await asyncio.sleep(_POLL_SECONDS)

    async def _begin_at(self, config_url: str) -> str:
        with _explained():
            try:
                self._is_running = True
                return await self._platform.start_chat(self.id, config_url)
            except SignalWireError as error:
                self._is_running = error.uncertain
                raise

    async def _close(self) -> None:
        """End the chat at both ends. Each forgets an idle one within an hour, so this may fail."""
        with suppress(SetupError):
            await self.hang_up()
        with suppress(SetupError):
            await self._ask(ChatControl("end", self.id), ChatProgress)

    async def _ask(self, control: ChatControl, shape: type[T]) -> T:
        reply = await self._server.post(self._address + CONTROL_PATH, control, self._login)
        if reply.status == 404:
            fix = (
                f"Upgrade the server, and have its proxy pass on every path under {LIVE_CHAT_PATH}."
            )
            raise SetupError(f"{reply.url} is not found.", fix)
        try:
            return msgspec.json.decode(reply.body, type=shape)
        except ValueError:
            raise reply.fault() from None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except SignalWireError as error:
        raise ChatApiError(error) from None


def _fix_for(error: SignalWireError) -> str:
    if is_unverified(error):
        return f"Verify the account, and take it out of trial mode. {LEAVE_TRIAL}"
    if error.status in (401, 403):
        return (
            "Give the API token the Chat scope. If it has it, check SIGNALWIRE_PROJECT_ID and "
            "SIGNALWIRE_API_TOKEN, and that the account is verified."
        )
    if error.code == DOCUMENT_NOT_FETCHED:
        return (
            "Make sure that the public URL can be reached from the internet, and that no firewall "
            "or bot filter stops SignalWire."
        )
    if error.code == NO_SUCH_CONVERSATION:
        return "The conversation has ended. Start another."
    if error.uncertain:
        return "Tools may have run all the same. See the call's record before you try again."
    if error.status in (None, 404):
        return "Check SIGNALWIRE_SPACE and the network."
    return "Wait a moment, and try again."
