"""This module reduces a write to the digests by which a later one is recognised.

Digests are stored, so the way that they are spelt is part of the store's format.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import msgspec
from pydantic import BaseModel, SecretStr

from offhook.dispatch.state_tracking import ABSENT, KeyPath, value_at
from offhook.telemetry.redaction import encodable, map_strings

Reading = tuple[KeyPath, str]
"""This is a place in the call's state, and the digest of what was there."""


def digest(value: object) -> str:
    return _hash(_canonical(value))


def loose_digest(value: object) -> str:
    """Return a digest that ignores the case of letters and the spaces between them."""
    return _hash(_folded(_canonical(value)))


def given_digest(tool: str, given: Mapping[str, Any]) -> str:
    """Return the digest of a request as the model made it, which no reload can change."""
    return digest([tool, {name: value for name, value in given.items() if value is not None}])


def readings(state: dict[str, Any], paths: Iterable[KeyPath], *, loose: bool) -> list[Reading]:
    return [(path, _state_digest(state, path, loose)) for path in paths]


def still_hold(earlier: list[Reading], state: dict[str, Any], *, loose: bool) -> bool:
    """Say whether every value that an earlier write read is as that write left it."""
    return readings(state, (path for path, _ in earlier), loose=loose) == earlier


def _state_digest(state: dict[str, Any], path: KeyPath, loose: bool) -> str:
    if (value := value_at(state, path)) is ABSENT:
        return ""
    try:
        encoded = msgspec.json.encode(value, order="sorted")
    except UnicodeEncodeError:  # Global data is the platform's, and may hold half a character.
        encoded = msgspec.json.encode(map_strings(value, encodable), order="sorted")
    if loose:
        encoded = _folded(encoded.decode()).encode()
    return hashlib.blake2b(encoded, digest_size=8).hexdigest()


def _folded(encoded: str) -> str:
    return "".join(encoded.replace("\\n", "").replace("\\t", "").casefold().split())


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _contents(value: object) -> object:
    """Spell a value out. A `repr` would hide secrets and some fields, and order sets by chance."""
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    if isinstance(value, set | frozenset):
        return sorted(map(_canonical, value))
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value) if isinstance(value, BaseModel) else repr(value)


_canonical = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=_contents
).encode
