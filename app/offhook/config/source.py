"""This module validates the parts of a YAML file, and collects every problem with its line."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from offhook.config.env_variables import fill_in
from offhook.config.problems import ConfigError, Problem, shown
from offhook.config.yaml import LARGEST_FILE, Node, YamlError, parse
from offhook.protocol.model import UnknownKey, did_you_mean
from offhook.skill.options import OptionsOrigin

M = TypeVar("M", bound=BaseModel)
Location = Sequence[str | int]

_WANTED_TEXT = {"string_type", "literal_error", "enum", "path_type", "url_type", "date_type"}
_PLAIN_WORDS = {
    "model_type": "should be a mapping of names to values",
    "dict_type": "should be a mapping of names to values",
    "list_type": "should be a list",
    "string_type": 'should be text; put it in quotes if it contains ": " or starts with [ or {',
    "bool_parsing": "should be true or false",
    "int_parsing": "should be a whole number",
    "float_parsing": "should be a number",
}


class Source:
    """A source is a parsed YAML file, with the problems that have been found in it so far."""

    def __init__(self, root: Node, name: str, origin: OptionsOrigin, content: bytes = b"") -> None:
        self.root = root
        self.name = name
        self.origin = origin
        self.content = content
        """These are the file's bytes, followed by those of each file that it extends."""
        self.problems: list[Problem] = []
        self._unfilled: set[int] = set()

    @classmethod
    def read(cls, path: Path, env: Mapping[str, str]) -> "Source":
        """Read a YAML file, or raise `ConfigError`."""
        path = path.absolute()
        try:
            with path.open("rb") as file:
                root = parse(content := file.read(LARGEST_FILE + 1), path)
        except OSError as error:
            raise ConfigError([Problem(shown(path), 0, f"{error.strerror}")]) from None
        except YamlError as error:
            raise ConfigError([Problem(shown(path), error.line, str(error))]) from None
        return cls(root, shown(path), OptionsOrigin(path.parent, env), content)

    @property
    def version(self) -> str:
        """This digest is the same on every replica. It is empty for a config that has no file."""
        return hashlib.sha256(self.content).hexdigest()[:12] if self.content else ""

    def report(
        self, at: Location | Node, message: str, *, warning: bool = False, below: int = 0
    ) -> None:
        node = at if isinstance(at, Node) else self.find(at)
        line = node.line and node.line + below
        self.problems.append(Problem(self._file_of(node), line, message, warning))

    def report_in_text(
        self, node: Node, below: int, message: str, *, warning: bool = False
    ) -> None:
        """Report a problem that stands so many lines below the start of a node's text."""
        self.report(node, message, warning=warning, below=_lines_down(node, below))

    def place(self, node: Node, below: int = 0) -> tuple[str, int]:
        """Return the file and the line of a node, or of a line within its text."""
        return self._file_of(node), node.line and node.line + _lines_down(node, below)

    def set_aside(self, node: Node) -> None:
        """Say no more about a value that could not be filled in."""
        self._unfilled.add(id(node))

    def _file_of(self, node: Node) -> str:
        return shown(node.file) if node.file else self.name

    def raise_errors(self) -> None:
        if any(not problem.is_warning for problem in self.problems):
            raise ConfigError(self.problems)

    def find(self, location: Location, start: Node | None = None) -> Node:
        """Return the deepest node on the way. Steps that a shorthand leaves out are skipped."""
        node = start or self.root
        for step in location:
            node = node.child(step) or node
        return node

    def fill_variables(self, node: Node) -> None:
        """Put the environment's values in for each `${VARIABLE}` under this node."""
        for unfilled, name in fill_in(node, self.origin.env):
            self.set_aside(unfilled)
            self.report(unfilled, f"{name} is not set; set it, or write ${{{name}:-a default}}")

    def validate(self, model: type[M], node: Node, owner: str = "") -> M | None:
        """Return the node as this model, or report all that is wrong with it and return None."""
        origin = replace(self.origin, folders=self._folders_of_texts(node))
        while True:
            try:
                return model.model_validate(node.data(), context=origin)
            except ValidationError as failure:
                errors = [(self.find(e["loc"], node), e) for e in failure.errors()]
            # `name: 1984` was read as a number, but the model wants text there.
            mistyped = [at for at, error in errors if at.text and error["type"] in _WANTED_TEXT]
            if not mistyped:
                break
            for at in mistyped:
                at.value, at.text = at.text or at.value, None
        described: set[int] = set(self._unfilled)
        for at, error in errors:
            # Each branch of a union fails in its own words, and one of them is enough.
            if id(at) not in described or error["type"] == "missing":
                described.add(id(at))
                self.report(at, _describe(error, node, owner))
        return None

    def _folders_of_texts(self, node: Node) -> dict[str, Path]:
        """Return the folder of each text that came from a template, in case it is a path."""
        own, inherited = set(), {}
        for leaf in _scalars(node):
            text = leaf.text or str(leaf.value)
            if leaf.file is None or leaf.file == self.root.file:
                own.add(text)
            else:
                inherited[text] = leaf.file.parent
        return {
            str(Path(text)): folder
            for text, folder in inherited.items()
            if text not in own and "\n" not in text
        }


def _scalars(node: Node) -> Iterator[Node]:
    if isinstance(node.value, dict | list):
        for child in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _scalars(child)
    else:
        yield node


def _lines_down(node: Node, below: int) -> int:
    """Return how far below a node one line of its text is in the file.

    Only a block's lines are those of the file. Other text may have escapes or folds.
    """
    return below + 1 if node.is_block else 0


def _describe(error: ErrorDetails, node: Node, owner: str) -> str:
    given: Any = error["input"]
    name = error["loc"][-1] if error["loc"] else ""
    path = _path_in_file(error["loc"], node)
    parent = ".".join(filter(None, [owner, *path[:-1]]))
    if error["type"] == "extra_forbidden":
        hint = did_you_mean(str(name), given.choices) if isinstance(given, UnknownKey) else ""
        if " " in str(name) and not hint:
            hint = "; inside { }, put quotes around text that contains a comma"
        return f'unknown option "{name}"{parent and f" for {parent}"}{hint}'
    where = ".".join(filter(None, [owner, *path]))
    if error["type"] == "missing":
        # A key with nothing after it is in the file, and so on the path.
        return f'{(parent if path[-1:] == [name] else where) or "the file"} needs "{name}"'
    words = _PLAIN_WORDS.get(error["type"]) or re.sub("^(Value error,|Input) ", "", error["msg"])
    if error["type"] == "literal_error" and isinstance(given, str):
        words += did_you_mean(given, re.findall(r"'(.*?)'", error["msg"]))
    return f"{where or 'the file'}: {words}"


def _path_in_file(location: Location, node: Node) -> list[str]:
    """Return the keys that lead to an error. The line number tells a list's items apart."""
    path: list[str] = []
    for step in location:
        if child := node.child(step):
            if isinstance(node.value, dict):
                path.append(str(step))
            node = child
    return path
