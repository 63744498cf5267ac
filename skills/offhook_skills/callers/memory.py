"""This module works out what to remember of a caller from the record of a finished call."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from offhook import MASK, Event
from offhook.skill.templates import OMITTED, Template, TemplateFault, as_text

LONGEST_VALUE = 200
READABLE = {
    **dict.fromkeys(("state", "global_data", "outcomes", "now")),
    "call": ("id", "caller", "caller_name", "dialled", "outbound", "person"),
}
"""These are the names that a template under `remember` can read."""

_RECENT_CALLS = 20
_CARD_OR_SSN = re.compile(r"(?<![+\d])(?:\d[ -]?){13,19}|\b\d{3}[ -]\d\d[ -]\d{4}\b")


class CallerMemory(BaseModel):
    """This is what is stored about one number."""

    calls: int = 0
    last_call: datetime | None = None
    values: dict[str, Any] = {}
    counted: list[str] = []
    """These are the latest calls' ids. A call can end more than once, and must count once."""

    def after(self, event: Event, values: Mapping[str, Any]) -> "CallerMemory":
        """Return the memory with a finished call added. Reports may come in any order."""
        began = datetime.fromisoformat(event.data["started_at"])
        is_latest = self.last_call is None or began >= self.last_call
        counts = event.data["direction"] == "inbound" and event.call_id not in self.counted
        return CallerMemory(
            calls=self.calls + counts,
            last_call=began if counts and is_latest else self.last_call,
            values={**self.values, **values} if is_latest else {**values, **self.values},
            counted=[*self.counted, *[event.call_id] * counts][-_RECENT_CALLS:],
        )


def values_of(templates: Mapping[str, Template], event: Event, now: datetime) -> dict[str, Any]:
    """Return each value that this call settled. One that it did not settle stays as it was."""
    record = event.data
    scope = {
        **{name: _unmasked(record[name]) for name in ("state", "global_data", "outcomes")},
        "call": {
            "id": event.call_id,
            **{name: record[name] or None for name in ("caller", "caller_name", "dialled")},
            "outbound": record["direction"] == "outbound",
            "person": event.person,
        },
        "now": now,
    }
    values = {}
    for name, template in templates.items():
        with suppress(TemplateFault):
            value = template.value(scope)
            text = "" if value is OMITTED else " ".join(as_text(value).split())
            if text and not _CARD_OR_SSN.search(text):
                is_small = not isinstance(value, str) and len(text) <= LONGEST_VALUE
                values[name] = value if is_small else text[:LONGEST_VALUE]
    return values


def _unmasked(value: Any) -> Any:
    """Leave out what the record has masked, so that no template has it."""
    if isinstance(value, dict):
        return {key: _unmasked(item) for key, item in value.items() if not _is_masked(item)}
    if isinstance(value, list):
        return [_unmasked(item) for item in value if not _is_masked(item)]
    return value


def _is_masked(value: object) -> bool:
    return isinstance(value, str) and MASK in value
