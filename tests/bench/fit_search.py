"""Fits the weights that tell a caller's question from an unrelated one, and cross-validates them.

Run `python -m tests.bench.fit_search` after changing the questions in `questions/examples` or
`questions/tuning`, or the way that a question is embedded. It never reads `held_out`.
"""

import json
import zlib
from typing import NamedTuple

import numpy as np

from offhook_skills.native_vector_search import thorough
from offhook_skills.native_vector_search.meaning import embedded_text
from offhook_skills.native_vector_search.model_files import THOROUGH_MODELS, find_model
from tests.bench.suites.search_quality import SETS, passages, questions

RIDGE = 0.0007
FOLDS = 5


class Example(NamedTuple):
    question: str
    is_related: bool
    business: str | None


def examples():
    found = {
        Example(question, name == "related", None)
        for name in ("related", "unrelated")
        for question in (SETS / "examples" / f"{name}.txt").read_text().splitlines()
    }
    for business in (SETS / "tuning").glob("*/"):
        for question, words in questions(business):
            is_related = words != "--"
            found.add(Example(question, is_related, business.name if is_related else None))
    return sorted(found, key=str)


def fit(chosen, asked):
    """Fit a ridge regression to 1 and -1, in which both kinds of example weigh the same."""
    rows = np.array([np.append(asked[each.question].e5_whole, 1) for each in chosen], float)
    related = np.array([each.is_related for each in chosen])
    shares = np.where(related, 0.5 / related.sum(), 0.5 / (~related).sum())
    spread = rows.T @ (rows * shares[:, None]) + RIDGE * np.eye(rows.shape[1])
    return np.linalg.solve(spread, rows.T @ (np.where(related, 1, -1) * shares))


def fold(question):
    return zlib.crc32(question.encode()) % FOLDS


def cross_validated(known, asked, models):
    """Yield each question's label and measures, fitted without it and without its business."""
    for business in sorted((SETS / "tuning").glob("*/")):
        wholes = [models.passage(embedded_text(each)).mpnet_whole for each in passages(business)]
        others = [each for each in known if each.business != business.name]
        for number in range(FOLDS):
            weights = fit([e for e in others if e.is_related or fold(e.question) != number], asked)
            for question, words in questions(business):
                if words != "-" and fold(question) == number:
                    vectors = asked[question]
                    manner = np.append(vectors.e5_whole, 1) @ weights
                    yield words != "--", max(wholes @ vectors.mpnet_whole), manner


def main():
    models = thorough.ModelPair([find_model(model, True) for model in THOROUGH_MODELS])
    known = examples()
    asked = {each.question: models.question(each.question) for each in known}
    thorough.CALLER_WEIGHTS.write_text(json.dumps(fit(known, asked).round(4).tolist()) + "\n")
    verdicts = {True: [], False: []}
    for is_answered, similarity, manner in cross_validated(known, asked, models):
        verdicts[is_answered].append(not thorough.is_related(similarity, manner))
    for label, marks in (("Answerable", verdicts[True]), ("Unrelated", verdicts[False])):
        print(f"{label} questions that are judged unrelated: {sum(marks)} of {len(marks)}")


if __name__ == "__main__":
    main()
