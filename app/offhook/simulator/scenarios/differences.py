"""This module compares what a scenario expects with what happened."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Place = tuple[str | int, ...]

LONGEST_VALUE = 1_000


@dataclass(frozen=True)
class Difference:
    """This is one expectation that did not hold."""

    at: Place
    """This is the path to the expectation in the file."""
    expected: str
    actual: str


def differences(expected: Any, actual: Any, at: Place = ()) -> Iterator[Difference]:
    """Yield each way in which a value differs from what was expected.

    A mapping need only hold the expected keys, where null means absent. Types must agree.
    """
    if expected and isinstance(expected, dict) and isinstance(actual, Mapping):
        for key, value in expected.items():
            if key in actual or value is None:
                yield from differences(value, actual.get(key), (*at, key))
            else:
                others = ", ".join(map(str, actual)) or "no keys"
                yield Difference((*at, key), as_shown(value), f"nothing (it has {others})")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from differences(*pair, (*at, index))
    elif expected != actual or isinstance(expected, bool) != isinstance(actual, bool):
        yield Difference(at, as_shown(expected), as_shown(actual))


def as_shown(value: Any) -> str:
    if value is None:
        return "nothing"
    text = json.dumps(value, ensure_ascii=False, default=dict)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
