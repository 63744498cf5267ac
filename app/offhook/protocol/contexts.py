"""This module defines contexts and their steps, which lead the model through a conversation."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from offhook.protocol.model import Model, OneOrMore
from offhook.protocol.prompt import Fillers, NonEmptyText, PromptSection, Wording

History = Literal["keep", "default", "hide"]


class GatherQuestion(Model):
    """The platform asks this question, and keeps the answer under `key`."""

    key: NonEmptyText
    question: NonEmptyText
    type: Literal["string", "integer", "number", "boolean"] | None = None
    confirm: bool | None = Field(None, description="Read the answer back first.")
    prompt: str | None = Field(None, description="More instructions for this question.")
    functions: OneOrMore[str] | None = Field(None, description="The tools that it may call.")
    isolated: bool | None = Field(None, description="Hide the other answers from the model.")


class GatherInfo(Model):
    """The platform asks these questions one at a time, with no request to Offhook."""

    questions: OneOrMore[GatherQuestion] = Field(min_length=1)
    output_key: NonEmptyText | None = Field(None, description="The answers' key in global data.")
    completion_action: NonEmptyText | None = Field(None, description="next_step, or a step's name.")
    prompt: str | None = Field(None, description="Why the agent is asking.")
    isolated: bool | None = None

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        keys = [question.key for question in self.questions]
        for index, key in enumerate(keys):
            if key in keys[:index]:
                raise ValueError(f'two questions have the key "{key}"')
        return self


class PromptReset(Model):
    """These options replace the prompt or clear the history when a step or context begins."""

    system_prompt: str | None = None
    user_prompt: str | None = None
    consolidate: bool | None = Field(None, description="Summarise the history first.")
    full_reset: bool | None = None


class Step(Wording):
    """A step is one stage of a context, with its own instructions and tools."""

    name: NonEmptyText
    step_criteria: str | None = None
    functions: Annotated[
        OneOrMore[str] | None, BeforeValidator(lambda value: [] if value == "none" else value)
    ] = None
    valid_steps: OneOrMore[str] | None = None
    valid_contexts: OneOrMore[str] | None = None
    skip_user_turn: bool | None = None
    skip_to_next_step: bool | None = None
    end: bool | None = None
    history: History | None = None
    reset: PromptReset | None = None
    gather_info: GatherInfo | None = None

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.text or self.pom):
            raise ValueError(f'step "{self.name}" needs "text", or sections under "pom"')
        if self.name == "next":
            raise ValueError('a step cannot be named "next"')
        if self.end and self.valid_steps:
            raise ValueError(f'step "{self.name}" cannot have both "end" and "valid_steps"')
        return self


class Context(Wording, PromptReset):
    """A context is a named flow of steps."""

    steps: list[Step] = Field(min_length=1)
    prompt: NonEmptyText | None = Field(None, description="The official SDK's name for `text`.")
    initial_step: str | None = Field(None, description="By default it is the first step.")
    valid_steps: OneOrMore[str] | None = None
    valid_contexts: OneOrMore[str] | None = None
    post_prompt: str | None = None
    isolated: bool | None = None
    history: History | None = None
    enter_fillers: Fillers | None = None
    exit_fillers: Fillers | None = None

    @model_validator(mode="after")
    def _one_wording(self) -> Self:
        if self.prompt and (self.text or self.pom):
            raise ValueError('give one of "text", "pom" and "prompt"')
        return self

    @property
    def first_step(self) -> str:
        return self.initial_step or self.steps[0].name

    def markdown(self, more: Sequence[PromptSection] = ()) -> str:
        return "\n\n".join(filter(None, [self.prompt, super().markdown(more)]))

    def wire(self, more: Sequence[PromptSection] = ()) -> dict[str, Any]:
        return super().wire(more) | {"steps": [step.wire() for step in self.steps]}
