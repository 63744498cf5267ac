"""Memory over 50,000 calls with several requests each, and over 500 reloads."""

import asyncio
import gc
import http.client
import json
import socket

import psutil

from offhook import Harness
from tests.bench.load import UNIQUE, load, memory_mb, raw_request, serving, table
from tests.bench.suites.scale import config
from tests.support import clinic
from tests.support.oracle import ai_of
from tests.support.phone import sample, swaig_body
from tests.support.server import ROOT, write

ROUNDS = 10
CALLS = 5_000
"""New ones in each round."""


def one_round(server, number):
    """Fetch each call's document, then use the calls' credentials in turn. Count the requests."""
    requests, fetch = [], sample("swml_fetch")
    body = swaig_body("", "calculate", {"expression": "6 * 7"})
    fetch["call"]["call_id"] = UNIQUE
    fetching = raw_request(server.url, fetch)
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        for n in range(CALLS):
            body["call_id"] = f"{number * CALLS + n:012}"
            connection.sendall(fetching.replace(UNIQUE.encode(), body["call_id"].encode()))
            with http.client.HTTPResponse(connection) as reply:
                reply.begin()
                swaig = ai_of(json.load(reply))["SWAIG"]
            requests.append(raw_request(swaig["defaults"]["web_hook_url"], body))
    return CALLS + load(server, requests, "42", seconds=4).requests


async def reloads(folder):
    """Each one changes a drop-in and a custom tool, so both are made afresh."""
    rows, path = [], write(folder / "agent.yaml", config(10))
    async with Harness(config=path) as harness:
        for number in range(1, 501):
            write(folder / "skills/clinic.py", f"{clinic.SKILL}\n# {number}")
            path.write_text(config(10).replace("Answer 1 ", f"Answer {number} ") + "  clinic:\n")
            await harness.host.load()
            assert (await harness.call("who")).ok
            if number % 100 == 0:
                gc.collect()
                rows.append((number, psutil.Process().memory_info().rss / 2**20))
    return rows


def run(folder):
    rows, sent = [], 0
    with serving(folder, ROOT / "config/agent.yaml") as server:
        for number in range(1, ROUNDS + 1):
            sent += one_round(server, number)
            rows.append((number * CALLS, sent, memory_mb(server)))
    table(("Calls", "Requests", "MB"), rows)
    table(("Reloads", "MB"), asyncio.run(reloads(folder)))
