"""This module carries the position at which a list continues, for the API and the console."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TypeVar

import msgspec
from fastapi import HTTPException

T = TypeVar("T")


def write_cursor(position: object) -> str | None:
    if position is None:
        return None
    return urlsafe_b64encode(msgspec.json.encode(position)).decode().rstrip("=")


def read_cursor(cursor: str, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(urlsafe_b64decode(f"{cursor}=="), type=kind) if cursor else None
    except ValueError:
        raise HTTPException(400, "The cursor is not one that this list gave.") from None
