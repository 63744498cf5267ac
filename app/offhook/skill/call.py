"""This module defines what a running tool may know and touch."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from time import time
from typing import Any, Protocol

from offhook.protocol.contexts import Context
from offhook.skill.callbacks import (
    CALLBACK_MARK,
    CALLBACK_SECONDS,
    REHEARSAL_SIGNER,
    CallbackTicket,
    request_signer,
)
from offhook.skill.events import Event, new_event
from offhook.skill.outcome import Outcome
from offhook.skill.state import State
from offhook.telemetry.card_numbers import mask_numbers
from offhook.telemetry.private_values import PrivateValues

# Carriers send these for a withheld number. The long ones spell ANONYMOUS and UNAVAILABLE.
_WITHHELD = re.compile(
    r"(?:sips?:)?(?:anonymous|private|restricted|unavailable|unknown|withheld)(?:@.*)?"
    r"|\+?(?:0*|266696687|86282452253)",
    re.I,
)


def unless_withheld(address: str) -> str | None:
    """Return None for a withheld number, or all such callers would pass for one customer."""
    return None if _WITHHELD.fullmatch(address) else address


class AgentAccess(Protocol):
    """This is the rest of the agent, as a tool reaches it from within one call."""

    @property
    def skills(self) -> Mapping[str, Any]:
        """This has each `Skill` by its id."""

    @property
    def tools(self) -> Mapping[str, Any]:
        """This has each `Tool` by its name."""

    @property
    def contexts(self) -> Mapping[str, Context]: ...

    async def run(
        self, tool: str, arguments: object, global_data: Mapping[str, Any] | None = None
    ) -> Outcome:
        """Run another tool for this call, under the same rules as any other."""

    def url_of(self, agent: str) -> str:
        """Return a short-lived SWML URL that hands this call to another agent of this server."""


@dataclass(slots=True)
class Call:
    """This is the phone call that a tool serves.

    A tool gets it through a parameter of this type.
    """

    id: str
    caller: str
    """This is the calling number or SIP address. It is empty if it is not known."""
    caller_name: str
    dialled: str
    outbound: bool
    """This says whether the agent placed the call, so that the person is at `dialled`."""
    global_data: Mapping[str, Any]
    meta_data: Mapping[str, Any]
    state: State
    agent: AgentAccess
    private: PrivateValues = field(default_factory=PrivateValues, repr=False)
    idempotency_key: str = ""
    """In a write, this is a value that is unique to it, for the `Idempotency-Key` header."""
    events: tuple[Event, ...] = ()
    """These are the events that the running tool has emitted so far."""

    @property
    def person(self) -> str | None:
        """This is the outside party's number or address, or None if it is withheld."""
        return unless_withheld(self.dialled if self.outbound else self.caller)

    def emit(self, type: str, data: Mapping[str, Any] | None = None) -> None:
        """Announce an event. It is committed with the tool's result, and only then passed on."""
        self.events += (new_event(type, data, self.id, self.person or ""),)

    def callback_url(
        self, method: Callable[..., Any], context: Mapping[str, Any] | None = None
    ) -> str:
        """Return a signed URL, good for a week, whose POSTs go to a skill's `@callback` method.

        The `context` travels in the URL, so it should be short and hold nothing private.
        """
        skill = getattr(method, "__self__", None)
        if skill is None or not hasattr(method, CALLBACK_MARK):
            raise TypeError("callback_url needs a skill's method that is marked with @callback")
        expires_at = int(time()) + CALLBACK_SECONDS
        call = self.id, self.caller, self.dialled, self.outbound
        ticket = CallbackTicket(skill.id, method.__name__, expires_at, *call, dict(context or {}))
        signer = request_signer.get()
        return (signer() if signer else REHEARSAL_SIGNER).url(ticket)

    def keep_private(self, *values: object, name: str | None = None) -> None:
        """Keep these values, and whatever has this name, out of the call's record and logs."""
        self.private.add([name] if name else (), values)

    def for_staff(self, text: str) -> str:
        """Mask private values and card numbers in a caller's words, before a skill stores them."""
        return mask_numbers(self.private.mask_text(text))
