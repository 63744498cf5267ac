"""This module makes forms from the parameters of skills' views and actions, and reads them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from offhook.calls.desk_views import SkillOffer, in_zone
from offhook.skill.views import ActionDefinition
from offhook.web.console.wording import as_words

_PREFIX = "field."
_CONTROLS = {
    "boolean": "checkbox",
    "integer": "number",
    "number": "number",
    "array": "lines",
    "date": "date",
    "time": "time",
    "date-time": "datetime-local",
}


@dataclass(frozen=True)
class StaffField:
    """This is one control of a form. Its `control` is an input's type, `select` or `lines`."""

    name: str
    label: str
    description: str
    control: str
    choices: dict[str, str]
    is_required: bool
    has_default: bool
    value: str


@dataclass(frozen=True)
class ActionForm:
    """This is the form of one action. Its `target` is the query that it posts to."""

    title: str
    description: str
    fields: list[StaffField]
    target: dict[str, str]


def form_of(
    action: SkillOffer[ActionDefinition], values: Mapping[str, Any] | None = None, **target: str
) -> ActionForm:
    named = dict(zip(("agent", "skill", "name"), action.path, strict=True))
    about = action.definition
    return ActionForm(
        about.title, about.description, fields_of(action, values or {}), named | target
    )


def fields_of(offer: SkillOffer[Any], values: Mapping[str, Any]) -> list[StaffField]:
    """Return a control for each parameter. It starts with its value here, or else its default."""
    model, from_skill = offer.definition.parameters, offer.choices()
    fields = []
    for name, schema in schemas_of(model).items():
        info = model.model_fields[name]
        if from_skill.get(name) == [] and not info.is_required():
            continue  # There is nothing to choose from, as in a business that lists no staff.
        choices = {value: value for value in from_skill.get(name, ())} or {
            str(value): as_words(str(value)) for value in schema.get("enum", ())
        }
        control = (
            "select"
            if choices
            else _CONTROLS.get(kind_of(schema), "tel" if name == "phone" else "text")
        )
        default = schema.get("default")
        fields.append(
            StaffField(
                name=_PREFIX + name,
                label=label_of(model, name),
                description=info.description or "",
                control=control,
                choices=choices,
                is_required=info.is_required(),
                has_default=default not in (None, ""),
                value=_as_typed(values.get(name, default), control, offer.skill.agent.timezone),
            )
        )
    return fields


def read_fields(
    offer: SkillOffer[Any], sent: Mapping[str, str], *, was_shown: bool
) -> dict[str, Any]:
    """Return the arguments in a form. A box that was shown and not ticked is false."""
    arguments: dict[str, Any] = {}
    for name, schema in schemas_of(offer.definition.parameters).items():
        text = sent.get(_PREFIX + name, "").strip()
        if kind_of(schema) == "boolean" and was_shown:
            arguments[name] = bool(text)
        elif kind_of(schema) == "array" and text:
            arguments[name] = [line.strip() for line in text.splitlines() if line.strip()]
        elif text:
            arguments[name] = {str(value): value for value in schema.get("enum", ())}.get(
                text, text
            )
    return arguments


@lru_cache(256)
def schemas_of(model: type[BaseModel]) -> dict[str, dict[str, Any]]:
    """Return each field's JSON Schema, looking through references and through `| None`."""
    whole = model.model_json_schema(by_alias=False)

    def resolved(schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in schema:
            return {**whole["$defs"][schema["$ref"].rpartition("/")[2]], **schema}
        first = next((one for one in schema.get("anyOf", ()) if one.get("type") != "null"), None)
        return resolved(first) | schema if first else schema

    return {name: resolved(schema) for name, schema in resolved(whole)["properties"].items()}


def kind_of(schema: Mapping[str, Any]) -> str:
    return str(schema.get("format") or schema.get("type"))


def label_of(model: type[BaseModel], name: str) -> str:
    return model.model_fields[name].title or as_words(name)


def local_time(text: str, zone: tzinfo) -> datetime:
    """Read a row's time in the agent's timezone."""
    return in_zone(datetime.fromisoformat(text), zone)


def _as_typed(value: Any, control: str, zone: tzinfo) -> str:
    if value is None:
        return ""
    if control == "datetime-local":
        with suppress(ValueError, OverflowError):
            return f"{local_time(str(value), zone):%Y-%m-%dT%H:%M}"
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
