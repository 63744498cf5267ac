"""This module builds a tool's HTTP request, with each value encoded for where it lands."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from offhook import Filled, basic_auth, is_secret_name
from offhook.skill.templates import (
    OMITTED,
    Compiler,
    Scope,
    Template,
    TemplateFault,
    as_json,
    as_text,
)
from offhook.skill.templates import render as render_tree
from offhook_skills.custom_skills.options import RequestSpec
from offhook_skills.custom_skills.raw_body import RawBody

_ORIGIN = re.compile(r"https?://[^/?#\\\s]+(?P<end>[/?#]|\Z)", re.IGNORECASE)
_URLENCODE = re.compile(r"\|\s*urlencode\s*(?=-?\}\})")
_PRINTABLE = bytes(range(0x20, 0x7F))
# It follows each value in a URL, to show which parts of the path the values are in.
_MARK = "\0"

Pairs = dict[str, list[Template]]


@dataclass(frozen=True, slots=True)
class RenderedRequest:
    """This is a request that is ready to be sent."""

    method: str
    url: str
    headers: dict[str, str]
    content: bytes | None


class RequestTemplate:
    """This is a request whose templates are compiled."""

    def __init__(self, spec: RequestSpec, compiler: Compiler) -> None:
        self._method = spec.method
        faults = len(compiler.faults)
        self._url = compiler.text(_tidy(spec.url), "request", "url")
        if len(compiler.faults) == faults and (fault := _origin_fault(self._url)):
            compiler.report(fault, "request", "url")
        self._query: Pairs = compiler.tree(spec.query, "request", "query")
        self._form: Pairs | None = compiler.tree(spec.form, "request", "form")
        self._json = compiler.tree(spec.json_, "request", "json")
        if isinstance(self._json, Template) and not self._json.is_lone:
            compiler.report("write it as a YAML mapping or list, not as text", "request", "json")
        self._headers = {
            name.title(): compiler.text(source, "request", "headers", name)
            for name, source in spec.headers.items()
        }
        if "Host" in self._headers and not self._headers["Host"].is_fixed:
            compiler.report("no value may choose the host", "request", "headers")
        self._standard = {"Accept": "application/json, */*;q=0.5"}
        self._raw: RawBody | None = None
        if spec.body is not None:
            label = self._headers.get("Content-Type")
            if label and not label.is_fixed:
                compiler.report("no value may choose a body's Content-Type", "request", "headers")
            self._raw = RawBody(spec.body, label.opening if label else None, compiler)
            self._standard["Content-Type"] = self._raw.content_type
        elif self._form is not None:
            self._standard["Content-Type"] = "application/x-www-form-urlencoded"
        elif self._json is not None:
            self._standard["Content-Type"] = "application/json"
        if spec.auth and spec.auth.username is not None:
            password = spec.auth.password.get_secret_value()
            self._standard["Authorization"] = basic_auth(spec.auth.username, password)
        chosen = {name: header for name, header in self._headers.items() if not header.is_fixed}
        self.credential_headers = {n: header for n, header in chosen.items() if is_secret_name(n)}
        """These headers carry a credential that comes from the call."""
        self._telling_headers = sorted(chosen.keys() - self.credential_headers.keys())
        fixed = {name: header.opening for name, header in self._headers.items() if header.is_fixed}
        self.fixed_headers = self._standard | fixed

    def render(self, scope: Scope, idempotency_key: str) -> RenderedRequest:
        """Fill the request in, or raise `TemplateFault`."""
        headers = dict(self._standard)
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        for name, template in self._headers.items():
            text = template.optional_text(scope, _escape if name == "Cookie" else str)
            if text is not None:
                headers[name] = quote(text.strip(), _PRINTABLE, errors="replace")
        return RenderedRequest(self._method, self._address(scope), headers, self._body(scope))

    def effect(self, scope: Scope) -> object:
        """Return what the request would say, less most headers. Raises `TemplateFault`."""
        url = urlsplit(self._address(scope))
        address = [url.netloc.rpartition("@")[2], unquote(url.path), parse_qsl(url.query, True)]
        body = self._raw.meaning(scope) if self._raw else render_tree(self._json, scope)
        form = self._form and parse_qsl(_encode_pairs(self._form, scope), True)
        # A header that is filled from the call, such as a branch's name, is as telling as the body.
        headers = [self._headers[name].optional_text(scope, str) for name in self._telling_headers]
        return [self._method, address, None if body is OMITTED else body, form, headers]

    def _address(self, scope: Scope) -> str:
        url = self._url.text(scope, lambda value: _escape(value) + _MARK).strip().partition("#")[0]
        path, _, query = url.partition("?")
        for segment in path.split("/"):
            # Encoding cannot help here: servers read %2E%2E as `..`, and `//` as `/`.
            if _MARK in segment and unquote(segment.replace(_MARK, "")).strip() in ("", ".", ".."):
                raise TemplateFault("a value in the address is empty, or only dots")
        query = "&".join(filter(None, [query, _encode_pairs(self._query, scope)]))
        return (f"{path}?{query}" if query else path).replace(_MARK, "")

    def _body(self, scope: Scope) -> bytes | None:
        if self._raw:
            return self._raw.text(scope).encode(errors="replace")
        if self._form is not None:
            return _encode_pairs(self._form, scope).encode()
        if self._json is None:
            return None
        data = render_tree(self._json, scope)
        return as_json({} if data is OMITTED else data).encode(errors="replace")


def _escape(value: str) -> str:
    return quote(value, safe="", errors="replace")


def _encode_pairs(pairs: Pairs, scope: Scope) -> str:
    found = []
    for name, templates in pairs.items():
        for template in templates:
            value: Any = template.value(scope)
            if value is None:
                value = template.text(scope)  # Which reports the field by its name.
            if value is not OMITTED:
                found += [
                    (name, as_text(item)) for item in (value if type(value) is list else [value])
                ]
    return urlencode(found, quote_via=quote, errors="replace")


def _tidy(url: str) -> Filled:
    """Forgive a base URL that ends in a slash, and a `urlencode` that would encode twice."""
    parts = list(Filled.parts_of(url))
    parts[::2] = [_URLENCODE.sub("", typed) for typed in parts[::2]]
    for index in range(1, len(parts), 2):
        value = parts[index].strip()
        if re.search(r"[?&][\w.-]+=$", parts[index - 1]):
            value = _escape(value)  # A key may hold + or &.
        parts[index] = value.rstrip("/") if parts[index + 1].startswith("/") else value
    return Filled.join_parts(parts)


def _origin_fault(url: Template) -> str | None:
    opening = url.opening.strip()
    origin = _ORIGIN.match(opening)
    if not url.is_fixed and not (origin and origin["end"]):
        return (
            "write out http:// or https://, the host and a / before the first {{ }},"
            " so that no value can choose where the request goes"
        )
    try:
        if origin and (parts := urlsplit(origin[0])).hostname and parts.port != 0:
            return None
    except ValueError:
        pass
    return "should start with http:// or https://, and a valid host and port"
