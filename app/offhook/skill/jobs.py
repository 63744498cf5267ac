"""This module marks the methods of a skill that run later, and checks their arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, overload

from pydantic import BaseModel, ConfigDict

from offhook.skill.signatures import arguments_model

F = TypeVar("F", bound=Callable[..., Any])

JOB_MARK = "__offhook_job__"
ATTEMPT_SECONDS = 15.0
GIVE_UP_SECONDS = 3 * 86_400.0


class JobError(Exception):
    """This is a job's failure, in words for the person who may have to finish the job.

    The job is tried again, no sooner than `retry_after` seconds from now. With `final` it gives up.
    """

    def __init__(self, message: str, *, retry_after: float = 0, final: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.final = final


@dataclass
class JobDefinition:
    """This holds a marked method's options, and the types of its arguments."""

    function: Callable[..., Any]
    timeout: float
    give_up_after: float

    def encode(self, arguments: Mapping[str, Any]) -> str:
        """Check the arguments now, while the code that got them wrong can still be blamed."""
        checked = self._arguments.model_validate(dict(arguments))
        return checked.model_dump_json(exclude_unset=True)

    def decode(self, payload: str) -> dict[str, Any]:
        return dict(self._arguments.model_validate_json(payload))

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        strict = ConfigDict(extra="forbid", hide_input_in_errors=True)
        return arguments_model(self.function, strict, untyped=Any)


@overload
def job(method: F, /) -> F: ...
@overload
def job(*, timeout: float = ..., give_up_after: float = ...) -> Callable[[F], F]: ...
def job(
    method: F | None = None,
    /,
    *,
    timeout: float = ATTEMPT_SECONDS,
    give_up_after: float = GIVE_UP_SECONDS,
) -> F | Callable[[F], F]:
    """Mark a skill's method as a job, so that it can be scheduled. Both options are in seconds."""

    def mark(marked: F) -> F:
        setattr(marked, JOB_MARK, JobDefinition(marked, timeout, give_up_after))
        return marked

    return mark(method) if method else mark


def definition_of(method: Callable[..., Any]) -> JobDefinition:
    definition = getattr(method, JOB_MARK, None)
    if not isinstance(definition, JobDefinition):
        raise TypeError(f"{getattr(method, '__name__', method)} must be marked with @job")
    return definition
