"""Document search: answering, indexing, following an edit, and calls during indexing."""

import asyncio
import itertools
import random
import statistics
import time

from offhook import ConfigError, Harness
from tests.bench.load import FIGURES, figures, load, memory_mb, raw_request, serving, table
from tests.support.models import hub_env
from tests.support.phone import swaig_body
from tests.support.server import write
from tests.support.waiting import wait_for

PER_FILE = 100
YAML = """prompt: Hi
skills:
  math:
  native_vector_search: {{directory: faq, in_prompt: false, semantic: {}, thorough: false}}
"""

_random = random.Random(1)
_SYLLABLES = [first + second for first in "bdfgklmnprtv" for second in "aiou"]
_WORDS = ["".join(parts) for parts in itertools.product(_SYLLABLES, repeat=3)][:50_000]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def words(count):
    """Made-up words, as unevenly common as real ones. None is a stop word, which is harder."""
    return _random.choices(_WORDS, cum_weights=_ZIPF, k=count)


def fill(folder, passages):
    """Write Markdown files, and return a six-word question on a passage of each."""
    questions = []
    for number in range(passages // PER_FILE):
        sections = [(words(3), words(50)) for _ in range(PER_FILE)]
        text = "".join(f"## {' '.join(head)}\n{' '.join(body)}.\n\n" for head, body in sections)
        write(folder / f"{number}.md", text)
        questions.append(" ".join(sections[0][1][:6]))
    return questions


def run(folder):
    loads, indexes, calls = [], [], []
    for passages, semantic in ((10_000, False), (100_000, False), (200, True)):
        label = f"{passages:,}{' with embeddings' * semantic}"
        home = folder / str(passages)
        questions = fill(home / "waiting", passages)
        write(home / "agent.yaml", YAML.format(str(semantic).lower()))
        write(home / "faq/edited.md", "Nothing yet.")
        try:
            asyncio.run(alone(home, ["hello"]))
        except ConfigError as error:
            print(f"{label} was not measured: {error}\n")
            continue
        with serving(home, env=hub_env()) as server:
            phone, empty = server.dial(), memory_mb(server)
            idle = calculate_ms(phone, lambda times: len(times) > 300)
            (home / "waiting").rename(home / "faq/all")
            began = time.perf_counter()
            busy = calculate_ms(phone, lambda _, s=server: "config loaded" in s.log)
            seconds, grown = time.perf_counter() - began, memory_mb(server) - empty
            edit = statistics.median(edit_ms(home, phone, number) for number in range(3))
            bodies = (
                swaig_body(phone.call_id, "search_documents", {"query": q}) for q in questions
            )
            requests = [raw_request(phone.swaig_url, body) for body in bodies]
            result = load(server, requests, ": ", connections=8)
        loads.append((label, *figures(result)))
        indexes.append(
            (label, seconds, grown, edit, *spread(asyncio.run(alone(home, questions)))[:2])
        )
        calls += [(label, "before", *spread(idle)), (label, "while indexing", *spread(busy))]
    table(
        (
            "Passages",
            "indexing s",
            "added MB",
            "edit to answer ms",
            "search CPU p50 ms",
            "search CPU p99 ms",
        ),
        indexes,
    )
    table(("Passages searched over HTTP, 8 at once", *FIGURES), loads)
    table(("Passages", "calculate", "p50 ms", "p99 ms", "slowest ms"), calls)


async def alone(home, questions):
    """The processor time of each search through the dispatcher, without HTTP."""
    times = []
    async with Harness(config=home / "agent.yaml") as agent:
        for question in itertools.islice(itertools.cycle(questions), 300):
            began = time.process_time()
            assert (await agent.call("search_documents", query=question)).ok
            times.append((time.process_time() - began) * 1000)
    return times


def calculate_ms(phone, done):
    """One request after another, about 100 a second."""
    times, give_up = [], time.monotonic() + 280
    while not done(times):
        assert time.monotonic() < give_up
        began = time.perf_counter()
        assert "42" in phone.says("calculate", expression="6 * 7")
        times.append((time.perf_counter() - began) * 1000)
        time.sleep(0.008)
    return times


def edit_ms(home, phone, number):
    began = time.perf_counter()
    write(home / "faq/edited.md", f"# Parking\nUse lot {number}.")
    wait_for(lambda: f"lot {number}" in phone.says("search_documents", query="parking"), 60)
    return (time.perf_counter() - began) * 1000


def spread(times):
    return statistics.median(times), sorted(times)[len(times) * 99 // 100], max(times)
