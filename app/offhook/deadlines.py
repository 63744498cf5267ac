"""This module enforces deadlines, and tells how much of the running tool's is left."""

import asyncio
import types
from collections.abc import Awaitable, Generator
from contextvars import ContextVar
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")

DEFAULT_TIMEOUT = 8.0

ends_at: ContextVar[float | None] = ContextVar("ends_at", default=None)


class Overdue(Exception):
    """This means that the deadline given to `by` passed. A `TimeoutError` is the work's own."""


def time_left() -> float:
    """Return the seconds until the running tool is stopped, or elsewhere the default timeout."""
    end = ends_at.get()
    return DEFAULT_TIMEOUT if end is None else end - monotonic()


async def by(end: float, work: Awaitable[T]) -> T:
    """Await the work, cancelling it at this monotonic time.

    Most requests never wait for anything, and a timer would be a tenth of their cost. So the
    timer is set only when the work first waits.
    """
    steps = work.__await__()
    try:
        waiting_on = steps.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    timer = asyncio.timeout(end - monotonic())
    try:
        async with timer:
            return await _carry_on(steps, waiting_on)
    except TimeoutError:
        if timer.expired():
            raise Overdue from None
        raise


@types.coroutine
def _carry_on(steps: Generator[Any, Any, T], waiting_on: Any) -> Generator[Any, Any, T]:
    try:
        while True:
            try:
                yield waiting_on
            except BaseException as error:
                waiting_on = steps.throw(error)
            else:
                waiting_on = steps.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
