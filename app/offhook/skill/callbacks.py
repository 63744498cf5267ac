"""This module makes the signed URLs that the platform posts to later, and marks their handlers."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

F = TypeVar("F", bound=Callable[..., Any])

CALLBACK_MARK = "__offhook_callback__"
CALLBACK_PATH = "/callback"
CALLBACK_SECONDS = 7 * 86_400

_SIGNATURE_BYTES = 16


@dataclass(frozen=True)
class Callback:
    """This is one POST to a URL that `call.callback_url` made."""

    data: dict[str, Any]
    """This is the JSON that was posted."""
    call_id: str
    caller: str
    dialled: str
    outbound: bool
    person: str | None
    """This is the outside party's number or address, or None if it is withheld."""
    context: dict[str, Any] = field(default_factory=dict)
    """This is what the tool gave to `call.callback_url`."""
    id: str = ""
    """The same body, posted to the same URL again, has the same id."""


def callback(method: F) -> F:
    """Mark a skill's method to get a `Callback`. It is run and retried as a job is."""
    setattr(method, CALLBACK_MARK, True)
    return method


class CallbackTicket(msgspec.Struct, frozen=True, array_like=True):
    """This is what a callback's URL carries, so that nothing has to be stored for it."""

    skill: str
    method: str
    expires_at: int
    call_id: str
    caller: str
    dialled: str
    outbound: bool
    context: dict[str, Any]


@dataclass(frozen=True)
class CallbackSigner:
    """This turns tickets into the URLs of one agent, and checks those that come back."""

    key: bytes = field(repr=False)
    agent: str
    address: str = ""
    """This is the agent's public URL. A signer that only checks needs none."""

    def url(self, ticket: CallbackTicket) -> str:
        content = msgspec.msgpack.encode(ticket)
        token = urlsafe_b64encode(self._signature(content) + content).rstrip(b"=").decode()
        return f"{self.address}{CALLBACK_PATH}?ticket={token}"

    def read(self, token: str, now: float) -> CallbackTicket | None:
        """Return the ticket, or None if it has expired or was not made by this signer."""
        try:
            signed = urlsafe_b64decode(token + "==")
        except ValueError:
            return None
        signature, content = signed[:_SIGNATURE_BYTES], signed[_SIGNATURE_BYTES:]
        if not hmac.compare_digest(signature, self._signature(content)):
            return None
        ticket = msgspec.msgpack.decode(content, type=CallbackTicket)
        return ticket if now <= ticket.expires_at else None

    def _signature(self, content: bytes) -> bytes:
        return hmac.digest(self.key, f"{self.agent}\n".encode() + content, "sha256")[
            :_SIGNATURE_BYTES
        ]


REHEARSAL_SIGNER = CallbackSigner(b"", "", "https://offhook.invalid")
"""This signs where no server runs. No server accepts its URLs."""

request_signer: ContextVar[Callable[[], CallbackSigner] | None] = ContextVar(
    "request_signer", default=None
)
"""While a server runs a tool, this gives the signer for the address that the request came to."""
