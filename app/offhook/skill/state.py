"""This module defines `call.state`, a dictionary that lasts for the call on every replica."""

from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class StateSource(Protocol):
    """This holds the values behind a `State`, and knows how to save them."""

    @property
    def values(self) -> dict[str, Any]: ...

    async def change(self, key: str, update: Callable[[Any], T], default: Any) -> T: ...


class State(MutableMapping[str, Any]):
    """These are JSON values by name.

    Changes are saved before the reply leaves, if the tool returns or raises `ToolError`.
    """

    __slots__ = ("_source",)

    def __init__(self, source: StateSource) -> None:
        self._source = source

    def __getitem__(self, key: str) -> Any:
        return self._source.values[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._source.values[key] = value

    def __delitem__(self, key: str) -> None:
        del self._source.values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._source.values)

    def __len__(self) -> int:
        return len(self._source.values)

    def __repr__(self) -> str:
        return repr(self._source.values)

    async def change(self, key: str, update: Callable[[Any], T], default: Any = None) -> T:
        """Save `update(current value)` at once and atomically, and return it.

        This is for a counter that parallel writes share. An exception from `update` saves nothing.
        """
        return await self._source.change(key, update, default)
