"""This module reads YAML as people mean it.

YAML 1.1 makes `no` false, `01234` octal and `9:30` the number 570. Here a bare word is a number
or a boolean only if JSON would read it so, and it remembers its text in case text was wanted.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

LARGEST_FILE = 8 * 1024 * 1024
_DEEPEST = 64
_MOST_VALUES = 500_000

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,18})?")
_CODE = re.compile("0[0-9]+")
_HINTS = (
    ("mapping values are not allowed", 'put quotes around text that contains ": "'),
    (
        "cannot start any token",
        "indent with spaces, not tabs, and quote text that starts with @ or %",
    ),
    ("expected ',' or", "inside { } or [ ], put quotes around values such as ${NAME} or URLs"),
    ("expected key", "check the indentation, and that quotes wrap the whole value"),
    ("unknown escape", "use single quotes around text that contains a backslash"),
)
_NUMBER_SIGN = re.compile(" #[0-9]")
_CUT_TEXT = '"#" would cut this text short; put the text in quotes, or start a comment with "# "'
_UNCLOSED = "not valid YAML: a {} opens here and runs on to line {}; close it"
_NO_BREAK = "replace the no-break spaces here, which look like spaces, with ordinary ones"
_PASTED = (("\xa0", _NO_BREAK), ("```", "remove the ``` lines around the YAML"))


class YamlError(ValueError):
    """The file is not YAML that can be read. The message quotes none of it."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True)
class Node:
    """A node holds a scalar, a list or a mapping. A mapping's value has its key's line."""

    value: Any
    line: int = 0
    text: str | None = None
    """This is how a scalar that is not a string was typed."""
    file: Path | None = None
    is_block: bool = False
    """This says whether its text starts on the line below, after a `|` or a `>`."""

    def holding(self, value: Any) -> "Node":
        """Return a node with another value, at this one's place."""
        return Node(value, self.line, None, self.file)

    @classmethod
    def of(cls, data: Any) -> "Node":
        """Wrap data that was written in Python."""
        if isinstance(data, dict):
            return cls({key: cls.of(value) for key, value in data.items()})
        return cls([cls.of(item) for item in data] if isinstance(data, list) else data)

    def data(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.data() for key, node in self.value.items()}
        return [node.data() for node in self.value] if isinstance(self.value, list) else self.value

    def child(self, key: str | int) -> "Node | None":
        if isinstance(self.value, dict):
            return self.value.get(key) or self.value.get(str(key))
        if isinstance(self.value, list) and isinstance(key, int) and key < len(self.value):
            return self.value[key]  # type: ignore[no-any-return]
        return None


def parse(content: bytes, file: Path | None = None) -> Node:
    """Parse one document, in UTF-8 or UTF-16. Raises `YamlError`."""
    if len(content) > LARGEST_FILE:
        raise YamlError(0, f"the file is over the limit of {LARGEST_FILE // 2**20} MiB")
    try:
        builder = _NodeBuilder(yaml.parse(content, yaml.CSafeLoader), file)
        root = builder.document()
        _refuse_cut_text(content, builder.text_ends)
        return root
    except yaml.MarkedYAMLError as error:
        _refuse_unclosed(content, error)
        # PyYAML's own message quotes the line, which may hold a secret.
        problem = error.problem or "unreadable"
        unclosed = "end of stream" in problem or "expected ':'" in problem
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        hint = next((f"; {hint}" for sign, hint in _HINTS if sign in problem), "")
        line = mark.line + 1 if mark else 0
        nearby = b"\n".join(content.split(b"\n", line)[max(line - 2, 0) : line])
        hint = next((f"; {hint}" for sign, hint in _PASTED if sign.encode() in nearby), hint)
        raise YamlError(line, f"not valid YAML: {problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise YamlError(line, f"{error.reason}; save the file as UTF-8 text") from None


def _refuse_unclosed(content: bytes, error: yaml.MarkedYAMLError) -> None:
    """Blame a quote or bracket that was left open, since the parser only fails further down."""
    start, failed = error.context_mark, error.problem_mark
    if not failed:
        return
    lines: list[str] = []
    with suppress(yaml.YAMLError):  # The scan ends where the parser did.
        lines = [*_lines(content), ""]
        for token in yaml.scan(content, yaml.CSafeLoader):
            assert token.start_mark and token.end_mark
            first, last = token.start_mark.line, token.end_mark.line
            if first > failed.line:
                break
            if getattr(token, "style", None) in ("'", '"') and first < last:
                after = lines[last][token.end_mark.column :]
                if not re.fullmatch(r"\s*(?:[,\]}].*)?|\s+#.*", after):
                    raise YamlError(first + 1, _UNCLOSED.format("quote", last + 1)) from None
    if not lines or not start or start.line == failed.line:
        return
    # Text that goes on over several lines is indented past the line that it starts on.
    indents = [len(line) - len(line.lstrip()) for line in lines[start.line : failed.line + 1]]
    outdented = [n for n, indent in enumerate(indents) if n and indent <= indents[0]]
    has_run_on = any(re.match(r"\s*(?:- |[\w-]+:|---)", lines[start.line + n]) for n in outdented)
    for sign, name in (("quoted", "quote"), ("flow", "bracket")):
        if sign in (error.context or "") and has_run_on:
            raise YamlError(start.line + 1, _UNCLOSED.format(name, failed.line + 1)) from None


def _lines(content: bytes) -> list[str]:
    text: str = yaml.reader.Reader(content).buffer
    return text.removeprefix("\ufeff").splitlines()


def _refuse_cut_text(content: bytes, ends: list[Any]) -> None:
    """Refuse text that a `#` has cut short.

    YAML reads `Suite #200` as `Suite` and a comment, which is seldom what was meant.
    """
    lines = _lines(content)
    for end in ends:
        if _NUMBER_SIGN.match(lines[end.line], end.column):
            raise YamlError(end.line + 1, _CUT_TEXT)


class _NodeBuilder:
    """This builder makes nodes from the parser's events, within the limits on size."""

    def __init__(self, events: Iterator[yaml.Event], file: Path | None) -> None:
        self.text_ends: list[Any] = []
        """These marks say where each piece of unquoted text ends."""
        self._events = events
        self._file = file
        self._anchors: dict[str, Node] = {}
        self._values = 0

    def document(self) -> Node:
        found = [
            self._node(next(self._events), 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        first, *others = [node for node in found if node.value is not None] or [Node(None, 1)]
        if others:
            raise YamlError(others[0].line, 'a second document starts here; remove the "---"')
        return first

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise YamlError(line, f'no anchor "{event.anchor}"; quote text that starts with *')
            return self._copy(self._anchors[event.anchor], depth, line)
        self._count(depth, line)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise YamlError(line, "tags are not supported; quote text that starts with !")
        if isinstance(event, yaml.ScalarEvent):
            node = _scalar(event.value, line) if event.implicit[0] else Node(event.value, line)
            node.is_block = event.style in ("|", ">")
            if event.implicit[0] and node.text is None:
                self.text_ends.append(event.end_mark)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(_alike([self._node(item, depth + 1) for item in self._until_end()]), line)
        else:
            node = Node(self._mapping(depth), line)
        node.file = self._file
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _mapping(self, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        for event in self._until_end():
            key = self._node(event, depth + 1)
            if isinstance(key.value, dict | list):
                raise YamlError(key.line, "put quotes around a value that starts with {{")
            name = key.value if key.text is None else key.text
            if name.startswith("\xa0"):
                raise YamlError(key.line, _NO_BREAK)
            if name in entries:
                raise YamlError(key.line, f'"{name}" is repeated from line {entries[name].line}')
            entries[name] = self._node(next(self._events), depth + 1)
            entries[name].line = key.line
        if merged := entries.pop("<<", None):
            for source in merged.value if isinstance(merged.value, list) else [merged]:
                if not isinstance(source.value, dict):
                    raise YamlError(merged.line, '"<<" takes a mapping, or a list of them')
                entries = source.value | entries
        return entries

    def _until_end(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _copy(self, node: Node, depth: int, line: int) -> Node:
        self._count(depth, line)
        value = node.value
        if isinstance(value, dict):
            value = {key: self._copy(item, depth + 1, line) for key, item in value.items()}
        elif isinstance(value, list):
            value = [self._copy(item, depth + 1, line) for item in value]
        return Node(value, node.line, node.text, node.file, node.is_block)

    def _count(self, depth: int, line: int) -> None:
        self._values += 1
        if depth > _DEEPEST:
            raise YamlError(line, f"nested more than {_DEEPEST} levels deep")
        if self._values > _MOST_VALUES:
            raise YamlError(line, f"more than {_MOST_VALUES:,} values, counting aliases")


def _alike(items: list[Node]) -> list[Node]:
    """Read a list's numbers as text if one of them has to be.

    In `[60614, 02134]`, one leading zero shows that these are all codes, and so text.
    """
    texts = [item.text or item.value for item in items]
    if all(isinstance(text, str) and text.isdigit() for text in texts) and any(
        map(_CODE.fullmatch, texts)
    ):
        return [item.holding(text) for text, item in zip(texts, items, strict=True)]
    return items


def _scalar(text: str, line: int) -> Node:
    if text.lower() in _WORDS:
        return Node(_WORDS[text.lower()], line, text)
    if number := _NUMBER.fullmatch(text):
        return Node(float(text) if number[1] else int(text), line, text)
    return Node(text, line)
