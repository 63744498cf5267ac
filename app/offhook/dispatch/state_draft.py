"""This module holds a tool's working copy of the call's state, and saves it afterwards.

The draft remembers which values were read. So it can be merged with what other tools saved
meanwhile, and a repeated write can tell whether anything that it depends on has changed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from offhook.dispatch.state_tracking import KeyPath, WatchedDict, merge, plain_copy, value_at
from offhook.store.calls import add_private, change_state, read_state_and_private
from offhook.store.database import PATIENCE, CallKey, Database, StoreUnavailable
from offhook.store.drivers import Connection
from offhook.telemetry.private_values import PrivateValues

T = TypeVar("T")

# A tool that only might use its state should not wait long for a database that hangs.
_PATIENCE_IN_AN_OUTAGE = 0.25
_NOTHING_PRIVATE = PrivateValues()


@dataclass(frozen=True)
class StateChanges:
    """This is what one run of a tool did to the state."""

    before: dict[str, Any]
    after: dict[str, Any]
    paths_read: set[KeyPath]
    keys_read: set[KeyPath]
    """Code that is not Python, such as a JSON encoder, may have read all that is under these."""

    def save(self, sql: Connection, call: CallKey, *, force: bool) -> bool:
        """Merge the changes in. Unless forced, this fails if a value that was read has changed."""

        def merged(theirs: dict[str, Any]) -> dict[str, Any] | None:
            stale = (value_at(theirs, at) != value_at(self.before, at) for at in self.paths_read)
            return merge(self.before, self.after, theirs) if force or not any(stale) else None

        return self.after == self.before or change_state(sql, call, merged) is not None


class StateDraft:
    """This is one run's view of the state. Without a call, nothing is loaded or saved."""

    _values: WatchedDict | None = None
    _failure: StoreUnavailable | None = None
    _is_used = False
    _stored_private = _NOTHING_PRIVATE

    def __init__(self, database: Database, call: CallKey | None) -> None:
        self.database = database
        self.call = call
        self.private = PrivateValues()

    @property
    def is_loaded(self) -> bool:
        return self._values is not None

    @property
    def is_changed(self) -> bool:
        return self._values is not None and self._values != self._before

    @property
    def values(self) -> dict[str, Any]:
        if self._values is None:
            if self.call:
                raise self._failure or RuntimeError("a tool with uses_state=False used call.state")
            self.start_from({}, _NOTHING_PRIVATE)
            assert self._values is not None
        self._is_used = True
        return self._values

    @property
    def stored(self) -> dict[str, Any]:
        """This is the state as it was loaded. Looking at it does not count as a read."""
        self.values  # noqa: B018
        return self._before

    async def load(self) -> None:
        """Load the state before the tool starts. A failure is raised only if it is then used."""
        if self.call:
            patience = _PATIENCE_IN_AN_OUTAGE if self.database.is_hanging else PATIENCE
            query = partial(read_state_and_private, call=self.call)
            try:
                self.start_from(*await self.database.read(query, patience))
            except StoreUnavailable as failure:
                self._values, self._failure = None, failure

    def start_from(self, stored: dict[str, Any], private: PrivateValues) -> None:
        self._before, self._stored_private = stored, private
        self.private.add(private.names, private.values)
        self._touched: set[KeyPath] = set()
        self._whole: set[KeyPath] = set()
        self._values = WatchedDict(plain_copy(stored), (), self._touched, self._whole)

    async def change(self, key: str, update: Callable[[Any], T], default: Any) -> T:
        def updated(state: dict[str, Any]) -> dict[str, Any]:
            return {**state, key: update(state.get(key, default))}

        values = self.values
        if call := self.call:
            saved = await self.database.write(lambda sql: change_state(sql, call, updated), call)
        else:
            saved = updated(plain_copy(values))
        value: T = (saved or {})[key]
        values[key], self._before[key] = plain_copy(value), plain_copy(value)
        return value

    def changes(self) -> StateChanges | None:
        """Return what the tool did, if it used the state. A saved credential becomes private."""
        if self._values is None or not self._is_used:
            return None
        passed_through = {path[:-1] for path in self._touched}
        paths_read = (self._touched - passed_through) | self._whole
        after = plain_copy(self._values)
        self.private.add_credentials(after)
        return StateChanges(self._before, after, paths_read, self._values.keys_read)

    @property
    def has_unsaved_private(self) -> bool:
        now, stored = self.private, self._stored_private
        return not (now.names <= stored.names and now.values <= stored.values)

    def save_private(self, sql: Connection) -> None:
        if self.call and self.has_unsaved_private:
            add_private(sql, self.call, self.private.names, self.private.values)
