"""This module cuts a template at its outermost tags.

Each piece can then be rendered alone. Those that never change are rendered once, a mistake is
blamed on its own line, and a piece that fails during a call takes nothing else with it.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from offhook.skill.options import Filled
from offhook.skill.templates.rewrite import with_stand_ins, without_stand_ins
from offhook.skill.templates.sandbox import SANDBOX

_CLOSINGS = ("data", "variable_end", "block_end", "comment_end", "raw_begin", "raw_end")


class TemplatePiece(NamedTuple):
    """This is plain text, one `{{ }}`, or one whole `if` or `for`."""

    source: str
    is_text: bool
    below: int
    """This is how many lines below the template's first line the piece starts."""


class _Lexed(NamedTuple):
    """This is one tag, or the text between two."""

    kind: str
    source: str
    names: list[str]
    below: int


def cut(source: str) -> list[TemplatePiece]:
    """Return the pieces, or raise `jinja2.TemplateSyntaxError`. Variables' values stay text."""
    parts = Filled.parts_of(source)
    pieces = _pieces(with_stand_ins(parts))
    return [piece._replace(source=without_stand_ins(piece.source, parts)) for piece in pieces]


@lru_cache(maxsize=64)  # Many agents may extend one file.
def _pieces(source: str) -> list[TemplatePiece]:
    SANDBOX.parse(source)
    pieces: list[TemplatePiece] = []
    assignments, assigned = "", set[str]()
    for group in _outermost(list(_lexed(source))):
        first = group[0]
        if first.kind == "data":
            pieces.append(TemplatePiece(first.source, True, first.below))
        elif first.kind in ("variable_begin", "block_begin"):
            # A piece that uses a name from an earlier `set` has to run that `set` again.
            uses_any = any(assigned.intersection(one.names) for one in group)
            own = "".join(one.source for one in group)
            pieces.append(TemplatePiece(assignments * uses_any + own, False, first.below))
            statements = [one for one in group if one.kind == "block_begin"]
            if sets := [one for one in statements if one.names[0] == "set"]:
                assigned.update(name for one in sets for name in one.names[1:])
                assignments += "".join(one.source for one in statements)
    return pieces


def _outermost(lexed: list[_Lexed]) -> Iterator[list[_Lexed]]:
    keywords = [one.names[0] if one.kind == "block_begin" else "" for one in lexed]
    depth = start = 0
    for index, keyword in enumerate(keywords):
        if keyword:
            depth += (f"end{keyword}" in keywords) - keyword.startswith("end")
        if not depth:
            yield lexed[start : index + 1]
            start = index + 1


def _lexed(source: str) -> Iterator[_Lexed]:
    tokens: list[tuple[int, str, str]] = []
    for token in SANDBOX.lex(source):
        tokens.append(token)
        if token[1] in _CLOSINGS:
            line, kind, _ = tokens[0]
            texts = [text for *_, text in tokens]
            if kind == "variable_begin":  # A value that is not known leaves a blank.
                texts = [texts[0], " (", *texts[1:-1], ") | default('') ", texts[-1]]
            names = [text for _, each, text in tokens if each == "name"]
            yield _Lexed(kind, "".join(texts), names, line - 1)
            tokens = []
