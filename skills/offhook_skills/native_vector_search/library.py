"""This module keeps what was read and indexed across reloads, so that an edit costs one file."""

import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from offhook import OptionError, log, require_extra
from offhook_skills.native_vector_search import ranking, reply
from offhook_skills.native_vector_search.folder import File, FolderListing, list_folder
from offhook_skills.native_vector_search.keywords import KeywordIndex, KeywordMatch, Keywords
from offhook_skills.native_vector_search.language import SearchLanguage
from offhook_skills.native_vector_search.model_files import THOROUGH_MODELS, ModelFiles, find_model
from offhook_skills.native_vector_search.passages import ParsedDocument, Passage
from offhook_skills.native_vector_search.reading import EXTRA_KINDS, read_files

if TYPE_CHECKING:
    from offhook_skills.native_vector_search.meaning import MeaningIndex, Meanings
    from offhook_skills.native_vector_search.thorough import ThoroughIndex, ThoroughSearch

MOST_PASSAGES = 250_000
MOST_EMBEDDED_AT_LOAD = 2_000
"""More passages than this would hold up a start, so they are embedded while the agent serves."""
_WARNINGS_PER_FILE = 5

# However many agents there are, the larger models take one core while they read documents.
_thorough_reader = ThreadPoolExecutor(1, "offhook-thorough")


@dataclass
class LoadedCollection:
    """These are the documents as they stood at one load."""

    language: SearchLanguage
    keywords: Keywords
    passages: list[Passage]
    warnings: list[str]
    meanings: "Meanings | None" = None
    thorough: "ThoroughSearch | None" = None

    def search(self, question: str, min_score: float | None, most: int | None) -> list[Passage]:
        """Return a reply's passages, best first. Unless `most` is given, their number varies."""
        question = self.keywords.rejoined(question)
        matches = self.keywords.search(question, ranking.KEYWORD_CANDIDATES)
        if not self.thorough:
            ranked = ranking.distinct(self._quick_search(question, matches, min_score))
            return ranked[:most] if most else reply.usual_number(ranked)
        # The scale of min_score is that of the quick search, so that search applies it.
        if min_score is not None and not self._quick_search(question, matches, min_score):
            return []
        found = self.thorough.search(question)
        chances = found.passages if found.is_related or min_score is not None else {}
        ranked = ranking.distinct(ranking.by_chance(chances, matches))
        return ranked[:most] if most else reply.worth_saying(ranked, chances)

    def _quick_search(
        self, question: str, matches: list[KeywordMatch], min_score: float | None
    ) -> list[Passage]:
        if not self.meanings:
            return ranking.by_keywords(matches, min_score)
        matched = [match.passage for match in matches]
        similarities = self.meanings.search(question, ranking.MEANING_CANDIDATES, matched)
        return ranking.fused(self.language.gist(question), matches, similarities, min_score)

    def nearest_headings(self, question: str) -> list[str]:
        matches = self.keywords.search(question, ranking.KEYWORD_CANDIDATES)
        return ranking.nearest_headings(self.language.gist(question), matches, self.passages)


class Library:
    """This holds one collection's latest files and indexes. Its methods block."""

    def __init__(self, folder: Path | None, language: str) -> None:
        self._folder = folder
        self._language = SearchLanguage(language)
        self._documents: dict[File, ParsedDocument] = {}
        self._keywords = KeywordIndex(self._language)
        self._meanings: MeaningIndex | None = None
        self._updating = threading.Lock()
        self._embedding = threading.Lock()
        self._indexed: tuple[list[Hashable], Keywords, list[Passage]] | None = None
        self._embedded: tuple[list[Passage], Meanings] | None = None
        self._thorough: ThoroughIndex | None = None
        self._read_thoroughly: tuple[list[Passage], ThoroughSearch] | None = None

    def update(self, inline: list[Passage], abandoned: threading.Event) -> LoadedCollection:
        """Read what has changed, and return an edition that is searched by keywords."""
        carry_on = partial(_stop_if, abandoned)
        with self._updating:
            listing = list_folder(self._folder) if self._folder else FolderListing()
            self._read(listing.files, carry_on)
            sources: dict[Hashable, list[Passage]] = {tuple(inline): inline}
            for file, document in self._documents.items():
                sources[file] = document.passages
                listing.warnings += _warnings(file, document)
            if not self._indexed or self._indexed[0] != list(sources):
                passages = [passage for source in sources.values() for passage in source]
                self._indexed = list(sources), self._keywords.update(sources, carry_on), passages
            _, keywords, passages = self._indexed
            return LoadedCollection(self._language, keywords, passages, listing.warnings)

    def _read(self, files: list[File], carry_on: Callable[[], None]) -> None:
        documents = {file: self._documents[file] for file in files if file in self._documents}
        changed = [file for file in files if file not in documents]
        paths = [self._folder / file.name for file in changed if self._folder]
        if needy := next((path for path in paths if path.suffix.lower() in EXTRA_KINDS), None):
            try:
                require_extra("documents", "pdfplumber", "mammoth")
            except OptionError as error:
                raise OptionError(f"{needy.name}: {error}", "directory") from None
        total = sum(len(document.passages) for document in documents.values())
        for file, document in zip(changed, read_files(paths, self._language.code), strict=True):
            carry_on()
            documents[file] = document
            if (total := total + len(document.passages)) > MOST_PASSAGES:
                raise OptionError(
                    f"it holds over {MOST_PASSAGES:,} passages; name a smaller folder", "directory"
                )
        self._documents = {file: documents[file] for file in files}

    def embed(
        self, edition: LoadedCollection, model: ModelFiles, abandoned: threading.Event
    ) -> None:
        """Let the edition be searched by meaning too."""
        # Unless it finds this as it loads, ONNX Runtime reports its use to Microsoft.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        from offhook_skills.native_vector_search.meaning import Embedder, MeaningIndex

        if not self._meanings or self._meanings.embedder.files != model:
            self._meanings, self._embedded = MeaningIndex(Embedder.shared(model)), None
        index, passages, carry_on = self._meanings, edition.passages, partial(_stop_if, abandoned)

        def meanings() -> "Meanings":
            with self._embedding:
                embedded = self._embedded
                if not embedded or embedded[0] is not passages:
                    embedded = self._embedded = passages, index.update(passages, carry_on)
                return embedded[1]

        if (new := index.count_new(passages)) <= MOST_EMBEDDED_AT_LOAD:
            edition.meanings = meanings()
            return

        def catch_up() -> None:
            with suppress(CancelledError):
                edition.meanings = meanings()
                log.info("documents embedded", passages=len(passages))

        edition.warnings.append(
            f"{new:,} passages are being embedded; until that ends, search is by keywords alone"
        )
        threading.Thread(target=catch_up, name="offhook-embedding").start()

    def add_thorough_search(
        self, edition: LoadedCollection, abandoned: threading.Event
    ) -> Future[None]:
        """Start to have the larger models read an embedded edition. This does not block."""

        def read() -> None:
            from offhook_skills.native_vector_search.thorough import ModelPair, ThoroughIndex

            carry_on, passages = partial(_stop_if, abandoned), edition.passages
            carry_on()
            files = [find_model(model, True, carry_on) for model in THOROUGH_MODELS]
            if not self._thorough or self._thorough.models.files != files:
                self._thorough = ThoroughIndex(ModelPair(files), self._language)
                self._read_thoroughly = None
            if not self._read_thoroughly or self._read_thoroughly[0] is not passages:
                self._read_thoroughly = passages, self._thorough.update(passages, carry_on)
            edition.thorough = self._read_thoroughly[1]

        return _thorough_reader.submit(read)


def _stop_if(abandoned: threading.Event) -> None:
    if abandoned.is_set():
        raise CancelledError


def _warnings(file: File, document: ParsedDocument) -> list[str]:
    shown = document.warnings[:_WARNINGS_PER_FILE]
    if more := len(document.warnings) - len(shown):
        shown.append(f"{more:,} more parts were left out")
    return [f"{file.name}: {warning}" for warning in shown]
