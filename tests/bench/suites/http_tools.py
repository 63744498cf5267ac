"""Tools that are written in YAML: a slow upstream under load, and the CPU that each kind takes."""

import asyncio
import http.client
import json
import multiprocessing
import os
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import uvloop
from aiohttp import web

from tests.bench.load import FIGURES, SECONDS, UNIQUE, figures, load, raw_request, serving, table
from tests.support.phone import client, swaig_body
from tests.support.server import free_port, write
from tests.support.waiting import wait_for

CALLS = 200
DELAY = 0.2
AGENT = """
    prompt: Hi.
    skills:
      math:
      info_gatherer:
        fields:
          - {name: full_name, required: true}
          - {name: email, type: email}
          - {name: phone, type: phone}
          - {name: day, type: date}
      custom_skills:
        tools:
          - name: quote
            description: Gives a price.
            parameters: [id, {name: count, type: integer, minimum: 1, default: 3}]
            response: "Order {{ args.id }} for {{ call.caller }} costs ${{ 60 + args.count * 90 }}."
          - name: look_up
            description: Reads from a service.
            parameters: [path, id]
            request:
              url: ${API}/{{ args.path }}
              headers: {Authorization: "Bearer ${API_KEY}"}
              query: {id: "{{ args.id }}"}
            response: &slots "{% for slot in result.slots[:3] %}{{ slot.when }}. {% endfor %}"
          - name: book
            description: Writes to a service.
            parameters: [path, id]
            request: {method: POST, url: "${API}/{{ args.path }}", json: {id: "{{ args.id }}"}}
            response: *slots
            save: {booking: "{{ args.id }}"}
          - name: whole
            description: Has no template, so the model gets the start of the answer.
            parameters: [path]
            request: ${API}/{{ args.path }}
    """
SPOKEN = {
    "full_name": UNIQUE,
    "email": "ann at example dot com",
    "phone": "two oh two five five five oh one four three",
    "day": "the twenty-third of March",
}


def slots(count):
    found = [{"id": n, "when": "Thursday at 2 PM", "free": True} for n in range(count)]
    return json.dumps({"slots": found}).encode()


def serve_upstream(port):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    small = slots(5)
    bodies = {"/large": slots(18_000), "/huge": slots(72_000)}
    page = "Open on Thursday, from 9 to 5, at the café.\n" * 80_000
    bodies["/scrape"] = json.dumps([{"status": 200, "content": page}]).encode()
    assert len(bodies["/large"]) > 10**6

    async def answer(request):
        if request.path == "/slow":
            await asyncio.sleep(DELAY)
        body = bodies.get(request.path, small)
        return web.Response(body=body, content_type="application/json")

    app = web.Application()
    app.router.add_route("*", "/{path}", answer)
    options = {"backlog": 1024, "access_log": None, "print": None}
    web.run_app(app, host="127.0.0.1", port=port, loop=uvloop.new_event_loop(), **options)


@contextmanager
def upstream():
    """A process of its own on the client's core, so that it keeps up."""
    port = free_port()
    process = multiprocessing.get_context("spawn").Process(target=serve_upstream, args=[port])
    process.start()

    def answers():
        try:
            return client.get(f"http://127.0.0.1:{port}/fast")
        except httpx.TransportError:
            return None

    try:
        wait_for(answers)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.join()


def run(folder):
    write(folder / "agent.yaml", AGENT)
    with upstream() as url, serving(folder, env={"API": url, "API_KEY": "bench-key"}) as server:
        phones = [server.dial() for _ in range(CALLS)]

        def measure(tool, arguments, expect, **how):
            bodies = [(p.swaig_url, swaig_body(p.call_id, tool, arguments)) for p in phones]
            requests = [raw_request(*body) for body in bodies]
            return figures(load(server, requests, expect, **{"seconds": 2} | how))

        def fetch(tool, path, **how):
            return measure(tool, {"path": path, "id": UNIQUE}, "Thursday", **how)

        rows, seconds = [], SECONDS
        with ThreadPoolExecutor() as pool:
            for label, tool in (("GET", "look_up"), ("POST, a write", "book")):
                rows.append((label, *fetch(tool, "slow", connections=CALLS, seconds=seconds)))
                busy = pool.submit(fetch, tool, "slow", connections=CALLS, seconds=seconds)
                beside = calculations(phones[0], until=busy.done)
                rows.append((f"{label}, beside calculate", *busy.result()))
                rows.append((f"calculate, beside {label}", *beside, "-"))
        print(f"{CALLS} concurrent calls, and an upstream that takes {DELAY * 1000:.0f} ms.\n")
        table(("Tool", *FIGURES), rows)

        print("32 concurrent calls, or 1 for the large answer, and an upstream with no delay.\n")
        work = {
            "calculate": measure("calculate", {"expression": "6*7"}, "42"),
            "A templated response": measure("quote", {"id": UNIQUE}, "$330"),
            "save_info, four spoken fields": measure("save_info", SPOKEN, "+12025550143"),
            "GET": fetch("look_up", "fast"),
            "POST, a write": fetch("book", "fast"),
            "GET 1 MB of JSON": fetch("look_up", "large", connections=1),
            "GET 1 MB of JSON, no template": measure(
                "whole", {"path": "large"}, "cut to", connections=1
            ),
        }
        table(("Tool", *FIGURES), [(label, *result) for label, result in work.items()])


def calculations(phone, until):
    """Rate, p50 and p99."""
    start = time.perf_counter()
    times = waits_ms(phone, until)
    cuts = statistics.quantiles(times, n=100)
    return len(times) / (time.perf_counter() - start), cuts[49], cuts[98]


def waits_ms(phone, until):
    """Time `calculate` at a steady pace, since going flat out would itself fill the server."""
    request = raw_request(
        phone.swaig_url, swaig_body(phone.call_id, "calculate", {"expression": "6*7"})
    )
    times = []
    with socket.create_connection(("127.0.0.1", httpx.URL(phone.swaig_url).port)) as connection:
        while not until():
            began = time.perf_counter()
            connection.sendall(request)
            with http.client.HTTPResponse(connection) as reply:
                reply.begin()
                assert b"42" in reply.read()
            times.append((time.perf_counter() - began) * 1000)
            time.sleep(0.005)
    return times
