"""This module defines the skill: how it loads, its part of the prompt and its tool."""

import asyncio
import threading
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from weakref import WeakValueDictionary

from pydantic import Field

from offhook import (
    OptionError,
    Peers,
    PromptSection,
    Skill,
    Tool,
    log,
    tool,
)
from offhook_skills.native_vector_search import prompt, reply
from offhook_skills.native_vector_search.model_files import (
    DEFAULT_MODEL,
    ModelUnavailable,
    find_model,
)
from offhook_skills.native_vector_search.options import SMALL_COLLECTION, DocumentSearchConfig
from offhook_skills.native_vector_search.passages import Passage
from offhook_skills.native_vector_search.reply import MOST_RESULTS

if TYPE_CHECKING:
    from offhook_skills.native_vector_search.library import Library

LARGEST_IN_PROMPT = 100_000
LARGEST_THOROUGH = 200_000
"""The larger models would need too much time and memory for more characters than this."""
THOROUGH_WAIT_SECONDS = 20.0
NOTHING_FOUND = (
    "Nothing found in the documents about that. Search once more in other words, or tell the "
    "caller that you do not know. Do not guess."
)
NOTHING_FOUND_SEE_PROMPT = (
    "Nothing found in the documents about that. They are all in your prompt: answer from "
    "there, or tell the caller that you do not know. Do not guess."
)
NOTHING_FOUND_TRY_HEADINGS = (
    "Nothing found in the documents about that. Search by meaning is off, so if a heading below "
    "fits, search for it. Otherwise tell the caller that you do not know. Do not guess."
)

_HEADINGS_CHARACTERS = 1_150

# A reload sets the new skill up while the old one still holds its library, and so finds it here.
_libraries: "WeakValueDictionary[Hashable, Library]" = WeakValueDictionary()


class NativeVectorSearch(Skill):
    """Answers questions from your own documents, with no outside service."""

    tags = ("search", "knowledge")

    Config = DocumentSearchConfig
    config: DocumentSearchConfig
    is_in_prompt: bool
    """This says whether the prompt holds the whole collection. `setup` decides it."""

    async def setup(self) -> None:
        self._abandoned = threading.Event()
        try:
            if await asyncio.to_thread(self._index):
                await self._add_thorough_search()
        except BaseException:
            self._abandoned.set()
            raise

    async def cleanup(self) -> None:
        self._abandoned.set()

    def watched(self) -> Iterable[Path]:
        return self.config.named_files()

    @property
    def passages(self) -> list[Passage]:
        """This is all that the agent can know: inline documents first, and then the files."""
        return self._edition.passages

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        yield from self._edition.warnings
        if not self.passages:
            yield "there is nothing to search; put files in its directory, or list documents"
        if (
            self.config.min_score is not None
            and self._edition.meanings
            and not self.config.semantic
        ):
            yield (
                "min_score is not used, as it was set for keywords and these documents are "
                "searched by meaning; remove it, or set semantic to true or false"
            )

    def prompt_sections(self) -> Iterable[PromptSection]:
        if self.is_in_prompt:
            introduction = (
                "Answer questions about us from the documents below, briefly and without "
                "searching. If they do not say, say that you do not know."
            )
            introduction = " ".join(filter(None, [introduction, self.config.description]))
            return [prompt.whole_collection(introduction, self.passages)]
        body = (
            f"Use {self.tool_name('search_documents')} before you answer a question about "
            "us. Answer briefly, and only from a passage that fits the question. If none does, "
            "say that you do not know."
        )
        return [PromptSection(title="Documents", body=body)]

    def tools(self) -> Iterable[Tool]:
        if not self.is_in_prompt:
            return super().tools()
        description = "Search our documents. You do not need this: they are in your prompt."
        return [replace(search, description=description) for search in super().tools()]

    @tool(max_length=12_000)
    async def search_documents(
        self,
        query: Annotated[str, Field(min_length=1, max_length=1_000)],
        top_k: Annotated[int | None, Field(ge=1, le=MOST_RESULTS)] = None,
    ) -> str:
        """Search our documents for the answer to a question.

        Args:
            query: One question, as the caller asked it.
            top_k: The most passages to return. Usually left out.
        """
        by_meaning = self._edition.meanings is not None
        find = partial(self.find, query, top_k or self.config.max_results)
        if found := await asyncio.to_thread(find) if by_meaning else find():
            return reply.written(found)
        if self.is_in_prompt:
            return NOTHING_FOUND_SEE_PROMPT
        if by_meaning or not self.passages:
            return NOTHING_FOUND
        # Keywords miss most paraphrases, so the model is shown the documents' own words.
        headings = await asyncio.to_thread(self._edition.nearest_headings, query)
        shown = headings[: reply.count_within(headings, _HEADINGS_CHARACTERS)]
        return "\n".join([NOTHING_FOUND_TRY_HEADINGS, *shown])

    def find(self, question: str, most: int | None = None) -> list[Passage]:
        """Return the passages that seem to answer the question, best first."""
        # The two kinds of search score differently, and min_score is for the one that was chosen.
        is_as_chosen = bool(self._edition.meanings) == bool(self.config.semantic)
        return self._edition.search(question, self.config.min_score if is_as_chosen else None, most)

    def _index(self) -> bool:
        """Read the documents for a quick search, and tell whether a thorough one is wanted."""
        from offhook_skills.native_vector_search.language import base_language
        from offhook_skills.native_vector_search.library import Library

        config = self.config
        language = base_language(config.language or self.agent.language)
        # Agents that read nothing but one folder share its index, as those of one template do.
        owner = (self.agent.folder, self.agent.id, self.id) if config.documents else None
        key = owner, config.directory, language, config.model, config.model_directory
        self._library = _libraries.setdefault(key, Library(config.directory, language))
        inline = [passage for document in config.documents for passage in document.passages()]
        self._edition = self._library.update(inline, self._abandoned)
        self.is_in_prompt = self._goes_in_prompt()
        if config.thorough and (config.semantic is False or language != "en"):
            raise OptionError("it needs English documents, and search by meaning", "thorough")
        wants_meaning_unasked = config.semantic is None and self.passages and not self.is_in_prompt
        if config.semantic or config.thorough or wants_meaning_unasked:
            self._add_meaning(language)
        return self._suits_thorough_search()

    def _suits_thorough_search(self) -> bool:
        config = self.config
        if config.thorough is False or not self.passages:
            return False
        fits = prompt.fits(self.passages, LARGEST_THOROUGH)
        if config.thorough and not fits:
            raise OptionError(
                f"the documents hold over {LARGEST_THOROUGH:,} characters, which is too much for "
                "the larger models; remove thorough",
                "thorough",
            )
        has_default_model = self._edition.meanings and not (config.model or config.model_directory)
        return fits and bool(config.thorough or has_default_model)

    async def _add_thorough_search(self) -> None:
        """Start the larger models. Unless the config asks for them, they may finish later."""
        reading = asyncio.wrap_future(
            self._library.add_thorough_search(self._edition, self._abandoned)
        )
        # This marks the error as seen, since a load that was given up never looks at it.
        reading.add_done_callback(asyncio.Future.exception)
        if self.agent.is_serving and not self.config.thorough:  # Calls would ring unanswered.
            reading.add_done_callback(self._log_thorough_search)
            return
        await asyncio.wait(
            [reading], timeout=None if self.config.thorough else THOROUGH_WAIT_SECONDS
        )
        if not reading.done():
            self._edition.warnings.append(
                "the larger models are still downloading, or reading the documents; "
                "until that ends, search will miss more answers"
            )
            reading.add_done_callback(self._log_thorough_search)
        elif error := reading.exception():
            cause = error.summary if isinstance(error, ModelUnavailable) else str(error)
            cause = cause or type(error).__name__
            if self.config.thorough:
                raise OptionError(cause, "thorough") from error
            self._edition.warnings.append(
                f"search will miss more answers without the larger models: {cause}; "
                "set thorough to false to do without them"
            )

    def _log_thorough_search(self, reading: asyncio.Future[None]) -> None:
        if not (error := reading.exception()):
            log.info("thorough search ready", passages=len(self.passages))
        elif not self._abandoned.is_set():
            log.warning("search will miss more answers without the larger models", cause=str(error))

    def _goes_in_prompt(self) -> bool:
        if not self.passages or self.config.in_prompt is False:
            return False
        if self.config.in_prompt and not prompt.fits(self.passages, LARGEST_IN_PROMPT):
            raise OptionError(
                f"the documents hold over {LARGEST_IN_PROMPT:,} characters, which is too much for "
                "a prompt; remove in_prompt, and they will be searched",
                "in_prompt",
            )
        return self.config.in_prompt or prompt.fits(self.passages, SMALL_COLLECTION)

    def _add_meaning(self, language: str) -> None:
        """Add search by meaning.

        A model that the config asks for must load. Without the default one, keywords serve.
        """
        config = self.config
        chosen = config.model_directory or config.model
        is_required = bool(config.semantic or config.thorough or chosen)
        try:
            if config.model and config.model_directory:
                raise OptionError("give model or model_directory, not both", "model")
            if language != "en" and not chosen:
                raise OptionError(
                    "the default model knows only English; set model to one that knows "
                    f'"{language}", or semantic to false',
                    "semantic",
                )
            model = find_model(chosen or DEFAULT_MODEL, is_required)
            self._library.embed(self._edition, model, self._abandoned)
        except OptionError as error:
            if is_required:
                raise
            self._edition.warnings.append(
                f"search is by keywords alone, and will miss many answers: {error}"
            )
