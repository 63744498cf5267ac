"""This module ranks passages by BM25, and tells how much of a question each one covers."""

import math
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from itertools import count

import tantivy
from tantivy import Occur, Query

from offhook_skills.native_vector_search.language import SearchLanguage, searchable
from offhook_skills.native_vector_search.passages import Passage

Sources = Mapping[Hashable, list[Passage]]

_HEADING_BOOST = 0.6
_VAGUE_WEIGHT = 0.25
_MOST_TERMS = 32
_ALWAYS_AFRESH = 3_000
_WRITER_BYTES = 30_000_000
_SPELT_OUT = re.compile(r"(?<!\S)(?:[A-Za-z] ){2,}[A-Za-z]\b")


@dataclass(frozen=True, slots=True)
class KeywordMatch:
    """This is a passage that shares words with a question, and measures of how well it does."""

    passage: Passage
    score: float
    coverage: float
    """This is the share of the question's words that the passage has. Rare words count most."""
    heading_coverage: float
    """This is the share of its heading's telling words that the question has."""
    focus: float
    """This is the share of the passage's telling words that the question has."""
    is_exact: bool
    """This says whether it has every word of the question, and not all of them are vague."""


class KeywordIndex:
    """This indexes a changing set of sources. What `update` returned earlier stays as it was."""

    def __init__(self, language: SearchLanguage) -> None:
        self._language = language
        self._index: tantivy.Index | None = None
        self._held: dict[Hashable, tuple[int, list[Passage]]] = {}
        self._numbers = count()
        self._removed = 0

    def update(self, sources: Sources, carry_on: Callable[[], None]) -> "Keywords":
        total = sum(map(len, sources.values()))
        gone = [held for key, held in self._held.items() if key not in sources]
        removed = self._removed + sum(len(passages) for _, passages in gone)
        index, self._index = self._index, None  # After a failure, the next update starts afresh.
        # Removed passages still count in BM25's statistics, which shows in a small index.
        if index is None or total < _ALWAYS_AFRESH or removed > total / 4:
            index, self._held, gone, removed = self._empty(), {}, [], 0
        writer = index.writer(_WRITER_BYTES, 1)
        for number, _ in gone:
            writer.delete_documents_by_term("source", number)
        for key, passages in sources.items():
            if key not in self._held:
                carry_on()
                self._held[key] = number, _ = next(self._numbers), passages
                for place, passage in enumerate(passages):
                    writer.add_document(_entry(number, place, passage))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self._held = {key: self._held[key] for key in sources}
        self._index, self._removed = index, removed
        return Keywords(self._language, index.schema, index.searcher(), dict(self._held.values()))

    def _empty(self) -> tantivy.Index:
        schema = tantivy.SchemaBuilder()
        schema.add_integer_field("source", indexed=True, fast=True)
        schema.add_integer_field("place", fast=True)
        for name in ("heading", "all"):
            schema.add_text_field(name, tokenizer_name="words", index_option="freq")
        index = tantivy.Index(schema.build())
        index.config_reader("manual")
        index.register_tokenizer("words", self._language.analyzer)
        return index


@dataclass(frozen=True)
class Keywords:
    """This is the keyword index of a collection as it stood at one load."""

    _language: SearchLanguage
    _schema: tantivy.Schema
    _searcher: tantivy.Searcher
    _sources: dict[int, list[Passage]]

    def search(self, question: str, limit: int) -> list[KeywordMatch]:
        terms = self._terms(question)
        weights = {term: self._importance(term) * self._rarity(term) for term in terms}
        clauses = [
            (
                Occur.Should,
                Query.boost_query(
                    Query.term_query(self._schema, field, term, "freq"),
                    boost * self._importance(term),
                ),
            )
            for term in terms
            for field, boost in (("all", 1.0), ("heading", _HEADING_BOOST))
        ]
        hits = self._searcher.search(Query.boolean_query(clauses), limit, count=False).hits
        addresses = [address for _, address in hits]
        sources, places = (
            self._searcher.fast_field_values(f, addresses) for f in ("source", "place")
        )
        matches = []
        for (score, _), source, place in zip(hits, sources, places, strict=True):
            assert isinstance(source, int) and isinstance(place, int)
            passage = self._sources[source][place]
            matches.append(self._match(passage, score, weights))
        return matches

    def rejoined(self, question: str) -> str:
        """Mend words that speech recognition has split, such as "pass port" and "d m v"."""
        words: list[str] = []
        for word in _SPELT_OUT.sub(lambda letters: letters[0].replace(" ", ""), question).split():
            if words and self._are_one_word(words[-1], word):
                words[-1] += word
            else:
                words.append(word)
        return " ".join(words)

    def _are_one_word(self, first: str, second: str) -> bool:
        analyze = self._language.analyzer.analyze
        whole, parts = analyze(first + second), analyze(f"{first} {second}")
        # A stemmer takes "rent al" or "park er" back to a part, so that shows nothing.
        if not (first.isalpha() and parts and len(whole) == 1) or whole[0] in parts:
            return False
        return self._searcher.doc_freq("all", whole[0]) > 0

    def _match(self, passage: Passage, score: float, weights: dict[str, float]) -> KeywordMatch:
        tell = self._language.telling
        words = set(self._language.terms(_all_words(passage)))
        shared = weights.keys() & words
        telling = tell(shared)
        # "I need to cancel" asks no more of a passage than "cancel" does.
        asked = shared | tell(weights) if telling else weights.keys()
        heading = set(self._language.terms(passage.heading))
        heading = tell(heading) or heading
        return KeywordMatch(
            passage,
            score,
            coverage=math.fsum(weights[t] for t in shared) / math.fsum(weights[t] for t in asked),
            heading_coverage=len(heading & shared) / len(heading) if heading else 0,
            focus=len(telling) / len(tell(words)) if telling else 0,
            is_exact=bool(telling) and len(shared) == len(weights),
        )

    def _terms(self, question: str) -> list[str]:
        analyze = self._language.analyzer.analyze
        terms: list[str] = []
        for word in question.split():
            parts, _, whole = searchable(word).partition(" ")
            known = [term for term in analyze(whole) if self._searcher.doc_freq("all", term)]
            terms += known or analyze(parts)
        return list(dict.fromkeys(terms))[:_MOST_TERMS]

    def _importance(self, term: str) -> float:
        return 1.0 if self._language.telling([term]) else _VAGUE_WEIGHT

    def _rarity(self, term: str) -> float:
        """Weigh a word by how few passages have it.

        A word that no passage has counts as much as one that a single passage has.
        """
        found = max(self._searcher.doc_freq("all", term), 1)
        return math.log(1 + (self._searcher.num_docs + 10) / found)


def _all_words(passage: Passage) -> str:
    return f"{passage.context} {passage.heading} {passage.text} {passage.labels}"


def _entry(source: int, place: int, passage: Passage) -> tantivy.Document:
    entry = tantivy.Document()
    entry.add_integer("source", source)
    entry.add_integer("place", place)
    entry.add_text("heading", searchable(passage.heading))
    entry.add_text("all", searchable(_all_words(passage)))
    return entry
