"""This module writes the SWML that tries a transfer's destinations one after another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from offhook_skills.swml_transfer.options import Voicemail
from offhook_skills.swml_transfer.routes import CONFIRM_SECONDS, Phone, Route

Verbs = list[dict[str, Any]]

_NO_ANSWER = "Nobody answered the transfer. Apologise, and offer other help."
_CAME_BACK = "The caller is back from the transfer. Ask if they need anything else."
_MAYBE_DECLINED = (
    "The transfer is over, and it may have been declined. Ask whether the caller reached anyone."
    " If not, apologise and {}."
)
_PRESS_ONE = "Press 1 to take this call."


@dataclass(frozen=True)
class Stop:
    """This is a route as it stands for one call."""

    route: Route
    phones: Sequence[Phone] = ()
    url: str = ""
    """This is a script's address or, for voicemail, where its recording is reported."""
    whisper: str = ""


def is_final(stops: Sequence[Stop], farewell: str | None) -> bool:
    """Say whether the AI session can end, because no branch brings the caller back to it."""
    can_go_unanswered = stops[-1].phones and not farewell
    may_return = any(stop.route.options.accept or not stop.route.options.final for stop in stops)
    return not (can_go_unanswered or may_return)


def verbs_for(stops: Sequence[Stop], farewell: str | None, voicemail: Voicemail) -> Verbs:
    if not stops:
        return [_say(farewell), {"hangup": {}}] if farewell else [_tell_agent(_NO_ANSWER)]
    stop, options = stops[0], stops[0].route.options
    if stop.route.is_voicemail:
        record = {"beep": True, "max_length": voicemail.max_seconds, "status_url": stop.url}
        return [
            _say(voicemail.greeting),
            {"record": record},
            _say(voicemail.thanks),
            {"hangup": {}},
        ]
    if not stop.phones:
        return [
            *([] if options.final else [_tell_agent(_CAME_BACK)]),
            {"transfer": {"dest": stop.url}},
        ]
    answered = {"hangup": {}} if options.final else _tell_agent(_CAME_BACK)
    if options.accept:
        # SignalWire does not say how a declined call is reported. If it counts as connected,
        # hanging up would drop a caller who has spoken to nobody, and skip the fallback.
        fallback = f'transfer them to "{stops[1].route.options.name}"' if stops[1:] else ""
        answered = _tell_agent(_MAYBE_DECLINED.format(fallback or "offer other help"))
    outcome = {
        "variable": "connect_result",
        "case": {"connected": [answered]},
        "default": verbs_for(stops[1:], farewell, voicemail),
    }
    return [{"connect": _connect(stop)}, {"switch": outcome}]


def _connect(stop: Stop) -> dict[str, Any]:
    first, *others = stop.phones
    connect = {"parallel": list(stop.phones)} if others else dict(first)
    if stop.route.options.accept:
        ask = {
            "play": f"say:{stop.whisper} {_PRESS_ONE}".replace("say: ", "say:", 1),
            "max_digits": 1,
        }
        decline = {"when": "vars.prompt_value != '1'", "then": [{"hangup": {}}]}
        confirm: Verbs = [{"prompt": ask | {"initial_timeout": 8}}, {"cond": [decline]}]
    elif stop.whisper:
        confirm = [_say(stop.whisper)]
    else:
        return connect
    return connect | {"confirm": confirm, "confirm_timeout": CONFIRM_SECONDS}


def _say(text: str) -> dict[str, Any]:
    return {"play": {"url": f"say:{text}"}}


def _tell_agent(text: str) -> dict[str, Any]:
    return {"set": {"ai_response": text}}
