"""This module defines what the YAML may say about a collection of documents."""

from pathlib import Path
from typing import Any

from pydantic import Field

from offhook import OneOrMore, Options, SkillConfig
from offhook_skills.native_vector_search.model_files import DEFAULT_MODEL
from offhook_skills.native_vector_search.passages import Passage, read_text
from offhook_skills.native_vector_search.reply import MOST_RESULTS

SMALL_COLLECTION = 8_000
"""A collection of up to this many characters goes into the prompt, unless the config says no."""


class InlineDocument(Options):
    """This is a document that is written in the YAML."""

    text: str = Field(min_length=1, description="What it says.")
    id: str = Field("", description="A name for it. It is searched, but never said.")
    metadata: dict[str, Any] = Field({}, description="Its values are searched, but never said.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    def passages(self) -> list[Passage]:
        return read_text(self.text, " ".join(map(str, [self.id, *self.metadata.values()]))).passages


class DocumentSearchConfig(SkillConfig):
    """These are the options of `native_vector_search`."""

    directory: Path | None = Field(
        None, description="A folder of Markdown, text, HTML, CSV, Excel, PDF and Word files."
    )
    documents: OneOrMore[InlineDocument] = Field([], description="Texts written in the YAML.")
    in_prompt: bool | None = Field(
        None,
        description="Put the documents in the prompt whole, so that no search is needed. "
        f"If unset, that is done up to {SMALL_COLLECTION:,} characters.",
    )
    max_results: int | None = Field(
        None,
        ge=1,
        le=MOST_RESULTS,
        description="The most passages in a reply, unless the model gives top_k. "
        "If unset, it depends on their length and on how clear the answer is.",
    )
    language: str | None = Field(
        None,
        pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]+)*$",
        description="The documents' language, as a code such as es. The agent's if unset.",
    )
    semantic: bool | None = Field(
        None,
        description="Search by meaning as well as by keywords. If unset, that is done when "
        "the documents are not in the prompt and the model can be had.",
    )
    thorough: bool | None = Field(
        None,
        description="Rank with two larger English models, which find more answers. If unset, "
        "that is done with the default model, once they are ready. True waits for them.",
    )
    model: str | None = Field(
        None,
        description=f"An ONNX model on the Hugging Face hub; {DEFAULT_MODEL} if unset.",
    )
    model_directory: Path | None = Field(
        None, description="A folder that holds the model, in place of the hub."
    )
    min_score: float | None = Field(
        None,
        ge=0,
        le=1,
        description='How good a match must be. Raise it to get "nothing found" more often.',
    )
