"""This module decides which appointments a caller may reach, and which one they mean."""

import hashlib
import re

from offhook import Call, Skill, ToolError
from offhook.skill.fields import for_texts, spoken_as_digits
from offhook_skills.appointments.diary import Diary, DiaryStore
from offhook_skills.appointments.occupancy import Occupancy
from offhook_skills.appointments.records import Appointment
from offhook_skills.appointments.wishes import means_any
from offhook_skills.appointments.wording import say_appointment

MOST_WRONG_REFERENCES = 5

_NORTH_AMERICAN = re.compile(r"\+1[2-9][0-9]{9}")


def owner_of(party: str) -> str:
    """Return the name under which one number's appointments are listed."""
    return hashlib.sha256(party.encode(errors="replace")).hexdigest()[:24]


def _number_of(person: str, region: str) -> str:
    """Spell a caller's number as staff's bookings do.

    Most numbers arrive spelt so, and parsing one would be the dearest part of answering a call.
    """
    if _NORTH_AMERICAN.fullmatch(person):
        return person
    return for_texts(person, region, receiving=False) or person


class CallersAppointments:
    """These are the appointments that one call may see and change.

    They are those of its number. One that was booked without a number belongs to the call that
    booked it, and to whoever gives its reference.
    """

    def __init__(self, skill: Skill, occupancy: Occupancy, call: Call) -> None:
        self._store = DiaryStore(skill)
        self._occupancy = occupancy
        self._call = call
        self._now = skill.agent.now()
        self._language = skill.agent.language
        self.number = _number_of(call.person or "", skill.agent.region)
        self.owner = owner_of(self.number or f"call {call.id}")

    async def stored(self) -> list[Appointment]:
        """List what lies ahead, by the diary alone."""
        return await self._store.read(Diary.upcoming, self.owner)

    async def describe(self, reference: str | None) -> str:
        found = await (self._all() if means_any(reference) else self._named(reference or ""))
        if not (found := [(one, is_sure) for one, is_sure in found if self._is_ahead(one)]):
            return self._has_none() if means_any(reference) else "That is cancelled, or over."
        lines = await self._named_lines([one for one, _ in found])
        return "\n".join(
            f"{line}."
            + ("" if is_sure and not one.pending else " The calendar has not confirmed this.")
            for (one, is_sure), line in zip(found, lines, strict=True)
        )

    async def meant(self, reference: str | None, *, to_cancel: bool = False) -> Appointment:
        """Return the appointment that the caller means, or refuse with what to ask."""
        if not means_any(reference):
            [(named, _)] = await self._named(reference or "")
            if not self._is_ahead(named):
                state = "already cancelled" if named.status == "cancelled" else "over"
                raise ToolError(f"That is {state}: {say_appointment(named, self._now)}.")
            return named
        ahead = [one for one, _ in await self._all() if self._is_ahead(one)]
        listed = "; ".join(map(self.line, ahead))
        if len(ahead) > 1:
            listed = "; ".join(await self._named_lines(ahead))
            raise ToolError(f"Ask which is meant, and give its reference: {listed}.")
        if to_cancel and (done := await self._store.read(self._last_cancelled)):
            # A repeated "cancel" must not take the one that the caller meant to keep.
            rest = (
                f"To cancel this too, give its reference: {listed}"
                if ahead
                else "There is no other"
            )
            raise ToolError(f"Already cancelled: {say_appointment(done, self._now)}. {rest}.")
        if not ahead:
            raise ToolError(self._has_none())
        return ahead[0]

    def line(self, appointment: Appointment) -> str:
        return f"{say_appointment(appointment, self._now)} (reference {appointment.reference})"

    async def _named_lines(self, appointments: list[Appointment]) -> list[str]:
        """Describe appointments with their customers' names, as a family shares one number."""
        customers = await self._store.read(
            lambda diary: [diary.customer(one.reference) for one in appointments]
        )
        return [
            f"{customer.name if customer else 'Booked'}: {self.line(one)}"
            for one, customer in zip(appointments, customers, strict=True)
        ]

    async def _all(self) -> list[tuple[Appointment, bool]]:
        owned = await self._store.read(Diary.owned_by, self.owner)
        return sorted(await self._checked(owned), key=lambda pair: pair[0].place.starts)

    async def _named(self, reference: str) -> list[tuple[Appointment, bool]]:
        digits = re.sub(r"\D", "", spoken_as_digits(reference, self._language))
        found = await self._store.change(self._unlock, digits)
        if not found:
            raise ToolError("No appointment of this caller has that reference.")
        return await self._checked([found])

    def _unlock(self, diary: Diary, reference: str) -> Appointment | None:
        """Find an appointment by its reference. A call gets only a few wrong tries."""
        appointment, customer = diary.appointment(reference), diary.customer(reference)
        if customer and customer.owner == self.owner:
            return appointment
        guesses = diary.of_call(self._call.id, "guesses", 0)
        if guesses >= MOST_WRONG_REFERENCES:
            raise ToolError("Too many wrong references were given. A member of staff must help.")
        if customer and not customer.number:
            return appointment
        diary.note_of_call(self._call.id, "guesses", guesses + 1)
        return None

    async def _checked(self, stored: list[Appointment]) -> list[tuple[Appointment, bool]]:
        """Pair each appointment, as it now is, with whether its calendar could confirm that."""
        followed = await self._occupancy.follow_all(stored)
        return [(now or before, bool(now)) for before, now in zip(stored, followed, strict=True)]

    def _last_cancelled(self, diary: Diary) -> Appointment | None:
        return diary.appointment(diary.of_call(self._call.id, "cancelled") or "")

    def _is_ahead(self, appointment: Appointment) -> bool:
        return appointment.status != "cancelled" and appointment.place.ends > self._now.timestamp()

    def _has_none(self) -> str:
        if not self.number:
            return "The caller's number is withheld. Ask for the reference of their booking."
        return (
            "No appointment lies ahead for this number. One that was booked from another number"
            " needs a call from it, or a member of staff."
        )
