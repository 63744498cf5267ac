"""This module gives staff the diary: a calendar to look at, actions on it, and a feed."""

import asyncio
import uuid
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from pydantic import Field

from offhook import (
    ActionContext,
    CalendarLayout,
    ToolError,
    ViewQuery,
    feed,
    staff_action,
    view,
)
from offhook.skill.fields import for_texts, read_phone
from offhook_skills.appointments.base import AppointmentsBase
from offhook_skills.appointments.calendars.interface import CalendarError
from offhook_skills.appointments.callers_appointments import owner_of
from offhook_skills.appointments.diary import DAY, LONGEST_ENTRY, Diary
from offhook_skills.appointments.diary_rows import DiaryRow, as_ics
from offhook_skills.appointments.holds import AlreadyBooked, TimeTaken, WantedTime
from offhook_skills.appointments.records import Appointment, ChangeRequest, Customer, Placement
from offhook_skills.appointments.wording import one_line, write_appointment

EVERYONE = "Everyone"

_FEED_PAST = 14 * DAY
_FURTHEST = 730 * DAY

ShortText = Annotated[str, Field(max_length=100)]


def _staff(skill: AppointmentsBase) -> list[str]:
    return list(skill.config.staff)


def _services(skill: AppointmentsBase) -> list[str]:
    return list(skill.config.services)


def _feeds(skill: AppointmentsBase) -> list[str]:
    return list(dict.fromkeys([EVERYONE, *skill.config.staff]))


class StaffDesk(AppointmentsBase):
    """This is the part of the skill that staff reach. They may ignore hours, notice and buffers."""

    @view("Appointments", calendar=CalendarLayout("title", "staff"), choices={"staff": _staff})
    async def diary(self, query: ViewQuery, staff: str = "") -> list[DiaryRow]:
        """Who is coming, and when."""
        start, end = int(query.start.timestamp()), int(query.end.timestamp())
        busy = await self.occupancy.busy_times(
            [staff] if staff else self.config.members, start, end
        )
        rows = await self.store.read(self._rows, staff, start, end)
        ours = {one.event_id for times in busy.in_diary.values() for one in times} - {""}
        for name, times in busy.outside.items():
            others = {
                Placement(name, one.starts, one.ends) for one in times if one.event_id not in ours
            }
            rows += (
                self._row(f"busy-{name}-{one.starts}-{one.ends}", "Busy", "busy", one)
                for one in others
            )
        for name in busy.unreadable:
            title, whole = "This calendar cannot be read", Placement(name, start, end)
            rows.append(self._row(f"unknown-{name}", title, "unknown", whole))
        return sorted(rows, key=lambda row: (row.start, row.staff, row.id))

    @staff_action("Add", on="view", view="diary", choices={"staff": _staff, "service": _services})
    async def add(
        self,
        name: Annotated[ShortText, Field(pattern=r"\S")],
        start: datetime,
        service: str,
        staff: str = "",
        phone: ShortText = "",
        note: Annotated[str, Field(max_length=1_000)] = "",
    ) -> str:
        """Book an appointment. With a phone number, the customer can change it by calling."""
        config, region = self.config, self.agent.region
        try:
            number = read_phone(phone, region) if phone.strip() else ""
        except ValueError as error:
            raise ToolError(f"The phone {error}.") from None
        line = await self.store.read(Diary.latest_line)
        name, note = one_line(name), one_line(note)
        # Without a number, the name is what shows that a form was sent twice.
        customer = Customer(name, note, number, owner_of(number or f"name {name.casefold()}"), line)
        length = int(config.services[service].duration.total_seconds())
        wanted = await self._free_outside(
            [staff] if staff else config.staff_for(service), start, length
        )
        try:
            booked = await self.bookings.book(
                service, customer, wanted._replace(is_staff_chosen=bool(staff)), _request()
            )
        except AlreadyBooked as earlier:
            raise ToolError(f"They already have a {self._written(earlier.appointment)}.") from None
        except TimeTaken:
            raise ToolError("That time is taken.") from None
        can_text = for_texts(config.from_ or line, region, receiving=False)
        is_unsent = number and (config.confirm or config.remind) and not can_text
        unsent = ' No text can be sent until the skill has a "from" number.' if is_unsent else ""
        return f"Booked: {self._written(booked)}.{unsent}"

    @staff_action("Move", on="row", view="diary", when="is_ours", choices={"staff": _staff})
    async def move(self, context: ActionContext, start: datetime, staff: str = "") -> str:
        """Give it another time or another member of staff."""
        moving = await self._current(context.row)
        place = moving.place
        if (staff or place.staff, int(start.timestamp())) == (place.staff, place.starts):
            return "It is there already."
        if not staff and place.staff not in self.config.members and moving.status != "blocked":
            raise ToolError("Choose a member of staff for it.")
        wanted = await self._free_outside(
            [staff or place.staff], start, place.ends - place.starts, place
        )
        try:
            moved = await self.bookings.move(
                moving, wanted._replace(is_staff_chosen=moving.is_staff_chosen), _request()
            )
        except TimeTaken:
            raise ToolError("That time is taken, so nothing was moved.") from None
        return f"Moved: {self._written(moved)}."

    @staff_action("Cancel", on="row", view="diary", when="is_ours")
    async def cancel(self, context: ActionContext) -> str:
        """Free its time."""
        cancelled = await self.bookings.cancel(context.row, _request())
        return f"Cancelled: {self._written(cancelled)}."

    @staff_action("Block time", on="view", view="diary", choices={"staff": _staff})
    async def block(
        self, start: datetime, end: datetime, staff: str = "", reason: ShortText = ""
    ) -> str:
        """Keep callers from booking a time, with one member of staff or with everyone."""
        place = Placement(staff, self._seconds(start), int(end.timestamp()))
        if not 0 < place.ends - place.starts <= LONGEST_ENTRY:
            raise ToolError("The end must be after the start, by a year at most.")

        def add_block(diary: Diary) -> int:
            inside = [
                one
                for one in diary.between(place.starts, place.ends)
                if staff in ("", one.place.staff)
            ]
            if not any(one.status == "blocked" and one.place == place for one in inside):
                diary.save(
                    Appointment(
                        diary.new_reference(), one_line(reason) or "block", place, "blocked"
                    )
                )
            return sum(one.status != "blocked" for one in inside)

        if count := await self.store.change(add_block):
            return f"The time is blocked. Appointments that are still booked in it: {count}."
        return "The time is blocked."

    @feed("Calendar", content_type="text/calendar", each=_feeds)
    async def calendar_feed(self, staff: str) -> str:
        """The appointments, for a phone's calendar to subscribe to."""
        now, only = self.agent.now(), staff if staff in self.config.staff else ""
        start, end = int(now.timestamp()) - _FEED_PAST, int(now.timestamp()) + _FURTHEST
        rows = await self.store.read(self._rows, only, start, end)
        return await asyncio.to_thread(as_ics, f"Appointments: {staff}", rows, now)

    def _rows(self, diary: Diary, staff: str, start: int, end: int) -> list[DiaryRow]:
        """List the diary's entries. Those under a name that is not on the staff concern all."""
        return [
            self._entry(one, diary.customer(one.reference))
            for one in diary.between(start, end)
            if staff in ("", one.place.staff) or one.place.staff not in self.config.staff
        ]

    def _entry(self, one: Appointment, customer: Customer | None) -> DiaryRow:
        if one.status == "blocked":
            title = "Blocked" if one.service == "block" else f"Blocked: {one.service}"
            return self._row(one.reference, title, "blocked", one.place, is_ours=True)
        customer = customer or Customer("Details erased")
        return self._row(
            one.reference,
            f"{customer.name}: {one.service}",
            "unconfirmed" if one.pending else "booked",
            one.place,
            service=one.service,
            name=customer.name,
            phone=customer.number,
            note=customer.note,
            reference=one.reference,
            is_ours=True,
        )

    def _row(self, id: str, title: str, status: str, place: Placement, **more: object) -> DiaryRow:
        start, end = (
            datetime.fromtimestamp(at, self.agent.timezone) for at in (place.starts, place.ends)
        )
        staff = place.staff or (EVERYONE if self.config.staff else "")
        fields = {"id": id, "title": title, "start": start, "end": end, "staff": staff}
        return DiaryRow.model_validate(fields | {"status": status} | more)

    async def _current(self, reference: str) -> Appointment:
        found = await self.store.read(Diary.appointment, reference)
        try:
            found = found and await self.occupancy.follow(found)
        except CalendarError as error:
            raise ToolError(f"Its calendar cannot be read. {error}") from None
        if not found or found.status == "cancelled":
            raise ToolError("That appointment is cancelled.")
        return found

    async def _free_outside(
        self, staff: Iterable[str], start: datetime, length: int, own: Placement | None = None
    ) -> WantedTime:
        """Leave out the staff whose outside calendars are busy then, or cannot be read."""
        names, starts = list(staff), self._seconds(start)
        busy = await self.occupancy.busy_times(names, starts, starts + length)
        if busy.unreadable == set(names):
            raise ToolError("The calendar cannot be read just now, so nothing was changed.")
        own_id = own.event_id if own and own.event_id else None
        free = [
            name
            for name in names
            if name not in busy.unreadable
            and all(one.event_id == own_id for one in busy.outside.get(name, ()))
        ]
        return WantedTime(free, starts, starts + length)

    def _seconds(self, start: datetime) -> int:
        if abs(start.timestamp() - self.agent.clock()) > _FURTHEST:
            raise ToolError("The start must be within two years of today.")
        return int(start.timestamp())

    def _written(self, appointment: Appointment) -> str:
        return write_appointment(appointment.service, appointment.place, self.agent.now())


def _request() -> ChangeRequest:
    return ChangeRequest(uuid.uuid4().hex, "staff")
