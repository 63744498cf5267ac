"""This module describes the ways in which a request to SignalWire fails."""

from typing import TYPE_CHECKING, Self

import msgspec

from offhook.errors import ToolError
from offhook.outbound.failures import FailureKind, NoAnswer, ServiceError, refusal_of
from offhook.telemetry.redaction import scrub

if TYPE_CHECKING:
    import httpx

_LONGEST_MESSAGE = 500
# These come with 422, which would otherwise mean that the request itself is wrong.
_KINDS: dict[str, FailureKind] = {
    "insufficient_balance": "quota",
    "max_queued_calls_exceeded": "rate_limit",
    "max_queued_messages_exceeded": "rate_limit",
}
NO_SUCH_CONVERSATION = "-32001"
DOCUMENT_NOT_FETCHED = "-32002"
_CHAT_KINDS: dict[int, FailureKind] = dict.fromkeys((-32005, -32006, -32007), "rate_limit")
_PASSING: tuple[FailureKind, ...] = ("unreachable", "timeout", "broken", "outage", "rate_limit")


class _ErrorItem(msgspec.Struct):
    """This is one of the faults that a 422 lists."""

    code: str | int | None = None
    message: str | None = None
    detail: str | None = None


class _ErrorBody(msgspec.Struct):
    """This is the body of a refusal, in any of SignalWire's shapes."""

    error: str | None = None
    message: str | None = None
    errors: list[_ErrorItem] = []


class SignalWireError(ToolError):
    """This means that a request to SignalWire failed.

    As text, it is a sentence that is fit for the model.

    `uncertain` says that the request may have taken effect all the same. `status` is the HTTP
    status, or None if no answer came. `code` and `message` are SignalWire's own, or empty.
    """

    def __init__(
        self,
        kind: FailureKind,
        *,
        uncertain: bool = False,
        status: int | None = None,
        code: str = "",
        message: str = "",
    ) -> None:
        super().__init__(str(ServiceError(kind)), uncertain=uncertain)
        self.kind = kind
        self.status = status
        self.code = code
        self.message = message

    @property
    def can_retry(self) -> bool:
        """This says that the request certainly had no effect, and may succeed later as it is."""
        return self.kind in _PASSING and not self.uncertain

    @property
    def cause(self) -> str:
        """This says what went wrong, in words for the operator."""
        if self.status is None or self.kind == "unreadable":
            return str(self)
        answered = (
            "SignalWire refused" if self.status == 200 else f"SignalWire answered {self.status}"
        )
        said = f"{answered}: {self.message}" if self.message else answered
        return f"{said} ({self.code})" if self.code else said

    @classmethod
    def from_chat(cls, code: int, message: str) -> Self:
        """Describe a JSON-RPC error of the chat API, which comes with status 200."""
        kind = _CHAT_KINDS.get(code, "outage")
        return cls(kind, status=200, code=str(code), message=scrub(message)[:_LONGEST_MESSAGE])

    @classmethod
    def from_silence(cls, error: NoAnswer) -> Self:
        """Describe a request that got no answer."""
        return cls(error.fault, uncertain=error.uncertain)

    @classmethod
    def from_reply(cls, reply: "httpx.Response", *, safe: bool) -> Self:
        """Describe an answer that is no success. A `safe` request changes nothing."""
        try:
            body = msgspec.json.decode(reply.content, type=_ErrorBody)
        except ValueError:  # A proxy's page, or plain text.
            body = _ErrorBody()
        code = next((str(item.code) for item in body.errors if item.code), "")
        said = " ".join(item.message or item.detail or "" for item in body.errors).strip()
        return cls(
            _KINDS.get(code) or refusal_of(reply.status_code),
            uncertain=reply.is_server_error and not safe,
            status=reply.status_code,
            code=code,
            message=scrub(said or body.error or body.message or reply.reason_phrase)[
                :_LONGEST_MESSAGE
            ],
        )
