"""This module makes the JSON Schema of an agent's YAML, for completion in editors.

An editor sees the file before shorthands are expanded and variables filled in, so the schema
leaves the types of single values to `offhook check`, and holds to the names of keys.
"""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from offhook.config.agent import AgentConfig
from offhook.loading.registry import SkillRegistry

_SCALARS = ["string", "number", "boolean", "null"]


def editor_schema(registry: SkillRegistry) -> dict[str, Any]:
    models: list[type[BaseModel]] = [AgentConfig, *(skill.Config for skill in registry.values())]
    refs, shared = models_json_schema([(model, "validation") for model in dict.fromkeys(models)])
    definitions = {name: _loosen(schema) for name, schema in shared["$defs"].items()}
    root: dict[str, Any] = definitions.pop(
        refs[AgentConfig, "validation"]["$ref"].rpartition("/")[2]
    )
    uses = {"type": "object", "required": ["use"]}
    options = {name: refs[skill.Config, "validation"] for name, skill in registry.items()}
    by_use = [
        {"if": uses | {"properties": {"use": {"const": name}}}, "then": ref}
        for name, ref in options.items()
    ]
    definitions["Instance"] = {"allOf": by_use, "properties": {"use": {"examples": [*options]}}}
    instance = {"$ref": "#/$defs/Instance"}
    definitions["Skills"] = {
        "properties": {
            name: {
                "description": registry[name].manifest().description,
                "if": uses,
                "then": instance,
                "else": ref,
            }
            for name, ref in options.items()
        },
        "additionalProperties": instance,
        "items": {"$ref": "#/$defs/Skills"},
    }
    root["properties"]["skills"]["$ref"] = "#/$defs/Skills"
    # A file that extends another may get what is required from there.
    root["anyOf"] = [{"required": root.pop("required")}, {"required": ["extends"]}]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | root | {"title": "Offhook agent", "type": "object", "$defs": definitions}


def _loosen(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    loose = {
        key: schema[key] for key in ("description", "default", "$ref", "required") if key in schema
    }
    if "enum" in schema:
        loose["examples"] = schema["enum"]
    if "properties" in schema:
        loose["properties"] = {name: _loosen(part) for name, part in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if key in schema:
            loose[key] = _loosen(schema[key])
    choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
    if len(choices) == 1:
        return _loosen(choices[0]) | loose
    if choices:
        loose["anyOf"] = [_loosen(choice) for choice in choices]
    elif schema.get("type") in (*_SCALARS, "integer"):
        loose["type"] = _SCALARS
    return loose
