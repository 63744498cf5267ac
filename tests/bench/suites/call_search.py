"""Searching calls, with the count of results. Set CALLS=1000000 for a million."""

import os
import random
import time
import uuid
from contextlib import closing

from offhook.store.call_index import FoundCall, add_words
from offhook.store.call_lists import CallSearch, count_calls, list_calls
from offhook.store.drivers import insert_many
from tests.bench.load import milliseconds, table
from tests.support import postgres
from tests.support.history import connect, story

CALLS = int(os.environ.get("CALLS", 100_000))
IN_PROGRESS = 50
COLUMNS = "call_id, agent, started_at, caller, summary, status, is_indexed"


def run(folder):
    with postgres.Cluster() as cluster:
        stores = {"SQLite": {}, "PostgreSQL": {"OFFHOOK_DATABASE_URL": cluster.new_database()}}
        times = [measure(folder, env) for env in stores.values()]
    header = (
        f"At {CALLS:,} calls",
        *(f"{name} ms, {of}" for name in stores for of in ("page", "count")),
    )
    table(header, [(name, *times[0][name], *times[1][name]) for name in times[0]])


def measure(folder, env):
    with closing(connect(folder, env)) as sql:
        oldest = fill(sql)
        if env:
            sql.run("VACUUM ANALYZE")  # As autovacuum would have done over those days.
        return {name: timed(sql, *case) for name, case in searches(oldest).items()}


def searches(oldest):
    """Give each search, and whether anything matches it."""
    return {
        "A word in one call of six": (CallSearch(text="crown"), True),
        "A word in every call": (CallSearch(text="thanks"), True),
        "Four words in every call": (CallSearch(text="thanks for calling help"), True),
        "A full name": (CallSearch(text="Nora Haddad"), True),
        "Two letters": (CallSearch(text="ca"), True),
        "A number": (CallSearch(text="(203) 555-0143"), True),
        "Only the oldest call matches": (CallSearch(text=oldest[:13]), True),
        "A common word, for a small agent": (CallSearch(text="crown", agents=["small"]), True),
        "A missing word": (CallSearch(text="theatre"), False),
        "A word in every call, and a missing one": (CallSearch(text="thanks müller"), False),
        "Two common words that never meet": (CallSearch(text="crown whitening"), False),
        "A missing number": (CallSearch(text="202 555 0299"), False),
    }


def timed(sql, search, matches):
    assert bool(list_calls(sql, search).calls) == matches, search
    return [milliseconds(lambda ask=ask: ask(sql, search), 7) for ask in (list_calls, count_calls)]


def fill(sql):
    """Only the rows that a search reads are made, since whole calls would take an hour."""
    chance, now, ids = random.Random(0), time.time(), []
    for first in range(0, CALLS, 5_000):
        rows, entries = [], []
        for number in range(first, first + 5_000):
            id, told = str(uuid.UUID(int=chance.getrandbits(128), version=4)), story(chance)
            agent, at = "agent" if number % 500 else "small", now - (CALLS - number) * 30
            is_over = number < CALLS - IN_PROGRESS
            status = ("reported", 1) if is_over else ("open", 0)
            rows.append((id, agent, at, told.caller, told.summary * is_over, *status))
            text = "\n".join([id, told.caller, "+12025550100", told.summary, *told.lines])
            entries += [(FoundCall(at, id, agent), text)] * is_over
        ids.append(rows[0][0])
        sql.run(sql.driver.begin)
        insert_many(sql, f"INSERT INTO calls ({COLUMNS})", rows)
        add_words(sql, entries)
        sql.run("COMMIT")
    return ids[0]
