"""The model loop's own cost, the start of `offhook chat`, and the data tools."""

import asyncio
import random
import statistics
from time import process_time, thread_time

from offhook import Harness, Tool, create_agent
from tests.bench.load import command_cpu_ms, table
from tests.fakes.models import FAKES, KEYS, use
from tests.support.server import write

ROUNDS = 10
DATA_TOOLS = {
    "csv_parse": {},
    "statistics": {"column": "revenue", "group_by": "region"},
    "generate_chart": {"x": "region", "y": "revenue"},
    "markdown_table": {"sort_by": "revenue"},
}


async def look_up(city: str, days: int = 1) -> str:
    """Look a city up."""
    return "It is sunny."


async def per_round(fake, tools, messages):
    """Milliseconds of this thread's CPU, so the fake's own thread is not counted."""
    offered = [Tool.from_function(look_up, name=f"tool_{n}") for n in range(tools)]
    roles = ["assistant", "user"] * (messages // 2)
    history = [{"role": role, "content": "A sentence or two. " * 10} for role in roles]
    times = []
    async with create_agent(tools=offered, env={}, **fake.options).build() as handler:
        for _ in range(4):
            fake.replies = [use("tool_0", city="Oslo")] * (ROUNDS - 1)
            began = thread_time()
            output = await handler({"context": {"messages": history}})
            times.append((thread_time() - began) * 1000 / ROUNDS)
            assert (output.success, len(output.tool_calls)) == (True, ROUNDS - 1), output.message
    return statistics.median(times[1:])


async def set_up(fake):
    """Milliseconds of CPU that a run costs more outside `async with`."""
    handler = create_agent(tools=[look_up], env={}, **fake.options).build()
    began = process_time()
    for _ in range(5):
        async with handler:
            pass
    return (process_time() - began) * 1000 / 5


def start_chat(fake, folder):
    """Seconds of CPU from the command to its greeting and exit."""
    options = "--model", fake.model, "--base-url", fake.base_url
    how = {"env": KEYS, "input": "", "expect": "agent> Hello."}
    return command_cpu_ms(folder, "chat", *options, **how) / 1000


def sales(rows):
    chance = random.Random(rows)
    lines = (
        f'{n},Region {n % 12},Item {n % 997},{n % 40},"${chance.uniform(1, 9999):,.2f}"\n'
        for n in range(rows)
    )
    return "order,region,product,units,revenue\n" + "".join(lines)


async def data_tools(rows):
    text, times = sales(rows), []
    async with Harness(config={"skills": list(DATA_TOOLS)}, env={}) as harness:
        harness.conversation.global_data["data"] = text
        for tool, arguments in DATA_TOOLS.items():
            began = process_time()
            outcome = await harness.call(tool, **arguments)
            times.append((process_time() - began) * 1000)
            assert outcome.ok, outcome.response
    return rows, len(text) / 1e6, *times


def run(folder):
    write(folder / "agent.yaml", "prompt: Hi.\ngreeting: Hello.\nskills: [datetime, math]")
    loads, rows = [(5, 2), (200, 2), (5, 200)], []
    for name, kind in FAKES.items():
        with kind() as fake:
            rounds = [asyncio.run(per_round(fake, *load)) for load in loads]
            rows.append((name, *rounds, asyncio.run(set_up(fake)), start_chat(fake, folder)))
    labels = [f"A round: {tools} tools, {messages} messages (CPU ms)" for tools, messages in loads]
    table(("Provider", *labels, "Set-up (CPU ms)", "Starting chat (CPU s)"), rows)
    sizes = [asyncio.run(data_tools(rows)) for rows in (100, 10_000, 100_000)]
    table(("Rows", "MB", *(f"{tool} (CPU ms)" for tool in DATA_TOOLS)), sizes)
