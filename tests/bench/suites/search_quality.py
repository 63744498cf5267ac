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
from offhook_skills.native_vector_search.passages import Passage
from offhook_skills.native_vector_search.reading import read_file
from tests.bench.load import table

SETS = Path(__file__).parents[1] / "questions"
MEASURES = ("answer in reply", "answer first", "heading offered", "not covered", "unrelated")
METHODS = {
    # For these collections it is the default, but `true` waits for the models, or fails.
    "Thorough (the default)": {"thorough": True},
    "Quick": {"semantic": True, "thorough": False},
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


def whole_passages(reply):
    """Return a reply's passages, each with the upper headings that it is listed under."""
    said = []
    for block in reply.split("\n\n"):
        context, *entries = block.split("\n- ")
        said += [(context, entry) for entry in entries] or [("", block)]
    return said


def measure(name, options):
    """Return, for each measure, a mark for every question that it applies to.

    An answer counts only if the reply has the whole of its passage, with all of its headings.
    """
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
            answer = right[0]
            listed = answer.context, Passage(answer.heading, answer.text).spoken()
            hits = [each in (("", answer.spoken()), listed) for each in whole_passages(reply)]
            marks["answer in reply"].append(any(hits))
            marks["answer first"].append(hits[0])
            marks["heading offered"].append(is_miss and answer.heading in reply.splitlines())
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
    for name in ("tuning", "held_out"):
        if (SETS / name).is_dir():
            report(name)


if __name__ == "__main__":
    report(sys.argv[1])
