"""This module tells whether a question has anything to do with a business's documents.

Distance from the passages cannot tell, since a loose paraphrase is as far from them as trivia is.
An unrelated question has other marks: one of its words is like nothing in the documents, it is near
to what other trades sell or are asked, and it is not the sort of thing that any business is asked.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from offhook_skills.native_vector_search.meaning import Vector, unit

FITTED_FILE = Path(__file__).with_name("relatedness.npz")
"""tests/bench/fit_search.py writes this, so that no example has to be embedded at a load."""

_SURELY_RELATED = 0.45
_LEAST_SCORE = 0.7
_COVERED_BY_A_PASSAGE = 0.4
_COVERED_BY_THE_WHOLE = 0.3
_NEIGHBORS = 3


@dataclass(frozen=True)
class RelatednessFit:
    """These are the vectors of other trades' subjects and requests, and the evidence's weights."""

    subjects: Vector
    requests: Vector
    weights: Vector


@cache
def stored_fit() -> RelatednessFit:
    with np.load(FITTED_FILE) as stored:
        subjects, requests = (unit(stored[name].astype("f4")) for name in ("subjects", "requests"))
        return RelatednessFit(subjects, requests, stored["weights"])


class OtherTrades:
    """This holds the subjects and requests that one collection does not deal with.

    To a florist, a request for roses is no wrong number.
    """

    def __init__(self, passages: Vector) -> None:
        fit, whole = stored_fit(), unit(passages.mean(axis=0))
        self._groups = []
        for examples in (fit.subjects, fit.requests):
            nearest = np.einsum("ij,kj->ik", examples, passages).max(axis=1)
            overall = np.einsum("ij,j->i", examples, whole)
            is_other = (nearest < _COVERED_BY_A_PASSAGE) & (overall < _COVERED_BY_THE_WHOLE)
            self._groups.append((examples, is_other))

    def nearness(self, question: Vector) -> list[float]:
        """Return how near the question is to the nearest few subjects, and then requests."""
        return [
            np.sort(np.einsum("ij,j->i", examples, question) * is_other)[-_NEIGHBORS:].mean()
            for examples, is_other in self._groups
        ]


@dataclass(frozen=True)
class RelatednessEvidence:
    """These are the measures of one question against one collection."""

    similarity: float
    """This is the question's similarity to the nearest passage."""
    wording: Vector
    """This is the question's own vectors, end to end."""
    worst_token_match: float
    other_trades: list[float]

    def measures(self) -> list[float]:
        return [self.worst_token_match, *self.other_trades, 1]

    def is_related(self, weights: Vector) -> bool:
        score = float(np.append(self.wording, self.measures()) @ weights)
        return self.similarity >= _SURELY_RELATED or score >= _LEAST_SCORE
