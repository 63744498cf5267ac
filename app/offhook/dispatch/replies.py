"""This module finishes every reply: it masks secrets, cuts long text and defuses expansions."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from offhook.dispatch.receipts import RECEIPT_PREFIX, is_receipt
from offhook.protocol.expansion import defuse
from offhook.protocol.result import SwaigFunctionResult
from offhook.skill.outcome import Outcome, Status
from offhook.skill.tool import LONGEST_RESPONSE
from offhook.telemetry.redaction import encodable, redact

APOLOGY = "Sorry, something went wrong on our side, so that could not be done."
TOO_SLOW = "That took too long and was stopped. Apologise, and offer to try again."
NO_STORE = "That cannot be done right now because of a problem on our side. Try again shortly."
UNKNOWN = (
    "It is not known whether this went through. Do not try it again."
    " Tell the caller that it needs checking by a member of staff."
)
INTERRUPTED = (
    "This was interrupted, and it is not known whether it went through. Call this tool again with"
    " the same arguments to finish it. It will not be done twice."
)

_MARGIN = 64 * 1024

# Inside these actions, the platform needs addresses as they are, to dial, fetch or log in with.
_FOR_THE_PLATFORM = {"SWML", "playback_bg", "transfer"}
_ADDRESSES = {
    "to",
    "to_uri",
    "dest",
    "uri",
    "file",
    "username",
    "password",
    "payment_connector_url",
}


def saying(status: Status, text: str) -> Outcome:
    return Outcome(status, {"response": _text(text, LONGEST_RESPONSE)})


def reply_for(result: object, limit: int) -> dict[str, Any]:
    """Turn whatever a handler returned into the body that is sent."""
    if isinstance(result, str):
        return {"response": _text(result, limit) or "Done."}
    if not isinstance(result, SwaigFunctionResult):
        encoded = b"" if result is None else msgspec.json.encode(result, enc_hook=_as_data)
        return reply_for(encoded.decode(), limit)
    reply = result.to_dict()
    if isinstance(response := reply["response"], dict):
        reply["response"] = {part: _text(text, limit) for part, text in response.items()}
    else:
        reply |= reply_for(response, limit)
    if result.actions:
        reply["action"] = _clean(result.actions, for_platform=False, is_address=False)
    return reply


def _text(text: str, limit: int | None, *, keep_secrets: bool = False) -> str:
    unread = 0
    if limit and len(text) > limit + 2 * _MARGIN:
        text, unread = _masked_start(text, limit)
    elif not keep_secrets:
        text = redact(text)
    if limit and len(text) > limit:
        text = f"{text[:limit]}... [cut to {limit} of {len(text) + unread} characters]"
    text = str.__str__(defuse(text))
    return text if text.isascii() else encodable(text)


def _masked_start(text: str, limit: int) -> tuple[str, int]:
    """Mask a huge text well past the limit, and count the characters after that."""
    end = limit + 2 * _MARGIN
    start = redact(text[:end])
    # A secret that `end` cut in two is not masked, so it must stay far beyond the limit.
    return (start, len(text) - end) if len(start) > limit + _MARGIN else (redact(text), 0)


def _clean(value: Any, *, for_platform: bool, is_address: bool) -> Any:
    if isinstance(value, str):
        return _text(value, None, keep_secrets=is_address)
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {
            _key(str(key)): _clean(
                item,
                for_platform=for_platform or key in _FOR_THE_PLATFORM,
                is_address=for_platform and key in _ADDRESSES,
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_clean(item, for_platform=for_platform, is_address=False) for item in value]
    plain = msgspec.json.decode(msgspec.json.encode(value, enc_hook=_as_data))
    return _clean(plain, for_platform=for_platform, is_address=is_address)


def _key(key: str) -> str:
    """Mask one key of a reply.

    A password such as "offhook" or "password" must not garble a receipt or a SIP login.
    """
    return _text(key, None, keep_secrets=key in _ADDRESSES or key.startswith(RECEIPT_PREFIX))


def _as_data(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def action_names(actions: Iterable[Mapping[str, Any]]) -> list[str]:
    """Name each action other than a receipt. A script is named after its last real verb."""
    names = []
    for action in actions:
        match action:
            case {"SWML": {"sections": {"main": [*verbs]}}} if verbs:
                named = [str(next(iter(v), "") if isinstance(v, Mapping) else v) for v in verbs]
                names.append(next((name for name in reversed(named) if name != "set"), "set"))
            case _ if not is_receipt(action):
                names.append(next(iter(action), ""))
    return names
