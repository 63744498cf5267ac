"""This module holds the records that SignalWire's REST API answers with."""

import re
from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")

SWML_HANDLER = "relay_script"


class SentText(msgspec.Struct, frozen=True):
    """This is a text that SignalWire has accepted. Only a callback says whether it arrived."""

    id: str
    status: str = "queued"
    error_code: str | int | None = None
    error_message: str | None = None


class OwnedNumber(msgspec.Struct, frozen=True):
    """This is one of the project's phone numbers, with where its calls and texts go."""

    id: str
    number: str
    name: str | None = None
    number_type: str | None = None
    call_handler: str | None = None
    call_relay_script_url: str | None = None
    call_request_url: str | None = None
    call_relay_topic: str | None = None
    calling_handler_resource_id: str | None = None
    capabilities: list[str] = []
    message_handler: str | None = None
    message_request_url: str | None = None
    messaging_handler_resource_id: str | None = None

    @property
    def destination(self) -> str:
        """This says where its calls go, without a key that another service's URL may hold."""
        if not self.call_handler:
            return "nothing"
        targets = {
            SWML_HANDLER: self.call_relay_script_url,
            "laml_webhooks": self.call_request_url,
            "relay_topic": self.call_relay_topic,
        }
        target = targets.get(self.call_handler) or self.calling_handler_resource_id or ""
        return f"{masked(target)} ({self.call_handler})".lstrip()


class WebhookAddress(msgspec.Struct, frozen=True):
    """This is the part of a webhook resource that says where it fetches its SWML."""

    primary_request_url: str = ""


class SwmlWebhook(msgspec.Struct, frozen=True):
    """This is a resource that a number's texts can be routed to."""

    id: str
    swml_webhook: WebhookAddress = WebhookAddress()


class PageLinks(msgspec.Struct, frozen=True):
    """This holds the address of a list's next page, if it has one."""

    next: str | None = None


class ResourcePage(msgspec.Struct, Generic[T], frozen=True):
    """This is one page of a list of the project's records."""

    data: list[T]
    links: PageLinks = PageLinks()


class RegisteredPhone(msgspec.Struct, frozen=True):
    """This is the phone number that an assignment to a campaign is about."""

    number: str = ""


class RegistryEntry(msgspec.Struct, frozen=True):
    """This is a 10DLC brand, a campaign of a brand, or a number's assignment to a campaign."""

    id: str
    state: str | None = None
    phone_number: RegisteredPhone | None = None


class ChatResult(msgspec.Struct, frozen=True):
    """This is what the agent said at the start of a chat, or in answer to a message."""

    initial_message: str | None = None
    response: str | None = None


class ChatFailure(msgspec.Struct, frozen=True):
    """This says why a method of the chat API failed."""

    code: int
    message: str = ""


class ChatEnvelope(msgspec.Struct, frozen=True):
    """This is a JSON-RPC reply, which holds either a result or an error."""

    result: ChatResult | None = None
    error: ChatFailure | None = None


def masked(url: str) -> str:
    """Return the URL without its login, which may hold an unescaped / or @, or its query."""
    address, mark, query = url.partition("?")
    if "@" in query:  # The ? may be in a password or the @ in a query, so any part may be secret.
        return re.sub(r"^(\w+://)?.*", r"\1...", address, count=1, flags=re.DOTALL)
    return re.sub(r"^(\w+://)?.*@", r"\1", address, flags=re.DOTALL) + (mark and "?...")
