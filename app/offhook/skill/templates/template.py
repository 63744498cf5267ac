"""This module compiles and renders one template, or a JSON-like tree of them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import jinja2
from jinja2 import nodes

from offhook.skill.options import Filled
from offhook.skill.templates.rewrite import Read, Rewriter, with_stand_ins
from offhook.skill.templates.sandbox import RUN, SANDBOX, Rendering
from offhook.skill.templates.values import OmittedArgument, TemplateFault, as_data

T = TypeVar("T")


OMITTED: Any = object()
"""This is the value of a template that holds only an argument which was left out."""


class Template:
    """A template is text with Jinja tags, compiled once and rendered for each call."""

    reads: frozenset[Read] = frozenset()
    opening: str
    """This is the text before the first tag."""
    is_lone = False
    """This tells whether it is one `{{ x }}` and nothing else."""

    def __init__(self, parts: tuple[str, ...]) -> None:
        """Compile a template from its parts.

        Even parts were typed. Odd ones came from the environment, and are never parsed.
        """
        self._compiled: jinja2.Template | None = None
        self.opening = "".join(parts)
        if any(tag in typed for typed in parts[::2] for tag in ("{{", "{%")):
            self._compile(parts)

    @staticmethod
    def of(source: str) -> "Template":
        """Return the compiled template, reusing one that a running agent already has."""
        parts = Filled.parts_of(source)
        return _in_use.get(parts) or _in_use.setdefault(parts, Template(parts))

    @property
    def is_fixed(self) -> bool:
        return self._compiled is None

    def text(self, scope: Mapping[str, Any], encode: Callable[[str], str] = str) -> str:
        """Render, with `encode` applied to each value but not to the template's own text."""
        return self.opening if self.is_fixed else self._run(scope, encode, "".join)

    def value(self, scope: Mapping[str, Any]) -> Any:
        """Render to a value.

        A lone `{{ x }}` keeps its type, or is `OMITTED`. Anything else is text.
        """
        return self._run(scope, None, _kept) if self.is_lone else self.text(scope)

    def optional_text(self, scope: Mapping[str, Any], encode: Callable[[str], str]) -> str | None:
        """Render as `text` does, or give None where the value would be `OMITTED`."""
        is_omitted = self.is_lone and self.value(scope) is OMITTED
        return None if is_omitted else self.text(scope, encode)

    def pieces(self, scope: Mapping[str, Any]) -> list[tuple[Any, str | None]]:
        """Render in pieces: typed text with None, and each value (or `OMITTED`) with its name."""
        if self.is_fixed:
            return [(self.opening, None)]
        run = _PieceByPiece()
        return self._render(scope, run, lambda _: run.named)

    def condition(self, scope: Mapping[str, Any]) -> str | bool:
        """Give its text, or else what `{% if %}` would make of its lone value."""
        return self._run(scope, None, _tested) if self.is_lone else self.text(scope)

    def _compile(self, parts: tuple[str, ...]) -> None:
        source = with_stand_ins(parts)
        rewriter = Rewriter(parts)
        try:
            tree = SANDBOX.parse(source)
            top: list[nodes.Node] = [
                child
                for node in tree.body
                for child in (node.nodes if isinstance(node, nodes.Output) else [node])
            ]
            first = top[0] if top else None
            opening = first.data if isinstance(first, nodes.TemplateData) else ""
            rest = [n for n in top if not isinstance(n, nodes.TemplateData) or n.data != "\n"]
            self.is_lone = len(rest) == 1 and isinstance(first, nodes.Expr) and not opening
            self.opening = rewriter.restore(opening)
            self._compiled = SANDBOX.from_string(rewriter.visit(tree).set_environment(SANDBOX))
        except jinja2.TemplateSyntaxError as error:
            where = f"on its line {error.lineno}, " if "\n" in source.strip() else ""
            raise TemplateFault(f"{where}{error.message}") from None
        except (RecursionError, SyntaxError):
            raise TemplateFault("it is nested too deeply") from None
        except ValueError:
            raise TemplateFault("it has a number with too many digits") from None
        self.reads = rewriter.reads

    def _run(
        self,
        scope: Mapping[str, Any],
        encode: Callable[[str], str] | None,
        finish: Callable[[list[Any]], T],
    ) -> T:
        return self._render(scope, Rendering(encode), finish)

    def _render(
        self, scope: Mapping[str, Any], run: Rendering, finish: Callable[[list[Any]], T]
    ) -> T:
        assert self._compiled
        names = {**SANDBOX.globals, **scope, RUN: run}
        context = SANDBOX.context_class(SANDBOX, names, None, self._compiled.blocks)
        try:
            for _ in self._compiled.root_render_func(context):
                pass  # The output goes to `run`.
            return finish(run.pieces)
        except TemplateFault:
            raise
        except Exception as error:
            raise TemplateFault(f"a value does not suit its use: {type(error).__name__}") from error


class _PieceByPiece(Rendering):
    """This rendering has the limits of text, but also keeps each value as it was."""

    def __init__(self) -> None:
        super().__init__(str)
        self.named: list[tuple[Any, str | None]] = []

    def put(self, value: Any, field: str | None) -> None:
        if field is not None:
            value = _kept([value])
        if value is not None and value is not OMITTED:
            super().put(value, field)
        self.named.append((value, field))


_in_use: WeakValueDictionary[tuple[str, ...], Template] = WeakValueDictionary()


def _kept(pieces: list[Any]) -> Any:
    # A plain `Undefined` is what `a if b` gives without an `else`.
    return OMITTED if type(pieces[0]) in (OmittedArgument, jinja2.Undefined) else as_data(pieces[0])


def _tested(pieces: list[Any]) -> str | bool:
    value = list(pieces[0]) if isinstance(pieces[0], Iterator) else pieces[0]
    return value if isinstance(value, str) else bool(value)


def render(
    tree: Any, scope: Mapping[str, Any], fill: Callable[[Template, Any], Any] = Template.value
) -> Any:
    """Give the tree with each template's value in its place. Omitted values leave no trace.

    `fill` makes a value of one template and the scope.
    """
    if isinstance(tree, Template):
        return fill(tree, scope)
    if isinstance(tree, dict):
        values = ((key, render(item, scope, fill)) for key, item in tree.items())
        return {key: value for key, value in values if value is not OMITTED}
    if isinstance(tree, list):
        return [value for item in tree if (value := render(item, scope, fill)) is not OMITTED]
    return tree


def leaves(tree: Any, *path: str | int) -> Iterator[tuple[tuple[str | int, ...], Template]]:
    """Yield each template in the tree that has a tag, with the way to it."""
    if isinstance(tree, dict | list):
        for step, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(item, *path, step)
    elif isinstance(tree, Template) and not tree.is_fixed:
        yield path, tree
