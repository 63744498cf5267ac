"""Fills in a prompt's `${...}` variables, as the platform does before its model reads it."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec

from offhook.config.agent import AgentConfig
from offhook.simulator.conversation import Conversation

# Anything but a plain path is JavaScript, which is left as it stands.
_VARIABLE = re.compile(r"[$%]\{(?:(lc|enc|fmt_ph):)?([A-Za-z_][\w.\[\]-]{0,200})\}")
_KEY = re.compile(r"[^.\[\]]+")


def prompt_variables(
    config: AgentConfig, conversation: Conversation, now: datetime
) -> dict[str, Any]:
    languages = [language.name for language in config.languages] or ["English"]
    parties = conversation.parties
    direction = "outbound" if parties.outbound else "inbound"
    return {
        "call": {
            "call_id": conversation.call_id,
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
        **conversation.global_data,
        "global_data": conversation.global_data,
    }


def expand(text: str, variables: Mapping[str, Any]) -> str:
    """An unset path becomes nothing. What is put in is not expanded again."""

    def fill(match: re.Match[str]) -> str:
        value = _follow(variables, _KEY.findall(match[2]))
        if not isinstance(value, str):
            value = "" if value is None else msgspec.json.encode(value, enc_hook=str).decode()
        if match[1] == "enc":
            return quote(value, safe="", errors="replace")
        return value.lower() if match[1] == "lc" else value

    return _VARIABLE.sub(fill, text)


def _follow(value: Any, keys: list[str]) -> Any:
    for key in keys:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, Mapping) else None
    return value
