"""This module writes the SWML that tries a transfer's destinations one after another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from offhook_skills.swml_transfer.options import Voicemail
from offhook_skills.swml_transfer.routes import CONFIRM_SECONDS, PhoneParameters, Route

VerbList = list[dict[str, Any]]

_NO_ANSWER = "Nobody answered the transfer. Apologise, and offer other help."
_CAME_BACK = "The caller is back from the transfer. Ask if they need anything else."
_MAYBE_DECLINED = (
    "The transfer is over, and it may have been declined. Ask whether the caller reached anyone."
    " If not, apologise and {}."
)
_PRESS_ONE = "Press 1 to take this call."


@dataclass(frozen=True)
class TransferAttempt:
    """This is one try at a route, with the phones or the address that it has for this call."""

    route: Route
    phones: Sequence[PhoneParameters] = ()
    url: str = ""
    """This is a script's address or, for voicemail, where its recording is reported."""
    whisper: str = ""


def is_final(attempts: Sequence[TransferAttempt], farewell: str | None) -> bool:
    """Say whether the AI session can end, because no branch brings the caller back to it."""
    can_go_unanswered = attempts[-1].phones and not farewell
    may_return = any(
        attempt.route.options.accept or not attempt.route.options.final for attempt in attempts
    )
    return not (can_go_unanswered or may_return)


def verbs_for(
    attempts: Sequence[TransferAttempt], farewell: str | None, voicemail: Voicemail
) -> VerbList:
    if not attempts:
        return [_say(farewell), {"hangup": {}}] if farewell else [_tell_agent(_NO_ANSWER)]
    attempt, options = attempts[0], attempts[0].route.options
    if attempt.route.is_voicemail:
        record = {"beep": True, "max_length": voicemail.max_seconds, "status_url": attempt.url}
        return [
            _say(voicemail.greeting),
            {"record": record},
            _say(voicemail.thanks),
            {"hangup": {}},
        ]
    if not attempt.phones:
        return [
            *([] if options.final else [_tell_agent(_CAME_BACK)]),
            {"transfer": {"dest": attempt.url}},
        ]
    answered = {"hangup": {}} if options.final else _tell_agent(_CAME_BACK)
    if options.accept:
        # SignalWire does not say how a declined call is reported. If it counts as connected,
        # hanging up would drop a caller who has spoken to nobody, and skip the fallback.
        fallback = f'transfer them to "{attempts[1].route.options.name}"' if attempts[1:] else ""
        answered = _tell_agent(_MAYBE_DECLINED.format(fallback or "offer other help"))
    outcome = {
        "variable": "connect_result",
        "case": {"connected": [answered]},
        "default": verbs_for(attempts[1:], farewell, voicemail),
    }
    return [{"connect": _connect(attempt)}, {"switch": outcome}]


def _connect(attempt: TransferAttempt) -> dict[str, Any]:
    first, *others = attempt.phones
    connect = {"parallel": list(attempt.phones)} if others else dict(first)
    if attempt.route.options.accept:
        ask = {
            "play": f"say:{attempt.whisper} {_PRESS_ONE}".replace("say: ", "say:", 1),
            "max_digits": 1,
        }
        decline = {"when": "vars.prompt_value != '1'", "then": [{"hangup": {}}]}
        confirm: VerbList = [{"prompt": ask | {"initial_timeout": 8}}, {"cond": [decline]}]
    elif attempt.whisper:
        confirm = [_say(attempt.whisper)]
    else:
        return connect
    return connect | {"confirm": confirm, "confirm_timeout": CONFIRM_SECONDS}


def _say(text: str) -> dict[str, Any]:
    return {"play": {"url": f"say:{text}"}}


def _tell_agent(text: str) -> dict[str, Any]:
    return {"set": {"ai_response": text}}
