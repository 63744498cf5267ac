"""This module reads the end-of-call report.

It arrives once, so an odd field is passed over, never refused.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import msgspec

from offhook.protocol.requests import CallDetails, Parties

_SPEAKERS = {"user": "caller", "assistant": "agent", "assistant-manual": "agent"}
_LOGS = ("call_log", "raw_call_log", "raw_messages")
_FENCE = re.compile(r"\A```(?:json)?|```\Z")
_YEAR_2200 = 7_258_118_400
_LARGEST_FIGURE = 10**12

# Nearly every call runs these verbs, so their success is no news.
_ROUTINE_VERBS = ("answer", "ai", "record_call")
_FAILURES = {
    "send_sms": "A text was not sent",
    "connect": "A transfer did not connect",
    "pay": "A payment did not go through",
    "record": "A voicemail was not recorded",
    "record_call": "The call was not recorded",
}


class Turn(msgspec.Struct, frozen=True):
    """A turn is one thing that the caller or the agent said."""

    speaker: str
    text: str
    at: float | None = None


class PlatformCall(msgspec.Struct, frozen=True):
    """This is a function that ran on the platform and never reached Offhook."""

    tool: str
    arguments: str
    at: float | None = None


class CallUsage(msgspec.Struct, frozen=True):
    """This is what the session cost in time and tokens. A figure is None if the report lacks it."""

    waits_ms: list[int] | None = None
    """These are the waits from the end of each of the caller's turns to the agent's answer."""
    minutes: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class Report(msgspec.Struct, frozen=True):
    """This is one AI session of a call. Times are seconds since the epoch."""

    session_id: str = ""
    conversation_id: str = ""
    parties: Parties = Parties()
    caller_name: str = ""
    started_at: float | None = None
    ended_at: float | None = None
    ended_by: str = ""
    summary: str = ""
    summary_data: dict[str, Any] | None = None
    conversation_summary: str = ""
    recording_url: str = ""
    global_data: dict[str, Any] = {}
    transcript: list[Turn] = []
    platform_calls: list[PlatformCall] = []
    results: dict[str, str] = {}
    """These say how the platform's verbs ended, as in `{"send_sms_result": "failed"}`."""
    problems: list[str] = []
    """This has one sentence for each thing that a person should check."""
    voicemail_url: str = ""
    usage: CallUsage = CallUsage()


def read_report(body: dict[str, Any]) -> Report:
    call = _object(body, "SWMLCall")
    answer = _object(body, "post_prompt_data")
    variables = _object(body, "SWMLVars")
    log = list(_entries(body, next(filter(body.get, _LOGS), "")))
    summary = text_at(answer, "raw", "substituted") or text_at(body, "post_prompt_data")
    # The summary follows `session_end` as an assistant's entry, though nobody heard it.
    spoken = list(takewhile(lambda entry: entry.get("action") != "session_end", log))
    ending = _object(log[len(spoken)], "metadata") if len(spoken) < len(log) else {}
    # A chat has no such entry, and its log just ends with the summary.
    is_chat = body.get("conversation_type") == "chat"
    if is_chat and spoken and text_at(spoken[-1], "content").strip() == summary.strip():
        spoken.pop()
    results = _results(variables)
    details = CallDetails(
        direction=text_at(call, "direction"),
        from_=text_at(call, "from_number", "from") or text_at(body, "caller_id_number"),
        to=text_at(call, "to_number", "to"),
    )
    return Report(
        session_id=text_at(body, "ai_session_id")[:256],
        conversation_id=text_at(body, "conversation_id")[:256],
        parties=Parties.of(details),
        caller_name=text_at(body, "caller_id_name"),
        started_at=_time(body, "call_start_date", "ai_start_date"),
        ended_at=_time(body, "call_end_date", "ai_end_date"),
        ended_by=text_at(body, "call_ended_by") or text_at(ending, "ended_by"),
        summary=summary,
        summary_data=_summary_data(answer),
        conversation_summary=text_at(body, "conversation_summary"),
        recording_url=text_at(variables, "record_call_url"),
        global_data=_object(body, "global_data"),
        transcript=[
            Turn(speaker, text, _time(entry, "timestamp"))
            for entry in spoken
            if (speaker := _SPEAKERS.get(text_at(entry, "role")))
            and (text := text_at(entry, "content"))
        ],
        platform_calls=[
            PlatformCall(
                text_at(entry, "command_name"),
                text_at(entry, "command_arg"),
                _time(entry, "epoch_time", per_second=1),
            )
            for entry in _entries(body, "swaig_log")
            if entry.get("native") or not entry.get("url")
        ],
        results=results,
        problems=_problems(results, variables),
        voicemail_url=text_at(variables, "record_url"),
        usage=CallUsage(
            waits_ms=list(_waits(spoken)) or None,
            minutes=_figure(body, "total_minutes"),
            input_tokens=_count(body, "total_input_tokens"),
            output_tokens=_count(body, "total_output_tokens"),
        ),
    )


def text_at(source: dict[str, Any], *keys: str) -> str:
    """Return the text under the first of these keys that holds any."""
    for key in keys:
        if (value := source.get(key)) and isinstance(value, str):
            return value
    return ""


def _results(variables: dict[str, Any]) -> dict[str, str]:
    return {
        name: result
        for name in variables
        if name.endswith("_result") and (result := text_at(variables, name))
        if result != "success" or name.removesuffix("_result") not in _ROUTINE_VERBS
    }


def _problems(results: dict[str, str], variables: dict[str, Any]) -> list[str]:
    causes: dict[str, str] = {}
    for name, result in results.items():
        verb = name.removesuffix("_result")
        if verb == "pay" and result != "success":
            causes[verb] = result.replace("-", " ")
        elif result in ("failed", "error"):
            causes[verb] = text_at(variables, f"{verb}_failed_reason")
    if error := _script_error(variables):
        causes[text_at(error, "method")] = text_at(error, "message", "warning")
    return [_sentence(verb, cause) for verb, cause in causes.items()]


def _script_error(variables: dict[str, Any]) -> dict[str, Any]:
    """Read the platform's last error, which it sends as JSON inside a string."""
    text = text_at(variables, "script_error")
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError):
        return {"message": text} if text else _object(variables, "script_error")


def _sentence(verb: str, cause: str) -> str:
    step = f"the {verb} step" if verb else "a step"
    failure = _FAILURES.get(verb, f"SignalWire could not run {step}")
    cause = " ".join(cause.split())[:300].rstrip(".")
    return f"{failure}: {cause}." if cause else f"{failure}."


def _waits(log: Sequence[dict[str, Any]]) -> Iterator[int]:
    question = None
    for entry in log:
        if entry.get("role") == "user":
            question = entry
        elif question is not None and entry.get("role") == "assistant" and entry.get("content"):
            wait = _wait(question, entry)
            if wait is not None:
                question = None
                yield round(wait)


def _wait(question: dict[str, Any], answer: dict[str, Any]) -> float | None:
    """Take the platform's own measure if there is one. Older reports only have timestamps."""
    stamps = _object(answer, "stamps_us")
    measured = _figure(answer, "acoustic_latency") or _gap_ms(
        _time(stamps, "last_word_end"), _time(stamps, "first_audio")
    )
    # A filler can be logged as the assistant's entry, but it has no latency.
    if measured or (latency := _figure(answer, "audio_latency")) is None:
        return measured
    return _gap_ms(_time(question, "end_timestamp"), _time(answer, "start_timestamp")) or latency


def _gap_ms(start: float | None, end: float | None) -> float | None:
    return (end - start) * 1000 if start and end and start < end else None


def _figure(source: dict[str, Any], key: str) -> float | None:
    value = source.get(key)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and 0 <= source[key] < _LARGEST_FIGURE else None


def _count(source: dict[str, Any], key: str) -> int | None:
    figure = _figure(source, key)
    return None if figure is None else int(figure)


def _summary_data(answer: dict[str, Any]) -> dict[str, Any] | None:
    parsed = answer.get("parsed")
    found = parsed[0] if isinstance(parsed, list) and parsed else parsed
    if not found:
        with contextlib.suppress(ValueError, RecursionError):
            found = msgspec.json.decode(_FENCE.sub("", text_at(answer, "raw").strip()))
    return found if found and isinstance(found, dict) else None


def _object(source: dict[str, Any], key: str) -> dict[str, Any]:
    value = source.get(key)
    return value if isinstance(value, dict) else {}


def _entries(source: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    value = source.get(key)
    return (entry for entry in (value if isinstance(value, list) else ()) if type(entry) is dict)


def _time(source: dict[str, Any], *keys: str, per_second: int = 1_000_000) -> float | None:
    for key in keys:
        value = source.get(key)
        if isinstance(value, int | float) and 0 < value < _YEAR_2200 * per_second:
            return value / per_second
    return None
