"""This module decides which passages answer a question, if any do.

A language model reads the result, so an extra passage costs little and a missing one costs the
answer. The numbers here were fitted on tests/bench/questions/tuning.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from offhook_skills.native_vector_search.keywords import KeywordMatch
from offhook_skills.native_vector_search.passages import Passage
from offhook_skills.native_vector_search.spelling import likeness

KEYWORD_CANDIDATES = 10
MEANING_CANDIDATES = 30
MIN_KEYWORD_SCORE = 0.55

_FOR_THE_HEADING = 0.3
_FOR_FOCUS = 0.5
_MOST_FOCUS = 0.3
_NEAR_THE_BEST_BM25 = 0.5

_KEYWORD_SHARE = 0.1
_FOR_SPELLING = 0.15
_NEAR_THE_BEST_FUSED = 0.4
_LOWEST_FLOOR = 0.1
_HIGHEST_FLOOR = 0.35
_FOR_ANOTHER_SUBJECT = 0.5

_SLIGHTEST_CHANCE = 0.001

_MOST_HEADINGS_COMPARED = 2_000
_WORDS_FOR_A_HEADING = 8


@dataclass(frozen=True)
class Similarities:
    """This says how near in meaning a question is to some passages, and to other subjects."""

    passages: dict[Passage, float]
    other_subject: float


def by_keywords(matches: list[KeywordMatch], floor: float | None) -> list[Passage]:
    """Return the matches that are good enough to say.

    BM25 gives the order, but its score does not say whether even the first match is good.
    """
    floor = MIN_KEYWORD_SCORE if floor is None else floor
    scores = {match.passage: match.score for match in matches if _evidence(match) >= floor}
    return _best(scores, _NEAR_THE_BEST_BM25)


def fused(
    gist: str, matches: list[KeywordMatch], similarities: Similarities, floor: float | None
) -> list[Passage]:
    """Rank by meaning, keywords and spelling. Only the best passage has to reach the floor."""
    if floor is None:
        # A loose paraphrase and a trivia question both score low. Only one is like other subjects.
        raised = _LOWEST_FLOOR + _FOR_ANOTHER_SUBJECT * similarities.other_subject
        floor = min(raised, _HIGHEST_FLOOR)
    keywords = {
        match.passage: _evidence(match) * match.score / matches[0].score for match in matches
    }
    scores = {
        passage: (1 - _KEYWORD_SHARE) * similarity + _KEYWORD_SHARE * keywords.get(passage, 0)
        for passage, similarity in similarities.passages.items()
    }
    if max(scores.values(), default=0) < floor:
        return _with_exact([], matches)
    alike = likeness(gist, [passage.spoken() for passage in scores])
    for passage, share in zip(scores, alike, strict=True):
        scores[passage] += _FOR_SPELLING * share
    return _with_exact(_best(scores, _NEAR_THE_BEST_FUSED), matches)


def by_chance(chances: Mapping[Passage, float], matches: list[KeywordMatch]) -> list[Passage]:
    """Rank the passages that have any real chance of being the answer."""
    return _with_exact(_best(chances, _SLIGHTEST_CHANCE), matches)


def distinct(passages: Iterable[Passage]) -> list[Passage]:
    """Leave out each passage that would be said just as an earlier one is."""
    said: dict[str, Passage] = {}
    for passage in passages:
        said.setdefault(passage.spoken(), passage)
    return list(said.values())


def _with_exact(near: list[Passage], matches: list[KeywordMatch]) -> list[Passage]:
    """Add the passages with every word asked for, as a model makes little of names and codes."""
    exact = [match.passage for match in matches if match.is_exact]
    # The best of those goes high enough to outlast the cut that keeps a reply short.
    return list(dict.fromkeys([*near[:2], *exact[:1], *near, *exact]))


def nearest_headings(
    gist: str, matches: list[KeywordMatch], passages: Sequence[Passage]
) -> list[str]:
    """List the headings of weak keyword matches, and then the others by their spelling."""
    others = list(dict.fromkeys(map(_heading, islice(passages, _MOST_HEADINGS_COMPARED))))
    alike = dict(zip(others, likeness(gist, others), strict=True))
    others.sort(key=alike.__getitem__, reverse=True)
    return list(dict.fromkeys([*(_heading(match.passage) for match in matches), *others]))


def _heading(passage: Passage) -> str:
    return passage.heading or " ".join(passage.text.split()[:_WORDS_FOR_A_HEADING])


def _evidence(match: KeywordMatch) -> float:
    heading = _FOR_THE_HEADING * match.heading_coverage**2
    # One word in common says more of a single sentence than of a long section.
    return min(match.coverage + heading + _FOR_FOCUS * min(match.focus, _MOST_FOCUS), 1)


def _best(scores: Mapping[Passage, float], nearness: float) -> list[Passage]:
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [passage for passage in ranked if scores[passage] >= nearness * scores[ranked[0]]]
