"""This module says in plain words who a call was with, what happened in it and how it ended."""

import re
from collections.abc import Callable
from typing import Any

from offhook.skill.call import unless_withheld
from offhook.store.job_states import JobState
from offhook.store.record_types import Delivery, Listing, Record, RecordedToolCall
from offhook.web.console.wording import as_words, facts, phone, readable

Badge = tuple[str, str]
"""A badge is its words and its tone, which is a class in the style sheet."""

STATUSES = {
    "open": "In progress",
    "reported": "Completed",
    "unreported": "No report",
    "blocked": "Blocked",
    "needs_checking": "Needs checking",
    "delivery_failing": "Not passed on",
}
MOST_TAGS = 4

# These are the ways that a tool call can end, for the person who builds the agent.
_OUTCOMES: dict[str, Badge] = {
    "ok": ("OK", "good"),
    "replayed": ("Resent, not run twice", "good"),
    "repeated": ("Repeated, not run twice", "good"),
    "platform": ("Ran on SignalWire", "plain"),
    "in_progress": ("Still running", "warn"),
    "held_back": ("Write held back", "warn"),
    "unknown": ("Needs checking", "bad"),
    "invalid": ("Bad arguments", "warn"),
    "unmet": ("Too early", "warn"),
    "unconfigured": ("Not configured", "bad"),
    "unavailable": ("Not available", "warn"),
    "failed": ("Failed", "bad"),
    "error": ("Crashed", "bad"),
    "timeout": ("Timed out", "bad"),
    "refused": ("Database down", "bad"),
}
# These are the same for staff, who need to know only whether the thing happened.
_STEPS: dict[str, Badge] = {
    **dict.fromkeys(("ok", "platform"), ("Done", "plain")),
    **dict.fromkeys(("replayed", "repeated"), ("Already done", "plain")),
    **dict.fromkeys(("failed", "error", "timeout", "refused"), ("Failed", "bad")),
    "in_progress": ("Still running", "live"),
    "unknown": ("Not known", "bad"),
}
_VERBS = {
    "send_sms": ("Text sent", "Text not sent"),
    "connect": ("Transfer connected", "Transfer did not connect"),
    "pay": ("Payment taken", "Payment not taken"),
    "record": ("Voicemail left", "No voicemail left"),
    "record_call": ("Call recorded", "Call not recorded"),
}
# A script that an action runs is recorded under its last verb.
_SCRIPT_ENDINGS = (*_VERBS, "transfer", "switch", "cond")
_NO_SUMMARY = {
    "open": "The summary appears when the call ends.",
    "reported": "This call has no summary.",
    "unreported": "No summary or transcript arrived for this call.",
    "blocked": "This call was turned away before it was answered.",
}
_STATUS_TONES = {"open": "live", "reported": "plain", "unreported": "warn", "blocked": "plain"}
# The phone network sends these in place of a name.
_NO_NAME = re.compile(
    r"wireless caller|unknown( caller| name)?|unavailable|anonymous|private( caller)?|restricted"
    r"|toll.?free( call)?|cell phone.*|[-+() 0-9]*",
    re.IGNORECASE,
)
# An earlier release stored the names of Python's exceptions, which say nothing to staff.
_EXCEPTION = re.compile(r"\(?\b[A-Z][A-Za-z]*(?:Error|Exception|Timeout)\b\)?:?|\[Errno \d+]")


def person_name(call: Listing) -> str:
    """Return the name that the person gave, or else the phone network's name for a caller."""
    is_networks_name_fit = call.direction != "outbound" and not _NO_NAME.fullmatch(call.caller_name)
    return call.name or (call.caller_name if is_networks_name_fit else "")


def party_name(call: Listing) -> str:
    number = unless_withheld(call.other_party)
    name = person_name(call) or (phone(number) if number else "Withheld number")
    return f"To {name}" if call.direction == "outbound" else name


def statuses(call: Listing) -> list[Badge]:
    """Return the call's status as the filter names it, and then each trouble that it has."""
    troubles = (name for name in ("needs_checking", "delivery_failing") if getattr(call, name))
    own = STATUSES[call.status], _STATUS_TONES[call.status]
    return [own, *((STATUSES[name], "warn") for name in troubles)]


def gist(call: Listing) -> str:
    """Return the summary as running text, whether the model wrote prose or JSON."""
    return call.prose or readable(call.summary_data or {}) or _NO_SUMMARY[call.status]


def outcome_value(value: Any) -> str:
    return "Not known" if value in (None, "") else readable(value).replace("\n", ", ")


def outcome_facts(call: Listing) -> list[tuple[str, str]]:
    return [(as_words(name), outcome_value(value)) for name, value in call.outcomes.items()]


def outcome_tags(call: Listing) -> list[str]:
    """Return the first few outcomes for a list. One that is false or empty is left out."""
    tags = [
        name if value is True else f"{name}: {outcome_value(value)[:40]}"
        for name, value in facts(call.outcomes)
        if value is not False
    ]
    return tags[:MOST_TAGS]


def step_status(step: RecordedToolCall) -> Badge:
    """Return the badge for what a tool did.

    The platform carries a text, a transfer or a payment out later, and it may still fail.
    """
    if step.outcome == "ok" and any(verb in step.actions for verb in _SCRIPT_ENDINGS):
        return "Asked for", "plain"
    return _STEPS.get(step.outcome, ("Not done", "warn"))


def results(call: Record) -> list[Badge]:
    """Say how the texts, transfers and payments that the platform carried out ended."""

    def badge(verb: str, result: str) -> Badge:
        if verb not in _VERBS:
            return f"{as_words(verb)}: {result}", "bad" if result in (
                "failed",
                "error",
            ) else "plain"
        worked, failed = _VERBS[verb]
        if result in ("success", "connected"):
            return worked, "good"
        return failed if result == "failed" else f"{failed}: {re.sub('[-_]', ' ', result)}", "bad"

    return [badge(name.removesuffix("_result"), result) for name, result in call.results.items()]


def delivery_status(sent: Delivery | JobState) -> Badge:
    if sent.status == "pending" and sent.error:
        return ("Still failing", "bad") if sent.attempts else ("Trying again", "warn")
    known = {
        "pending": ("On its way", "live"),
        "delivered": ("Delivered", "good"),
        "dismissed": ("Not sent; marked as done", "plain"),
    }
    return known.get(sent.status, ("Failed", "bad"))


def cause(error: str) -> str:
    return " ".join(_EXCEPTION.sub("", error).split()).strip(": ") or "It could not be reached."


FILTERS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (party_name, statuses, gist, results, cause)},
    **{f.__name__: f for f in (outcome_facts, outcome_tags, outcome_value, delivery_status)},
    "is_named": lambda call: bool(person_name(call)),
    "outcome": lambda status: _OUTCOMES.get(status, (status, "plain")),
    "step_status": step_status,
}
