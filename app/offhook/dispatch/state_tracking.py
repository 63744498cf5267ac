"""This module notes which parts of a call's state a tool reads, and merges what it changes."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

KeyPath = tuple[str, ...]

ABSENT: Any = object()


class WatchedDict(dict[str, Any]):
    """This is a dictionary that notes which of its keys are read, at any depth."""

    def __init__(
        self, values: dict[str, Any], path: KeyPath, touched: set[KeyPath], whole: set[KeyPath]
    ) -> None:
        super().__init__(
            (
                key,
                WatchedDict(value, (*path, key), touched, whole) if type(value) is dict else value,
            )
            for key, value in values.items()
        )
        self._path, self._touched, self._whole = path, touched, whole

    def __getitem__(self, key: str) -> Any:
        self._touched.add((*self._path, key))
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        self._touched.add((*self._path, str(key)))
        return super().__contains__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        self._touched.add((*self._path, key))
        return super().get(key, default)

    def __iter__(self) -> Iterator[str]:
        self._whole.add(self._path)
        return super().__iter__()

    def items(self) -> Any:
        self._whole.add(self._path)
        return super().items()

    def values(self) -> Any:
        self._whole.add(self._path)
        return super().values()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self.items()),)

    @property
    def keys_read(self) -> set[KeyPath]:
        """These are the dictionary's own keys under which anything at all was read."""
        if self._path in self._whole:
            return {self._path}
        return {path[: len(self._path) + 1] for path in self._touched}


def watch(values: Mapping[str, Any]) -> WatchedDict:
    return WatchedDict(dict(values), (), set(), set())


def plain_copy(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_unwrap))


def _unwrap(value: object) -> str:
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"the call's state holds JSON values only, not {type(value).__name__}")


def value_at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def merge(base: Any, ours: Any, theirs: Any) -> Any:
    """Apply our changes to `base` on top of theirs. Where both set one value, ours wins."""
    if ours == base:
        return theirs
    if theirs == base:
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        merged = {
            key: merge(value_at(base, (key,)), value_at(ours, (key,)), value_at(theirs, (key,)))
            for key in theirs | ours
        }
        return {key: value for key, value in merged.items() if value is not ABSENT}
    if isinstance(ours, list) and isinstance(theirs, list):
        before = base if isinstance(base, list) else []
        if ours[: len(before)] == before:
            return theirs + ours[len(before) :]
    return ours
