"""This module runs blocking functions off the event loop."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, ParamSpec, TypeVar

from offhook.errors import ToolError

P = ParamSpec("P")
T = TypeVar("T")

THREADS_PER_TOOL = 256


def threaded(function: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    """Give each run its own thread.

    A stuck thread cannot be stopped. In a shared pool it would starve other tools, and keep the
    process from exiting; here it only uses up its own tool's allowance.
    """
    allowance = threading.Semaphore(THREADS_PER_TOOL)

    async def run(*args: P.args, **kwargs: P.kwargs) -> T:
        if not allowance.acquire(blocking=False):
            raise ToolError("This tool is overloaded, so nothing was done. Try again shortly.")
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except StopIteration as error:  # An asyncio future refuses to carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error if isinstance(error, Exception) else RuntimeError(error))
            finally:
                allowance.release()

        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
        return await asyncio.wrap_future(future)

    return run


def as_async(function: Callable[P, Any]) -> Callable[P, Awaitable[Any]]:
    """Return an async function as it is, and wrap a plain one so that it runs in a thread."""
    return function if inspect.iscoroutinefunction(function) else threaded(function)
