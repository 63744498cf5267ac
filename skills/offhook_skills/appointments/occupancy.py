"""This module finds out who is busy, and brings the diary into line with outside calendars."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from offhook import log
from offhook_skills.appointments.announcer import Announcer
from offhook_skills.appointments.calendars.interface import CalendarError
from offhook_skills.appointments.diary import Diary, DiaryStore, TakenTime
from offhook_skills.appointments.full_days import FullDayMemory, FullDays
from offhook_skills.appointments.options import AppointmentsConfig
from offhook_skills.appointments.records import Appointment, ChangeRequest, Placement
from offhook_skills.appointments.staff_calendar import StaffCalendar

_BY_CALENDAR = ChangeRequest("", "calendar")


@dataclass(frozen=True)
class BusyTimes:
    """These are the times that are taken within a span, by the name of the staff."""

    in_diary: Mapping[str, list[TakenTime]]
    outside: Mapping[str, list[TakenTime]]
    unreadable: set[str]
    """These members' calendars could not be read, so none of their time is free."""


def times_against(
    staff: str, in_diary: Mapping[str, list[TakenTime]], config: AppointmentsConfig
) -> list[TakenTime]:
    """List the diary's times that one member cannot be booked in.

    Time under a name that is not on the staff counts against everybody. That covers a block for
    all, and keeps a renamed member from being booked twice.
    """
    names = [name for name in in_diary if name == staff or name not in config.staff]
    return [taken for name in names for taken in in_diary[name]]


class Occupancy:
    """This reads the diary and the outside calendars together. The calendars have the last word."""

    def __init__(
        self, store: DiaryStore, calendars: Mapping[str, StaffCalendar], announcer: Announcer
    ) -> None:
        self._store = store
        self._calendars = calendars
        self._announcer = announcer
        self._failing: set[str] = set()
        self._full_days: FullDays = {}

    def calendar_of(self, place: Placement) -> StaffCalendar | None:
        """Return the calendar that holds a placement's event, if it has one that is in reach."""
        calendar = self._calendars.get(place.staff)
        return calendar if place.event_id and calendar and calendar.is_writable else None

    async def busy_times(self, staff: Iterable[str], start: int, end: int) -> BusyTimes:
        """Read what is taken in a span, after following whatever staff have changed outside."""
        names = [name for name in staff if name in self._calendars]
        answers = await asyncio.gather(*(self._busy(name, start, end) for name in names))
        outside = {
            name: busy for name, busy in zip(names, answers, strict=True) if busy is not None
        }
        unreadable = set(names) - outside.keys()

        def compare(diary: Diary) -> tuple[dict[str, list[TakenTime]], list[Appointment]]:
            taken = diary.taken(start, end)
            ids = {id for name in outside for id in _differing(taken[name], outside[name])}
            return taken, [found for found in map(diary.with_event, ids) if found]

        in_diary, doubtful = await self._store.read(compare)
        if doubtful:
            # One that cannot be checked keeps its time, which is the safe side.
            await self.follow_all(doubtful)
            in_diary = await self._store.read(Diary.taken, start, end)
        return BusyTimes(in_diary, outside, unreadable)

    async def full_days(
        self, staff: Iterable[str], kind: object, start: int, end: int
    ) -> FullDayMemory | None:
        """Recall the full days of a span. There is no telling when an outside calendar changes."""
        if not self._calendars.keys().isdisjoint(staff):
            return None
        stamps = await self._store.read(Diary.stamps, start, end)
        return FullDayMemory(self._full_days, kind, stamps)

    async def follow_all(self, appointments: list[Appointment]) -> list[Appointment | None]:
        """Follow each appointment, giving None for those whose calendar cannot be read."""

        async def attempt(appointment: Appointment) -> Appointment | None:
            try:
                return await self.follow(appointment)
            except CalendarError:
                return None

        return await asyncio.gather(*map(attempt, appointments))

    async def follow(self, appointment: Appointment) -> Appointment:
        """Return an appointment as its outside calendar now has it, or raise `CalendarError`."""
        place, calendar = appointment.place, self.calendar_of(appointment.place)
        if not calendar or appointment.pending or appointment.status != "booked":
            return appointment
        found = await calendar.find(place)
        if found == place:
            return appointment
        if not found and place.calendar != calendar.digest:
            # The YAML now names another calendar, which never had the event. Nobody deleted it.
            found = replace(place, event_id="", calendar="")
        return await self._store.change(self._adopt, appointment, found)

    def _adopt(self, diary: Diary, seen: Appointment, found: Placement | None) -> Appointment:
        current, before = diary.appointment(seen.reference) or seen, seen.place
        if current.version != seen.version:  # The calendar's answer may be older than that change.
            return current
        if not found:
            current = diary.save(replace(current, status="cancelled"))
            self._announcer.announce(diary, "cancelled", current, _BY_CALENDAR)
            return current
        current = diary.save(replace(current, place=found))
        if found.starts != before.starts:
            self._announcer.announce(diary, "moved", current, _BY_CALENDAR, before)
        return current

    async def _busy(self, staff: str, start: int, end: int) -> list[TakenTime] | None:
        """Read one calendar. Staff are shown one that fails, until it answers again."""
        key = f"calendar/{staff}"
        try:
            busy = await self._calendars[staff].busy(start, end)
        except CalendarError as error:
            log.warning("calendar not read", staff=staff, cause=str(error))
            if staff not in self._failing:
                whose = f"{staff}'s" if staff else "The"
                title = f"{whose} calendar cannot be read, so callers cannot book in it."
                item = "unreadable_calendar", title, {"error": str(error)}
                await self._store.change(lambda diary: diary.data.add_to_inbox(*item, key=key))
                self._failing.add(staff)
            return None
        if staff in self._failing:
            self._failing.discard(staff)
            note = "The calendar can be read again."
            await self._store.change(lambda diary: diary.data.resolve_in_inbox(key, note))
        return busy


def _differing(in_diary: Iterable[TakenTime], outside: Iterable[TakenTime]) -> set[str]:
    """Return the ids of our events that the diary and the calendar do not agree on."""
    ours, theirs = (
        {(one.event_id, one.starts, one.ends) for one in side if one.event_id}
        for side in (in_diary, outside)
    )
    return {event_id for event_id, _, _ in ours ^ theirs}
