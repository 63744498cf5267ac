"""This module reads the bodies that the platform posts. It decodes only the fields in use."""

import gc
import json
import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec.structs import astuple

from offhook.protocol.large_bodies import decode_in_pieces

T = TypeVar("T")

DEEPEST = 100

_NULL = msgspec.Raw(b"null")

# A string is matched too, so that nothing inside one is taken for C's spelling of a number.
_STRING_OR_NOT_A_NUMBER = re.compile(
    r'("(?:[^"\\]|\\.)*+"?)|[-+]?\b(?:nan|inf(?:inity)?)\b', re.IGNORECASE | re.DOTALL
)

_decoder_for: Callable[[type], "msgspec.json.Decoder[Any]"] = cache(msgspec.json.Decoder)

Identifier = Annotated[str, msgspec.Meta(max_length=256)]


class MalformedRequest(ValueError):
    """The body is not JSON of the expected shape."""

    status = 400


class BadArguments(ValueError):
    """This means that the model's arguments cannot be used.

    The message is written for the model.
    """


class CallDetails(msgspec.Struct, frozen=True, gc=False):
    """This is a request's `call` object, which says which call it is about, and between whom."""

    call_id: Identifier | None = None
    direction: str | None = None
    from_: str | None = msgspec.field(default=None, name="from")
    to: str | None = None
    from_number: str | None = None
    to_number: str | None = None


class Parties(msgspec.Struct, frozen=True, gc=False):
    """These are the numbers or SIP addresses on a call, each empty if it is unknown."""

    caller: str = ""
    dialled: str = ""
    outbound: bool = False

    @property
    def own_line(self) -> str:
        """This is the business's end of the call."""
        return self.caller if self.outbound else self.dialled

    @property
    def other_party(self) -> str:
        """This is the customer's end of the call."""
        return self.dialled if self.outbound else self.caller

    @classmethod
    def of(cls, call: CallDetails) -> "Parties":
        return cls(
            (call.from_number or call.from_ or "")[:256],
            (call.to_number or call.to or "")[:256],
            call.direction == "outbound",
        )


class FetchRequest(msgspec.Struct, frozen=True):
    """This is a request for the SWML document."""

    call: CallDetails | None = None
    call_id: Identifier | None = None
    conversation_id: Identifier | None = None
    message: Any = None

    @property
    def is_message(self) -> bool:
        """Say whether this is an incoming text, which a voice document cannot answer."""
        return self.call is None and isinstance(self.message, dict)

    @property
    def named_call(self) -> str | None:
        return (self.call and self.call.call_id) or self.call_id or self.conversation_id


class _CallData(msgspec.Struct):
    """These are the values that the platform keeps for a call, and for the function."""

    global_data: dict[str, Any] | None
    meta_data: dict[str, Any] | None


class SwaigRequest(msgspec.Struct, frozen=True):
    """This is a function call, a hook, or a `get_signature` request."""

    function: Identifier | None = None
    action: str | None = None
    functions: list[str] | None = None
    argument: Any = None
    arguments: Any = None
    call_id: Identifier | None = None
    conversation_id: Identifier | None = None
    caller_id_name: str | None = None
    caller_id_num: str | None = None
    global_data: msgspec.Raw = _NULL
    meta_data: msgspec.Raw = _NULL

    def read_data(self) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
        """Decode `global_data` and `meta_data`, which can be large and which few tools need."""
        both = b'{"global_data":%b,"meta_data":%b}' % (self.global_data, self.meta_data)
        data = decode(both, _CallData)
        return data.global_data, data.meta_data

    @property
    def given(self) -> object:
        """Return the model's arguments for `read_arguments`: an object, or text that holds one."""
        argument = self.arguments if self.argument is None else self.argument
        if not isinstance(argument, dict) or not ("parsed" in argument or "raw" in argument):
            return argument
        parsed, raw = argument.get("parsed"), argument.get("raw")
        first = parsed[0] if isinstance(parsed, list) and parsed else parsed
        if first and isinstance(first, dict):
            return first
        # An empty `parsed` says nothing: the text may have been cut off before it closed.
        if first == {} and isinstance(raw, str) and raw.count("{") == raw.count("{}") == 1:
            return first
        return raw or first or None


def read_arguments(given: object) -> dict[str, Any]:
    """Return the arguments as an object. No text at all means no arguments."""
    if isinstance(given, str):
        try:
            given = msgspec.json.decode(given) if given.strip() else None
            _refuse_deep([given])
        except (ValueError, RecursionError):
            raise BadArguments("the arguments are cut off or are not valid JSON") from None
    if given is None:
        return {}
    if not isinstance(given, dict):
        raise BadArguments("the arguments must be a JSON object")
    return given


def decode(body: bytes, shape: type[T]) -> T:
    """Decode a request body, or raise `MalformedRequest` with the cause."""
    return _checked(body, _decoder_for(shape).decode)  # type: ignore[no-any-return]


def decode_report(body: bytes) -> dict[str, Any]:
    """Do the same for a report, which may be megabytes long and has no fixed shape."""
    report = _checked(body, decode_in_pieces)
    if not isinstance(report, dict):
        raise MalformedRequest("The JSON body is malformed: it is not an object.")
    return report


def _checked(body: bytes, decoder: Callable[[bytes], Any]) -> Any:
    try:
        try:
            decoded = decoder(body)
        except ValueError:
            decoded = decoder(_mend(body))
        _refuse_deep(astuple(decoded) if isinstance(decoded, msgspec.Struct) else [decoded])
    except RecursionError:
        raise MalformedRequest(f"The JSON body is nested over {DEEPEST} levels deep.") from None
    except ValueError as error:
        raise MalformedRequest(f"The JSON body is malformed: {error}") from None
    return decoded


def _mend(body: bytes) -> bytes:
    """Replace the broken characters that names can hold, and make null of what is no number."""
    text = body.decode("utf-8-sig", "replace")
    text = _STRING_OR_NOT_A_NUMBER.sub(lambda found: found[1] or "null", text)
    data = json.loads(text, strict=False, parse_float=_finite)
    return json.dumps(data, ensure_ascii=False).encode(errors="replace")


def _finite(number: str) -> float | None:
    value = float(number)
    return value if math.isfinite(value) else None


def _refuse_deep(level: Sequence[object]) -> None:
    """Refuse deep data here, so that it cannot overflow the stack of whatever walks it later."""
    for _ in range(DEEPEST):
        level = gc.get_referents(*level)  # The items of all these lists and objects, at C speed.
        if not level:
            return
    raise RecursionError
