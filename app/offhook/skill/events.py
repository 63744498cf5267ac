"""This module defines events, and marks the methods of a skill that handle them."""

import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

F = TypeVar("F", bound=Callable[..., Any])

CALL_COMPLETED = "call.completed"
EVENT_TYPE = re.compile(r"[A-Za-z][\w-]*(?:\.[\w-]+)*")
HANDLER_MARK = "__offhook_on__"


@dataclass(frozen=True)
class Event:
    """This is something that happened, such as `call.completed` or `order.placed`."""

    type: str
    data: dict[str, Any]
    call_id: str = ""
    """This is empty for an event that happened outside any call."""
    person: str = ""
    """This is the number of the person that the event is about, if it is known."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    """A handler can run twice after a crash. It then sees the same id."""


def new_event(type: str, data: Mapping[str, Any] | None, call_id: str, person: str) -> Event:
    """Make an event for a skill. Dates, decimals and models in its data become JSON values."""
    if type == CALL_COMPLETED or not EVENT_TYPE.fullmatch(type):
        raise ValueError(f'a skill cannot emit "{type}"; use a name like "order.placed"')
    return Event(type, to_jsonable_python(dict(data or {})), call_id, person)


def on(*types: str) -> Callable[[F], F]:
    """Mark a skill's method to get each `Event` of these types. It is retried as a job is."""
    if not (types and all(isinstance(one, str) and EVENT_TYPE.fullmatch(one) for one in types)):
        raise TypeError('@on needs the type of an event, as in @on("call.completed")')

    def mark(method: F) -> F:
        setattr(method, HANDLER_MARK, (*getattr(method, HANDLER_MARK, ()), *types))
        return method

    return mark
