"""This module holds the options with which the YAML describes a field."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from offhook.skill.options import Options

_SPELLINGS = {
    "text": "string",
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "yes_no": "boolean",
    "yes/no": "boolean",
    "yesno": "boolean",
    "list": "array",
}
ValueType = Annotated[
    Literal[
        "string",
        "integer",
        "number",
        "boolean",
        "email",
        "phone",
        "date",
        "time",
        "choice",
        "array",
    ],
    BeforeValidator(lambda name: _SPELLINGS.get(name, name) if isinstance(name, str) else name),
]
_TEXTS = ("string", "email", "phone")
_SUITS = {
    "enum": ("string", "choice", "integer", "number"),
    "minimum": ("integer", "number", "date", "time"),
    "maximum": ("integer", "number", "date", "time"),
    "min_length": (*_TEXTS, "array"),
    "max_length": (*_TEXTS, "array"),
    "pattern": _TEXTS,
    "items": ("array",),
}


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a valid regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]
Bound = int | float | str


class ValueSpec(Options):
    """These options give a value's type and its rules."""

    type: ValueType = Field(
        "string", description="Also text for string, yes_no for boolean, and list for array."
    )
    enum: list[str] | None = Field(None, min_length=1, description="The only values allowed.")
    choices: list[str] | None = Field(None, min_length=1, description="The same as enum.")
    minimum: Bound | None = Field(None, description="The least number, or earliest date or time.")
    maximum: Bound | None = Field(None, description="The greatest number, or latest date or time.")
    min_length: int | None = Field(None, ge=0, description="The fewest characters or items.")
    max_length: int | None = Field(None, ge=1, description="The most characters or items.")
    pattern: Pattern | None = Field(None, description="A regular expression to find in the text.")
    validation: Pattern | None = Field(None, description="The same as pattern.")
    items: "ValueSpec | None" = Field(None, description="A list's items: a type, or its rules.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value

    @property
    def allowed(self) -> list[str] | None:
        return self.enum or self.choices

    @property
    def expression(self) -> str | None:
        return self.pattern or self.validation

    @model_validator(mode="after")
    def _rules_suit_the_type(self) -> Self:
        for first, second in (("enum", "choices"), ("pattern", "validation")):
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f'give "{first}" or "{second}", not both')
        suits = _SUITS | {"choices": _SUITS["enum"], "validation": _SUITS["pattern"]}
        for rule, kinds in suits.items():
            if getattr(self, rule) is not None and self.type not in kinds:
                hint = '; put it under "items"' if self.type == "array" else ""
                raise ValueError(f'"{rule}" needs the type {" or ".join(kinds)}{hint}')
        if self.type == "choice" and not self.allowed:
            raise ValueError('a choice needs "choices"')
        if self.items and self.items.type == "array":
            raise ValueError("a list cannot hold lists")
        return self


def _name(name: str) -> str:
    if not regex.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise ValueError("use up to 64 letters, digits and underscores, such as full_name")
    return name


class FieldSpec(ValueSpec):
    """These options describe one named value for the model to give."""

    name: Annotated[str, AfterValidator(_name)] = Field(description="Its name in templates.")
    description: str | None = Field(None, description="What it is, for the model.")
    required: bool = Field(False, description="Whether it must be given.")
    sensitive: bool = Field(
        False, description="Keep its value out of records, logs, pages and deliveries."
    )

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


def _each_name_once(named: list[Any]) -> list[Any]:
    for name, count in Counter(item.name for item in named).items():
        if count > 1:
            raise ValueError(f'the name "{name}" is used {count} times')
    return named


no_repeats = AfterValidator(_each_name_once)
