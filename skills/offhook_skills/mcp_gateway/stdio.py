"""This module connects to an MCP server that is a child process.

The package's own transport holds a line of any length in memory. It also notices a dead child only
on the next call, whose outcome is then unknown although it was never sent.
"""

import asyncio
import os
import re
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import PARSE_ERROR, ErrorData, JSONRPCError, jsonrpc_message_adapter

from offhook_skills.mcp_gateway.failures import LARGEST_REPLY, TOO_LARGE
from offhook_skills.mcp_gateway.options import ServerOptions

_LONGEST_LINE = 64 * 1024
_GRACE_SECONDS = 2
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)
_EDGE = 100
# Servers put a reply's id either before its content or after it.
_ID = re.compile(rb'^\{(?:"jsonrpc":"2.0",)?"id":(\d+),|,"id":(\d+)(?:,"jsonrpc":"2.0")?\}$')


@asynccontextmanager
async def over_stdio(
    server: ServerOptions, folder: Path, said: Callable[[str], None], ended: Callable[[], None]
) -> AsyncIterator[tuple[Any, Any]]:
    """Start a server as a child process, and yield its streams.

    `said` gets each line of standard error, in another thread.
    """
    ours, theirs = os.pipe()
    reader = threading.Thread(target=_read_errors, args=(ours, said), daemon=True)
    reader.start()
    deliver, messages = anyio.create_memory_object_stream[SessionMessage]()
    send, requests = anyio.create_memory_object_stream[SessionMessage]()
    try:
        with deliver, messages, send, requests, open(theirs, "w") as stderr:
            child = await anyio.open_process(
                [os.path.expanduser(server.command or ""), *server.args],
                env=get_default_environment() | server.env,
                cwd=folder,
                stderr=stderr,
                start_new_session=True,
            )
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_read_messages, child, deliver, ended)
                tasks.start_soon(_write_messages, child, requests, deliver)
                try:
                    yield messages, send
                finally:
                    tasks.cancel_scope.cancel()
                    await _stop(child)
    finally:
        with anyio.CancelScope(shield=True):
            await asyncio.to_thread(reader.join, 0.2)  # Its last words usually say why it ended.


async def _stop(child: Process) -> None:
    """Stop a child as the protocol asks: close its input, give it a moment, and then end it."""
    assert child.stdin
    with anyio.move_on_after(_GRACE_SECONDS, shield=True):
        await child.stdin.aclose()
        await child.wait()
    if child.returncode is None:
        for stop in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, stop)  # It leads a group, with any children of its own.
            with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                await child.wait()
    with anyio.move_on_after(_GRACE_SECONDS, shield=True):
        await child.aclose()


async def _write_messages(
    child: Process,
    requests: ObjectReceiveStream[SessionMessage],
    deliver: ObjectSendStream[SessionMessage],
) -> None:
    assert child.stdin
    try:
        async for request in requests:
            line = request.message.model_dump_json(by_alias=True, exclude_unset=True)
            await child.stdin.send(f"{line}\n".encode())
    except _GONE:
        await deliver.aclose()


async def _read_messages(
    child: Process, deliver: ObjectSendStream[SessionMessage], ended: Callable[[], None]
) -> None:
    assert child.stdout
    with suppress(*_GONE):
        async with deliver:
            async for message in _messages(child.stdout):
                await deliver.send(message)
    ended()


async def _messages(output: ByteReceiveStream) -> AsyncIterator[SessionMessage]:
    """Yield a child's messages. A reply that cannot be read fails its own call, and no other."""
    lines = BufferedByteReceiveStream(output)
    while True:
        line, whole = await _next_line(lines)
        if whole:
            with suppress(ValueError):
                text = line.decode(errors="replace")
                yield SessionMessage(jsonrpc_message_adapter.validate_json(text, by_name=False))
                continue
        if found := _ID.search(b"".join((line[:_EDGE] + line[-_EDGE:]).split())):
            error = ErrorData(code=PARSE_ERROR if whole else TOO_LARGE, message="unreadable")
            id = int(found[1] or found[2])
            yield SessionMessage(JSONRPCError(jsonrpc="2.0", id=id, error=error))


async def _next_line(lines: BufferedByteReceiveStream) -> tuple[bytes, bool]:
    """Return a line, and whether it is whole.

    Of one that is too long, only the two ends are kept.
    """
    start = b""
    while True:
        try:
            rest = await lines.receive_until(b"\n", LARGEST_REPLY)
            return start + rest, not start
        except anyio.DelimiterNotFound:
            dropped = await lines.receive_exactly(LARGEST_REPLY - _EDGE)
            start = start or dropped[:_EDGE]


def _read_errors(pipe: int, said: Callable[[str], None]) -> None:
    with open(pipe, encoding="utf-8", errors="replace") as lines:
        whole = True
        while line := lines.readline(_LONGEST_LINE):
            # The rest of an overlong line is dropped, since the cut could fall inside a secret.
            if whole and line.strip():
                said(line.strip())
            whole = line.endswith("\n")
