"""Fits what tells a related question from an unrelated one, and cross-validates it.

Run `python -m tests.bench.fit_search` after changing `questions/examples` or `questions/tuning`, or
the way that a question is embedded or measured. It never reads `held_out`.

The examples give the background of other trades, and are never scored. Each line of
`tuning/wrong_numbers.txt` is a request, put to every business but those named after its bar.
"""

import threading
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from offhook_skills.native_vector_search import relatedness
from offhook_skills.native_vector_search.library import Library
from offhook_skills.native_vector_search.meaning import Embedder
from offhook_skills.native_vector_search.model_files import THOROUGH_MODELS, find_model
from offhook_skills.native_vector_search.thorough import ModelPair, ThoroughIndex
from offhook_skills.native_vector_search.words import OTHER_SUBJECTS
from tests.bench.load import table
from tests.bench.suites.search_quality import SETS, questions

KINDS = {"-": "not covered", "--": "unrelated"}
# Refusing an answerable question costs four times as much as answering an unrelated one.
COSTS = {"answerable": 4, "not covered": 0, "unrelated": 0.4, "wrong number": 0.6}
SAME_TRADE = {"alder_creek_dental": "dentist", "brannock_plumbing": "plumber"}
# Each view scales E5's 384 numbers and MPNet's 768, and has a ridge. The second sees mostly the
# subject, which lets the fit discount a question's subject and keep its manner.
VIEWS = (np.repeat([1, 0.3], [384, 768]), 0.0014), (np.repeat([0, 0.4], [384, 768]), 0.005)


class Asked(NamedTuple):
    business: str
    question: str
    kind: str
    evidence: relatedness.RelatednessEvidence

    @property
    def trade(self):
        return SAME_TRADE.get(self.business, self.business)


def lines(name):
    return (SETS / name).read_text().splitlines()


def trade_subjects():
    for trade, wares in (line.split(": ") for line in lines("examples/trades.txt")):
        yield from (f"{trade}: {ware}" for ware in wares.split(", "))


def ask(business, models):
    edition = Library(business / "documents", "en").update([], threading.Event())
    search = ThoroughIndex(models, edition.language).update(edition.passages, lambda: None)
    kinds = {question: KINDS.get(words, "answerable") for question, words in questions(business)}
    for line in lines("tuning/wrong_numbers.txt"):
        request, _, fair_for = line.partition(" | ")
        if business.name not in fair_for.split():
            kinds.setdefault(request, "wrong number")
    for question, kind in kinds.items():
        evidence = search.search(edition.keywords.rejoined(question)).evidence
        yield Asked(business.name, question, kind, evidence)


def wording_weights(related, unrelated):
    """Fit a ridge regression to 1 and -1 for each view, and return them as columns."""
    columns = []
    for scale, ridge in VIEWS:
        yes, no = (np.c_[rows * scale, np.ones(len(rows))] for rows in (related, unrelated))
        spread = yes.T @ yes / len(yes) + no.T @ no / len(no) + ridge * np.eye(yes.shape[1])
        columns.append(np.linalg.solve(spread, yes.mean(axis=0) - no.mean(axis=0))[:-1] * scale)
    return np.array(columns).T


def logistic(rows, kinds):
    counts, labels = Counter(kinds), np.array(kinds) == "answerable"
    shares = np.array([COSTS[kind] / counts[kind] for kind in kinds])
    weights, ridge = np.zeros(rows.shape[1]), 2e-5
    for _ in range(12):
        chances = 1 / (1 + np.exp(-rows @ weights))
        curve = rows.T * (shares * chances * (1 - chances)) @ rows + ridge * np.eye(len(weights))
        weights += np.linalg.solve(curve, rows.T @ (shares * (labels - chances)) - ridge * weights)
    return weights


def fit(asked, related, unrelated):
    """Return the weights for each trade, fitted without it, and under None those fitted on all."""
    fair = [each for each in asked if each.kind in ("answerable", "not covered")]
    wordings = {
        trade: wording_weights(
            np.array([*related, *(each.evidence.wording for each in fair if each.trade != trade)]),
            np.array(unrelated),
        )
        for trade in {None, *(each.trade for each in asked)}
    }
    # A wording is scored by weights that have not met its trade, as a new business's will be.
    rows = np.array(
        [[*e.evidence.wording @ wordings[e.trade], *e.evidence.measures()] for e in asked]
    )
    fitted = {}
    for trade, wording in wordings.items():
        chosen = [place for place, each in enumerate(asked) if each.trade != trade]
        weights = logistic(rows[chosen], [asked[place].kind for place in chosen])
        fitted[trade] = np.append(wording @ weights[: len(VIEWS)], weights[len(VIEWS) :])
    return fitted


def store(weights, **groups):
    """Write the file, with each vector in bytes. Its length is restored when it is read."""
    small = {
        name: np.round(127 * rows / np.abs(rows).max(axis=1, keepdims=True)).astype(np.int8)
        for name, rows in groups.items()
    }
    np.savez_compressed(relatedness.FITTED_FILE, weights=np.float32(weights), **small)


def report(asked, fitted):
    refused = defaultdict(lambda: defaultdict(list))
    for each in asked:
        for name in (each.business, "all"):
            refused[name][each.kind].append(not each.evidence.is_related(fitted[each.trade]))
    rows = [
        (name, *(f"{sum(marks[kind])}/{len(marks[kind])}" for kind in COSTS))
        for name, marks in sorted(refused.items(), key=lambda row: row[0] == "all")
    ]
    table(("Judged unrelated, fitted without the trade", *COSTS), rows)


def main():
    files = [find_model(model, True) for model in THOROUGH_MODELS]
    models, mpnet = ModelPair(files), Embedder.shared(files[0])
    models.question = cache(models.question)
    related, unrelated = (
        [models.question(line) for line in lines(f"examples/{name}.txt")]
        for name in ("related", "unrelated")
    )
    background = {
        "subjects": np.array([mpnet.embed(text) for text in (*OTHER_SUBJECTS, *trade_subjects())]),
        "requests": np.array([each.mpnet_whole for each in unrelated]),
    }
    # The search reads its background from the file, so that is written before the weights exist.
    store([], **background)
    asked = [
        each for folder in sorted((SETS / "tuning").glob("*/")) for each in ask(folder, models)
    ]
    fitted = fit(asked, [each.wording for each in related], [each.wording for each in unrelated])
    store(fitted[None], **background)
    report(asked, fitted)


if __name__ == "__main__":
    main()
