"""This module keeps the work on one large body from holding up every other call.

A thread alone does not do it, because nothing else runs during one call into C. So JSON is also
decoded in pieces.
"""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

LARGE = 256 * 1024
"""Decoding this many bytes takes about a millisecond."""

_DEEPEST_SPLIT = 6
_ITEMS_PER_PIECE = 64

_decode = msgspec.json.Decoder().decode
_split = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode


async def off_loop_if_large(size: int, work: Callable[..., T], *arguments: Any) -> T:
    """Call `work` for a body of this many bytes. That is on a thread, unless the body is small."""
    return await asyncio.to_thread(work, *arguments) if size > LARGE else work(*arguments)


async def read_json(content: bytes) -> Any:
    """Decode JSON of any size, while other calls go on. This raises `ValueError` if it is not."""
    return await off_loop_if_large(len(content), decode_in_pieces, content)


def decode_in_pieces(content: bytes, depth: int = _DEEPEST_SPLIT) -> Any:
    """Return what `msgspec.json.decode` would, and let other threads run meanwhile."""
    if len(content) <= LARGE or not depth or content.lstrip()[:1] not in (b"{", b"["):
        return _decode(content)
    parts = _split(content)
    if isinstance(parts, dict):
        return {name: decode_in_pieces(bytes(part), depth - 1) for name, part in parts.items()}
    if len(parts) <= _ITEMS_PER_PIECE:
        return [decode_in_pieces(bytes(part), depth - 1) for part in parts]
    items = []
    for start in range(0, len(parts), _ITEMS_PER_PIECE):
        items += _decode(b"[%b]" % b",".join(parts[start : start + _ITEMS_PER_PIECE]))
    return items
