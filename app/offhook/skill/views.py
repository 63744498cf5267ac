"""This module marks the methods through which a skill shows rows to staff and takes their actions.

The console and the API find these methods by their marks, so a skill needs no web framework.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict

from offhook.skill.signatures import arguments_model, first_paragraph

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R", bound=BaseModel)
Choices = Callable[[Any], Iterable[str]]
"""This takes the skill, and returns the values that its options allow, such as the staff."""

VIEW_MARK = "__offhook_view__"
ACTION_MARK = "__offhook_staff_action__"
FEED_MARK = "__offhook_feed__"

PAGING_NAMES = frozenset({"start", "end", "cursor", "limit"})
"""These share a query string with a view's filters, so no filter can have one of them."""

_ARGUMENTS = ConfigDict(
    extra="forbid",
    hide_input_in_errors=True,
    allow_inf_nan=False,
    coerce_numbers_to_str=True,
    str_max_length=10_000,
)


@dataclass(frozen=True)
class ViewQuery:
    """This says which rows are wanted. A view gets it through a parameter of this type."""

    start: datetime
    end: datetime
    """A calendar returns the rows that overlap `start` to `end`. A table ignores both."""
    after: str = ""
    """This is the `next` of the page before, for a view that returns a `ViewPage`."""
    limit: int = 50


@dataclass(frozen=True)
class ViewPage(Generic[R]):
    """This is one page of rows. A view that returns a plain list is paged by Offhook instead."""

    rows: Sequence[R]
    next: str | None = None


@dataclass(frozen=True)
class CalendarLayout:
    """This names the fields by which rows are drawn as a calendar of days and weeks."""

    title: str
    column: str = ""
    """A day has one column for each value of this field, such as each member of staff."""
    start: str = "start"
    end: str = "end"


@dataclass(frozen=True)
class ActionContext:
    """This says who acts, and on what. An action gets it through a parameter of this type."""

    user: str
    row: str = ""
    """This is the `id` of the row that the action is on. The row may no longer exist."""
    call_id: str = ""
    caller: str = ""
    """This is the outside party of the call that the action is on."""


@dataclass(frozen=True, kw_only=True)
class StaffMethod:
    """This is a marked method, with the title and the parameters that staff see."""

    function: Callable[..., Any]
    title: str
    choices: Mapping[str, Choices] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return first_paragraph(inspect.getdoc(self.function))

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def supplied(self) -> list[str]:
        """These are the parameters that Offhook fills in itself."""
        return [name for name, hint in self.hints.items() if hint in (ViewQuery, ActionContext)]

    @cached_property
    def parameters(self) -> type[BaseModel]:
        """This is a model of the parameters that staff fill in."""
        return arguments_model(self.function, _ARGUMENTS, untyped=str, without=self.supplied)


@dataclass(frozen=True, kw_only=True)
class ViewDefinition(StaffMethod):
    """This is a method that is marked with `@view`."""

    calendar: CalendarLayout | None

    def __post_init__(self) -> None:
        if taken := PAGING_NAMES & self.parameters.model_fields.keys():
            raise TypeError(f'{self.name}: "{min(taken)}" cannot be a filter; take a ViewQuery')
        known = self.row.model_fields.keys() | self.row.model_computed_fields.keys()
        for name in filter(None, astuple(self.calendar) if self.calendar else ()):
            if name not in known:
                raise TypeError(f'{self.name}: {self.row.__name__} has no field "{name}"')

    @cached_property
    def row(self) -> type[BaseModel]:
        """This is the model of the rows, as the method's return type names it."""
        returned = self.hints.get("return")
        if get_origin(returned) in (list, Sequence, ViewPage):
            [model] = get_args(returned)
            if isinstance(model, type) and issubclass(model, BaseModel):
                return model
        raise TypeError(f"{self.name} must return list[Row] or ViewPage[Row] of a pydantic model")


@dataclass(frozen=True, kw_only=True)
class ActionDefinition(StaffMethod):
    """This is a method that is marked with `@staff_action`."""

    on: Literal["view", "row", "call"]
    view: str
    when: str


@dataclass(frozen=True, kw_only=True)
class FeedDefinition(StaffMethod):
    """This is a method that is marked with `@feed`."""

    content_type: str
    each: Choices | None


def view(
    title: str,
    *,
    calendar: CalendarLayout | None = None,
    choices: Mapping[str, Choices] | None = None,
) -> Callable[[F], F]:
    """Mark a method that returns rows for staff. Its parameters are the view's filters.

    `choices` lists the values of a filter, or of a calendar's column, by its name.
    """
    return _marker(VIEW_MARK, ViewDefinition, title, calendar=calendar, choices=choices or {})


def staff_action(
    title: str,
    *,
    on: Literal["view", "row", "call"],
    view: str = "",
    when: str = "",
    choices: Mapping[str, Choices] | None = None,
) -> Callable[[F], F]:
    """Mark a method that staff can run. It returns a sentence for them, or raises `ToolError`.

    `view` is the name of the view's method. An action on a row is offered only where the row's
    field that `when` names is true.
    """
    if on not in ("view", "row", "call") or (on == "call") == bool(view):
        raise TypeError('@staff_action takes on="call", or on="view" or on="row" with view=')
    options = {"on": on, "view": view, "when": when, "choices": choices or {}}
    return _marker(ACTION_MARK, ActionDefinition, title, **options)


def feed(title: str, *, content_type: str, each: Choices | None = None) -> Callable[[F], F]:
    """Mark a method whose text is served, without a login, at an address that cannot be guessed.

    With `each`, every value has an address of its own, and the method takes that value.
    """
    return _marker(FEED_MARK, FeedDefinition, title, content_type=content_type, each=each)


def _marker(mark: str, kind: type[StaffMethod], title: str, **options: Any) -> Callable[[F], F]:
    if not isinstance(title, str):
        raise TypeError('This decorator needs a title, as in @view("Orders")')

    def marked(method: F) -> F:
        setattr(method, mark, kind(function=method, title=title, **options))
        return method

    return marked
