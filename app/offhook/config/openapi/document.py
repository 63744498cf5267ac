"""This module reads an OpenAPI 3 or Swagger 2 document, and finds its operations."""

import difflib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

LARGEST_MB = 100
_METHODS = ("get", "head", "options", "post", "put", "patch", "delete", "query")
_DEEPEST = 12

JsonObject = dict[str, Any]


class OpenApiError(Exception):
    """This means that a document cannot be used. The message tells the operator why."""


@dataclass(frozen=True)
class ApiOperation:
    """This is one method of one path. `details` includes what the path says for all of them."""

    method: str
    path: str
    details: JsonObject

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def id(self) -> str:
        return str(self.details.get("operationId") or "")


class OpenApiDocument:
    """This is a document in which any part may be missing, or may be of the wrong kind."""

    def __init__(self, root: JsonObject) -> None:
        self.root = root
        self.unfollowed: set[str] = set()
        """These references were met, and lead to another file or to nothing."""
        self.operations = [
            self._operation(method, path, shared)
            for path, item in mapping(root.get("paths")).items()
            if path.startswith("/") and (shared := self.resolve(item))
            for method in _METHODS
            if isinstance(shared.get(method), dict)
        ]

    @classmethod
    def read(cls, file: Path) -> "OpenApiDocument":
        try:
            with file.open("rb") as opened:
                content = opened.read(LARGEST_MB * 2**20 + 1)
            if len(content) > LARGEST_MB * 2**20:
                raise OpenApiError(f"it is over the limit of {LARGEST_MB} MB")
            root = _parse(content)
        except OSError as error:
            raise OpenApiError(f"{error.strerror}; give a file that you have downloaded") from None
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            raise OpenApiError(f"it is neither JSON nor YAML: {error}") from None
        if not mapping(root).keys() & {"openapi", "swagger"}:
            raise OpenApiError('it is not an OpenAPI document, which has an "openapi" key')
        return cls(root)

    def find(self, name: str) -> ApiOperation:
        """Return the operation that has this id, or this method and path."""
        method, _, path = name.strip().partition(" ")
        route = f"{method.upper()} {path.strip()}"
        found = [each for each in self.operations if each.id == name or each.route == route]
        if len(found) > 1:
            raise OpenApiError(f'"{name}" is used more than once; write "{found[0].route}"')
        if not found:
            names = [known for each in self.operations for known in (each.id, each.route)]
            near = difflib.get_close_matches(name, names, n=1)
            hint = f'did you mean "{near[0]}"?' if near else "name none to list them"
            raise OpenApiError(f'it has no operation "{name}"; {hint}')
        return found[0]

    def resolve(self, node: Any) -> JsonObject:
        """Return a part of the document, with its `$ref` followed."""
        part = mapping(node)
        for _ in range(_DEEPEST):
            if not isinstance(reference := part.get("$ref"), str):
                break
            part = self._target(reference) | {k: v for k, v in part.items() if k != "$ref"}
        return part

    def schema(self, node: Any) -> JsonObject:
        """Return a schema with its `allOf` merged, and the first of any alternatives chosen."""
        merged: JsonObject = {}
        properties: JsonObject = {}
        required: list[Any] = []
        waiting = [node]
        for each in waiting:
            part = self.resolve(each)
            merged = part | merged
            properties = properties | mapping(part.get("properties"))
            required += sequence(part.get("required"))
            options = sequence(part.get("oneOf") or part.get("anyOf"))
            usable = [option for option in options if mapping(option).get("type") != "null"]
            if len(waiting) < 100:  # A schema may include itself.
                waiting += [*sequence(part.get("allOf")), *usable[:1]]
        if isinstance(kinds := merged.get("type"), list):
            merged["type"] = next((kind for kind in kinds if kind != "null"), None)
        return merged | {"properties": properties, "required": required}

    def _target(self, reference: str) -> JsonObject:
        part: Any = self.root if reference.startswith("#/") else None
        for step in reference.split("/")[1:]:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            items = {str(n): item for n, item in enumerate(sequence(part))} or mapping(part)
            part = items.get(key)
        if part is None:
            self.unfollowed.add(reference)
        return mapping(part)

    def _operation(self, method: str, path: str, shared: JsonObject) -> ApiOperation:
        own = mapping(shared[method])
        parameters = [*sequence(shared.get("parameters")), *sequence(own.get("parameters"))]
        details = {"servers": shared.get("servers")} | own | {"parameters": parameters}
        return ApiOperation(method.upper(), path, details)


def mapping(value: Any) -> JsonObject:
    if not isinstance(value, dict):
        return {}
    if "<<" not in value:
        return value
    bases = sequence(value["<<"]) or [value["<<"]]
    merged = {key: item for base in reversed(bases) for key, item in mapping(base).items()}
    return merged | {key: item for key, item in value.items() if key != "<<"}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def is_true(value: Any) -> bool:
    return value in (True, "true", "True", "TRUE")


def words(value: Any, most: int = 200) -> str:
    """Return the start of a description as one plain line, which can name no variable."""
    text = re.sub(r"\[([^][]*)\]\([^()]*\)", r"\1", value[:2000]) if isinstance(value, str) else ""
    text = re.sub(
        r"</?[a-z]+(?: [^<>]*)?/?>|`", "", text.strip().replace("\r", "").split("\n\n")[0]
    )
    text = "".join(filter(str.isprintable, " ".join(text.split()))).replace("${", "$ {")
    if len(text) <= most:
        return text
    end = text.rfind(". ", 0, most)
    return text[: end + 1] if end > 0 else text[:most].rpartition(" ")[0] or text[:most]


def _parse(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        # This loader keeps every value as text, so that a choice such as NO or 010 stays itself.
        return yaml.load(content, yaml.CBaseLoader)  # noqa: S506
