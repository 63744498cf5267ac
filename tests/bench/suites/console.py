"""The console's pages and `offhook calls`, with many calls on record."""

import json
import subprocess
import time
from contextlib import contextmanager
from subprocess import DEVNULL
from urllib.parse import urlencode

import httpx

from tests.bench.load import ON_SERVER_CORE, milliseconds, serving, table
from tests.support import postgres
from tests.support.history import connect, fill
from tests.support.server import ADMIN, OFFHOOK, clean_env, write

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
        stores = {"SQLite": {}, "PostgreSQL": {"OFFHOOK_DATABASE_URL": cluster.new_database()}}
        pages = [one_agent(folder / name, env) for name, env in stores.items()]
    header = f"At {CALLS:,} calls", *(f"ms on {name}" for name in stores)
    table(header, [(name, *(times[name] for times in pages)) for name in pages[0]])
    table(("With 50 agents, one with 200 tools", "ms on SQLite"), crowded(folder / "crowd").items())
    write(folder / "few/agent.yaml", YAML)
    fill(folder / "few", 1_000)
    few, many = commands(folder / "few"), commands(folder / "SQLite")
    header = "Command, on SQLite", "ms at 1,000 calls", f"ms at {CALLS:,}"
    table(header, [(name, few[name], many[name]) for name in many])


def one_agent(folder, env):
    write(folder / "agent.yaml", YAML)
    ids = fill(folder, CALLS, env=env)
    deep = urlencode({"before": json.dumps([time.time() - 27 * 86_400, "", ""])})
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
        }


def commands(folder):
    sql = connect(folder)
    [(id,)] = sql.run("SELECT call_id FROM calls ORDER BY started_at LIMIT 1")
    sql.close()

    def command(*arguments, repeat=3):
        line = [*ON_SERVER_CORE, *OFFHOOK, "calls", *arguments]
        options = {"cwd": folder, "env": clean_env(), "stdout": DEVNULL, "stderr": DEVNULL}
        return milliseconds(lambda: subprocess.run(line, check=True, **options), repeat)

    return {
        "offhook calls list": command("list"),
        "offhook calls show": command("show", id),
        "offhook calls export": command("export", repeat=1),
    }


def crowded(folder):
    """Every tool is used in most hours, which is the worst case for the charts."""
    for number in range(1, 50):
        write(folder / f"branch{number}.yaml", YAML)
    write(folder / "main.yaml", "prompt: Hello.\nskills: [many]\n")
    write(folder / "skills/many.py", MANY_TOOLS)
    fill(folder, CALLS, agents=["main"], tools=[f"tool_{number}" for number in range(200)])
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
        yield lambda path, expected, form=None: milliseconds(lambda: visit(path, expected, form), 7)
