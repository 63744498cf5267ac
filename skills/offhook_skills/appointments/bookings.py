"""This module books, moves and cancels, so that no time is given twice and none is lost.

A transaction first holds the new time in the diary, which settles every race. On Offhook's own
diary, the same transaction finishes the change. With an outside calendar, the event is written
next, and a second transaction finishes the change or lets the time go. If the process dies in
between, or the calendar's answer is lost, a job asks the calendar what happened.
"""

from contextlib import suppress
from dataclasses import replace

from offhook import ToolError
from offhook_skills.appointments.calendars.interface import CalendarError, NewCalendarEvent
from offhook_skills.appointments.diary import Diary, DiaryStore, moment
from offhook_skills.appointments.holds import Holds, WantedTime
from offhook_skills.appointments.occupancy import Occupancy
from offhook_skills.appointments.records import Appointment, ChangeRequest, Customer, Placement


class Bookings:
    """This makes every change that a caller or a member of staff asks for."""

    def __init__(self, store: DiaryStore, occupancy: Occupancy, holds: Holds) -> None:
        self._store = store
        self._occupancy = occupancy
        self._holds = holds

    async def book(
        self, service: str, customer: Customer, wanted: WantedTime, request: ChangeRequest
    ) -> Appointment:
        held = await self._store.change(self._holds.hold_new, service, customer, wanted, request)
        return await self._carry_out(held, request)

    async def move(
        self, seen: Appointment, wanted: WantedTime, request: ChangeRequest
    ) -> Appointment:
        held = await self._store.change(self._holds.hold_move, seen, wanted, request)
        return await self._carry_out(held, request)

    async def resume(self, request: ChangeRequest) -> Appointment | None:
        """Finish the change that this request began before, if it began one."""
        begun = await self._store.read(Diary.changed_by, request.key)
        if begun and begun.pending and begun.pending.key == request.key:
            return await self._carry_out(begun, request, is_resumed=True)
        return begun

    async def cancel(self, reference: str, request: ChangeRequest) -> Appointment:
        """Cancel in the diary, which needs no calendar. A job removes an event that resists."""
        before = await self._store.change(self._holds.cancel, reference, request)
        if before.place.event_id and not before.pending:
            with suppress(CalendarError):
                await self.remove_event(before.place)
                await self._store.change(self._holds.note_removed, before.place)
        return replace(before, status="cancelled", pending=None)

    async def settle(self, reference: str, key: str) -> None:
        """Ask the calendar whether a change that was left in doubt happened, and act on that."""
        held = await self._store.read(Diary.appointment, reference)
        if not (held and held.pending and held.pending.key == key):
            return
        target, request = held.pending.target, ChangeRequest(key, held.pending.by)
        calendar = self._occupancy.calendar_of(target)
        found = await calendar.find(target) if calendar else target
        if found and (held.needs_new_event or found.starts == target.starts):
            await self._store.change(self._holds.finish, held, request, found)
        else:
            await self._store.change(self._holds.give_up, held)

    async def remove_event(self, place: Placement) -> None:
        if calendar := self._occupancy.calendar_of(place):
            await calendar.delete(place.event_id)

    async def _carry_out(
        self, held: Appointment, request: ChangeRequest, *, is_resumed: bool = False
    ) -> Appointment:
        if not held.pending:
            return held
        target = held.pending.target
        calendar = self._occupancy.calendar_of(target)
        event = await self._new_event(held, target) if held.needs_new_event else None
        try:
            is_there = not calendar or await calendar.put(target, event)
        except CalendarError as error:
            if error.uncertain or is_resumed:
                message = "The calendar has not confirmed it yet. The time is held meanwhile."
                raise ToolError(message, uncertain=True) from None
            await self._store.change(self._holds.refuse, held, request, str(error))
            more = "Staff are told." if request.call else error
            raise ToolError(f"The calendar refused, so nothing was changed. {more}") from None
        if not is_there:
            released = await self._store.change(self._holds.release, held)
            await self._occupancy.follow_all([released or held])
            raise ToolError("It was not moved, because it is no longer in the calendar.")
        if not (done := await self._store.change(self._holds.finish, held, request, target)):
            raise ToolError("That appointment was changed by somebody else meanwhile. Look it up.")
        return done

    async def _new_event(self, held: Appointment, target: Placement) -> NewCalendarEvent:
        customer = await self._store.read(Diary.customer, held.reference) or Customer("")
        title = ": ".join(filter(None, [held.service, customer.name]))
        lines = customer.number, customer.note, f"Reference {held.reference}"
        times = moment(target.starts), moment(target.ends)
        return NewCalendarEvent(target.event_id, *times, title, "\n".join(filter(None, lines)))
