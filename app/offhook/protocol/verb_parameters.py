"""This module lists the parameters of each SWML verb, with their types.

The checks of the YAML, the keywords of a reply's methods and docs/actions.md all come from here.
"""

import re
from typing import Annotated, Any, Literal, TypedDict

from pydantic import AfterValidator, BeforeValidator, Field

from offhook.protocol.model import OneOrMore


def _with_cents(amount: Any) -> Any:
    """Write an amount with its cents, since YAML reads `12.50` as the number 12.5."""
    return f"{amount:.2f}" if type(amount) is float and round(amount, 2) == amount else amount


def _decimal(amount: str) -> str:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", amount):
        raise ValueError("should be an amount such as 12.50, with no sign or symbol")
    return amount


Amount = Annotated[str, BeforeValidator(_with_cents), AfterValidator(_decimal)]
AudioFormat = Literal["wav", "mp3", "mp4"]
Direction = Literal["both", "speak", "listen"]
HttpMethod = Literal["GET", "POST"]
CallbackStyle = Literal["cxml", "laml", "relay"]
Branches = dict[str, Any] | list[Any]
"""This is the body of a `switch` or of a `cond`."""


class LegOptions(TypedDict, total=False):
    """These say how one destination of a `connect` is rung."""

    timeout: int
    from_name: str
    confirm: str | list[Any]
    confirm_timeout: int
    username: str
    password: str
    encryption: Literal["mandatory", "optional", "forbidden"]
    call_state_url: str
    call_state_events: OneOrMore[Literal["created", "ringing", "answered", "ended"]]


class ConnectOptions(LegOptions, total=False):
    """These are the options of `connect`. The last five apply when it dials a stream."""

    answer_on_bridge: bool
    max_duration: int
    ringback: list[str] | dict[str, Any]
    headers: list[dict[str, Any]]
    codecs: str
    session_timeout: int
    webrtc_media: bool
    transfer_after_bridge: str
    result: Branches
    status_url: str
    status_url_method: HttpMethod
    name: str
    codec: str
    realtime: bool
    authorization_bearer_token: str
    custom_parameters: dict[str, Any]


class SpeechOptions(TypedDict, total=False):
    """These are the options that `play` and `prompt` share."""

    volume: float
    say_voice: str
    say_language: str
    say_gender: str
    status_url: str


class PlayOptions(SpeechOptions, total=False):
    """These are the options of `play`."""

    auto_answer: bool
    loop: int


class RecordOptions(TypedDict, total=False):
    """These are the options that `record` and `record_call` share."""

    format: AudioFormat
    stereo: bool
    direction: Direction
    beep: bool
    terminators: str
    input_sensitivity: float
    initial_timeout: float
    end_silence_timeout: float
    max_length: float
    status_url: str


class SendSmsOptions(TypedDict, total=False):
    """These are the options of `send_sms`."""

    region: str
    status_callback: str


class SipReferOptions(TypedDict, total=False):
    """These are the options of `sip_refer`."""

    username: str
    password: str
    status_url: str


class ConferenceOptions(TypedDict, total=False):
    """These are the options of `join_conference`."""

    muted: bool
    beep: bool | Literal["onEnter", "onExit"]
    start_on_enter: bool
    end_on_exit: bool
    wait_url: str
    max_participants: int
    record: Literal["do-not-record", "record-from-start"]
    region: str
    trim: Literal["trim-silence", "do-not-trim"]
    coach: str
    stream: dict[str, Any]
    result: Branches
    status_callback: str
    status_callback_event: str
    status_callback_event_type: CallbackStyle
    status_callback_method: HttpMethod
    recording_status_callback: str
    recording_status_callback_event: str
    recording_status_callback_event_type: CallbackStyle
    recording_status_callback_method: HttpMethod


class TapOptions(TypedDict, total=False):
    """These are the options of `tap`."""

    control_id: str
    direction: Direction
    codec: Literal["PCMU", "PCMA"]
    rtp_ptime: int
    status_url: str


class PayOptions(TypedDict, total=False):
    """These are the options of `pay`."""

    charge_amount: Amount
    currency: str
    description: str
    max_attempts: int
    timeout: int
    security_code: bool
    postal_code: Annotated[bool | str, Field(union_mode="left_to_right")]
    min_postal_code_length: int
    token_type: Literal["one-time", "reusable"]
    valid_card_types: str
    language: str
    voice: str
    prompts: list[dict[str, Any]]
    parameters: list[dict[str, Any]]
    input: Literal["dtmf"]
    payment_method: Literal["credit-card"]
    status_url: str


def _texts(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), str)


def _numbers(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), float)


_Mapping = dict[str, Any]

LEG = _texts("to from") | LegOptions.__annotations__
CONDITION = {"when": str, "then": list[Any], "else": list[Any]}

PARAMETERS: dict[str, dict[str, Any]] = {
    "answer": {"max_duration": int, **_texts("codecs username password")},
    "connect": {
        **_texts("to from"),
        **dict.fromkeys(("serial", "parallel"), list[_Mapping]),
        "serial_parallel": list[list[_Mapping]],
        **ConnectOptions.__annotations__,
    },
    "denoise": {},
    "detect_machine": {
        **_texts("detectors status_url"),
        **_numbers("timeout initial_timeout end_silence_timeout"),
        **_numbers("machine_ready_timeout machine_voice_threshold"),
        "machine_words_threshold": int,
        "detect_message_end": bool,
        "tone": Literal["CED", "CNG"],
        "wait": bool,
    },
    "enter_queue": {
        **_texts("queue_name transfer_after_bridge status_url wait_url"),
        "wait_time": int,
    },
    "execute": {
        "dest": str,
        "params": _Mapping,
        "meta": _Mapping,
        "on_return": list[Any],
        "result": Branches,
    },
    "goto": {"label": str, "when": str, "max": int},
    "hangup": {"reason": Literal["hangup", "busy", "decline"]},
    "join_conference": {"name": str, **ConferenceOptions.__annotations__},
    "join_room": {"name": str},
    "live_transcribe": {"action": Any},
    "live_translate": {"action": Any},
    "pay": {"payment_connector_url": str, **PayOptions.__annotations__},
    "play": {"url": str, "urls": OneOrMore[str], **PlayOptions.__annotations__},
    "prompt": {
        "play": str | list[str],
        "max_digits": int,
        **_texts("terminators speech_language speech_engine"),
        **_numbers("digit_timeout initial_timeout speech_timeout speech_end_timeout"),
        "speech_hints": OneOrMore[str],
        **SpeechOptions.__annotations__,
    },
    "receive_fax": {"status_url": str},
    "record": RecordOptions.__annotations__,
    "record_call": {"control_id": str, **RecordOptions.__annotations__},
    "request": {
        "url": str,
        "method": Literal["GET", "POST", "PUT", "DELETE"],
        "headers": _Mapping,
        "body": str | _Mapping,
        **_numbers("timeout connect_timeout"),
        "save_variables": bool,
    },
    "send_digits": {"digits": str},
    "send_fax": _texts("document header_info identity status_url"),
    "send_sms": {
        **_texts("to_number from_number body"),
        **dict.fromkeys(("media", "tags"), OneOrMore[str]),
        **SendSmsOptions.__annotations__,
    },
    "sip_refer": {"to_uri": str, **SipReferOptions.__annotations__},
    "sleep": {"duration": int},
    "stop_denoise": {},
    "stop_record_call": {"control_id": str},
    "stop_stream": {"control_id": str},
    "stop_tap": {"control_id": str},
    "stream": {
        **_texts("url control_id name codec authorization_bearer_token status_url"),
        "status_url_method": HttpMethod,
        "track": Literal["inbound_track", "outbound_track", "both_tracks"],
        "custom_parameters": _Mapping,
    },
    "switch": {"variable": str, "case": dict[Any, Any], "default": list[Any]},
    "tap": {"uri": str, **TapOptions.__annotations__},
    "transcribe": {"status_url": str},
    "transcribe_stop": {},
    "transfer": {"dest": str, "params": _Mapping, "meta": _Mapping},
    "user_event": {"event": _Mapping},
}

OTHER_VERBS = ("ai", "ai_sidecar", "amazon_bedrock", "cond", "label", "return", "set", "unset")
"""These verbs have no fixed list of parameters here."""

REQUIRED = {
    "connect": ["to or serial or parallel or serial_parallel"],
    "enter_queue": ["queue_name"],
    "execute": ["dest"],
    "goto": ["label"],
    "join_conference": ["name"],
    "join_room": ["name"],
    "pay": ["payment_connector_url"],
    "play": ["url or urls"],
    "prompt": ["play"],
    "request": ["url"],
    "send_digits": ["digits"],
    "send_fax": ["document"],
    "send_sms": ["to_number", "from_number", "body or media"],
    "sip_refer": ["to_uri"],
    "stream": ["url"],
    "switch": ["variable", "case"],
    "tap": ["uri"],
    "transfer": ["dest"],
}

# The platform's schema has numbers and booleans for most of these, but it reads only strings.
_SENT_AS_TEXT = {
    "pay": ("timeout", "max_attempts", "min_postal_code_length", "security_code", "postal_code"),
    "join_conference": ("beep",),
}


def as_sent(verb: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters with strings where the platform takes nothing else."""
    return parameters | {
        name: str(value).lower()
        for name in _SENT_AS_TEXT.get(verb, ())
        if isinstance(value := parameters.get(name), int)
    }
