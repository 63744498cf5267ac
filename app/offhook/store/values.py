"""This module turns stored values into the forms in which records and exports give them."""

from datetime import UTC, datetime
from typing import Any

import msgspec


def as_datetime(seconds: float) -> datetime:
    """Turn a stored time into the one that records give: in UTC, and to the millisecond."""
    return datetime.fromtimestamp(round(seconds, 3), UTC)


def optional_datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else as_datetime(seconds)


def text_or_json(value: Any) -> str:
    """Return text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
