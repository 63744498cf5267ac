"""This module gives each passage its chance of being the answer, using two larger models.

A single vector blurs a passage, and a question is often about one detail. So each token of the
question is also matched with the nearest token of each passage, which is called late interaction.
The two models make different mistakes. The weights were fitted on tests/bench/questions/tuning.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from offhook_skills.native_vector_search.language import SearchLanguage
from offhook_skills.native_vector_search.meaning import Embedder, Vector, embedded_text, unit
from offhook_skills.native_vector_search.model_files import ModelFiles
from offhook_skills.native_vector_search.passages import Passage
from offhook_skills.native_vector_search.relatedness import (
    OtherTrades,
    RelatednessEvidence,
    stored_fit,
)
from offhook_skills.native_vector_search.sounds import SoundIndex

_CANDIDATES = 60
_MOST_QUESTION_WORDS = 40
_FOR_THE_WHOLE = 0.3
_FOR_BEING_TYPICAL = 0.3
_FOR_ALL_TOKENS = 0.9
_FOR_THE_BEST_TOKEN = 0.6
_FOR_SOUND = 9.5
_HINTS_BESIDE_SIMILARITY = 0.1

_FILLER = re.compile(r"\b(?:u[mh]+|erm?|hi|hello|hey|yeah|okay|so|like|guys)\b|[,.?!](?!\d)", re.I)


@dataclass(frozen=True)
class TextVectors:
    """These are what the two models make of one text."""

    mpnet_whole: Vector
    e5_whole: Vector
    mpnet_tokens: NDArray[np.float16]
    e5_tokens: NDArray[np.float16]

    @property
    def wording(self) -> Vector:
        return np.append(self.e5_whole, self.mpnet_whole)


class ModelPair:
    """This runs MPNet and E5 on the same text."""

    def __init__(self, files: Sequence[ModelFiles]) -> None:
        self.files = files
        self._mpnet, self._e5 = map(Embedder.shared, files)

    def passage(self, text: str) -> TextVectors:
        return self._read("passage", text)

    def question(self, text: str) -> TextVectors:
        """Read a question without its filler and punctuation. A long one keeps its two ends."""
        words, half = _FILLER.sub(" ", text).split(), _MOST_QUESTION_WORDS // 2
        del words[half : max(len(words) - half, half)]
        return self._read("query", " ".join(words) or text)

    def _read(self, role: str, text: str) -> TextVectors:
        mpnet, e5 = self._mpnet.tokens(text), self._e5.tokens(f"{role}: {text}")
        return TextVectors(
            unit(mpnet.mean(axis=0)), unit(e5.mean(axis=0)), _own(mpnet, 1), _own(e5, 3)
        )


def _own(tokens: Vector, leading: int) -> NDArray[np.float16]:
    """Leave out the markers around a text's own tokens, unless it has none."""
    return (tokens[leading:-1] if len(tokens) > leading + 1 else tokens).astype(np.float16)


class ThoroughIndex:
    """This keeps one collection's vectors, so that an update reads only the text that is new."""

    def __init__(self, models: ModelPair, language: SearchLanguage) -> None:
        self.models = models
        self._language = language
        self._vectors: dict[str, TextVectors] = {}

    def update(self, passages: Sequence[Passage], carry_on: Callable[[], None]) -> "ThoroughSearch":
        """Read the passages that are new. If this is stopped, the next update keeps its work."""
        distinct = list(dict.fromkeys(passages))
        texts = [embedded_text(passage) for passage in distinct]
        for text in texts:
            carry_on()
            if text not in self._vectors:
                self._vectors[text] = self.models.passage(text)
        self._vectors = {text: self._vectors[text] for text in texts}
        vectors = [self._vectors[text] for text in texts]
        sounds = SoundIndex([passage.spoken() for passage in distinct], self._language)
        wholes = np.array([each.mpnet_whole for each in vectors])
        labels = _LabelIndex(distinct, self._language)
        return ThoroughSearch(
            self.models, distinct, vectors, wholes, sounds, labels, OtherTrades(wholes)
        )


class _LabelIndex:
    """This matches the words that the models are not shown: upper headings, and labels."""

    def __init__(self, passages: Sequence[Passage], language: SearchLanguage) -> None:
        self._language = language
        self._count = len(passages)
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, passage in enumerate(passages):
            for term in language.telling(language.terms(f"{passage.context} {passage.labels}")):
                self._places[term].append(place)

    def search(self, question: str) -> Vector:
        """Score each passage by the rarest of its words that the question has."""
        scores = np.zeros(self._count, np.float32)
        for places in filter(None, map(self._places.get, self._language.terms(question))):
            scores[places] = np.maximum(scores[places], math.log(self._count / len(places)))
        return scores


@dataclass(frozen=True)
class Chances:
    """This says how likely each passage is to be the answer, if the documents have one."""

    passages: dict[Passage, float]
    evidence: RelatednessEvidence

    @property
    def is_related(self) -> bool:
        return self.evidence.is_related(stored_fit().weights)


@dataclass(frozen=True)
class ThoroughSearch:
    """These are the vectors of a collection, which is not empty, as it stood at one load."""

    _models: ModelPair
    _passages: list[Passage]
    _vectors: list[TextVectors]
    _wholes: Vector
    _sounds: SoundIndex
    _labels: _LabelIndex
    _other_trades: OtherTrades

    def search(self, question: str) -> Chances:
        asked = self._models.question(question)
        # Unlike `@`, einsum starts no threads, which would take the cores from calls.
        similarities = np.einsum("ij,j->i", self._wholes, asked.mpnet_whole)
        hints = self._labels.search(question)
        for place, strength in self._sounds.search(question).items():
            hints[place] += _FOR_SOUND * strength
        places = np.argsort(-(similarities + _HINTS_BESIDE_SIMILARITY * hints))[:_CANDIDATES]
        near = [self._vectors[place] for place in places]
        mpnet = _token_matches(asked.mpnet_tokens, [each.mpnet_tokens for each in near])
        e5 = _token_matches(asked.e5_tokens, [each.e5_tokens for each in near])
        # Callers ask more about a business's main subjects than about its odd ones.
        typical = np.einsum("ij,j->i", self._wholes[places], self._wholes.mean(axis=0))
        scores = (
            _FOR_THE_WHOLE * _standardized(similarities[places])
            + _FOR_BEING_TYPICAL * _standardized(typical)
            + _FOR_ALL_TOKENS * (mpnet.mean(axis=1) + e5.mean(axis=1))
            + _FOR_THE_BEST_TOKEN * mpnet.max(axis=1)
            + hints[places]
        )
        odds = np.exp(scores - scores.max())
        chances = zip(places, (odds / odds.sum()).tolist(), strict=True)
        evidence = RelatednessEvidence(
            float(similarities.max()),
            asked.wording,
            _worst_token_match(asked.mpnet_tokens, [each.mpnet_tokens for each in near]),
            self._other_trades.nearness(asked.mpnet_whole),
        )
        return Chances({self._passages[place]: chance for place, chance in chances}, evidence)


def _worst_token_match(question: NDArray[np.float16], passages: list[NDArray[np.float16]]) -> float:
    """Return how well the passages match the token of the question that they match least."""
    tokens = unit(np.concatenate(passages, dtype=np.float32))
    similarities = np.einsum("ik,jk->ij", tokens, unit(question.astype(np.float32)))
    return float(similarities.max(axis=0).min())


def _token_matches(question: NDArray[np.float16], passages: list[NDArray[np.float16]]) -> Vector:
    """Return a row for each passage, of how far its best match for each token stands out."""
    tokens = np.concatenate(passages, dtype=np.float32)
    # What all of the passages have in common cannot tell them apart.
    center = tokens.mean(axis=0)
    similarities = np.einsum("ik,jk->ij", unit(tokens - center), unit(question - center))
    starts = np.cumsum([0, *map(len, passages[:-1])])
    return _standardized(np.maximum.reduceat(similarities, starts))


def _standardized(scores: Vector) -> Vector:
    """Measure each passage's row from the mean of all passages, in standard deviations."""
    standard: Vector = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-6)
    return standard
