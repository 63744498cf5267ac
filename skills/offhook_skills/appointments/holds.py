"""This module has the steps of a change that run inside a transaction, and so never overlap."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from offhook import ToolError
from offhook_skills.appointments.announcer import Announcer
from offhook_skills.appointments.diary import Diary
from offhook_skills.appointments.occupancy import times_against
from offhook_skills.appointments.options import AppointmentsConfig
from offhook_skills.appointments.records import (
    Appointment,
    ChangeRequest,
    Customer,
    PendingChange,
    Placement,
)
from offhook_skills.appointments.staff_calendar import StaffCalendar

SETTLE_SECONDS = 45
"""This outlasts a request's own tries, and the time that Offhook takes to notice a dead process."""

_WATCH_SECONDS = 3_600
_STRAGGLER_SECONDS = 600


class BookingJobs(NamedTuple):
    """These are the skill's `@job` methods that a change may schedule."""

    settle: Callable[..., Any]
    remove_event: Callable[..., Any]
    watch: Callable[..., Any]


class WantedTime(NamedTuple):
    """This is a time to take, with the first of these staff whom the diary leaves free."""

    staff: Sequence[str]
    starts: int
    ends: int
    buffer: int = 0
    is_staff_chosen: bool = False


class TimeTaken(Exception):
    """This means that none of the wanted staff is free then."""


class AlreadyBooked(Exception):
    """This means that the same customer has an appointment that overlaps the wanted time."""

    def __init__(self, appointment: Appointment) -> None:
        self.appointment = appointment


@dataclass(frozen=True)
class Holds:
    """This holds a time, and then either finishes the change or lets the time go."""

    config: AppointmentsConfig
    calendars: Mapping[str, StaffCalendar]
    announcer: Announcer
    jobs: BookingJobs

    def hold_new(
        self,
        diary: Diary,
        service: str,
        customer: Customer,
        wanted: WantedTime,
        request: ChangeRequest,
    ) -> Appointment:
        _refuse_a_second(diary, customer, wanted)
        target = self._place(diary, wanted)
        new = Appointment(diary.new_reference(), service, target, "held", wanted.is_staff_chosen)
        return self._hold(diary, new, target, request, customer)

    def hold_move(
        self, diary: Diary, seen: Appointment, wanted: WantedTime, request: ChangeRequest
    ) -> Appointment:
        if diary.appointment(seen.reference) != seen or seen.pending:
            raise ToolError("That appointment is being changed already. Look it up again.")
        moving = replace(seen, is_staff_chosen=wanted.is_staff_chosen)
        return self._hold(diary, moving, self._place(diary, wanted, seen), request)

    def finish(
        self, diary: Diary, held: Appointment, request: ChangeRequest, place: Placement
    ) -> Appointment | None:
        """Give the appointment its new place. Return None if its change was given up meanwhile."""
        if not (current := _still_held(diary, held)):
            settled = diary.appointment(held.reference)
            return settled if settled and settled.placements == {place} else None
        is_new = current.status == "held"
        status = "booked" if is_new else current.status
        done = diary.save(replace(current, place=place, pending=None, status=status))
        if place.event_id:
            diary.data.unschedule(self.jobs.settle, done.reference)
            for key in {request.key, _failure_key(request)}:
                diary.data.resolve_in_inbox(key, "The calendar shows that it went through.")
        if current.place.event_id != place.event_id:
            self._remove_later(diary, current.place, 0)
        if is_new:
            if request.call:
                diary.note_of_call(request.call.id, "cancelled", None)
            self.announcer.announce(diary, "booked", done, request)
        elif done.status == "booked":
            self.announcer.announce(diary, "moved", done, request, current.place)
        return done

    def release(self, diary: Diary, held: Appointment) -> Appointment | None:
        """Let the held time go. Return None if its change was settled meanwhile."""
        if not (held.pending and (current := _still_held(diary, held))):
            return None
        diary.forget_request(held.pending.key)
        diary.data.unschedule(self.jobs.settle, held.reference)
        status = "cancelled" if current.status == "held" else current.status
        return diary.save(replace(current, pending=None, status=status))

    def refuse(self, diary: Diary, held: Appointment, request: ChangeRequest, cause: str) -> None:
        """Let go of a time that the calendar refused. Staff hear of it if a caller had asked."""
        if self.release(diary, held) and request.call:
            self.announcer.report_failure(diary, held, cause, _failure_key(request), request.call)

    def give_up(self, diary: Diary, held: Appointment) -> None:
        """Let go of a time that never reached the calendar, and ask staff to call the customer."""
        if held.pending and self.release(diary, held):
            if held.needs_new_event:  # The lost request may still arrive.
                self._remove_later(diary, held.pending.target, _STRAGGLER_SECONDS)
            cause = "The calendar never received it."
            self.announcer.report_failure(diary, held, cause, held.pending.key)

    def cancel(self, diary: Diary, reference: str, request: ChangeRequest) -> Appointment:
        """Cancel an appointment, and return it as it was."""
        before = diary.appointment(reference)
        if not before or before.status == "cancelled":
            raise ToolError("That appointment is already cancelled.")
        cancelled = diary.save(replace(before, status="cancelled", pending=None))
        diary.note_request(request.key, reference)
        if request.call:
            diary.note_of_call(request.call.id, "cancelled", reference)
        if before.pending:
            diary.data.resolve_in_inbox(before.pending.key, "The appointment was cancelled.")
        if before.status == "booked":
            self.announcer.announce(diary, "cancelled", cancelled, request)
        for place in before.placements:
            self._remove_later(diary, place, SETTLE_SECONDS)
        return before

    def note_removed(self, diary: Diary, place: Placement) -> None:
        diary.data.unschedule(self.jobs.remove_event, place.event_id)

    def watch_later(self, diary: Diary) -> None:
        diary.data.set("watch_due", diary.now + _WATCH_SECONDS)
        diary.data.schedule(self.jobs.watch, after=_WATCH_SECONDS, key="watch")

    def _place(
        self, diary: Diary, wanted: WantedTime, moving: Appointment | None = None
    ) -> Placement:
        taken = diary.taken(wanted.starts - wanted.buffer, wanted.ends + wanted.buffer)
        own = moving.reference if moving else None
        for staff in wanted.staff:
            if any(one.reference != own for one in times_against(staff, taken, self.config)):
                continue
            place = Placement(staff, wanted.starts, wanted.ends)
            calendar = self.calendars.get(staff)
            if not (calendar and calendar.is_writable) or (moving and moving.status == "blocked"):
                return place
            kept = moving.place.event_id if moving and moving.place.staff == staff else ""
            return replace(place, event_id=kept or uuid.uuid4().hex, calendar=calendar.digest)
        raise TimeTaken

    def _hold(
        self,
        diary: Diary,
        appointment: Appointment,
        target: Placement,
        request: ChangeRequest,
        customer: Customer | None = None,
    ) -> Appointment:
        reference, pending = appointment.reference, PendingChange(request.key, target, request.by)
        held = diary.save(replace(appointment, pending=pending), customer)
        diary.note_request(request.key, reference)
        if not target.event_id:
            return self.finish(diary, held, request, target) or held
        arguments = {"reference": reference, "key": request.key}
        diary.data.schedule(self.jobs.settle, arguments, after=SETTLE_SECONDS, key=reference)
        if diary.data.get("watch_due", 0) <= diary.now:
            self.watch_later(diary)
        return held

    def _remove_later(self, diary: Diary, place: Placement, after: int) -> None:
        if id := place.event_id:
            diary.data.schedule(self.jobs.remove_event, {"place": place}, after=after, key=id)


def _still_held(diary: Diary, held: Appointment) -> Appointment | None:
    current = diary.appointment(held.reference)
    return current if current and current.pending and current.pending == held.pending else None


def _failure_key(request: ChangeRequest) -> str:
    """Return the key of a refusal's inbox item.

    A call has one inbox item for its refusals, however often the model tries.
    """
    return f"refused/{request.call.id}" if request.call else request.key


def _refuse_a_second(diary: Diary, customer: Customer, wanted: WantedTime) -> None:
    """Refuse a booking that overlaps the same person's.

    One person cannot be in two places, so this is the same wish in other words.
    """
    for other in diary.owned_by(customer.owner):
        if other.place.starts < wanted.ends and wanted.starts < other.place.ends:
            theirs = diary.customer(other.reference)
            if theirs and theirs.name.casefold() == customer.name.casefold():
                raise AlreadyBooked(other)
