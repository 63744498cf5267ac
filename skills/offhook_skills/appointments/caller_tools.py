"""This module gives the model its tools and its prompt."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from offhook import (
    Call,
    Parameters,
    PromptSection,
    SwaigFunctionResult,
    Tool,
    ToolError,
    spoken_list,
)
from offhook.skill.fields import Reader, ValueSpec, is_left_out, say_duration
from offhook.skill.hours import Schedule
from offhook.skill.templates import lines_of
from offhook_skills.appointments.announcer import ChangeKind
from offhook_skills.appointments.base import AppointmentsBase, business_hours_of
from offhook_skills.appointments.callers_appointments import CallersAppointments
from offhook_skills.appointments.holds import AlreadyBooked, TimeTaken, WantedTime
from offhook_skills.appointments.offers import say_offers
from offhook_skills.appointments.records import Appointment, ChangeRequest, Customer
from offhook_skills.appointments.search import TimeSearch
from offhook_skills.appointments.wishes import Wish, WishReader, means_any
from offhook_skills.appointments.wording import one_line, say_appointment, with_staff
from offhook_skills.appointments.working_hours import WorkingHours, hours_of_members, local_seconds

Arguments = dict[str, Any]

_DAY = "The day in the caller's words, such as tomorrow or March 3."
_TIME = "The time, such as 2:30 PM."
_REFERENCE = "Only if the caller has several appointments, or their number is withheld."
_MOST_BRIEFED = 5


def _text(description: str, longest: int = 100, *, required: bool = False) -> Any:
    """Return the type of a text argument, whose limit is not in its description.

    No caller comes near the limit, so the model is not made to read it on every turn.
    """
    field = Field(... if required else None, max_length=longest)
    return Annotated[str, field, WithJsonSchema({"type": "string", "description": description})]


def _choice(description: str, names: Collection[str]) -> Any:
    """Show the model the names. The tool reads them itself, since "anyone" is an answer too."""
    listed: dict[str, Any] = {"enum": list(names)}
    return Annotated[str, Field(None, description=description, json_schema_extra=listed)]


class CallerTools(AppointmentsBase):
    """This is the part of the skill that callers reach."""

    async def setup(self) -> None:
        await super().setup()
        # This skill outlives a reload that changes only the business's hours.
        self._hours_under = lru_cache(2)(self._work_out_hours)

    def tools(self) -> Iterable[Tool]:
        config = self.config
        staff = (
            {"staff": _choice("Only if the caller asks for one.", config.staff)}
            if config.staff
            else {}
        )
        service = {"service": _choice("What it is for.", config.services)}
        when = {"day": _text(_DAY, required=True), "time": _text(_TIME, required=True)}
        loosely = {"day": _text(_DAY), "time": _text("A time, or morning, afternoon or evening.")}
        name = {"name": _text("Who it is for.", required=True)}
        meaning = config.ask_for or "Anything that staff should know."
        note = {"note": _text(meaning, 1_000, required=bool(config.ask_for))}
        reference = {"reference": _text(_REFERENCE)}
        write: Arguments = {"writes": True, "resumable": True}
        own: Arguments = {"requires": config.requires}
        for handler, description, fields, options in (
            (self.find_times, "Find a few free times.", service | loosely | staff, {}),
            (
                self.book_appointment,
                "Book a time, or get the nearest free ones.",
                when | name | service | staff | note,
                write,
            ),
            (self.find_my_appointments, "List the caller's appointments.", reference, own),
            (
                self.move_appointment,
                "Move the caller's appointment to a new time, if that is free.",
                when | reference | staff,
                write | own,
            ),
            (self.cancel_appointment, "Cancel the caller's appointment.", reference, write | own),
        ):
            yield Tool(
                name=handler.__name__,
                description=description,
                handler=handler,
                parameters=Parameters.typed(fields),
                uses_state=handler == self.book_appointment,
                **options,
            )

    def prompt_sections(self) -> Iterable[PromptSection]:
        config, name = self.config, self.tool_name
        body = (
            f"If the caller names a time, get their name and call {name('book_appointment')} or"
            f" {name('move_appointment')} at once, without checking first. Otherwise offer the"
            f" times that {name('find_times')} gives. Never make up a time, or say that something"
            " is done before a tool does. Do not read out a reference unless a tool says to."
        )
        bullets = []
        for service, offered in config.services.items():
            who = f"with {spoken_list(config.staff_for(service))}" if offered.staff else None
            facts = say_duration(offered.duration), offered.price, who, offered.description
            bullets.append(f"{service}: {', '.join(filter(None, facts))}")
        if config.staff:
            bullets.append(f"Staff: {', '.join(config.staff)}")
        return [PromptSection(title="Appointments", body=body, bullets=bullets)]

    def hints(self) -> Iterable[str]:
        return [*self.config.services, *self.config.staff]

    async def briefing(self, call: Call) -> str | None:
        """Say what the caller has booked, which saves a tool call when they ring to change it."""
        callers = self._appointments_of(call)
        ahead = await callers.stored() if callers.number and not self.config.requires else []
        if len(ahead) > _MOST_BRIEFED or any(one.place.event_id for one in ahead):
            # Only the outside calendar knows whether staff have moved it.
            return f"This number has appointments; see {self.tool_name('find_my_appointments')}."
        return f"This number has booked: {'; '.join(map(callers.line, ahead))}." if ahead else None

    async def find_times(self, arguments: Arguments, call: Call) -> str:
        staff = self._named("staff", arguments, self.config.staff)
        named = self._named("service", arguments, self.config.services)
        possible = self._services_of(staff)
        service = named or possible[0]
        search = self._search(call, self._staff(service, staff), self._length(service))
        wish = self._reader(search).loose(arguments["day"], arguments["time"])
        offers = await say_offers(search, wish, self.agent.now(), service + with_staff(staff))
        return offers if named or len(possible) == 1 else f"{offers} Other services may differ."

    async def book_appointment(self, arguments: Arguments, call: Call) -> SwaigFunctionResult:
        request = _request(call)
        if begun := await self.bookings.resume(request):
            return await self._report("booked", begun, call)
        name = one_line(arguments["name"])
        if is_left_out(name):
            raise ToolError("Not booked. Ask for the caller's name.")
        staff = self._named("staff", arguments, self.config.staff)
        service = self._named("service", arguments, self.config.services)
        if not service:
            service, *others = possible = self._services_of(staff)
            if others:
                raise ToolError(f"Not booked. Ask which service: {spoken_list(possible)}.")
        callers, note = self._appointments_of(call), one_line(arguments["note"] or "")
        note = "" if is_left_out(note) else call.for_staff(note)
        if self.config.ask_for and not note:
            raise ToolError(f"Not booked. Ask for this, and give it as note: {self.config.ask_for}")
        customer = Customer(name, note, callers.number, callers.owner, lines_of(call)[1])
        search = self._search(call, self._staff(service, staff), self._length(service))
        wish, wanted = await self._wanted(search, arguments, staff)
        try:
            booked = await self.bookings.book(service, customer, wanted, request)
        except AlreadyBooked as earlier:
            raise ToolError(self._say_second(earlier.appointment, name)) from None
        except TimeTaken:
            what = service + with_staff(staff)
            raise ToolError(
                f"Not booked. {await self._instead(search, wish, wanted, what)}"
            ) from None
        call.state[self.id] = {"name": name}
        return await self._report("booked", booked, call)

    async def find_my_appointments(self, arguments: Arguments, call: Call) -> str:
        return await self._appointments_of(call).describe(arguments["reference"])

    async def move_appointment(self, arguments: Arguments, call: Call) -> SwaigFunctionResult | str:
        request = _request(call)
        if begun := await self.bookings.resume(request):
            return await self._report("moved", begun, call)
        moving = await self._appointments_of(call).meant(arguments["reference"])
        place, staff = moving.place, self._named("staff", arguments, self.config.staff)
        if (
            not staff
            and moving.is_staff_chosen
            and place.staff in self.config.staff_for(moving.service)
        ):
            staff = place.staff
        search = self._search(
            call, self._staff(moving.service, staff), place.ends - place.starts, moving
        )
        wish, wanted = await self._wanted(search, arguments, staff)
        stays = say_appointment(moving, self.agent.now())
        if wanted.starts == place.starts and staff in ("", place.staff) and not moving.pending:
            return f"It is at that time already: {stays}."
        wanted = wanted._replace(staff=sorted(wanted.staff, key=lambda name: name != place.staff))
        try:
            moved = await self.bookings.move(moving, wanted, request)
        except TimeTaken:
            instead = await self._instead(search, wish, wanted, moving.service + with_staff(staff))
            raise ToolError(f"Not moved. {instead} The appointment stays: {stays}.") from None
        return await self._report("moved", moved, call)

    async def cancel_appointment(self, arguments: Arguments, call: Call) -> SwaigFunctionResult:
        request = _request(call)
        if not (cancelled := await self.bookings.resume(request)):
            meant = await self._appointments_of(call).meant(arguments["reference"], to_cancel=True)
            cancelled = await self.bookings.cancel(meant.reference, request)
        return await self._report("cancelled", cancelled, call)

    async def _wanted(
        self, search: TimeSearch, arguments: Arguments, staff: str
    ) -> tuple[Wish, WantedTime]:
        wish = self._reader(search).exact(arguments["day"], arguments["time"])
        assert wish.day
        starts = local_seconds(wish.day, wish.earliest, self.agent.timezone)
        free = await search.staff_free_at(wish.day, wish.earliest)
        return wish, WantedTime(free, starts, starts + search.length, search.buffer, bool(staff))

    async def _instead(self, search: TimeSearch, wish: Wish, wanted: WantedTime, what: str) -> str:
        if wanted.staff:  # Another caller won a race, which the search has not seen.
            search.start_over()
        return await say_offers(search, wish, self.agent.now(), what)

    def _say_second(self, earlier: Appointment, name: str) -> str:
        what = say_appointment(earlier, self.agent.now())
        state = (
            "is waiting for the calendar to confirm" if earlier.pending else "is already booked for"
        )
        return f"{name} {state} {what}. Nothing more was booked, and no note was added."

    async def _report(self, kind: ChangeKind, done: Appointment, call: Call) -> SwaigFunctionResult:
        what = say_appointment(done, self.agent.now())
        if done.status == "cancelled" != kind:
            raise ToolError(f"That has since been cancelled: {what}.")
        result = SwaigFunctionResult(f"{kind.capitalize()}: {what}. Reference {done.reference}.")
        if kind == "booked" and not call.person:
            result.response += " Read that out digit by digit: they need it to make a change."
        if self.config.confirm:
            text = await self.store.read(self.announcer.confirmation, kind, done)
            result.response += " A text is being sent." if text else " No text can be sent."
            if text and not self.announcer.can_text_later:
                result.send_sms(to=text.to, from_=text.from_, body=text.body)
        return result

    def _appointments_of(self, call: Call) -> CallersAppointments:
        return CallersAppointments(self, self.occupancy, call)

    def _named(self, parameter: str, arguments: Arguments, names: Collection[str]) -> str:
        given, agent = arguments.get(parameter), self.agent
        if given in names:
            return given or ""
        if means_any(given):
            return ""
        alike = [name for name in names if _letters(str(given)) in (n := _letters(name), f"{n}s")]
        if len(alike) == 1:
            return alike[0]
        try:
            return str(Reader(ValueSpec(enum=list(names)), agent.region, agent.now).read(given))
        except ValueError as error:
            raise ToolError(f"The {parameter} {error}.") from None

    def _services_of(self, staff: str) -> list[str]:
        services = self.config.services
        return [one for one in services if staff in self.config.staff_for(one)] or list(services)

    def _staff(self, service: str, asked: str) -> list[str]:
        able = self.config.staff_for(service)
        if asked and asked not in able:
            raise ToolError(f"{asked} does not do {service}, but {spoken_list(able)} can.")
        return [asked] if asked else able

    def _length(self, service: str) -> int:
        return int(self.config.services[service].duration.total_seconds())

    def _search(
        self, call: Call, staff: Sequence[str], length: int, moving: Appointment | None = None
    ) -> TimeSearch:
        hours = self._hours_under(business_hours_of(call.agent.skills))
        chosen = {name: hours[name] for name in staff}
        return TimeSearch(self.config, self.occupancy, chosen, self.agent.now(), length, moving)

    def _reader(self, search: TimeSearch) -> WishReader:
        return WishReader(self.agent.now(), self.agent.language, search.is_working)

    def _work_out_hours(self, business: Schedule | None) -> dict[str, WorkingHours]:
        return hours_of_members(self.config, business, self.agent.timezone)


def _letters(name: str) -> str:
    """Spell a name without case, spaces or punctuation, so that "hair cut" is haircut."""
    return "".join(filter(str.isalnum, name.casefold()))


def _request(call: Call) -> ChangeRequest:
    return ChangeRequest(call.idempotency_key, "caller", call)
