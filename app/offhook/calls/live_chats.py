"""This module keeps what the server sees of a conversation through SignalWire's chat API.

`offhook chat --live` and `offhook doctor --live` ask the server for a live chat, and have the
platform hold it. Any replica may get its requests, so what they show is kept in the store.
"""

from collections.abc import Callable
from time import time
from typing import Literal

import msgspec

from offhook.protocol.requests import Identifier, Parties
from offhook.store import skill_data
from offhook.store.database import CallKey
from offhook.store.drivers import Connection
from offhook.store.record_types import RecordedToolCall

LIVE_CHAT_PATH = "/live_chat"
CONTROL_PATH = f"{LIVE_CHAT_PATH}/control"
ID_PREFIX = "live-chat-"
CHECK_TOOL = "offhook_check"
"""The doctor's chat has this extra tool, which shows whether global data is echoed."""

_OWNER = "offhook.live_chats"
_IDLE_SECONDS = 3_600  # The platform ends an idle conversation after as long.

RequestPurpose = Literal["fetch", "tool call", "report"]
LoginState = Literal["accepted", "missing", "wrong", "for another call"]
SignatureState = Literal["valid", "missing", "wrong", "unchecked"]


class ObservedRequest(msgspec.Struct, frozen=True):
    """This is how one of the platform's requests arrived, and the status that it was given."""

    purpose: RequestPurpose
    login: LoginState
    signature: SignatureState
    status: int


class ChatObservations(msgspec.Struct):
    """This is what a live chat has shown of the platform so far."""

    requests: set[ObservedRequest] = set()
    is_echoed: bool | None = None
    """This is None until the check tool has been called for the second time."""


class StoredLiveChat(msgspec.Struct):
    """This is a live chat that is under way. Its ticket opens its document, and nothing else."""

    ticket_digest: str
    parties: Parties
    has_check_tool: bool
    observed: ChatObservations = msgspec.field(default_factory=ChatObservations)


class ChatControl(msgspec.Struct, frozen=True):
    """This is what a command asks of the server. Only `start` needs no `id`."""

    action: Literal["start", "read", "end"]
    id: Identifier = ""
    caller: Identifier = ""
    has_check_tool: bool = False


class ChatTicket(msgspec.Struct, frozen=True):
    """This is the answer to `start`."""

    id: str
    ticket: str


class ChatProgress(msgspec.Struct, frozen=True):
    """This is the answer to `read` and `end`."""

    observed: ChatObservations
    tool_calls: list[RecordedToolCall]
    is_reported: bool


def read_chat(sql: Connection, call: CallKey) -> StoredLiveChat | None:
    return skill_data.load(sql, _owner(call), call.call_id, time(), StoredLiveChat)


def save_chat(sql: Connection, call: CallKey, chat: StoredLiveChat) -> None:
    skill_data.save(sql, _owner(call), call.call_id, chat, time() + _IDLE_SECONDS)


def observe(sql: Connection, call: CallKey, change: Callable[[ChatObservations], object]) -> None:
    """Add to what is known of a chat, unless it has ended."""
    skill_data.lock(sql, _owner(call))
    if chat := read_chat(sql, call):
        change(chat.observed)
        save_chat(sql, call, chat)


def delete_chat(sql: Connection, call: CallKey) -> None:
    skill_data.lock(sql, _owner(call))
    skill_data.delete(sql, _owner(call), call.call_id)


def _owner(call: CallKey) -> skill_data.Owner:
    return skill_data.Owner(call.agent, _OWNER)
