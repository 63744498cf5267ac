"""This module fills a store with made-up calls, in the rows that real ones leave."""

import random
import time
import uuid
import zlib
from collections import defaultdict, namedtuple

import msgspec

from offhook.protocol.report import Report, Turn
from offhook.store.call_index import index_calls
from offhook.store.drivers import Postgres, Sqlite, insert_many
from offhook.store.inbox import UNKNOWN_WRITE, NewItem
from offhook.store.jobs import Job
from offhook.store.ledger import Write
from offhook.store.migrations import migrate
from tests.support.phone import DIALLED

TOOLS = ("save_info", "find_slots", "book_appointment", "get_business_hours", "transfer_call")

Story = namedtuple("Story", "name caller reason slot summary lines")

_FIRST = "Ada Ben Chloe Dev Elena Farid Grace Hugo Ines Jun Kofi Lena Mateo Nora Omar Priya"
_LAST = "Abbott Baker Castro Dunn Eze Fischer Gill Haddad Ito Jensen Kowal Lund Moreau Novak"
_REASONS = ("a check-up", "a cleaning", "a loose crown", "a toothache", "whitening", "a filling")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_ENDINGS = (
    "A confirmation was sent by text, and the caller was asked to arrive ten minutes early.",
    "The caller asked whether their insurance is accepted, and will bring the card along.",
    "The caller would take an earlier time if somebody cancels, and prefers the morning.",
)
_COLUMNS = {
    "calls": "call_id, agent, started_at, ended_at, caller, caller_name, dialled, status,"
    " summary, state",
    "tool_calls": "call_id, agent, at, tool, outcome, milliseconds, detail",
    "reports": "call_id, agent, session_id, conversation_id, received_at, report, original",
    "ledger": ", ".join([*Write._fields, "started_at", "alive_until"]),
    "inbox": ", ".join([*NewItem._fields, "created_at"]),
    "jobs": ", ".join([*Job._fields, "first_due_at", "served_by", "status", "attempts", "error"]),
}


def connect(folder, env=None):
    """A connection to the store of a server that runs in this folder with these variables."""
    url = (env or {}).get("OFFHOOK_DATABASE_URL")
    driver = Postgres(url) if url else Sqlite(folder / ".offhook")
    sql = driver.connect()
    migrate(sql, driver)
    return sql


def fill(folder, count, *, env=None, agents=("agent",), tools=TOOLS, days=30):
    """Add calls from the last `days`, and return their ids, oldest first.

    Each has three tool calls. Of every 200, one is unreported, one has a write that needs
    checking and one has a failed delivery.
    """
    chance, now = random.Random(count), time.time()
    starts = sorted(now - 300 - chance.random() * days * 86_400 for _ in range(count))
    ids = [str(uuid.UUID(int=chance.getrandbits(128), version=4)) for _ in starts]
    timings = {"tool_hours": defaultdict(list), "tool_days": defaultdict(list)}
    sql = connect(folder, env)
    sql.run("BEGIN")
    for first in range(0, count, 5_120):
        rows = defaultdict(list)
        for number in range(first, min(first + 5_120, count)):
            call = ids[number], agents[number % len(agents)]
            _add_call(rows, chance, call, starts[number], tools, (count - number) % 200)
        for table, columns in _COLUMNS.items():
            insert_many(sql, f"INSERT INTO {table} ({columns})", rows[table])
        for _, agent, at, tool, outcome, milliseconds, _ in rows["tool_calls"]:
            timings["tool_hours"][int(at // 3600), agent, tool, outcome].append(milliseconds)
            timings["tool_days"][int(at // 86_400), agent, tool, outcome].append(milliseconds)
    for table, groups in timings.items():
        sums = [(*key, len(times), sum(times), max(times)) for key, times in sorted(groups.items())]
        insert_many(sql, f"INSERT INTO {table}", sums)
    while index_calls(sql, 256):
        pass
    sql.run("COMMIT")
    if (env or {}).get("OFFHOOK_DATABASE_URL"):
        sql.run("VACUUM ANALYZE")  # As autovacuum would have done over those days.
    sql.close()
    return ids


def story(chance):
    name = f"{chance.choice(_FIRST.split())} {chance.choice(_LAST.split())}"
    caller = f"+1{chance.randrange(201, 990)}55501{chance.randrange(100):02}"
    reason, slot = chance.choice(_REASONS), f"{chance.choice(_DAYS)} at {chance.randint(9, 11)}:30"
    summary = f"{name} called about {reason} and booked {slot}. {chance.choice(_ENDINGS)}"
    lines = (
        "Thanks for calling. How can I help?",
        f"Hello, this is {name}. I would like an appointment for {reason}.",
        f"Of course. I have {slot}. Does that suit you?",
        "Yes, that works for me.",
        f"You are booked for {slot}. Is there anything else?",
        "No, that is all. Thank you.",
    )
    return Story(name, caller, reason, slot, summary, lines)


def _add_call(rows, chance, call, at, tools, place):
    name, caller, reason, slot, summary, lines = story(chance)
    state = _json({"gathered_info": {"full_name": name, "reason": reason}, "booking": slot})
    for step, tool in enumerate(chance.choices(tools, k=3)):
        outcome = chance.choices(("ok", "failed", "invalid", "timeout"), (970, 20, 9, 1))[0]
        took = 8000 if outcome == "timeout" else chance.lognormvariate(4.5, 0.6)
        detail = _json({"arguments": {"slot": slot}, "response": f"{slot} is free."})
        rows["tool_calls"].append((*call, at + 15 + 20 * step, tool, outcome, took, detail))
    if place == 4:
        given = _json({"slot": slot})
        write = Write(call[0], 1, call[0], call[1], "clinic", tools[0], given, *"0000", "unknown")
        rows["ledger"].append((*write, at + 55, at + 70))
        title = f"It is not known whether {tools[0]} went through."
        rows["inbox"].append((*NewItem(call[0], call[1], call[0], UNKNOWN_WRITE, title), at + 70))
    if place == 9:
        rows["calls"].append((*call, at, None, caller, name, DIALLED, "unreported", "", state))
        return
    ended = at + chance.randint(75, 280)
    rows["calls"].append((*call, at, ended, caller, name, DIALLED, "reported", summary, state))
    turns = [Turn("caller" if i % 2 else "agent", t, at + 12 * i) for i, t in enumerate(lines)]
    report = _json(Report("session", "", summary=summary, ended_at=ended, transcript=turns))
    original = zlib.compress(report.encode(), 1)
    rows["reports"].append((*call, "session", "", ended, report, original))
    status, tries, error = ("failed", 83, "HTTP 503") if place == 7 else ("done", 1, "")
    event = "call.completed", _json({"ai_session_id": "session"})
    job = Job(
        f"msg_{call[0]}",
        call[1],
        call[0],
        "",
        "webhook",
        *event,
        "",
        "crm",
        "crm.example.com",
        15,
        ended,
    )
    rows["jobs"].append((*job, ended, call[1], status, tries, error))


def _json(value):
    return msgspec.json.encode(value).decode()
