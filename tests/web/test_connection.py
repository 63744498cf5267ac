import asyncio
import socket

import pytest
import uvicorn

from offhook.web import connection
from offhook.web.webhook_request import respond

HEAD = b"GET / HTTP/1.1\r\nHost: a\r\n"


@pytest.fixture
async def client(monkeypatch):
    async def slow_app(scope, receive, send):
        await asyncio.sleep(float(scope["query_string"] or 0))
        await respond(send, 200, b"{}")

    monkeypatch.setattr(connection, "HEAD_SECONDS", 1)
    config = uvicorn.Config(
        slow_app,
        http=connection.LimitedProtocol,
        lifespan="off",
        log_config=None,
        timeout_keep_alive=2,
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        yield reader, writer
        writer.close()
        server.should_exit = True
        await serving


@pytest.mark.parametrize("sent", [b"", HEAD, HEAD + b"\r\n" + HEAD])
async def test_a_head_that_never_ends_costs_its_connection(client, sent):
    reader, writer = client
    writer.write(sent)
    assert (await asyncio.wait_for(reader.read(), 30)).count(b"200 OK") == sent.count(b"\r\n\r\n")


async def test_a_slow_reply_or_a_pause_between_requests_is_not_a_slow_head(client):
    reader, writer = client
    writer.write(HEAD.replace(b"/ ", b"/?1.2 ") + b"\r\n")
    await reader.readuntil(b"{}")
    await asyncio.sleep(1.2)
    writer.write(HEAD + b"\r\n")
    assert b"200 OK" in await reader.readuntil(b"{}")


async def test_an_idle_connection_is_closed_but_not_one_that_waits_for_its_reply(client):
    reader, writer = client
    writer.write(HEAD.replace(b"/ ", b"/?2.2 ") + b"\r\n")
    assert (await asyncio.wait_for(reader.read(), 30)).endswith(b"{}")


async def test_requests_sent_without_waiting_are_all_answered(client):
    reader, writer = client
    writer.write((HEAD + b"\r\n") * 3)
    for _ in range(3):
        assert b"200 OK" in await asyncio.wait_for(reader.readuntil(b"{}"), 30)


async def test_a_head_over_the_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr(connection, "LARGEST_HEAD", 1000)
    reader, writer = client
    writer.write(HEAD + b"Filler: " + b"a" * 2000)
    assert b"headers are over" in await reader.read()
