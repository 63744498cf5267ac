"""Lookups and orders, over HTTP and from Python, at the usual size and at a hundred times that."""

import asyncio
import json
from time import perf_counter, process_time

from offhook import Harness
from tests.bench.load import FIGURES, UNIQUE, figures, load, raw_request, serving, table
from tests.support.phone import swaig_body
from tests.support.server import write

LINE = {"item": "pizza 7", "size": "large", "extras": ["ham"]}
CALLS = [
    ("look_up", {"value": "000777"}, "Balance"),
    ("set_order", {"items": [LINE] * 5}, "the total is"),
    ("set_order", {"items": [{"item": "piza 7"}]}, "ask whether"),
]


def agent(folder, rows, dishes):
    tenants = "".join(f"{n:06},Tenant {n},${n % 900}.50,{n % 9973:04}\n" for n in range(rows))
    write(folder / "tenants.csv", f"Unit,Name,Balance,PIN\n{tenants}")
    menu = "".join(f"Pizza {n},9.00,14.50,ham 2; olives 1.25\n" for n in range(dishes))
    write(folder / "menu.csv", f"Item,Small,Large,Extras\n{menu}")
    skills = {
        "lookup": {"file": "tenants.csv", "by": "Unit", "say": "Balance"},
        "orders": {"menu": "menu.csv", "tax": "8.25%"},
    }
    return write(folder / "agent.yaml", json.dumps({"prompt": "Hi", "skills": skills}))


async def from_python(config):
    began = perf_counter()
    async with Harness(config=config) as harness:
        row = [perf_counter() - began]
        for tool, arguments, expect in CALLS:
            began = process_time()
            for _ in range(200):
                harness.new_call()
                assert expect in (await harness.call(tool, **arguments)).response
            row.append((process_time() - began) * 5)
    return row


def run(folder):
    over_http, in_python = [], []
    for rows, dishes in ((1_000, 20), (100_000, 2_000)):
        config = agent(folder / str(rows), rows, dishes)
        in_python.append((rows, dishes, *asyncio.run(from_python(config))))
        with serving(config.parent) as server:
            for tool, arguments, expect in CALLS:
                body = swaig_body(f"call-{UNIQUE}", tool, arguments)
                result = load(server, [raw_request(server.url + "/swaig", body)], expect, seconds=1)
                over_http.append((f"{tool}: {expect}", rows, dishes, *figures(result)))
    table(("Tool, each time in a new call", "rows", "dishes", *FIGURES), over_http)
    labels = ("look_up", "set_order", "set_order, misheard")
    table(("rows", "dishes", "load s", *(f"{label} CPU ms" for label in labels)), in_python)
