"""Checks what we emit against the SWML schema that ships in signalwire-sdk."""

import json
from functools import cache
from importlib.metadata import distribution

import jsonschema_rs


def _schema():
    return json.loads(
        distribution("signalwire-sdk").locate_file("signalwire/schema.json").read_text()
    )


def verb_parameters():
    """The names of each verb's parameters."""
    definitions = _schema()["$defs"]

    def properties(part):
        if "$ref" in part:
            return properties(definitions[part["$ref"].rpartition("/")[2]])
        choices = [*part.get("anyOf", ()), *part.get("oneOf", ())]
        inherited = {name: kind for one in choices for name, kind in properties(one).items()}
        return inherited | part.get("properties", {})

    verbs = properties(definitions["SWMLMethod"])
    return {verb: properties(part).keys() for verb, part in verbs.items()}


@cache
def _validator(definition):
    schema = _schema()
    schema.pop("$id")
    # `SWMLAction` refers to the root by its $id. Pointing it inward keeps validation offline.
    text = json.dumps(schema).replace('"SWMLObject.json"', '"#/$defs/Root"')
    schema = json.loads(text)
    definitions = schema.pop("$defs")
    root = {"$ref": f"#/$defs/{definition}", "$defs": {**definitions, "Root": schema}}
    return jsonschema_rs.Draft202012Validator(root)


def is_valid(value, definition="Root"):
    return _validator(definition).is_valid(value)


def assert_valid(value, definition="Root"):
    assert is_valid(value, definition), f"not a valid {definition}: {json.dumps(value)}"


def ai_of(document):
    return next(verb["ai"] for verb in document["sections"]["main"] if "ai" in verb)


def document_of(agent):
    return json.loads(agent.document.render(b"https://user:token@agent.example.com"))
