"""This module puts a config's `vars` in wherever the rest of the config names them.

A plain `{{ vars.shop }}` needs no template engine, and its value is never parsed as a template.
"""

import re
from collections.abc import Iterator
from copy import deepcopy

from offhook.config.env_variables import CODE_OPTION
from offhook.config.source import Source
from offhook.config.yaml import Node
from offhook.protocol.model import did_you_mean
from offhook.skill.options import Filled

_TAG_START = re.compile(r"\{[{%]")
_PLAIN = re.compile(r"\{\{\s*vars((?:\.\w+)+)\s*\}\}")
# A quoted text is matched too, so that nothing inside one is taken for a name.
_NAMED = re.compile(
    r"""'[^']*'|"[^"]*"|(?<![\w.])vars((?:\.\w+\b(?!\())+)"""
    r"(?=(\s*\|\s*d(?:efault)?\b|\s+is\s+(?:not\s+|un)?defined)?)"
)
_RAW = re.compile(r"\{%-?\s*raw\b")
_END_OF_RAW = re.compile(r"\bendraw\s*-?%\}")
_TAG_ENDS = {"{{": re.compile(r"\}\}"), "{%": re.compile(r"%\}")}


def fill_vars(source: Source, node: Node, *, is_prompt: bool = False) -> None:
    """Fill in the text under this node. A prompt has `vars` in its scope, and so needs less."""
    for leaf in _texts(node):
        if "vars." not in leaf.value:
            continue
        lone = _PLAIN.fullmatch(leaf.value.strip())
        if lone and (value := _find(source, lone[1])):
            _replace(leaf, value, is_prompt)
        else:
            _fill_text(source, leaf, is_prompt)
    source.fill_variables(node)  # This finds the vars that have become credentials.


def _texts(node: Node) -> Iterator[Node]:
    if isinstance(node.value, str):
        yield node
    elif isinstance(node.value, dict | list):
        children = node.value.items() if isinstance(node.value, dict) else enumerate(node.value)
        for key, child in children:
            if key != CODE_OPTION:
                yield from _texts(child)


def _find(source: Source, path: str) -> Node | None:
    node = source.root.child("vars")
    for step in path.split(".")[1:]:
        node = node and node.child(int(step) if step.isdecimal() and len(step) < 10 else step)
    return node


def _replace(leaf: Node, value: Node, is_prompt: bool) -> None:
    """Put a var's value where the var stood alone.

    A lone var keeps its type. It keeps its place too, so that a bad value is blamed there.
    """
    value = deepcopy(value)
    leaf.value, leaf.text, leaf.line, leaf.file = value.value, value.text, value.line, value.file
    leaf.is_block = value.is_block
    for text in _texts(leaf):
        text.value = Filled.join_parts(["", text.value, ""])
    if is_prompt and leaf.text and leaf.value is not None:
        leaf.value, leaf.text = leaf.text, None


def _tags(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each tag or raw block starts and ends. A missing end is sought only once."""
    missing: set[re.Pattern[str]] = set()
    position = 0
    while start := _TAG_START.search(text, position):
        position = start.start() + 1
        ends = [_END_OF_RAW] if _RAW.match(text, start.start()) else []
        for pattern in (*ends, _TAG_ENDS[start[0]]):
            if pattern not in missing and (end := pattern.search(text, start.end())):
                position = end.end()
                yield start.start(), position
                break
            missing.add(pattern)


def _fill_text(source: Source, leaf: Node, is_prompt: bool) -> None:
    parts: list[str] = []
    pieces: list[str] = []  # These make up the typed text since the last value.
    has_expressions, lines = False, 0
    for index, typed in enumerate(Filled.parts_of(leaf.value)):
        if index % 2:
            parts += "".join(pieces), typed
            pieces = []
            continue
        done = 0
        for start, end in _tags(typed):
            pieces.append(typed[done:start])
            tag, below = typed[start:end], lines + typed.count("\n", done, start)
            done, lines = end, below + tag.count("\n")
            plain = _PLAIN.fullmatch(tag)
            value = _find(source, plain[1]) if plain else None
            if value and not isinstance(value.value, dict | list):
                text = "" if value.value is None else value.text or str(value.value)
                parts += "".join(pieces), text
                pieces = []
            elif _RAW.match(tag):
                pieces.append(tag)
            else:
                written_out = _with_literals(source, leaf, below, tag)
                has_expressions |= written_out != tag
                pieces.append(tag if is_prompt and not plain else written_out)
        pieces.append(typed[done:])
        lines += typed.count("\n", done)
    parts.append("".join(pieces))
    leaf.value = Filled.join_parts(parts)
    if has_expressions and not is_prompt:
        _render_if_whole(source, leaf)


def _with_literals(source: Source, leaf: Node, below: int, tag: str) -> str:
    """Write each var in a tag as a literal, so that a tool's templates need no `vars`."""

    def literal(found: re.Match[str]) -> str:
        path, guard = found[1], found[2] or ""
        if not path:
            return found[0]
        if value := _find(source, path):
            return f"({value.data()!r})"
        if not guard:
            parent, _, name = path.rpartition(".")
            known = _find(source, parent)
            hint = did_you_mean(name, known.value) if known and type(known.value) is dict else ""
            message = f"vars{path} is not set{hint or f'; set it in {source.name}'}"
            source.report_in_text(leaf, below, message)
            source.set_aside(leaf)
        return "({}.unset)" if guard else "('')"

    return _NAMED.sub(literal, tag)


def _render_if_whole(source: Source, leaf: Node) -> None:
    """Render text that reads nothing but vars. Any other is a skill's template, for a call."""
    from offhook.skill.templates import OMITTED, Template, TemplateFault

    try:
        template = Template.of(leaf.value)
        if not template.reads:
            value = template.value({})
            _replace(leaf, leaf.holding(Node.of(None if value is OMITTED else value).value), False)
            leaf.text = str(value) if type(value) in (int, float) else None
    except TemplateFault as fault:
        source.report(leaf, f"not a valid template: {fault}")
        source.set_aside(leaf)
