"""Usual and very large configs, through HTTP, the CLI and Python."""

import asyncio
import time

import yaml

from offhook import Harness
from tests.bench.load import (
    command_cpu_ms,
    load,
    memory_mb,
    milliseconds,
    raw_request,
    serving,
    table,
)
from tests.bench.suites.peer import calculations, fetches
from tests.support.phone import sample
from tests.support.server import ROOT, offhook, write
from tests.support.waiting import wait_for


def config(tools, joke=False):
    parameters = [
        {"name": f"field_{n}", "type": "string", "description": "A detail", "required": False}
        for n in range(5)
    ]
    custom = [
        {
            "name": f"tool_{n}",
            "description": f"Answers question {n}.",
            "parameters": [dict(parameter) for parameter in parameters],
            "response": f"Answer {n} for {{{{ call.caller }}}}.",
        }
        for n in range(tools)
    ]
    skills = {"math": None, "joke": joke, "custom_skills": {"tools": custom}}
    return yaml.safe_dump({"prompt": "Hi.", "skills": skills}, sort_keys=False)


def one_agent(folder, tools):
    path = write(folder / "agent.yaml", config(tools))
    began = time.perf_counter()
    with serving(folder) as server:
        start_ms = (time.perf_counter() - began) * 1000
        rates = [
            load(server, *work, seconds=2).rate
            for work in (fetches(server), calculations(server, "swaig_call"))
        ]
        path.write_text(config(tools, joke=True))
        reload_ms = milliseconds(lambda: wait_for(lambda: "tell_joke" in server.dial().tools), 1)
        megabytes = memory_mb(server)
    check_ms = command_cpu_ms(folder, "check")
    label = f"{tools} tools, {len(path.read_text().splitlines()):,} lines"
    return label, *rates, start_ms, reload_ms, check_ms, megabytes


def many_agents(folder, count):
    for n in range(count):
        write(folder / f"a{n}.yaml", config(10))
    began = time.perf_counter()
    with serving(folder, ".") as server:
        start_ms = (time.perf_counter() - began) * 1000
        requests = [raw_request(f"{server.url}/a{n}", sample("swml_fetch")) for n in range(count)]
        fetch = load(server, requests, "post_prompt_url", seconds=2).rate
        root, server.url = server.url, f"{server.url}/a0"
        calls = load(server, *calculations(server, "swaig_call"), seconds=2).rate
        write(folder / "a0.yaml", config(10, joke=True))
        reload_ms = milliseconds(lambda: wait_for(lambda: "tell_joke" in server.dial().tools), 1)
        server.url, megabytes = root, memory_mb(server)
    check_ms = command_cpu_ms(folder, "check", ".")
    return f"{count} agents of 10 tools", fetch, calls, start_ms, reload_ms, check_ms, megabytes


async def in_python(count=20_000):
    async with Harness(config=ROOT / "config/agent.yaml") as harness:
        began = time.perf_counter()
        for _ in range(count):
            assert (await harness.call("calculate", expression="(17 + 4) * 3 / 2")).ok
        return (time.perf_counter() - began) / count * 1000


def run(folder):
    table(
        (
            "Config",
            "fetches/s",
            "tool calls/s",
            "start-up ms",
            "save to live ms",
            "check CPU ms",
            "MB",
        ),
        [one_agent(folder / "a", 10), one_agent(folder / "b", 200), many_agents(folder / "c", 50)],
    )
    commands = (
        "--help",
        "check",
        "render",
        "call calculate expression=1+1",
        "skills",
        "schema",
        "url",
    )
    write(folder / "agent.yaml", (ROOT / "config/agent.yaml").read_text())
    rows = [
        (
            f"`offhook {c}`",
            milliseconds(lambda c=c: offhook(*c.split(), cwd=folder).check_returncode(), 3),
        )
        for c in commands
    ]
    table(("With the default config", "ms"), [*rows, ("`Harness.call`", asyncio.run(in_python()))])
