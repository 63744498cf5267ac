"""This module holds the Jinja environment, and the steps that `rewrite` puts in templates."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from time import monotonic, thread_time
from typing import Any

from jinja2 import Undefined, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from offhook.skill.templates import arithmetic, filters
from offhook.skill.templates.values import (
    AbsentCallPart,
    Missing,
    OmittedArgument,
    TemplateFault,
    as_text,
)

MOST_TURNS = 20_000
LONGEST_SECONDS = 0.1
LONGEST_TEXT = 4 * 1024 * 1024
RUN = "_run"

_UNCHECKED_SECONDS = 0.002
_ABSENT: Any = object()
_KINDS = {
    "args": OmittedArgument,
    "data": OmittedArgument,
    "call": AbsentCallPart,
    "state": AbsentCallPart,
    "global_data": AbsentCallPart,
}


class Rendering:
    """This tracks what one rendering has put out, and how much more it may do."""

    __slots__ = ("_encode", "_length", "_spent_at", "_turns", "_unchecked_until", "pieces")

    def __init__(self, encode: Callable[[str], str] | None) -> None:
        """Begin a rendering whose values are made text and encoded.

        With no `encode`, they are kept as they are.
        """
        self.pieces: list[Any] = []
        self._encode = encode
        self._length = self._turns = 0
        self._spent_at = self._unchecked_until = 0.0

    def put(self, value: Any, field: str | None) -> None:
        """Add a piece to the output. Text that the operator wrote has no `field`."""
        if self._encode:
            value = value if field is None else self._encode(as_text(value, field))
            self._length += len(value)
            if self._length > LONGEST_TEXT:
                raise TemplateFault(f"its text is over the limit of {LONGEST_TEXT:,} characters")
        self.pieces.append(value)

    def loop(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in self.timed(items):
            self._turns += 1
            if self._turns > MOST_TURNS:
                raise TemplateFault(f"its loops pass the limit of {MOST_TURNS:,} turns")
            yield item

    def timed(self, items: Iterable[Any]) -> Iterator[Any]:
        # Only processor time counts. Its clock is a system call, which most renderings never need.
        self._unchecked_until = self._unchecked_until or monotonic() + _UNCHECKED_SECONDS
        for item in items:
            if monotonic() > self._unchecked_until:
                self._unchecked_until, now = monotonic() + _UNCHECKED_SECONDS, thread_time()
                self._spent_at = self._spent_at or now + LONGEST_SECONDS
                if now > self._spent_at:
                    raise TemplateFault(f"it passes the limit of {LONGEST_SECONDS} s of work")
            yield item


class Sandbox(ImmutableSandboxedEnvironment):
    """This Jinja environment lets a template reach data and our filters, and nothing else."""

    intercepted_binops = frozenset(arithmetic.OPERATORS)

    def __init__(self) -> None:
        # Without the optimizer nothing is evaluated at load, and compiling takes less time.
        super().__init__(undefined=Missing, optimized=False, keep_trailing_newline=True)
        self.globals = dict(filters.FUNCTIONS)
        self.tests |= filters.TESTS
        self.filters = {
            **filters.FILTERS,
            "_field": self.field,
            "_loop": _of_the_run(Rendering.loop),
            "_method": pass_context(filters.call_method),
            "_put": pass_context(lambda context, *given: context.parent[RUN].put(*given)),
            "_text": as_text,
            "_timed": _of_the_run(Rendering.timed),
        }

    def field(self, owner: Any, key: Any, label: str | None = None, root: str = "") -> Any:
        """Look up data only, so that a key named `items` is never taken for a method."""
        if type(owner) is dict and type(key) is str and key in owner:
            return owner[key]
        if isinstance(owner, Undefined):
            return owner
        if isinstance(key, Undefined):
            return key
        if isinstance(owner, Mapping):
            value = owner.get(key, _ABSENT)
            if value is _ABSENT and type(key) is int:  # JSON keys are text.
                value = owner.get(str(key), _ABSENT)
        else:
            value = super().getitem(owner, key)
            if callable(value) and not isinstance(value, Undefined):
                value = _ABSENT
        if value is _ABSENT or isinstance(value, Undefined):
            return _KINDS.get(root, Missing)(label, name=key)
        return value

    def getitem(self, obj: Any, argument: Any) -> Any:
        return self.field(obj, argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.field(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return filters.calculate(operator, left, right)


def _of_the_run(method: Callable[..., Any]) -> Callable[..., Any]:
    return pass_context(lambda context, *given: method(context.parent[RUN], *given))


SANDBOX = Sandbox()
