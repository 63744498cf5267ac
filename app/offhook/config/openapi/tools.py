"""This module writes operations out as the YAML of custom tools."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import yaml

from offhook.config.openapi.document import (
    ApiOperation,
    JsonObject,
    OpenApiDocument,
    is_true,
    mapping,
    sequence,
    words,
)
from offhook.config.openapi.fields import ParameterList, snake_case, unused_name

_FORM = "application/x-www-form-urlencoded"
_SET_FOR_YOU = {"accept", "authorization", "content-length", "content-type", "host"}
_SET_FOR_YOU |= {"idempotency-key", "transfer-encoding"}
_SEPARATORS = {"spaceDelimited": " ", "ssv": " ", "pipeDelimited": "|", "pipes": "|"}
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_ADDRESS = re.compile(r"https?://[\w.-]+(?::[1-9]\d*)?(?:/[^\s{}]*)?", re.ASCII)


def tools_as_yaml(document: OpenApiDocument, names: Sequence[str]) -> str:
    """Return a `skills:` section with a tool for each operation that is named."""
    title = words(mapping(document.root.get("info")).get("title")) or "imported"
    # The suffix keeps a document from naming a built-in skill, or a variable that holds a key.
    skill = "_".join([*snake_case(title).split("_")[:2], "tools"])
    taken: set[str] = set()
    blocks = []
    for operation in {each.route: each for each in map(document.find, names)}.values():
        document.unfollowed.clear()
        draft = _ToolDraft(document, operation, skill.upper())
        name = unused_name(snake_case(operation.id or operation.route), taken)
        tool = yaml.dump(
            [{"name": name} | draft.tool],
            None,
            _ToolDumper,
            sort_keys=False,
            width=84,
            allow_unicode=True,
        )
        blocks.append(textwrap.indent("".join(map(_comment, draft.notes())) + tool, " " * 6))
    tools = "\n".join(blocks)
    advice = [
        "Check each address, delete the parameters that a caller should not choose, and give each"
        " tool a response. Without one, the model gets the service's whole answer."
    ]
    if variables := sorted(set(re.findall(r"\$\{(\w+_TOOLS_\w+)\}", tools))):
        advice.append(f"Set these in .env: {', '.join(variables)}")
    heading = f"skills:\n  {skill}:\n    use: custom_skills\n    tools:\n"
    return "".join(map(_comment, advice)) + heading + tools


class _ToolDraft:
    """This builds the tool for one operation. The names of its variables start with `prefix`."""

    def __init__(self, document: OpenApiDocument, operation: ApiOperation, prefix: str) -> None:
        self._document, self._operation, self._prefix = document, operation, prefix
        self._fields = ParameterList(document)
        self._notes: list[str] = []
        self._query: JsonObject = {}
        self._headers: JsonObject = {}
        resolved = map(document.resolve, operation.details["parameters"])
        self._given = {(str(p.get("in")), str(p["name"])): p for p in resolved if "name" in p}
        request: JsonObject = {"method": operation.method, "url": self._server() + self._path()}
        request |= self._login()
        body = self._body()
        self._add_query_and_headers()
        request |= {k: v for k, v in (("headers", self._headers), ("query", self._query)) if v}
        self.tool: JsonObject = {"description": _description(operation)}
        if self._fields.parameters:
            self.tool["parameters"] = self._fields.parameters
        self.tool["request"] = request | body

    def notes(self) -> Iterator[str]:
        yield self._operation.route
        yield from self._notes
        for label, names in (
            ("Required, and yours to add", self._fields.missing),
            ("References that could not be followed", sorted(self._document.unfollowed)),
            ("Left out", self._fields.left_out),
        ):
            if names:
                more = f", and {len(names) - 20} more" if len(names) > 20 else ""
                yield f"{label}: {', '.join(names[:20])}{more}"

    def _variable(self, name: str) -> str:
        return f"${{{self._prefix}_{snake_case(name).upper()}}}"

    def _address(self, url: Any, variable: str) -> str:
        return str(url) if _ADDRESS.fullmatch(str(url)) else self._variable(variable)

    def _server(self) -> str:
        root = self._document.root
        servers = sequence(self._operation.details.get("servers") or root.get("servers"))
        server = mapping(servers[0] if servers else None)
        known = mapping(server.get("variables"))
        url = _PLACEHOLDER.sub(
            lambda found: str(mapping(known.get(found[1])).get("default", found[0])),
            str(server.get("url", "")),
        )
        if "host" in root:
            scheme = "http" if root.get("schemes") == ["http"] else "https"
            url = f"{scheme}://{root['host']}{root.get('basePath', '')}"
        url = url or str(root.get("basePath", ""))
        if url.startswith("/") and not url.startswith("//"):
            return self._variable("url") + _literal(url.rstrip("/"))
        return self._address(url.rstrip("/"), "url")

    def _path(self) -> str:
        pieces = _PLACEHOLDER.split(self._operation.path.partition("#")[0])
        values = {
            name: self._add(self._given.get(("path", name), {"name": name}), True, ",")
            for name in dict.fromkeys(pieces[1::2])
        }
        pieces[::2] = map(_literal, pieces[::2])
        pieces[1::2] = [v if isinstance(v := values[n], str) else "MISSING" for n in pieces[1::2]]
        return "".join(pieces)

    def _add(self, given: JsonObject, is_required: bool, separator: str | None) -> Any:
        """Add a parameter of the path, the query or a header. A list is joined by `separator`."""
        about = {key: given[key] for key in ("description", "deprecated") if key in given}
        schema = self._document.schema(given.get("schema", given)) | about
        value = self._fields.add((str(given["name"]),), schema, is_required)
        if separator and schema.get("type") == "array" and isinstance(value, str):
            name = value.strip("{ }")
            guard = "" if is_required else f" if {name} is defined"
            return f"{{{{ {name} | join('{separator}'){guard} }}}}"
        return value

    def _add_query_and_headers(self) -> None:
        for (place, name), given in self._given.items():
            is_required = is_true(given.get("required"))
            if place == "query" and name not in self._query:
                value = self._add(given, is_required, self._separator(given))
                is_spread = isinstance(value, dict) and given.get("style") != "deepObject"
                self._query |= _flat(value if is_spread else {name: value})
            elif place == "header" and name.lower() in _SET_FOR_YOU | {
                *map(str.lower, self._headers)
            }:
                continue
            elif place == "header" and is_required and _HEADER_NAME.fullmatch(name):
                # A required header is a setting, such as a version, and no caller's to choose.
                schema = self._document.schema(given.get("schema", given))
                default = str(schema.get("default", ""))
                self._headers[name] = _literal(default) or self._variable(name)
            elif place in ("header", "cookie"):
                (self._fields.missing if is_required else self._fields.left_out).append(name)

    def _separator(self, given: JsonObject) -> str | None:
        if "swagger" in self._document.root:
            style = str(given.get("collectionFormat"))
            return None if style == "multi" else _SEPARATORS.get(style, ",")
        style = str(given.get("style", "form"))
        repeats = is_true(given.get("explode", style not in _SEPARATORS))
        return None if repeats else _SEPARATORS.get(style, ",")

    def _body(self) -> JsonObject:
        content = self._content()
        as_json = next((kind for kind in content if re.search(r"[/+]json\b|^\*/\*", kind)), None)
        kind = as_json or next((kind for kind in content if kind.startswith(_FORM)), None)
        if kind is None:
            if content:
                self._notes.append(f"Its body is yours to add, as {', '.join(content)}.")
            return {}
        schema = self._document.schema(mapping(content[kind]).get("schema"))
        if self._operation.method in ("GET", "HEAD") and not schema["properties"]:
            return {}
        if schema.keys() & {"oneOf", "anyOf"}:
            self._notes.append("Its body has several forms, and this is the first.")
        is_object = schema["properties"] or schema.get("type", "object") == "object"
        value = self._fields.add((), schema, not is_object)
        if not as_json:
            return {"form": _flat(value)} if isinstance(value, dict) else {}
        if kind != "application/json" and re.fullmatch(r"[\w.-]+/[\w.+-]+", kind):
            self._headers["Content-Type"] = kind
        return {"json": {} if value is None else value}

    def _content(self) -> JsonObject:
        """Return the body's schema for each content type, as OpenAPI 3 gives it."""
        form = {name: given for (place, name), given in self._given.items() if place == "formData"}
        if form:
            required = [name for name, given in form.items() if is_true(given.get("required"))]
            return {_FORM: {"schema": {"properties": form, "required": required}}}
        for (place, _), given in self._given.items():
            if place == "body":
                return {"application/json": given}
        body = self._document.resolve(self._operation.details.get("requestBody"))
        return mapping(body.get("content"))

    def _login(self) -> JsonObject:
        root = self._document.root
        known = mapping(root.get("components")).get("securitySchemes")
        schemes = mapping(known or root.get("securityDefinitions"))
        ways = sequence(self._operation.details.get("security", root.get("security")))
        login: JsonObject = {}
        if not ways and ("header", "Authorization") in self._given:
            self._headers["Authorization"] = f"Bearer {self._variable('token')}"
        for name, scopes in next(filter(None, map(mapping, ways)), {}).items():
            scheme = self._document.resolve(schemes.get(name))
            kind, key = (
                str(scheme.get("scheme", scheme.get("type"))).lower(),
                str(scheme.get("name")),
            )
            if kind == "basic":
                login = {part: self._variable(part) for part in ("username", "password")}
            elif kind == "oauth2" and (oauth2 := self._oauth2(scheme, sequence(scopes))):
                login = {"oauth2": oauth2}
            elif kind in ("bearer", "oauth2", "openidconnect"):
                self._headers["Authorization"] = f"Bearer {self._variable('token')}"
            elif kind == "apikey" and _HEADER_NAME.fullmatch(key):
                secret = self._variable(f"{name}_secret")
                if scheme.get("in") == "cookie":
                    key, secret = "Cookie", f"{key}={secret}"
                (self._query if scheme.get("in") == "query" else self._headers)[key] = secret
            else:
                self._notes.append(f"Its login is yours to add: {name}.")
        return {"auth": login} if login and "Authorization" not in self._headers else {}

    def _oauth2(self, scheme: JsonObject, scopes: list[Any]) -> JsonObject | None:
        flows = mapping(scheme.get("flows")) or {str(scheme.get("flow")): scheme}
        for name in ("clientCredentials", "application", "authorizationCode", "accessCode"):
            if flow := mapping(flows.get(name)):
                login = {"token_url": self._address(flow.get("tokenUrl"), "token_url")}
                login |= {part: self._variable(part) for part in ("client_id", "client_secret")}
                if name.endswith("Code"):  # Its scopes were settled when the user consented.
                    return login | {"refresh_token": self._variable("refresh_token")}
                scope = words(" ".join(map(str, scopes)), 2000)
                return login | ({"scope": scope} if scope else {})
        return None


class _ToolDumper(yaml.SafeDumper):
    """This writes a list of choices on one line, and everything else in blocks."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        is_flat = all(isinstance(item, str) for item in sequence)
        return super().represent_sequence(tag, sequence, is_flat)


def _description(operation: ApiOperation) -> str:
    """Return the words that describe an operation to the model.

    A summary of one word is only the operation's name again.
    """
    summary, details = (words(operation.details.get(key)) for key in ("summary", "description"))
    return summary if " " in summary else details or summary or words(operation.route)


def _flat(tree: Any, name: str = "") -> JsonObject:
    """Spell nested fields as forms and queries do, such as `address[city]`."""
    if not isinstance(tree, dict | list):
        return {} if tree is None else {name: tree}
    steps = tree.items() if isinstance(tree, dict) else enumerate(tree)
    parts = (_flat(item, f"{name}[{step}]" if name else str(step)) for step, item in steps)
    return {key: value for part in parts for key, value in part.items()}


def _literal(text: str) -> str:
    """Return a document's text in a form that can hold neither a template nor a variable."""
    return quote(text, safe="/:@!$&'()*+,;=?%", errors="replace")


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(words(text, 2000), 92))
