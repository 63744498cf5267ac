"""This module says what the platform would have done, for a person who is rehearsing a call."""

import re

from offhook.simulator.script import CALLER, PlatformEvent

ENDINGS = {
    "hangup": "The agent hung up.",
    "stop": "The agent's part of the call is over.",
    "transfer": "The call was transferred.",
    "caller_hangup": "The caller hung up.",
    "turned_away": "The call was turned away before the agent answered.",
}
_LOGIN = re.compile(r"(?<=://)[^/@]*@")


def describe_event(event: PlatformEvent) -> str:
    """Return a sentence, or nothing for a routine verb. Only named values are ever shown."""
    match event.verb, event.parameters:
        case "connect", {"to": to} if event.result != "connected":
            return f"A real call would ring {to}."
        case ("connect", {"to": to}) | ("transfer", {"dest": to}) | ("sip_refer", {"to_uri": to}):
            return f"A real call would be put through to {_LOGIN.sub('', str(to))}."
        case "send_sms", {"to_number": to, **message}:
            return f"A real call would text {to}: {message.get('body', '')}"
        case "play" | "prompt", _ if event.speech:
            listener = "The caller" if event.party == CALLER else event.party
            return f"{listener} would hear: {event.speech}"
        case "hold", _:
            return "A real call would be put on hold."
        case "playback_bg", {"file": file}:
            return f"A real call would play {file}."
        case "record", _:
            return "A real call would record a message."
        case "pay", _:
            return "A real call would take a card payment."
        case "unknown", {"what": what}:
            return f"The rest of the script was skipped, as only SignalWire can follow {what}."
        case "answer" | "hangup", _:
            return ""
    return f"A real call would run the verb {event.verb}."
