"""The prompt, the fetch and `load_skill`, with no playbooks, with 200 and with 2,000."""

import asyncio
import time

from offhook import Harness
from offhook.loading.playbooks.library import BYTES_PER_TOKEN
from tests.bench.load import idle_cpu, load, memory_mb, milliseconds, raw_request, serving, table
from tests.bench.suites.peer import fetches
from tests.support.phone import swaig_body
from tests.support.playbooks import prompt_sizes, write_library, write_playbook
from tests.support.server import write
from tests.support.waiting import wait_for

COUNTS = (0, 200, 2_000)
YAML = "prompt: Hello.\nskills: [math]\nskill_sets: [playbooks]\n"
ASKED = {"by name": ("refund-order-1", "25. Check"), "by key words": ("late parcel", "parcel-")}


async def load_time(config):
    began = time.process_time()
    async with Harness(config=config, env={}):
        return (time.process_time() - began) * 1000


def loads(server, name, expect):
    phone = server.dial()
    request = raw_request(phone.swaig_url, swaig_body(phone.call_id, "load_skill", {"name": name}))
    result = load(server, [request], expect, connections=1, seconds=1)
    return result.p50_ms, result.p99_ms, result.cpu_us


def save_to_live(server):
    phone = server.dial()
    write_playbook(server.folder / "playbooks", "new", "A new one", "Just saved.")

    def is_live():
        return phone.says("load_skill", name="new") == "Just saved."

    return milliseconds(lambda: wait_for(is_live), 1)


def run(folder):
    sizes, servers, calls = [], [], []
    for count in COUNTS:
        home = folder / str(count)
        write_library(home / "playbooks", count)
        config = write(home / "agent.yaml", YAML)
        both = asyncio.run(prompt_sizes(home / "playbooks"))
        sizes.append((count, *(n for size in both for n in (size, size // BYTES_PER_TOKEN))))
        loading = asyncio.run(load_time(config))
        with serving(home) as server:
            idle = idle_cpu(server), memory_mb(server)
            fetch = load(server, *fetches(server), seconds=2)
            if count:
                calls += [(count, how, *loads(server, *asked)) for how, asked in ASKED.items()]
            speed = fetch.rate, fetch.p99_ms, fetch.cpu_us
            servers.append((count, *speed, loading, save_to_live(server), *idle))
    table(("Playbooks", "prompt bytes", "tokens", "bytes, all up front", "tokens"), sizes)
    fetching = ("fetches/s", "p99 ms", "CPU µs/fetch")
    table(("Playbooks", *fetching, "load CPU ms", "save to live ms", "idle CPU %", "MB"), servers)
    table(("Playbooks", "load_skill", "p50 ms", "p99 ms", "CPU µs/call"), calls)
