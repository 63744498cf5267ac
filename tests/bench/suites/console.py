"""The console's pages, `/api/v1` and the commands for staff, with many calls on record."""

import time
from contextlib import contextmanager
from datetime import datetime, timedelta

import httpx

from offhook.web.cursors import write_cursor
from tests.bench.load import command_cpu_ms, milliseconds, serving, table
from tests.bench.many_calls import fill_month
from tests.support import postgres
from tests.support.server import ADMIN, write

CALLS = 100_000
YAML = "prompt: Hello.\ntimezone: America/Chicago\nskills: [math, datetime, joke]\n"
MANY_TOOLS = '''
from offhook import Parameters, Skill, Tool

class Many(Skill):
    """Has 200 tools."""

    def tools(self):
        parameters = Parameters.typed({"slot": str, "minutes": int})
        for number in range(200):
            yield Tool(name=f"tool_{number}", description="Does a thing.", parameters=parameters,
                       handler=lambda arguments, call: "Done.")
'''


def run(folder):
    with postgres.Cluster() as cluster:
        stores = {
            "SQLite, a tenth": (CALLS // 10, {}),
            "SQLite": (CALLS, {}),
            "PostgreSQL": (CALLS, {"OFFHOOK_DATABASE_URL": cluster.new_database()}),
        }
        pages, costs = [], []
        for name, (count, env) in stores.items():
            home = write(folder / name / "agent.yaml", YAML).parent
            ids = fill_month(home, count, env=env)
            costs.append(commands(home, env, ids))
            pages.append(one_agent(home, env, ids))
    for title, columns in (("ms", pages), ("CPU ms", costs)):
        rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
        table((f"{title} at {CALLS:,} calls", *stores), rows)
    table(("With 50 agents, one with 200 tools", "ms on SQLite"), crowded(folder / "crowd").items())


def one_agent(folder, env, ids):
    deep = f"before={write_cursor([time.time() - 27 * 86_400, '', ''])}"
    with serving(folder, env=env) as server, visitor(server) as ms:
        large = server.dial()
        turn = {"role": "user", "content": "I would like to move my appointment. " * 6}
        log = [turn | {"timestamp": (time.time() + n / 10) * 1e6} for n in range(14_000)]
        large.report(call_log=log, raw_call_log=[]).raise_for_status()
        return {
            "Inbox": ms("", "went through"),
            "Overview, 24 hours": ms("/overview?span=day", "Tool latency"),
            "Overview, 7 days": ms("/overview", "Tool latency"),
            "Overview, 30 days": ms("/overview?span=month", "Tool latency"),
            "Calls": ms("/calls", "Older"),
            "Calls, nine tenths of the way back": ms(f"/calls?{deep}", "Newest"),
            "Search, a common word": ms("/calls?q=crown", "loose crown"),
            "Search, only the oldest call matches": ms(f"/calls?q={ids[0][:13]}", ids[0]),
            "Search, a missing word": ms("/calls?q=theatre", "No calls match"),
            "Search, a missing word with accents": ms("/calls?q=müller", "No calls match"),
            "Search, two words, no match": ms("/calls?q=nora+theatre", "No calls match"),
            "Search, a spaced number, no match": ms("/calls?q=202+555+0299", "No calls match"),
            "Filter, no report": ms("/calls?status=unreported", "No summary"),
            "Filter, needs checking": ms("/calls?status=needs_checking", ids[-4]),
            "Filter, delivery failing": ms("/calls?status=delivery_failing", ids[-7]),
            "One call": ms(f"/call?agent=agent&id={ids[0]}", "Thanks for calling"),
            "One call, 4 MB report": ms(f"/call?agent=agent&id={large.call_id}", "Part 1 of"),
            "Playground": ms("/playground", "expression"),
            "Playground, run a tool": ms(
                "/playground/run?tool=calculate", "42", {"argument.expression": "6 * 7"}
            ),
            "Playground, chat": ms("/playground/chat", "needs a model"),
            "SWML": ms("/playground/swml", "post_prompt_url"),
            "Metrics": ms("/../metrics", "offhook_outbox_depth"),
            "API, 50 calls": ms("/../api/v1/calls", ids[-1]),
            "API, 500 calls": ms("/../api/v1/calls?limit=500", ids[-400]),
            "API, a search": ms("/../api/v1/calls?q=crown", "loose crown"),
            "API, one call": ms(f"/../api/v1/calls/{ids[0]}", "Thanks for calling"),
            "API, one call, 4 MB report": ms(f"/../api/v1/calls/{large.call_id}", "to move my"),
            "API, 50 inbox items": ms("/../api/v1/inbox", "went through"),
            "API, up to 500 inbox items": ms("/../api/v1/inbox?limit=500", "went through"),
        }


def commands(folder, env, ids):
    def cost(*arguments, expect):
        return command_cpu_ms(folder, *arguments, expect=expect, env=env)

    yesterday = (datetime.now() - timedelta(days=1)).isoformat(timespec="seconds")
    return {
        "offhook calls list --search": cost("calls", "list", "--search", "crown", expect="crown"),
        "offhook calls show": cost("calls", "show", ids[0], expect="Thanks for calling"),
        "offhook calls export, a day of the month": cost(
            "calls", "export", "--since", yesterday, expect=ids[-1]
        ),
        "offhook inbox list": cost("inbox", "list", expect="went through"),
    }


def crowded(folder):
    """Every tool is used in most hours, which is the worst case for the charts."""
    for number in range(1, 50):
        write(folder / f"branch{number}.yaml", YAML)
    write(folder / "main.yaml", "prompt: Hello.\nskills: [many]\n")
    write(folder / "skills/many.py", MANY_TOOLS)
    tools = [f"tool_{number}" for number in range(200)]
    fill_month(folder, CALLS, is_searched=False, agents=["main"], tools=tools)
    with serving(folder, ".") as server, visitor(server) as ms:
        return {
            "Overview, 7 days": ms("/overview", "branch49"),
            "Overview, 30 days": ms("/overview?span=month", "branch49"),
            "Calls of an agent that has none": ms("/calls?agent=branch7", "No calls"),
            "Playground": ms("/playground?agent=main", "tool_199"),
            "SWML": ms("/playground/swml?agent=main", "tool_199"),
        }


@contextmanager
def visitor(server):
    """Gives a function for the median time of a page, which must hold the expected text."""

    def visit(path, expected, form):
        url = f"{server.base}/console{path}"
        page = client.post(url, data=form) if form else client.get(url)
        assert expected in page.raise_for_status().text, path

    options = {"headers": {"origin": server.base}, "follow_redirects": True, "trust_env": False}
    with httpx.Client(auth=ADMIN, **options) as client:
        yield lambda path, expected, form=None: milliseconds(lambda: visit(path, expected, form), 5)
