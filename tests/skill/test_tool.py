from datetime import datetime
from enum import Enum
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from offhook import Call, Parameters, Tool
from offhook.protocol.requests import BadArguments
from tests.support.oracle import assert_valid


class Colour(Enum):
    RED = "red"


class Address(BaseModel):
    title: str
    floor: int | None = None


class Tree(BaseModel):
    branches: list["Tree"]


def order(
    call: Call,
    json: str,
    colour: Colour,
    address: Address,
    kind: Literal["one"] = "one",
    count: Annotated[int, Field(ge=1, le=10)] = 1,
    when: datetime | None = None,
    either: int | str = 0,
    tags: list[str] = Field([], description="Labels"),  # noqa: B008
):
    """Order something.

    Args:
        json: A name that pydantic models
            keep for themselves.
    """


def test_a_signature_becomes_a_schema_that_the_platform_accepts():
    tool = Tool.from_function(order)
    properties = tool.parameters.schema["properties"]

    assert_valid(tool.parameters.schema, "FunctionParameters")
    assert tool.description == "Order something."
    assert tool.parameters.required == ["json", "colour", "address"]
    assert properties["json"]["description"] == "A name that pydantic models keep for themselves."
    assert properties["count"]["description"] == "(at least 1, at most 10)"
    assert properties["kind"]["enum"] == ["one"]
    assert properties["tags"]["description"] == "Labels"
    assert "title" in properties["address"]["properties"]


def test_nulls_take_defaults_and_numbers_become_text():
    given = {"json": 5, "colour": "red", "address": {"title": "Dr"}, "count": None, "other": 1}
    arguments = Tool.from_function(order).parameters.validate(given)
    assert (arguments["json"], arguments["count"], arguments["colour"]) == ("5", 1, Colour.RED)
    assert "other" not in arguments


def test_bad_arguments_name_the_field_and_the_rule():
    with pytest.raises(BadArguments) as refusal:
        Tool.from_function(order).parameters.validate({"address": {}, "count": 100})
    for words in ("json: is required", "address.title: is required", "count: should be less"):
        assert words in str(refusal.value)


@pytest.mark.parametrize(("kind", "words"), [(Tree, "contains itself"), (list, "type for its")])
def test_what_the_platform_cannot_express_is_refused(kind, words):
    with pytest.raises(ValueError, match=words):
        Parameters.typed({"value": kind})


def test_a_raw_schema_is_enforced():
    schema = {
        "type": "object",
        "properties": {"n": {"type": "integer", "maximum": 3, "default": 1}},
    }
    parameters = Parameters.from_schema(schema)
    assert parameters.validate({}) == {"n": 1}
    with pytest.raises(BadArguments, match="n: 4 is greater than the maximum of 3"):
        parameters.validate({"n": 4})


def test_a_null_inside_an_argument_takes_its_default_unless_the_data_is_free_form():
    class Item(BaseModel):
        count: int = 1

    def buy(items: list[Item], notes: dict): ...

    given = {"items": [{"count": None}], "notes": {"a": None}}
    arguments = Tool.from_function(buy).parameters.validate(given)
    assert arguments == {"items": [Item(count=1)], "notes": {"a": None}}


def test_an_untyped_parameter_takes_the_type_of_its_default():
    def buy(item, count=1, gift=False): ...

    arguments = Tool.from_function(buy).parameters.validate({"item": 5, "count": 2, "gift": True})
    assert arguments == {"item": "5", "count": 2, "gift": True}
