"""This module holds the base of every model that an operator writes, and helps to word errors."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    WrapValidator,
    model_validator,
)

from offhook.protocol.expansion import has_expansion

T = TypeVar("T")

# Only the platform knows what `${...}` will be.
UNLESS_EXPANDED = WrapValidator(
    lambda value, check: value if has_expansion(value) else check(value)
)

# `hints: Larkspur` means a list of one.
OneOrMore = Annotated[
    list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


def listed(items: str | Iterable[T]) -> list[str | T]:
    """Make a list, so that a lone string from Python is not read as its letters."""
    return [items] if isinstance(items, str) else list(items)


@dataclass(frozen=True)
class UnknownKey:
    """This stands in for an unknown key's value, so that the error can offer the known keys."""

    choices: tuple[str, ...]


class Model(BaseModel):
    """This is the base of what an operator writes. It is frozen, and refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        hide_input_in_errors=True,
        populate_by_name=True,
        allow_inf_nan=False,
    )

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        """Override to expand a shorter way of writing this model into its mapping."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, value: Any) -> Any:
        value = cls.shorthand(value)
        if not isinstance(value, dict) or cls.model_config.get("extra") != "forbid":
            return value
        fields = cls.model_fields
        keys = tuple(field.alias or name for name, field in fields.items())
        # A key with nothing after it is as good as left out.
        return {
            key: item if known else UnknownKey(keys)
            for key, item in value.items()
            if not (known := key in keys or key in fields) or item is not None
        }

    def wire(self) -> dict[str, Any]:
        """Return this model as the platform spells it, without what was left unset."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """Return the end of an error message: the nearest choice, if any is near."""
    nearest = difflib.get_close_matches(name.lower(), list(choices), n=1)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""


def _timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or "; use a name like America/Chicago"
        raise ValueError(f'unknown timezone "{name}"{hint}') from None


Timezone = Annotated[str, AfterValidator(_timezone)]
