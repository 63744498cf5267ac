"""This module defines a skill's typed options."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from offhook.deadlines import DEFAULT_TIMEOUT
from offhook.protocol.model import Model
from offhook.protocol.prompt import Fillers
from offhook.telemetry.secrets import keep_secret


@dataclass(frozen=True)
class OptionsOrigin:
    """This says where options were written. It is the context that they are validated in."""

    folder: Path
    env: Mapping[str, str]
    folders: Mapping[str, Path] = field(default_factory=dict)
    """A path that was written in a template is relative to the folder that is given for it here."""

    @classmethod
    def of(cls, info: ValidationInfo) -> "OptionsOrigin":
        return (
            info.context if isinstance(info.context, OptionsOrigin) else cls(Path.cwd(), os.environ)
        )


class FromEnv:
    """This marks an option that falls back on the first of these variables that is set.

    While a `required` one has no value, the skill warns at load and its tools explain why.
    """

    def __init__(self, *names: str, required: bool = True) -> None:
        self.names = names
        self.required = required


class Filled(str):
    """This is text from the YAML with `${VARIABLES}` filled in.

    Even `parts` were typed in the file and odd ones came from the environment, so that a
    template can treat the latter as data.
    """

    __slots__ = ("parts",)
    parts: tuple[str, ...]

    @staticmethod
    def parts_of(text: str) -> tuple[str, ...]:
        """Return the parts of any text. One that had no variables is a single typed part."""
        return text.parts if isinstance(text, Filled) else (text,)

    @classmethod
    def join_parts(cls, parts: list[str]) -> Self:
        filled = cls("".join(parts))
        filled.parts = tuple(parts)
        return filled


TemplateText = Annotated[
    str, WrapValidator(lambda value, check: value if isinstance(value, Filled) else check(value))
]
"""This is the type of an option that holds a template. It remembers what came from variables."""


class Options(Model):
    """This is a group of options.

    A `Path` is relative to the YAML, and a `SecretStr` never leaves.
    """

    @classmethod
    def variables(cls) -> dict[str, FromEnv]:
        """Return the options that fall back on environment variables."""
        return {
            name: mark
            for name, option in cls.model_fields.items()
            for mark in option.metadata
            if isinstance(mark, FromEnv)
        }

    def named_files(self) -> list[Path]:
        values = (v for _, option in self for v in (option if type(option) is list else [option]))
        return [value for value in values if isinstance(value, Path)]

    @model_validator(mode="before")
    @classmethod
    def _fall_back_on_variables(cls, given: Any, info: ValidationInfo) -> Any:
        env = OptionsOrigin.of(info).env
        for name, mark in cls.variables().items():
            key = cls.model_fields[name].alias or name
            if isinstance(given, dict) and given.get(key) in (None, ""):
                given = {**given, key: next(filter(None, map(env.get, mark.names)), None)}
        return given

    @field_validator("*")
    @classmethod
    def _anchor_and_protect(cls, value: Any, info: ValidationInfo) -> Any:
        if type(value) is list:
            return [cls._anchor_and_protect(item, info) for item in value]
        if isinstance(value, Path):
            origin = OptionsOrigin.of(info)
            return origin.folders.get(str(value), origin.folder) / value.expanduser()
        if isinstance(value, SecretStr):
            keep_secret(value.get_secret_value())
        return value


class SkillConfig(Options):
    """These are the options that every skill takes. A skill's `Config` adds its own."""

    enabled: bool = Field(True, description="Whether the skill is on.")
    use: str | None = Field(None, description="The skill's name, if the key is not that.")
    prefix: str | None = Field(
        None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="Goes before its tools' names."
    )
    secure: bool = Field(True, description="Whether its tools need credentials.")
    timeout: float | None = Field(
        None,
        gt=0,
        le=110,
        description=f"Seconds that a tool may take; {DEFAULT_TIMEOUT:g} if unset.",
    )
    fillers: Fillers | None = Field(None, description="Phrases spoken while its tools run.")
    lazy: bool = Field(False, description="Keep it out of the prompt until the model loads it.")
    description: str | None = Field(None, description="What this instance is for, for the model.")


def keyed_by(field: str, item: Callable[[str, Any], Any], written_as: Any) -> WrapValidator:
    """Let an option that is a list be written as a mapping, with one entry for each item.

    `item` makes a list item of each key and value. A mapping that holds `field` is one item.
    """

    def validate(given: Any, as_list: ValidatorFunctionWrapHandler) -> Any:
        if not isinstance(given, dict) or field in given:
            return as_list(given if isinstance(given, list) else [given])
        keys = list(given)
        try:
            return as_list([item(key, value) for key, value in given.items()])
        except ValidationError as failure:
            # An error's line is found by its path in the file, which has keys and no indexes.
            errors: list[Any] = [
                {**error, "loc": (keys[int(error["loc"][0])], *error["loc"][1:])}
                for error in failure.errors()
            ]
            raise ValidationError.from_exception_data(failure.title, errors) from None

    return WrapValidator(validate, json_schema_input_type=written_as)
