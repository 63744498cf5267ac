"""A request that arrives whole skips ASGI. No client may be able to tell."""

import json
import random
import socket
import time
from http.client import HTTPResponse

import pytest

from tests.bench.load import raw_request
from tests.support.phone import swaig_body
from tests.support.server import Server, write

SLOW_SKILL = '''
import asyncio
from contextvars import ContextVar
from offhook import Skill, tool

last = ContextVar("last", default="nobody")

class Slow(Skill):
    """Waits."""

    @tool
    async def wait(self, name: str, seconds: float = 0) -> str:
        """Wait, and say who came before."""
        before = last.get()
        last.set(name)
        await asyncio.sleep(seconds)
        return f"{name} after {before}"
'''


@pytest.fixture(scope="module")
def phone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    write(folder / "skills/slow.py", SLOW_SKILL)
    write(folder / "agent.yaml", "prompt: Help.\nskills: {slow: }")
    server = Server(folder).start()
    yield server.dial()
    server.stop()


def asking(phone, name, seconds=0):
    body = swaig_body(phone.call_id, "wait", {"name": name, "seconds": seconds})
    return raw_request(phone.swaig_url, body)


class Client:
    def __init__(self, request):
        port = int(request.split(b"Host: 127.0.0.1:")[1].partition(b"\r")[0])
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, *pieces):
        for place, piece in enumerate(pieces):
            time.sleep(0.02 if place else 0)
            self.socket.sendall(piece)
        return self

    def makefile(self, _mode):
        return self.socket.makefile("rb", buffering=0)

    def reply(self, method="POST"):
        response = HTTPResponse(self, method=method)
        response.begin()
        headers = {name: value for name, value in response.getheaders() if name != "date"}
        body = b""
        while piece := response.read(65536):
            body += piece
        return response.status, headers, body

    def said(self):
        return json.loads(self.reply()[2])["response"]


def chunked(request):
    head, _, body = request.partition(b"\r\n\r\n")
    head = head.rpartition(b"Content-Length")[0] + b"Transfer-Encoding: chunked"
    chunks = (b"%x\r\n%b\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))
    return head + b"\r\n\r\n" + b"".join(chunks)


CHANGES = {
    "nothing": lambda request: request,
    "chunks": chunked,
    "a query": lambda request: request.replace(b"/swaig", b"/swaig?a=1", 1),
    "a final slash": lambda request: request.replace(b"/swaig", b"/swaig/", 1),
    "an escaped path": lambda request: request.replace(b"/swaig", b"/sw%61ig", 1),
    "an unknown path": lambda request: request.replace(b"/swaig", b"/nothing", 1),
    "GET": lambda request: request.replace(b"POST", b"GET", 1),
    "DELETE": lambda request: request.replace(b"POST", b"DELETE", 1),
    "HTTP 1.0": lambda request: request.replace(b"HTTP/1.1", b"HTTP/1.0", 1),
    "HTTP 1.0, kept alive": lambda request: request.replace(
        b"HTTP/1.1", b"HTTP/1.0\r\nConnection: keep-alive", 1
    ),
    "close": lambda request: request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1),
    "no login": lambda request: request.replace(b"Authorization", b"X-Login", 1),
    "capitals": lambda request: request.replace(b"Authorization", b"AUTHORIZATION", 1),
    "broken JSON": lambda request: request[:-1] + b" ",
    "two lengths": lambda request: request.replace(b"\r\n", b"\r\nContent-Length: 1\r\n", 1),
    "a broken header": lambda request: request.replace(b"\r\n", b"\r\nno colon\r\n", 1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_request_gets_the_same_reply_whole_or_in_pieces(phone, change):
    request = CHANGES[change](asking(phone, "Ana"))
    whole = Client(request).send(request).reply()
    assert Client(request).send(request[:9], request[9:]).reply() == whole


def test_requests_are_answered_in_order_wherever_the_stream_is_cut(phone):
    chance = random.Random(1)
    requests = [asking(phone, f"n{n}", chance.choice([0, 0, 0.05])) for n in range(30)]
    pieces = [b""]
    for request in requests:
        cut = chance.choice([0, len(request), len(request), chance.randrange(len(request))])
        pieces[-1] += request[:cut]
        pieces.append(request[cut:])
    client = Client(requests[0]).send(*filter(None, pieces))
    assert [client.said().split()[0] for _ in requests] == [f"n{n}" for n in range(30)]


def test_a_request_inside_a_refused_body_is_not_run(phone):
    inner = asking(phone, "inner")
    outer = b"PUT /swaig HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % len(inner)
    client = Client(inner).send(outer)
    assert client.reply()[0] == 405
    assert client.send(inner, asking(phone, "next")).said() == "next after nobody"


def test_a_tool_does_not_see_the_context_of_the_connections_last_request(phone):
    client = Client(asking(phone, "Ana"))
    assert client.send(asking(phone, "Ana")).said() == "Ana after nobody"
    assert client.send(asking(phone, "Ben")).said() == "Ben after nobody"


def test_a_client_that_leaves_early_does_not_disturb_the_next(phone):
    Client(asking(phone, "Ana")).send(asking(phone, "Ana", 0.05)).socket.close()
    request = asking(phone, "Ben", 0.1)
    assert Client(request).send(request).said() == "Ben after nobody"
