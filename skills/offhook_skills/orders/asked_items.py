"""This module reads the lines of an order, in the shapes that a model really gives them."""

from contextlib import suppress
from typing import Annotated, Any

import msgspec
from pydantic import BaseModel, Field, PlainValidator, ValidationError, field_validator

from offhook.skill.fields import is_left_out, read_number

MOST_LINES = 100

# A model may add these unasked. They are dropped, since only the menu sets a price.
_PRICE_WORDS = ("price", "total", "cost")


class AskedItem(BaseModel, coerce_numbers_to_str=True, extra="forbid", str_max_length=200):
    """This is one line of an order, as the model gives it. It cannot hold a price."""

    item: str
    size: str | None = None
    extras: list[str] = Field([], max_length=30)
    quantity: int = Field(1, ge=0, le=999)
    note: str | None = None

    @field_validator("extras", mode="before")
    @classmethod
    def _as_list(cls, extras: Any) -> Any:
        return [extra for extra in _listed(extras) if not is_left_out(extra)]

    @field_validator("quantity", mode="before")
    @classmethod
    def _as_number(cls, quantity: Any) -> Any:
        return read_number(quantity) if isinstance(quantity, str) else quantity


class LineSchema(BaseModel, json_schema_extra={"description": "One item."}):
    """This is what the model is shown of a line. It has no limits, which no caller comes near."""

    item: str
    size: str | None = None
    extras: list[str] | None = None
    quantity: int = 1
    note: str | None = Field(None, description="A wish that costs nothing.")


GivenItems = Annotated[
    Any, PlainValidator(lambda given: given, json_schema_input_type=list[LineSchema])
]
"""The tool reads these itself, so that an unreadable change also stops the order before it."""


def read_items(given: Any) -> list[AskedItem]:
    """Return the lines that are wanted, or raise a `ValueError` that is written for the model."""
    lines = _listed(given)
    if len(lines) > MOST_LINES:
        raise ValueError(f"An order holds up to {MOST_LINES} lines.")
    items = [_read_item(place, line) for place, line in enumerate(lines, 1)]
    return [item for item in items if item.quantity]


def _read_item(place: int, line: Any) -> AskedItem:
    parts = line if isinstance(line, dict) else {"item": line}
    meant = {
        key: value
        for key, value in parts.items()
        if not (is_left_out(value) or value == [] or key.lower().endswith(_PRICE_WORDS))
    }
    try:
        return AskedItem.model_validate(meant)
    except ValidationError as error:
        [first, *_] = error.errors()
        # Dropping a key such as qty or toppings would take a wrong order.
        rule = (
            f"is not known; use {', '.join(AskedItem.model_fields)}"
            if first["type"] == "extra_forbidden"
            else first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        )
        raise ValueError(f'In line {place}, "{str(first["loc"][0])[:40]}": {rule}.') from None


def _listed(given: Any) -> list[Any]:
    """Make a list of what a model gave, which may be one entry alone, or a list as JSON text."""
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            given = msgspec.json.decode(given)
    return given if isinstance(given, list) else [given]
