"""Each feature's CPU time through HTTP, Python and the CLI, at the usual size and at ten times it.

One agent has every feature. Each step is taken in many calls, each from a number of its own, so
that a step finds what the steps before it left in that call.
"""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from time import process_time

from offhook import Harness
from tests.bench.load import command_cpu_ms, cpu_seconds, serving, table
from tests.bench.suites.search import fill as write_documents
from tests.support.phone import client, sample
from tests.support.server import ADMIN, write

CALLS = 100
SIZES = (1, 10)
MOVED_TO = 20
"""Appointments are moved to this many days ahead, and later days as that one fills."""
SENTENCE = "Please ring me back. "


def write_agent(folder, size):
    """Write the agent, and return the steps: each has a label, a tool, arguments and a reply."""
    (question, *_) = write_documents(folder / "faq", 200 * size)
    tenants = "".join(f"{n:06},Tenant {n},${n % 900}.50\n" for n in range(1_000 * size))
    write(folder / "tenants.csv", f"Unit,Name,Balance\n{tenants}")
    menu = "".join(f"Pizza {n},9.00,14.50,ham 2; olives 1.25\n" for n in range(40 * size))
    write(folder / "menu.csv", f"Item,Small,Large,Extras\n{menu}")
    desks = [
        {"name": f"desk {n}", "destination": f"sip:{n}@pbx.example.com"} for n in range(5 * size)
    ]
    skills = {
        "native_vector_search": {"directory": "faq", "in_prompt": False, "semantic": False},
        "appointments": {"hours": "24/7", "staff": [f"Member {n}" for n in range(2 * size)]},
        "orders": {"menu": "menu.csv", "tax": "8.25%"},
        "lookup": {"file": "tenants.csv", "by": "Unit", "say": "Balance"},
        "callers": {"block": [f"+1{312 + n // 100}55501{n % 100:02}" for n in range(20 * size)]},
        "take_message": None,
        "send_sms": {"messages": {"directions": SENTENCE * 7 * size}},
        "swml_transfer": {"patterns": desks},
    }
    write(folder / "agent.yaml", json.dumps({"prompt": "Hi.", "timezone": "UTC", "skills": skills}))
    items = [{"item": f"pizza {n}", "size": "large", "extras": ["ham"]} for n in range(3 * size)]

    def time_for(call, days_ahead):
        day = datetime.now(UTC) + timedelta(days_ahead + call // (10 * size))
        return {"day": f"{day:%B} {day.day}", "time": f"{call % 10 + 1} PM"}

    return [
        ("200 passages", "search_documents", lambda _: {"query": question}, ": "),
        ("2 staff", "find_times", lambda _: {"day": "next week"}, "Free for"),
        ("2 staff", "book_appointment", lambda n: time_for(n, 2) | {"name": "Jo"}, "Booked"),
        ("2 staff", "move_appointment", lambda n: time_for(n, MOVED_TO), "Moved"),
        ("3 of 40 dishes", "set_order", lambda _: {"items": items}, "the total is"),
        ("3 of 40 dishes", "place_order", lambda _: {"name": "Jo"}, "Order "),
        ("1,000 rows", "look_up", lambda _: {"value": "000777"}, "Balance"),
        ("200 letters", "take_message", lambda _: {"message": SENTENCE * 10 * size}, "with staff"),
        ("150 letters", "send_sms", lambda _: {"message": "directions"}, "text"),
        ("5 desks", "transfer_call", lambda _: {"destination": "desk 3"}, "Transferring"),
    ]


def number_of(call):
    return f"+1{203 + call // 100}55501{call % 100:02}"


def over_http(folder, steps, text):
    """Return the server's CPU ms for each step. Call 0 goes first, and warms the server up."""
    with serving(folder) as server:
        phones = {}

        def cost(step, calls=CALLS):
            step(0)
            began = cpu_seconds(server)
            for call in range(1, calls + 1):
                step(call)
            return (cpu_seconds(server) - began) / calls * 1000

        def use(tool, arguments, expect):
            def step(call):
                assert expect in (said := phones[call].says(tool, **arguments(call))), said

            return cost(step)

        def post_text(call):
            body = sample("message_fetch")
            body["message"] |= {"message_id": str(call), "from": number_of(call), "body": text}
            client.post(f"{server.url}/sms", json=body).raise_for_status()

        def view(path):
            def step(_):
                assert "Member 0" in client.get(server.base + path, auth=ADMIN).text

            return cost(step, 10)

        costs = [cost(lambda n: phones.update({n: server.dial(caller=number_of(n))}))]
        costs += [use(*step) for _, *step in steps]
        day = (datetime.now(UTC) + timedelta(MOVED_TO)).date()
        span = f"start={day}&end={day + timedelta(1)}"
        return [*costs, cost(post_text)], [
            view(f"/console/view?skill=appointments&name=diary&day={day}"),
            view(f"/api/v1/agents/agent/skills/appointments/views/diary?{span}"),
        ]


async def from_python(folder, steps, text):
    async def cost(step):
        await step(0)
        began = process_time()
        for call in range(1, CALLS + 1):
            await step(call)
        return (process_time() - began) / CALLS * 1000

    async with Harness(config=folder / "agent.yaml", env={}) as harness:
        calls = [harness.new_call(number_of(call)) for call in range(CALLS + 1)]

        async def use(tool, arguments, expect):
            async def step(call):
                harness.conversation = calls[call]
                assert expect in (await harness.call(tool, **arguments(call))).response

            return await cost(step)

        costs = [await cost(lambda call: calls[call].opening())]
        costs += [await use(*step) for _, *step in steps]
        return [*costs, await cost(lambda call: harness.receive_text(text, number_of(call)))]


def from_cli(folder, steps):
    """A command starts a call of its own, so it cannot take a step that builds on another."""
    costs = [command_cpu_ms(folder, "render")]
    for _, tool, arguments, _ in steps:
        given = arguments(0).items()
        pairs = [f"{name}={v if isinstance(v, str) else json.dumps(v)}" for name, v in given]
        stands_alone = tool not in ("move_appointment", "place_order")
        costs.append(command_cpu_ms(folder, "call", tool, *pairs) if stands_alone else "-")
    return [*costs, "-"]


def run(folder):
    http, python, cli, views = [], [], [], []
    for size in SIZES:
        home, text = folder / str(size), SENTENCE * 7 * size
        steps = write_agent(home, size)
        costs, pages = over_http(home, steps, text)
        http.append(costs)
        views.append(pages)
        python.append(asyncio.run(from_python(home, steps, text)))
        cli.append(from_cli(home, steps))
    labels = [
        "A call's document, with 20 blocked numbers",
        *(f"`{tool}`, with {usual}" for usual, tool, *_ in steps),
        "A text that arrives, with 150 letters",
    ]
    header = [f"{way}, {size}x" for way in ("HTTP", "Python", "CLI") for size in SIZES]
    table(("CPU ms, at the usual size", *header), zip(labels, *http, *python, *cli, strict=True))
    labels = ["In the console", "From `/api/v1`"]
    table(("CPU ms for a day's diary", "10 appointments", "100"), zip(labels, *views, strict=True))
