"""This module fills in a request's raw body, so that each value stays text in its format."""

import html
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from offhook import Filled
from offhook.skill.templates import OMITTED, Compiler, Scope, TemplateFault, as_json, as_text

_PLAIN = "text/plain; charset=utf-8"
_TOJSON = re.compile(r"\|\s*tojson\s*(?=-?\}\})")
_JSON_QUOTE = re.compile(r'\\.|(")', re.DOTALL)
_CDATA_EDGE = re.compile(r"<!\[CDATA\[|\]\]>")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Pieces = list[tuple[Any, str | None]]


class RawBody:
    """This is a body that is written out as text. Its content type decides how values go in."""

    def __init__(self, source: str, content_type: str | None, compiler: Compiler) -> None:
        self.content_type = content_type or _PLAIN
        media_type = self.content_type.partition(";")[0].strip().lower()
        kind = re.split("[/+]", media_type)[-1]
        self._is_json = kind == "json"
        self._is_markup = kind in ("xml", "html")
        self._escape = _ESCAPES.get(kind, str)
        parts = list(Filled.parts_of(source))
        parts[1::2] = map(self._escape, parts[1::2])
        if self._is_json:  # The filter would encode a value twice.
            parts[::2] = [_TOJSON.sub("", typed) for typed in parts[::2]]
        self._template = compiler.text(Filled.join_parts(parts), "request", "body")
        if fault := self._fault(kind, is_labelled=content_type is not None):
            compiler.report(fault, "request", "body")

    def text(self, scope: Scope) -> str:
        """Return the body, or raise `TemplateFault`."""
        pieces = self._template.pieces(scope)
        if self._is_json:
            text = "".join(_json_text(pieces))
            if not _is_json(text):
                raise TemplateFault("its body is not valid JSON")
            return text
        if self._is_markup:
            return "".join(_markup_text(pieces))
        return "".join(v if field is None else self._escape(_text(v, field)) for v, field in pieces)

    def meaning(self, scope: Scope) -> object:
        """Return what the body says, which for JSON does not depend on its layout."""
        return json.loads(self.text(scope)) if self._is_json else self.text(scope)

    def _fault(self, kind: str, *, is_labelled: bool) -> str | None:
        if not is_labelled and self._template.opening.lstrip().startswith(("{", "[", "<")):
            return "give a Content-Type header, such as application/json or application/xml"
        charset = re.search(r"charset=\W*([\w-]+)", self.content_type, re.IGNORECASE)
        if charset and charset[1].lower() not in ("utf-8", "utf8"):
            return "a body is sent as UTF-8, so Content-Type must not name another charset"
        if self._template.is_fixed:
            is_broken = self._is_json and not _is_json(self._template.opening)
            return "is not valid JSON" if is_broken else None
        if kind not in _ESCAPES:
            return "values can go only in a body of JSON, XML, HTML, a form or plain text"
        return None


def _text(value: Any, field: str) -> str:
    """Make a value text. As in any text, a value that is absent fails the tool."""
    return as_text(None if value is OMITTED else value, field)


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(text)
        return True
    return False


def _in_json_string(text: str) -> str:
    return as_json(text)[1:-1]


def _in_markup(text: str) -> str:
    return html.escape(_NOT_IN_XML.sub(" ", text))


def _json_text(pieces: Pieces) -> Iterator[str]:
    """Escape each value for JSON.

    Between quotes a value is part of that text. Elsewhere it is one value of its own type.
    """
    is_quoted = False
    for value, field in pieces:
        if field is None:
            is_quoted ^= _JSON_QUOTE.findall(value).count('"') % 2 == 1
            yield value
        elif is_quoted:
            yield _in_json_string(_text(value, field))
        else:
            yield as_json(None if value is OMITTED else value)


def _markup_text(pieces: Pieces) -> Iterator[str]:
    """Escape each value for XML or HTML.

    Escapes mean nothing inside CDATA, so the section is closed around a value.
    """
    is_in_cdata = False
    for value, field in pieces:
        if field is None:
            for edge in _CDATA_EDGE.findall(value):
                is_in_cdata = edge != "]]>"
            yield value
        else:
            escaped = _in_markup(_text(value, field))
            yield f"]]>{escaped}<![CDATA[" if is_in_cdata else escaped


_ESCAPES: dict[str, Callable[[str], str]] = {
    "json": _in_json_string,
    "xml": _in_markup,
    "html": _in_markup,
    "x-www-form-urlencoded": lambda text: quote(text, safe="", errors="replace"),
    "plain": str,
}
