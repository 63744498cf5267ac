"""What a service skill adds to its service's own time, and what skills that are off cost."""

import asyncio
import http.client
import itertools
import json
import statistics
import subprocess
import time
from contextlib import closing
from functools import partial

import httpx
import psutil
from aiohttp import web

from offhook import SkillRegistry
from tests.bench.load import ON_SERVER_CORE, SECONDS, memory_mb, milliseconds, serving, table
from tests.support.mcp import MCP, McpServer
from tests.support.phone import swaig_body
from tests.support.server import Server, clean_env, offhook, write
from tests.support.services import LOOKUPS

CALLS = 40 * SECONDS
USUAL = "Otters live by water and eat fish. " * 8
SIZES = {"usual": USUAL, "10 times": USUAL * 10}

_serial = itertools.count()
_LETTERS = str.maketrans("0123456789", "abcdefghij")


class Recording:
    """Gives a fake's first answers again, so that it can answer any question."""

    def __init__(self, fake):
        self.answers, self.original = {}, fake.answer
        fake.answer = self.answer

    async def answer(self, request, seen):
        route = seen.path.rpartition("/")[0] + seen.method
        if route not in self.answers:
            self.answers[route] = (await self.original(request, seen)).body
        # A place of its own, or the weather there would come from the cache.
        body = self.answers[route].replace(b"36.15", b"36.%d1" % next(_serial))
        return web.Response(body=body, content_type="application/json")


def unique(arguments):
    """Arguments that no cache has seen."""
    mark = str(next(_serial)).translate(_LETTERS)
    return {name: value + mark for name, value in arguments.items()}


def exchange(connection, method, path, body, headers):
    began = time.perf_counter()
    connection.request(method, path, body or None, headers)
    answer = connection.getresponse().read()
    return (time.perf_counter() - began) * 1000, answer


def resend(connection, fake):
    """The time of the requests that the fake just got, when sent to it again with no Offhook."""
    requests = list(fake.requests)
    times = [exchange(connection, s.method, s.raw_path, s.body, dict(s.headers)) for s in requests]
    fake.requests.clear()
    assert requests
    return sum(taken for taken, _ in times)


def added(server, tool, arguments, own_time):
    """The p50 and p95 of a whole /swaig request less the service's time, and the server's CPU."""
    phone, process = server.dial(), psutil.Process(server.process.pid)
    url = httpx.URL(phone.swaig_url)
    login = next(httpx.BasicAuth(url.username, url.password).auth_flow(httpx.Request("GET", url)))
    headers = {"Authorization": login.headers["Authorization"]}
    times, before = [], sum(process.cpu_times()[:2])
    with closing(http.client.HTTPConnection("127.0.0.1", url.port)) as connection:
        for _ in range(CALLS):
            body = json.dumps(swaig_body(phone.call_id, tool, arguments())).encode()
            taken, answer = exchange(connection, "POST", url.path, body, headers)
            assert b"Otters" in answer, answer
            times.append(taken - own_time())
    cpu = (sum(process.cpu_times()[:2]) - before) / CALLS * 1000
    return statistics.median(times), statistics.quantiles(times, n=20)[-1], cpu


def over_http(folder, name, lookup):
    with lookup.fake() as fake:
        recording = None if lookup is MCP else Recording(fake)
        write(folder / "agent.yaml", json.dumps(lookup.config(fake)))
        with serving(folder, env={lookup.variable or "UNUSED": fake.key}) as server:
            for size, fake.text in SIZES.items():
                if recording:
                    recording.answers.clear()
                    asyncio.run(lookup.ask(fake))  # Not through the server, which has a cache.
                fake.requests.clear()
                with closing(http.client.HTTPConnection("127.0.0.1", fake.port)) as connection:
                    asking = partial(unique, lookup.arguments), partial(resend, connection, fake)
                    yield name, size, *added(server, lookup.tool, *asking)


def over_stdio(folder):
    """The service's own time is that of a second copy of the server, with a bare client."""
    options = McpServer(folder, "stdio").options
    skills = {"mcp_gateway": {"servers": {"a": options | {"tools": "echo.all-back"}}}}
    skills["mcp_gateway"]["startup_seconds"] = 90
    write(folder / "agent.yaml", json.dumps({"prompt": "Hello.", "skills": skills}))
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
    command, pipe = [options["command"], *options["args"]], subprocess.PIPE

    def own_time(arguments):
        params = {"name": "echo.all-back", "arguments": arguments, "_meta": meta}
        call = {"jsonrpc": "2.0", "id": next(_serial), "method": "tools/call", "params": params}
        line, began = json.dumps(call).encode() + b"\n", time.perf_counter()
        copy.stdin.write(line)
        copy.stdin.flush()
        assert b"Otters" in copy.stdout.readline()
        return (time.perf_counter() - began) * 1000

    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, env=clean_env()) as copy,
        serving(folder) as server,
    ):
        for size, text in SIZES.items():
            arguments = {"items": [USUAL], "times": len(text) // len(USUAL)}
            figures = added(server, "echo_all_back", arguments.copy, partial(own_time, arguments))
            yield "MCP, stdio", size, *figures


def modules_loaded(folder):
    check = offhook("check", cwd=folder, env={"PYTHONVERBOSE": "1"})
    check.check_returncode()
    return check.stderr.count("\nimport '")


def start_up(folder):
    listings = {
        "none listed": {},
        "every built-in listed, off": dict.fromkeys(SkillRegistry(), False),
    }
    runs = {label: [] for label in listings}
    for label, skills in [*listings.items()] * 3:
        write(folder / label / "agent.yaml", json.dumps({"prompt": "Hello.", "skills": skills}))
        server = Server(folder / label, launcher=ON_SERVER_CORE)
        try:
            taken = milliseconds(server.start, repeat=1)
            cpu = sum(psutil.Process(server.process.pid).cpu_times()[:2]) * 1000
            runs[label].append((taken, cpu, memory_mb(server)))
        finally:
            server.kill()
    return [
        (label, *map(statistics.median, zip(*figures, strict=True)), modules_loaded(folder / label))
        for label, figures in runs.items()
    ]


def run(folder):
    print("A whole /swaig request less the service's own time, one uncached call at a time.\n")
    lookups = LOOKUPS | {"MCP, HTTP": MCP}
    rows = [row for name, lookup in lookups.items() for row in over_http(folder, name, lookup)]
    table(
        ("Lookup", "Service's text", "added p50 ms", "added p95 ms", "CPU ms/call"),
        [*rows, *over_stdio(folder)],
    )
    table(("Skills", "start-up ms", "start-up CPU ms", "idle MB", "modules"), start_up(folder))
