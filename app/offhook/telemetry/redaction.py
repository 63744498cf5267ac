"""This module masks text as it leaves for a model or a person.

Masking never changes a call's stored state or a request to a service.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from offhook.telemetry.private_values import MASK, private_in_force
from offhook.telemetry.secrets import every_secret, secrets_in_force

# Neither pattern matches a quote or a backslash, so both are safe to apply to encoded JSON.
_URL_LOGIN = re.compile(r'://[^\s/@"\\]{1,1024}@')
_SIP_PASSWORD = re.compile(r'(sips?:[^\s:@"\\]{1,256}):[^\s@"\\]{1,256}@')

_LOGINS = {"authorization", "password"}

_encoder = msgspec.json.Encoder(enc_hook=str)
_encode = _encoder.encode


def redact(text: str) -> str:
    """Return the text with the running agent's secrets masked, so that a model may read it."""
    return _without(secrets_in_force.get().spellings, text)


def strip_logins(text: str) -> str:
    """Return the text with the credentials taken out of any URL or SIP address in it."""
    if "@" not in text:
        return text
    return _SIP_PASSWORD.sub(r"\1@", _URL_LOGIN.sub("://", text))


def scrub(text: str) -> str:
    """Make text fit for a log, a record or a screen."""
    return private_in_force.get().mask_text(_without_secrets(strip_logins(text)))


def scrub_json(value: object) -> str:
    """Encode a value as JSON that is fit for a log, a record or a screen."""
    try:
        encoded = _encode(value)
    except UnicodeEncodeError:
        encoded = _encode(map_strings(value, encodable))
    text, private = strip_logins(encoded.decode()), private_in_force.get()
    if not private and _without_secrets(text) is text:
        return text
    # Masking the encoded text could break it, as when a secret's digits occur in a number.
    return _encode(private.mask(map_strings(msgspec.json.decode(text), _without_secrets))).decode()


def scrub_json_lines(values: Sequence[object]) -> str:
    """Do what `scrub_json` does for many values that belong to no one call, one to a line."""
    with suppress(UnicodeEncodeError):
        text = _encoder.encode_lines(values).decode()[:-1]
        if _without_secrets(strip_logins(text)) is text:
            return text
    return "\n".join(map(scrub_json, msgspec.to_builtins(values)))


def display_json(value: object) -> str:
    """Return indented JSON for a screen, without the logins that only the platform may see."""

    def masked(part: Any) -> Any:
        if isinstance(part, dict):
            return {
                key: MASK if key.lower() in _LOGINS and isinstance(item, str) else masked(item)
                for key, item in part.items()
            }
        return [masked(item) for item in part] if isinstance(part, list) else part

    return msgspec.json.format(_encode(masked(msgspec.json.decode(scrub_json(value))))).decode()


def encodable(text: str) -> str:
    """Replace the half characters that JSON from elsewhere can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Copy JSON-like data with `change` applied to each string in it, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def _without_secrets(text: str) -> str:
    return _without(every_secret(), text)


def _without(spellings: Sequence[str], text: str) -> str:
    for spelling in spellings:
        if spelling in text:
            text = text.replace(spelling, MASK)
    return text
