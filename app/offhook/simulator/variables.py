"""This module fills in `${...}` variables, as the platform does in a prompt or a script."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec

from offhook.config.agent import AgentConfig
from offhook.protocol.requests import Parties

# Anything but a plain path is JavaScript, which is left as it stands.
_VARIABLE = re.compile(r"[$%]\{(?:(lc|enc|fmt_ph):)?([A-Za-z_][\w.\[\]-]{0,200})\}")
_KEY = re.compile(r"[^.\[\]]+")


def platform_variables(
    config: AgentConfig, call_id: str, parties: Parties, now: datetime
) -> dict[str, Any]:
    """Return the variables that the platform itself sets for a call."""
    languages = [language.name for language in config.languages] or ["English"]
    direction = "outbound" if parties.outbound else "inbound"
    return {
        "call": {
            "call_id": call_id,
            "from": parties.caller,
            "to": parties.dialled,
            "direction": direction,
        },
        "call_direction": direction,
        "local_date": f"{now:%Y-%m-%d}",
        "spoken_date": f"{now:%A, %B} {now.day}, {now.year}",
        "local_time": f"{now:%H:%M}",
        "time_of_day": "morning" if now.hour < 12 else "afternoon" if now.hour < 17 else "evening",
        "supported_languages": ", ".join(languages),
        "default_language": languages[0],
    }


def expand(text: str, variables: Mapping[str, Any]) -> str:
    """Fill in variables as the platform does.

    An unset path becomes nothing. What is put in is not expanded again.
    """

    def fill(match: re.Match[str]) -> str:
        value = look_up(variables, match[2])
        if not isinstance(value, str):
            value = "" if value is None else msgspec.json.encode(value, enc_hook=str).decode()
        if match[1] == "enc":
            return quote(value, safe="", errors="replace")
        return value.lower() if match[1] == "lc" else value

    return _VARIABLE.sub(fill, text)


def look_up(value: Any, path: str) -> Any:
    """Follow a path such as `call.from` or `slots[0]`. One that leads nowhere gives None."""
    for key in _KEY.findall(path):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, Mapping) else None
    return value
