"""This module defines what the diary stores. Times are whole seconds since 1970."""

from dataclasses import dataclass
from typing import Literal

from offhook import Call

Actor = Literal["caller", "staff", "calendar"]


@dataclass(frozen=True)
class Placement:
    """This says whose time an appointment takes, and when."""

    staff: str
    starts: int
    ends: int
    event_id: str = ""
    """This names the event in an outside calendar, if there is one."""
    calendar: str = ""
    """This is the `digest` of the calendar in which the event was last seen."""


@dataclass(frozen=True)
class PendingChange:
    """This is a booking or a move whose time is held until an outside calendar confirms it."""

    key: str
    target: Placement
    by: Actor


@dataclass(frozen=True)
class Appointment:
    """This is a booking, or a time that staff have blocked. It says nothing about the customer."""

    reference: str
    service: str
    place: Placement
    status: Literal["held", "booked", "blocked", "cancelled"] = "held"
    is_staff_chosen: bool = False
    """The customer asked for this member of staff, so a move keeps them."""
    pending: PendingChange | None = None
    version: int = 0

    @property
    def needs_new_event(self) -> bool:
        """This says whether its pending change creates an event, as opposed to moving one."""
        is_elsewhere = bool(self.pending and self.pending.target.event_id != self.place.event_id)
        return self.status == "held" or is_elsewhere

    @property
    def placements(self) -> set[Placement]:
        """These are the times that it takes. During a move, it has both the old and the new."""
        if self.status == "cancelled":
            return set()
        return {self.place, self.pending.target} if self.pending else {self.place}


@dataclass(frozen=True)
class Customer:
    """This is the personal part of an appointment, which is erased when a person is forgotten."""

    name: str
    note: str = ""
    number: str = ""
    """This is empty if the number was withheld, or staff gave none."""
    owner: str = ""
    """This is the `owner` of the requests that may reach the appointment."""
    line: str = ""
    """This is the business's own number on the call that made the booking."""

    @property
    def person(self) -> str:
        """This marks the details, so that retention also covers those that have no number."""
        return self.number or "withheld"


@dataclass(frozen=True)
class ChangeRequest:
    """This says who asks for a change. A repeat of one request has the same key."""

    key: str
    by: Actor
    call: Call | None = None
