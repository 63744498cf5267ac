"""This module describes a tool's parameters to the model, and checks what the model sends."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from offhook.protocol.requests import BadArguments
from offhook.protocol.schema import to_swaig

_LENIENT = ConfigDict(
    extra="ignore", coerce_numbers_to_str=True, allow_inf_nan=False, hide_input_in_errors=True
)
_MOST_FAULTS = 8


@dataclass(frozen=True)
class Parameters:
    """These are a tool's parameters. Make them with `typed`, `from_model` or `from_schema`."""

    schema: dict[str, Any]
    """This is the schema in the platform's dialect."""
    _check: Callable[[dict[str, Any]], dict[str, Any]]
    _nullable: frozenset[str] = frozenset()
    """These are the required arguments for which null is a value."""

    @classmethod
    def typed(cls, fields: Mapping[str, Any]) -> "Parameters":
        """Build them from annotations, such as `Annotated[int, Field(30, ge=15)]`.

        A parameter is required unless its `Field` has a default.
        """
        arguments = cast(Any, TypedDict)("Arguments", dict(fields))
        return cls._checked_by(TypeAdapter(with_config(_LENIENT)(arguments)))

    @classmethod
    def from_model(cls, model: type[BaseModel]) -> "Parameters":
        """Build them from a pydantic model. The handler gets its fields, by name."""
        checked = cls._checked_by(TypeAdapter(model))
        return replace(checked, _check=lambda given: dict(checked._check(given)))

    @classmethod
    def _checked_by(cls, adapter: TypeAdapter[Any]) -> "Parameters":
        validate = adapter.validator.validate_python

        def check(given: dict[str, Any]) -> dict[str, Any]:
            try:
                return validate(given)  # type: ignore[no-any-return]
            except ValidationError as error:
                faults = [
                    (e["loc"], "is required" if e["type"] == "missing" else e["msg"])
                    for e in error.errors(include_url=False, include_input=False)
                ]
                raise _refusal(faults) from None

        schema = adapter.json_schema()
        return cls(to_swaig(schema), check, _required_nullables(schema))

    @classmethod
    def from_schema(cls, schema: Mapping[str, Any]) -> "Parameters":
        """Build them from the JSON Schema of an object, for tools that are defined elsewhere."""
        from jsonschema import Draft202012Validator, validators
        from referencing import Registry

        dialect = validators.validator_for(schema, default=Draft202012Validator)
        validator = dialect(schema, registry=Registry())  # An empty registry fetches nothing.
        defaults = {
            name: part["default"]
            for name, part in schema.get("properties", {}).items()
            if isinstance(part, Mapping) and part.get("default") is not None
        }

        def check(given: dict[str, Any]) -> dict[str, Any]:
            errors = islice(validator.iter_errors(given), _MOST_FAULTS)
            if faults := [(tuple(e.absolute_path), e.message[-200:]) for e in errors]:
                raise _refusal(faults)
            return defaults | given

        return cls(to_swaig(schema), check, _required_nullables(schema))

    @property
    def required(self) -> Sequence[str]:
        return self.schema.get("required", ())  # type: ignore[no-any-return]

    def validate(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments with defaults filled in, or raise `BadArguments`."""
        # Models often send null for an argument that they mean to leave out.
        parts, kept = self.schema["properties"], {}
        for name, value in given.items():
            if type(value) is str:
                kept[name] = value
            elif value is not None or name in self._nullable:
                kept[name] = _without_nulls(value, parts.get(name, {}))
        return self._check(kept)


NO_PARAMETERS = Parameters({"type": "object", "properties": {}}, lambda _: {})


def _required_nullables(schema: Mapping[str, Any]) -> frozenset[str]:
    parts = schema.get("properties", {})
    return frozenset(name for name in schema.get("required", ()) if _allows_null(parts.get(name)))


def _allows_null(schema: Any) -> bool:
    if not isinstance(schema, Mapping):
        return False
    kinds = schema.get("type")
    return (
        "null" in (kinds if isinstance(kinds, list) else [kinds])
        or None in schema.get("enum", ())
        or any(map(_allows_null, [*schema.get("anyOf", ()), *schema.get("oneOf", ())]))
    )


def _without_nulls(value: Any, schema: Mapping[str, Any]) -> Any:
    """Leave out an argument's optional parts that are null. Free-form data keeps its nulls."""
    if isinstance(value, list) and "items" in schema:
        return [_without_nulls(item, schema["items"]) for item in value]
    if isinstance(value, dict) and (parts := schema.get("properties")):
        return {
            name: _without_nulls(part, parts.get(name, {}))
            for name, part in value.items()
            if part is not None or name not in parts or name in schema.get("required", ())
        }
    return value


def _refusal(faults: Sequence[tuple[Sequence[str | int], str]]) -> BadArguments:
    def sentence(path: Sequence[str | int], rule: str) -> str:
        rule = rule.removeprefix("Value error, ").removeprefix("Input ")
        return f"{'.'.join(map(str, path))}: {rule}" if path else rule

    return BadArguments("; ".join(sentence(*fault) for fault in faults[:_MOST_FAULTS]))
