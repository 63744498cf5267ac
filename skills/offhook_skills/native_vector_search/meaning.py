"""This module ranks passages by meaning, with a sentence-embedding model in ONNX."""

import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from offhook import OptionError
from offhook_skills.native_vector_search.model_files import ModelFiles
from offhook_skills.native_vector_search.passages import Passage
from offhook_skills.native_vector_search.ranking import Similarities
from offhook_skills.native_vector_search.words import OTHER_SUBJECTS

Vector = NDArray[np.float32]

MOST_SPLIT_INTO_SENTENCES = 1_000
"""In a collection of more passages, embedding each sentence too would cost too much."""

_MOST_TOKENS = 256
_FOR_THE_WHOLE = 0.6
_SUBJECT_IS_COVERED = 0.35
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[\u3002\uff01\uff1f])")
_MOST_SENTENCES = 12

_embedders: "WeakValueDictionary[ModelFiles, Embedder]" = WeakValueDictionary()
_loading = threading.Lock()


class Embedder:
    """This turns text into a vector of length one.

    The runtime lets go of the interpreter's lock, so a thread is enough to keep calls moving.
    """

    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        try:
            tokenizer = Tokenizer.from_file(str(files.tokenizer))
            tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                files.weights, settings, ["CPUExecutionProvider"]
            )
            self._inputs = [wanted.name for wanted in self._session.get_inputs()]
            self.tokens("A file that is no such model fails here.")
        except Exception as error:
            raise OptionError(
                f"{files.tokenizer.parent} is not a sentence-embedding model: {error}"
            ) from error

    @classmethod
    def shared(cls, files: ModelFiles) -> "Embedder":
        """Return this process's one copy of the model, which lasts while any agent uses it."""
        with _loading:
            embedder = _embedders[files] = _embedders.get(files) or cls(files)
            return embedder

    @cached_property
    def other_subjects(self) -> Vector:
        return np.array([self.embed(subject) for subject in OTHER_SUBJECTS])

    def embed(self, text: str) -> Vector:
        return unit(self.tokens(text).mean(axis=0))

    def tokens(self, text: str) -> Vector:
        """Return a vector for each token of one text.

        In a batch, a quantized model's result would depend on the other texts.
        """
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        tokens: Vector = np.atleast_2d(
            self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        )
        return tokens


def unit(vectors: Vector) -> Vector:
    """Scale a vector, or each row of a matrix, to length one."""
    scaled: Vector = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


class MeaningIndex:
    """This keeps one collection's vectors, so that an update embeds only the text that is new."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self._other_subjects = embedder.other_subjects
        self._vectors: dict[str, Vector] = {}

    def count_new(self, passages: Iterable[Passage]) -> int:
        return sum(embedded_text(passage) not in self._vectors for passage in passages)

    def update(self, passages: Sequence[Passage], carry_on: Callable[[], None]) -> "Meanings":
        """Embed the passages that are new.

        Two updates may run at once. Each keeps the other's work, even if that one is stopped.
        """
        split = len(passages) <= MOST_SPLIT_INTO_SENTENCES
        places = {passage: place for place, passage in enumerate(dict.fromkeys(passages))}
        starts: list[int] = []
        texts: list[str] = []
        for passage in places:
            starts.append(len(texts))
            texts += [embedded_text(passage), *(_sentences(passage) if split else [])]
        vectors = self._vectors
        for text in texts:
            carry_on()
            if text not in vectors:
                vectors[text] = self.embedder.embed(text)
        matrix = np.array([vectors[text] for text in texts])
        self._vectors = dict(zip(texts, matrix, strict=True))
        return Meanings(
            self.embedder, self._other_subjects, list(places), places, matrix, np.array(starts)
        )


def embedded_text(passage: Passage) -> str:
    """Return the text that stands for a passage. Its upper headings would blur it."""
    return f"{passage.heading}: {passage.text}" if passage.heading else passage.text


def _sentences(passage: Passage) -> list[str]:
    """Split a passage into its heading and sentences.

    A question is often about one sentence, which the rest of its passage would drown out.
    """
    parts = [passage.heading, *_SENTENCE_END.split(passage.text)]
    return [part for part in parts if part][:_MOST_SENTENCES]


@dataclass(frozen=True)
class Meanings:
    """These are the vectors of a collection as it stood at one load."""

    _embedder: Embedder
    _all_subjects: Vector
    _passages: list[Passage]
    _places: dict[Passage, int]
    _matrix: Vector
    _starts: NDArray[np.intp]
    """This has each passage's first row, which holds the whole of it.

    Its sentences' rows follow.
    """

    def search(self, question: str, limit: int, also: Iterable[Passage]) -> Similarities:
        """Score the nearest passages and those in `also`, as wholes and by their best parts."""
        if not self._passages:
            return Similarities({}, 0)
        asked = self._embedder.embed(question)
        rows = np.einsum("ij,j->i", self._matrix, asked)
        best_parts = np.maximum.reduceat(rows, self._starts)
        scores = _FOR_THE_WHOLE * rows[self._starts] + (1 - _FOR_THE_WHOLE) * best_parts
        places = [*np.argsort(-scores)[:limit], *(self._places[passage] for passage in also)]
        return Similarities(
            {self._passages[place]: float(scores[place]) for place in places},
            float(np.einsum("ij,j->i", self._other_subjects, asked).max(initial=0)),
        )

    @cached_property
    def _other_subjects(self) -> Vector:
        """These are the subjects that the documents do not deal with.

        To a law firm, the law is no other subject.
        """
        subjects = self._all_subjects
        nearest = np.einsum("ij,kj->ik", subjects, self._matrix[self._starts]).max(axis=1)
        uncovered: Vector = subjects[nearest < _SUBJECT_IS_COVERED]
        return uncovered
