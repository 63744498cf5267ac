"""This module checks a parsed template, and rewrites it to keep values apart from its text."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from offhook.protocol.model import did_you_mean
from offhook.skill.options import Filled
from offhook.skill.templates import filters
from offhook.skill.templates.sandbox import SANDBOX
from offhook.skill.templates.values import TemplateFault

Read = tuple[str, str | None]
"""This is a name that a template reads, with the field that it takes, if that is written out."""

_STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)
_STAND_IN = re.compile(r"_offhookvariable(\d+)_")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(\.\d+)?")


def with_stand_ins(parts: Sequence[str]) -> str:
    """Join a text's parts, with a name in each environment value's place while it is parsed."""
    return "".join(f"_offhookvariable{i}_" if i % 2 else part for i, part in enumerate(parts))


def without_stand_ins(text: str, parts: Sequence[str]) -> Filled:
    """Put the environment's values back into a piece of what `with_stand_ins` gave."""
    split = _STAND_IN.split(text)
    return Filled.join_parts([parts[int(one)] if i % 2 else one for i, one in enumerate(split)])


class Rewriter(NodeTransformer):
    """This visitor refuses what is not on offer, and notes the names that a template reads."""

    def __init__(self, parts: Sequence[str]) -> None:
        self._parts = parts
        self._loaded: set[Read] = set()
        self._own = {"loop"}

    @property
    def reads(self) -> frozenset[Read]:
        """These are the names that the template takes from outside, even if it also sets them."""
        ours = ("args", "call", "state", "global_data")
        return frozenset(
            read for read in self._loaded if read[0] in ours or read[0] not in self._own
        )

    def restore(self, text: str) -> str:
        return str(without_stand_ins(text, self._parts))

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        recursive = isinstance(node, nodes.For) and node.recursive
        if recursive or (isinstance(node, nodes.Stmt) and not isinstance(node, _STATEMENTS)):
            raise TemplateFault("the only tags are if, for and set NAME = VALUE")
        return super().visit(node)

    def visit_Output(self, node: nodes.Output) -> list[nodes.Stmt]:
        return [nodes.ExprStmt(self._put(child), lineno=child.lineno) for child in node.nodes]

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = _step("_loop", node.iter)
        return node

    def visit_Const(self, node: nodes.Const) -> nodes.Node:
        return nodes.Const(self.restore(node.value)) if isinstance(node.value, str) else node

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        if _STAND_IN.fullmatch(node.name):
            text = self.restore(node.name)
            number = _NUMBER.fullmatch(text)
            return nodes.Const(text if not number else float(text) if number[1] else int(text))
        if node.ctx == "load":
            self._loaded.add((node.name, None))
        else:
            self._own.add(node.name)
        return node

    def visit_Getattr(self, node: nodes.Getattr) -> nodes.Node:
        return self._field(node, nodes.Const(node.attr))

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        if isinstance(node.arg, nodes.Slice):
            return self.generic_visit(node)
        return self._field(node, node.arg)

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        node.nodes = [self._text(child) for child in node.nodes]
        return node

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        first, *others = node.ops
        name = first.op.removeprefix("not")
        if others or name not in filters.TESTS:
            return node
        test = nodes.Test(node.expr, name, [first.expr], [], None, None, lineno=1)
        return test if name == first.op else nodes.Not(test, lineno=1)

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        _expect("filter", node.name, list(filters.FILTERS))
        label = _label(node.node)
        self.generic_visit(node)
        if node.name in filters.TEXT_FILTERS:
            node.node = _step("_text", node.node, label)
        elif node.name in filters.LIST_FILTERS:
            node.node = _step("_timed", node.node)
        return node

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        _expect("test", node.name, list(SANDBOX.tests))
        return self.generic_visit(node)

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        called = node.node
        if not isinstance(called, nodes.Getattr):
            _expect("function", _label(called), list(filters.FUNCTIONS))
            self._own.add(_label(called))
            return self.generic_visit(node)
        _expect("method", called.attr, list(filters.METHODS))
        node.node = called.node
        self.generic_visit(node)
        given = [nodes.Const(called.attr), *node.args]
        return nodes.Filter(
            node.node, "_method", given, node.kwargs, node.dyn_args, node.dyn_kwargs, lineno=1
        )

    def _put(self, node: nodes.Expr) -> nodes.Filter:
        if isinstance(node, nodes.TemplateData):
            return _step("_put", nodes.Const(self.restore(node.data)), None)
        label = _label(node)
        return _step("_put", self.visit(node), label)

    def _text(self, node: nodes.Expr) -> nodes.Filter:
        label = _label(node)
        return _step("_text", self.visit(node), label)

    def _field(self, node: nodes.Getattr | nodes.Getitem, key: nodes.Expr) -> nodes.Filter:
        owner, label = node.node, _label(node)
        if isinstance(owner, nodes.Name) and isinstance(key, nodes.Const):
            self._loaded.add((owner.name, self.restore(str(key.value))))
        else:
            owner = self.visit(owner)
        # Only an argument itself can be left out; a part of one is missing.
        root = label.partition(".")[0]
        root = "" if root == "args" and not isinstance(owner, nodes.Name) else root
        return _step("_field", owner, self.visit(key), label, root)


def _step(name: str, value: nodes.Node | None, *more: nodes.Expr | str | None) -> nodes.Filter:
    given = [item if isinstance(item, nodes.Expr) else nodes.Const(item) for item in more]
    return nodes.Filter(value, name, given, [], None, None, lineno=1)


def _label(node: nodes.Node | None) -> str:
    """Give the words by which an error names an expression."""
    match node:
        case nodes.Name():
            return node.name
        case nodes.Getattr():
            return f"{_label(node.node)}.{node.attr}"
        case nodes.Getitem():
            key = node.arg.value if isinstance(node.arg, nodes.Const) else f"[{_label(node.arg)}]"
            return f"{_label(node.node)}.{key}"
        case nodes.Filter():
            return _label(node.node)
    return "a value"


def _expect(kind: str, name: str, known: list[str]) -> None:
    if name not in known:
        hint = did_you_mean(name, known) or f"; there are: {', '.join(sorted(known))}"
        raise TemplateFault(f'unknown {kind} "{name}"{hint}')
