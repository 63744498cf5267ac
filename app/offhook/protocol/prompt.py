"""This module defines a prompt: plain text, or the sections that the platform calls a POM."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from offhook.protocol.model import Model, OneOrMore

NonEmptyText = Annotated[str, Field(min_length=1)]

# These are phrases by language code. A plain list serves every language.
Fillers = Annotated[
    dict[str, OneOrMore[str]],
    BeforeValidator(lambda value: value if isinstance(value, dict) else {"default": value}),
]


class PromptSection(Model):
    """This is a titled part of a prompt."""

    title: str | None = None
    body: str | None = None
    bullets: OneOrMore[str] = []
    numbered: bool = Field(False, description="Number the bullets.")
    subsections: list["PromptSection"] = []

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.body or self.bullets or self.subsections):
            raise ValueError("a section needs a body, bullets or subsections")
        return self

    def wire(self) -> dict[str, Any]:
        section = {
            "title": self.title,
            "body": self.body,
            "bullets": self.bullets,
            "numberedBullets": self.numbered,
            "subsections": [subsection.wire() for subsection in self.subsections],
        }
        # The platform wants a body or bullets even above subsections, and refuses empty lists.
        return ({} if self.bullets else {"body": ""}) | {k: v for k, v in section.items() if v}


def as_markdown(sections: Iterable[PromptSection], depth: int = 2) -> str:
    blocks: list[str | None] = []
    for section in sections:
        bullets = (
            f"{number}. {bullet}" if section.numbered else f"- {bullet}"
            for number, bullet in enumerate(section.bullets, 1)
        )
        blocks += (
            section.title and f"{'#' * depth} {section.title}",
            section.body and section.body.strip(),
            "\n".join(bullets),
            as_markdown(section.subsections, depth + 1),
        )
    return "\n\n".join(filter(None, blocks))


class Wording(Model):
    """This holds instructions as either `text` or `pom`."""

    text: NonEmptyText | None = None
    pom: Annotated[list[PromptSection], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.text and self.pom:
            raise ValueError('give "text" or "pom", not both')
        return self

    def markdown(self, more: Sequence[PromptSection] = ()) -> str:
        parts = ((self.text or "").strip(), as_markdown([*(self.pom or ()), *more]))
        return "\n\n".join(filter(None, parts))

    def wire(self, more: Sequence[PromptSection] = ()) -> dict[str, Any]:
        rendered = super().wire()
        if self.pom:
            rendered["pom"] = [section.wire() for section in (*self.pom, *more)]
        elif more:
            rendered["text"] = self.markdown(more)
        return rendered


class Prompt(Wording):
    """A prompt is text, a list of sections, or either of them with the model's settings."""

    temperature: float | None = Field(None, ge=0, le=1.5)
    top_p: float | None = Field(None, ge=0, le=1)
    confidence: float | None = Field(None, ge=0, le=1)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    max_tokens: int | None = Field(None, ge=0, le=4096)

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        if isinstance(value, dict) and "contexts" in value:
            raise ValueError('"contexts" goes at the top level of the file')
        if isinstance(value, dict | Prompt):
            return value
        return {"pom" if isinstance(value, list) else "text": value}

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if not (self.text or self.pom):
            raise ValueError('a prompt needs "text", or sections under "pom"')
        return self
