"""The fetch with briefings, with templates and with `callers`, beside signalwire-sdk's."""

from contextlib import ExitStack

from tests.bench.load import FIGURES, figures, load, median, serving, table
from tests.bench.suites.peer import ROUNDS, fetches, script
from tests.support.server import write

FIXED = "greeting: Hello.\nprompt: You are the receptionist. Ask one question at a time.\n"
TEMPLATED = """\
greeting: Good {{ "morning" if now.hour < 12 else "day" }}.
prompt: You are the receptionist. The call's id is {{ call.id }}.
"""
BRIEFED = "skills:\n  math:\n  datetime:\n  business_hours: {hours: {tue-sat: 9am-5pm}}\n"
AGENTS = {
    "no briefing": f"{FIXED}skills: [math]",
    "briefings": FIXED + BRIEFED,
    "briefings and a template that differs on every call": TEMPLATED + BRIEFED,
    "briefings and callers, which reads the database": f"{FIXED}{BRIEFED}  callers:",
}


def run(folder):
    with ExitStack() as exits:
        servers = {"signalwire-sdk": script(folder, "sdk_agent.py").start()}
        exits.callback(servers["signalwire-sdk"].stop)
        for index, (name, yaml) in enumerate(AGENTS.items()):
            write(folder / str(index) / "agent.yaml", yaml)
            servers[name] = exits.enter_context(serving(folder / str(index)))
        runs = [{n: load(one, *fetches(one)) for n, one in servers.items()} for _ in range(ROUNDS)]
    results = {name: median([run[name] for run in runs]) for name in servers}
    peer = results["signalwire-sdk"]
    table(
        ("Agent", *FIGURES, "times the SDK", "times the SDK, by CPU"),
        [
            (name, *figures(result), result.rate / peer.rate, peer.cpu_us / result.cpu_us)
            for name, result in results.items()
        ],
    )
