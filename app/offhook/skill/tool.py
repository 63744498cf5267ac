"""This module defines a tool, which is a typed function that the model can call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, TypeVar, Unpack, overload

from offhook.errors import OptionError
from offhook.protocol.model import did_you_mean, listed
from offhook.skill.call import Call
from offhook.skill.parameters import NO_PARAMETERS, Parameters
from offhook.skill.signatures import tool_signature
from offhook.skill.threads import as_async

F = TypeVar("F", bound=Callable[..., Any])
Handler = Callable[[dict[str, Any], Call], Any]

LONGEST_RESPONSE = 8_000
TOOL_MARK = "__offhook_tool__"
AGAIN = "again"


@dataclass(frozen=True)
class WriteEffect:
    """This is an effect of which a part may or may not matter. A tool's `effect` returns it."""

    essence: object
    """Two writes that differ in this are different writes."""
    particulars: object
    """If two writes differ only in this, the model is asked whether the second is a new one."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    """This is a function that the model can call.

    Build one directly when its name or parameters depend on the skill's options.
    """

    name: str
    description: str
    handler: Handler | None = None
    """This takes the checked arguments and the call. It may be sync or async."""
    parameters: Parameters = NO_PARAMETERS
    """A pydantic model or a JSON Schema is turned into one."""
    writes: bool = False
    """This says whether it changes something outside, and so must happen only once."""
    repeatable: bool = False
    """This says whether a caller may really want the same write twice."""
    identity: Sequence[str] | None = None
    """These arguments alone decide whether two writes are the same. `[]` means once a call."""
    effect: Callable[[dict[str, Any], Call], object] | None = None
    """This returns what a write would send, as JSON data, to tell whether two are the same."""
    resumable: bool = False
    """After an unknown outcome, the write may run again with the same `idempotency_key`."""
    sensitive: Sequence[str] = ()
    """These arguments stay out of records, logs, pages and deliveries."""
    requires: Sequence[str] = ()
    """These are keys that the call's state must hold first."""
    timeout: float | None = None
    secure: bool | None = None
    fillers: Mapping[str, Sequence[str]] | Sequence[str] | None = None
    active: bool = True
    """This says whether the model sees it from the start of the call."""
    uses_state: bool | None = None
    """False saves a trip to the database, for a handler that takes the call but not its state."""
    takes_call: bool = True
    """This is false if the handler ignores the call, so that nothing needs looking up."""
    max_length: int = LONGEST_RESPONSE
    platform: Mapping[str, Any] = field(default_factory=dict)
    """These are more keys for the function's definition, such as `wait_file` or `data_map`."""
    skill: str = ""
    """This is the id of the skill that it belongs to. The agent sets it."""

    def __post_init__(self) -> None:
        given: Any = self.parameters
        if not isinstance(given, Parameters):
            make = Parameters.from_schema if isinstance(given, Mapping) else Parameters.from_model
            object.__setattr__(self, "parameters", make(given))
        if self.uses_state is None:
            object.__setattr__(self, "uses_state", self.takes_call)
        known = self.parameters.schema["properties"]
        for option in ("identity", "sensitive"):
            if (names := getattr(self, option)) is not None:
                object.__setattr__(self, option, names := tuple(listed(names)))
                if stray := next((name for name in names if name not in known), None):
                    hint = did_you_mean(stray, known)
                    raise OptionError(f'{self.name}: {option}: no parameter "{stray}"{hint}')
        if self.identity is not None and not self.writes:
            raise OptionError(f"{self.name}: identity is only for a write; add writes: true")
        if self.handler is None:
            if "data_map" not in self.platform:
                raise ValueError(f'tool "{self.name}" needs a handler or a data_map')
        else:
            object.__setattr__(self, "handler", as_async(self.handler))

    @property
    def takes_again(self) -> bool:
        """This says whether Offhook adds the `again` argument, which the handler never sees."""
        return (
            self.writes
            and not self.repeatable
            and AGAIN not in self.parameters.schema["properties"]
        )

    @property
    def schema(self) -> dict[str, Any]:
        """This is the schema of the arguments, as the model is shown it."""
        schema = self.parameters.schema
        if not self.takes_again:
            return schema
        again = {"type": "boolean", "description": "Leave out, unless this tool's reply offers it."}
        return schema | {"properties": schema["properties"] | {AGAIN: again}}

    @classmethod
    def from_function(
        cls, function: Callable[..., Any], **options: Unpack["ToolOptions"]
    ) -> "Tool":
        """Take the name, description and parameters from a function's signature and docstring."""
        description, parameters, call_names = tool_signature(function)
        awaitable = as_async(function)

        async def run(arguments: dict[str, Any], call: Call) -> Any:
            if call_names:
                arguments = arguments | dict.fromkeys(call_names, call)
            return await awaitable(**arguments)

        settings: dict[str, Any] = {
            "name": function.__name__,
            "description": description or function.__name__.replace("_", " "),
            "takes_call": bool(call_names),
            **getattr(function, TOOL_MARK, {}),
            **options,
        }
        return cls(handler=run, parameters=parameters, **settings)


class ToolOptions(TypedDict, total=False):
    """These are the options of `@tool`. `Tool` explains them."""

    name: str
    description: str
    writes: bool
    repeatable: bool
    identity: Sequence[str] | None
    effect: Callable[[dict[str, Any], Call], object] | None
    resumable: bool
    sensitive: Sequence[str]
    requires: Sequence[str]
    timeout: float | None
    secure: bool | None
    fillers: Mapping[str, Sequence[str]] | Sequence[str] | None
    active: bool
    uses_state: bool
    max_length: int
    platform: Mapping[str, Any]


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
def tool(function: F | None = None, /, **options: Unpack[ToolOptions]) -> F | Callable[[F], F]:
    """Mark a skill's method as a tool. The options are those of `Tool`."""
    if unknown := options.keys() - ToolOptions.__annotations__.keys():
        raise TypeError(f"@tool has no option {', '.join(sorted(unknown))}")

    def mark(marked: F) -> F:
        setattr(marked, TOOL_MARK, options)
        return marked

    return mark(function) if function else mark
