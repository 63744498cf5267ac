"""Measures how often document search puts the answer to a spoken question before the model.

Each line of a `questions.txt` is a question, a bar, and words from the passage that answers it.
In their place, `-` marks a fair question that the documents do not answer, and `--` one that has
nothing to do with the business. A set's `unrelated.txt` has more of those, for every business.
A model wrote the businesses, the questions and the labels.

Tune on `tuning` alone (`python -m tests.bench.suites.search_quality tuning`): once a setting is
chosen by looking at `held_out`, that set must be replaced.
"""

import asyncio
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from offhook import ConfigError, Harness
from offhook_skills.native_vector_search.reading import read_file
from tests.bench.load import table

SETS = Path(__file__).parents[1] / "questions"
MEASURES = ("answer in reply", "answer first", "heading offered", "not covered", "unrelated")
METHODS = {
    # For these collections it is the default, but `true` makes a missing model an error.
    "Meaning and keywords": {"semantic": True},
    "Keywords alone": {"semantic": False},
}


def questions(business):
    pairs = [line.split(" | ") for line in (business / "questions.txt").read_text().splitlines()]
    shared = business.parent / "unrelated.txt"
    return pairs + [[q, "--"] for q in (shared.read_text().splitlines() if shared.exists() else [])]


def passages(business):
    files = sorted((business / "documents").iterdir())
    return [passage for file in files for passage in read_file(file, "en").passages]


async def replies(business, options):
    skill = {"directory": str(business / "documents"), "in_prompt": False, **options}
    async with Harness(config={"skills": {"native_vector_search": skill}}) as agent:
        outcomes = [await agent.call("search_documents", query=q) for q, _ in questions(business)]
    assert all(outcome.ok for outcome in outcomes)
    return [outcome.response for outcome in outcomes]


def measure(name, options):
    """Return, for each measure, a mark for every question that it applies to."""
    marks = defaultdict(list)
    for business in sorted((SETS / name).glob("*/")):
        known, said = passages(business), asyncio.run(replies(business, options))
        for (question, words), reply in zip(questions(business), said, strict=True):
            is_miss = reply.startswith("Nothing found")
            if words in ("-", "--"):
                marks["not covered" if words == "-" else "unrelated"].append(is_miss)
                continue
            right = [passage for passage in known if words in passage.spoken()]
            assert len(right) == 1, f"unclear label for {question!r}"
            answer = right[0].spoken()
            marks["answer in reply"].append(not is_miss and answer in reply)
            marks["answer first"].append(reply.startswith(answer))
            marks["heading offered"].append(is_miss and right[0].heading in reply.splitlines())
            marks["characters"].append(len(reply))
    return marks


def report(name):
    rows = []
    for label, options in METHODS.items():
        try:
            marks = measure(name, options)
        except ConfigError as error:
            print(f"{label} was not measured: {error}\n")
        else:
            shares = (marks[measure] for measure in MEASURES)
            cells = (f"{sum(s) / len(s):.0%} ({sum(s)}/{len(s)})" for s in shares)
            rows.append((label, *cells, f"{statistics.mean(marks['characters']):,.0f}"))
    table((f"Questions: {name}", *MEASURES, "mean characters"), rows)


def run(folder):
    report("tuning")
    report("held_out")


if __name__ == "__main__":
    report(sys.argv[1])
