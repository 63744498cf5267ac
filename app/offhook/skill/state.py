"""`call.state`: a dictionary that lasts for the call, on every worker and replica.

A tool works on a draft. The draft remembers which values were read, so that it can be merged
with what other tools saved meanwhile, and so that a repeated write can tell what has changed.
"""

import hashlib
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec

from offhook.store.calls import change_state, read_state
from offhook.store.database import CallKey, Database, StoreUnavailable
from offhook.store.drivers import Connection

T = TypeVar("T")
KeyPath = tuple[str, ...]
Reading = tuple[KeyPath, str]

_ABSENT: Any = object()


class State(MutableMapping[str, Any]):
    """JSON values by name. Changes are saved when the tool succeeds, before its reply leaves."""

    __slots__ = ("_draft",)

    def __init__(self, draft: "Draft") -> None:
        self._draft = draft

    def __getitem__(self, key: str) -> Any:
        return self._draft.values[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._draft.values[key] = value

    def __delitem__(self, key: str) -> None:
        del self._draft.values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._draft.values)

    def __len__(self) -> int:
        return len(self._draft.values)

    def __repr__(self) -> str:
        return repr(self._draft.values)

    async def change(self, key: str, update: Callable[[Any], T], default: Any = None) -> T:
        """Save `update(current value)` at once and atomically, and return it.

        This is for a counter that parallel writes share. An exception from `update` saves nothing.
        """
        return await self._draft.change(key, update, default)


class Draft:
    """One run of a tool's view of the state. Without a call, nothing is loaded or saved."""

    __slots__ = ("_base", "_call", "_database", "_failure", "_touched", "_values", "_whole", "used")

    def __init__(self, database: Database, call: CallKey | None) -> None:
        self._database = database
        self._call = call
        self._values: dict[str, Any] | None = None
        self._failure: StoreUnavailable | None = None
        self.used = False

    @property
    def values(self) -> dict[str, Any]:
        self.used = True
        if self._values is not None:
            return self._values
        if self._failure:
            raise self._failure
        query = self._call and partial(read_state, call=self._call)
        return self.start_from(self._database.read_blocking(query) if query else {})

    @property
    def stored(self) -> dict[str, Any]:
        """The state as it was loaded. Looking at it does not count as a read."""
        self.values  # noqa: B018
        return self._base

    async def load(self) -> None:
        """Load ahead. A failure is raised only if the state is then used."""
        if self._call and self._values is None:
            try:
                self.start_from(await self._database.read(partial(read_state, call=self._call)))
            except StoreUnavailable as failure:
                self._failure = failure

    def start_from(self, stored: dict[str, Any]) -> dict[str, Any]:
        self._base = stored
        self._touched: set[KeyPath] = set()
        self._whole: set[KeyPath] = set()
        self._values = _Watched(_plain(stored), (), self._touched, self._whole)
        return self._values

    async def change(self, key: str, update: Callable[[Any], T], default: Any) -> T:
        def updated(state: dict[str, Any]) -> dict[str, Any]:
            return {**state, key: update(state.get(key, default))}

        await self.load()
        values = self.values
        if call := self._call:
            saved = await self._database.write(lambda sql: change_state(sql, call, updated), call)
        else:
            saved = updated(_plain(values))
        value: T = (saved or {})[key]
        values[key], self._base[key] = _plain(value), _plain(value)
        return value

    def readings(self) -> list[Reading]:
        """A digest of each value that the tool read, as the tool left it."""
        values = _plain(self._values) if self.used else {}
        return [(path, _digest(values, path)) for path in self._paths_read()]

    def saver(self, *, force: bool) -> Callable[[Connection], bool] | None:
        """A query that saves the changes, if there are any.

        Unless `force`, it saves nothing and returns False if a value that was read has changed.
        """
        call = self._call
        if not (call and self.used and self._values is not None):
            return None
        base, ours, paths = self._base, _plain(self._values), self._paths_read()
        if ours == base:
            return None

        def merged(theirs: dict[str, Any]) -> dict[str, Any] | None:
            stale = any(_at(theirs, path) != _at(base, path) for path in paths)
            return None if stale and not force else _merge(base, ours, theirs)

        return lambda sql: change_state(sql, call, merged) is not None

    def _paths_read(self) -> set[KeyPath]:
        if not self.used or self._values is None:
            return set()
        passed_through = {path[:-1] for path in self._touched}
        return (self._touched - passed_through) | self._whole


def has_changed(state: dict[str, Any], readings: Sequence[Reading]) -> bool:
    return any(_digest(state, path) != digest for path, digest in readings)


class _Watched(dict[str, Any]):
    """A dictionary that notes which of its keys are read, at any depth."""

    def __init__(
        self, values: dict[str, Any], path: KeyPath, touched: set[KeyPath], whole: set[KeyPath]
    ) -> None:
        super().__init__(
            (key, _Watched(value, (*path, key), touched, whole) if type(value) is dict else value)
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


def _plain(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_unwrap))


def _unwrap(value: object) -> str:
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"the call's state holds JSON values only, not {type(value).__name__}")


def _at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value


def _digest(state: dict[str, Any], path: KeyPath) -> str:
    if (value := _at(state, path)) is _ABSENT:
        return ""
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=8).hexdigest()


def _merge(base: Any, ours: Any, theirs: Any) -> Any:
    """Apply our changes to `base` on top of theirs. Where both set one value, ours wins."""
    if ours == base:
        return theirs
    if theirs == base:
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        merged = {
            key: _merge(_at(base, (key,)), _at(ours, (key,)), _at(theirs, (key,)))
            for key in theirs | ours
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if isinstance(ours, list) and isinstance(theirs, list):
        before = base if isinstance(base, list) else []
        if ours[: len(before)] == before:
            return theirs + ours[len(before) :]
    return ours
