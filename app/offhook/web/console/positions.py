"""This module carries the position at which a list continues from one page to the next."""

from typing import TypeVar

import msgspec
from fastapi import HTTPException

T = TypeVar("T")


def write_position(position: tuple[object, ...] | None) -> str:
    return msgspec.json.encode(position).decode() if position else ""


def read_position(text: str, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(text, type=shape) if text else None
    except ValueError:
        raise HTTPException(400, "This is not a position that the page before gave.") from None
