"""This module lays the diary out in the skill's data.

| Key | Holds |
|---|---|
| `appointment/REFERENCE` | An `Appointment`. |
| `customer/REFERENCE` | Its `Customer`. |
| `day/DAY/STAFF` | The times that are taken on one day in UTC, so that a search reads no history. |
| `stamp/DAY` | A random word that changes whenever that day's times do. |
| `owner/OWNER/REFERENCE` | The reference, for as long as its owner may ask about it. |
| `event/ID` | The reference that an outside event belongs to. |
| `request/KEY` | The reference that a request has changed. |
| `call/ID/NAME` | Something that a call has done so far. |

Only `customer/` and `owner/` are personal. So forgetting a person erases who they were, and leaves
their time taken until staff cancel it.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar, TypeVarTuple

import msgspec

from offhook import Skill, Transaction
from offhook_skills.appointments.records import Appointment, Customer, Placement

T = TypeVar("T")
Args = TypeVarTuple("Args")

DAY = 86_400
LONGEST_ENTRY = 366 * DAY

_REFERENCE = re.compile("[0-9]{10}")
_LINKS_OUTLAST = 30 * DAY
"""Staff may move an event that was missed to a later day, so its links outlast it."""


class TakenTime(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """This is one entry in a day's list."""

    starts: int
    ends: int
    reference: str
    event_id: str


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Diary:
    """This reads and changes appointments within one transaction."""

    def __init__(self, data: Transaction, now: int) -> None:
        self.data = data
        self.now = now

    def appointment(self, reference: str) -> Appointment | None:
        if not _REFERENCE.fullmatch(reference):
            return None
        return msgspec.convert(self.data.get(f"appointment/{reference}"), Appointment | None)

    def customer(self, reference: str) -> Customer | None:
        return msgspec.convert(self.data.get(f"customer/{reference}"), Customer | None)

    def upcoming(self, owner: str) -> list[Appointment]:
        """List an owner's appointments that have not ended, the earliest first."""
        found = [one for one in self.owned_by(owner) if one.place.ends > self.now]
        return sorted(found, key=lambda one: one.place.starts)

    def owned_by(self, owner: str) -> list[Appointment]:
        references = self.data.range(prefix=f"owner/{owner}/").values()
        return [one for one in map(self.appointment, references) if one]

    def with_event(self, event_id: str) -> Appointment | None:
        return self.appointment(self.data.get(f"event/{event_id}", ""))

    def changed_by(self, key: str) -> Appointment | None:
        return self.appointment(self.data.get(f"request/{key}", ""))

    def note_request(self, key: str, reference: str) -> None:
        self.data.set(f"request/{key}", reference, expires=timedelta(days=7))

    def forget_request(self, key: str) -> None:
        self.data.delete(f"request/{key}")

    def of_call(self, call_id: str, name: str, default: Any = None) -> Any:
        return self.data.get(f"call/{call_id}/{name}", default)

    def note_of_call(self, call_id: str, name: str, value: object) -> None:
        self.data.set(f"call/{call_id}/{name}", value, expires=DAY)

    def taken(self, start: int, end: int) -> dict[str, list[TakenTime]]:
        """Return the times that overlap a span, by staff. One is listed for each of its days."""
        found: dict[str, list[TakenTime]] = defaultdict(list)
        days = self.data.range(_day_key(start // DAY), _day_key((end - 1) // DAY + 1))
        for key, entries in msgspec.convert(days, dict[str, list[TakenTime]]).items():
            found[key.split("/", 2)[2]] += [
                one for one in entries if one.starts < end and start < one.ends
            ]
        return found

    def stamps(self, start: int, end: int) -> dict[int, str]:
        """Return the stamp of each day in a span that has one, by the day's number."""
        found = self.data.range(_stamp_key(start // DAY), _stamp_key(end // DAY + 1))
        return {int(key.partition("/")[2]): stamp for key, stamp in found.items()}

    def between(self, start: int, end: int) -> list[Appointment]:
        """List the appointments and blocks that overlap a span, the earliest first."""
        times = sorted(one for times in self.taken(start, end).values() for one in times)
        references = dict.fromkeys(one.reference for one in times)
        return [one for one in map(self.appointment, references) if one]

    def latest_line(self) -> str:
        """Return the business's number on the latest call that booked, for staff's own bookings."""
        return str(self.data.get("line", ""))

    def new_reference(self) -> str:
        """Return ten random digits, which are easier to say and to hear than letters."""
        while self.appointment(reference := str(10**9 + secrets.randbelow(9 * 10**9))):
            pass
        return reference

    def save(self, appointment: Appointment, customer: Customer | None = None) -> Appointment:
        """Store an appointment, and bring everything that leads to it into line."""
        reference, before = appointment.reference, self.appointment(appointment.reference)
        appointment = replace(appointment, version=before.version + 1 if before else 0)
        self.data.set(f"appointment/{reference}", appointment)
        had = before.placements if before else set()
        for place in had - appointment.placements:
            self._list(reference, place, is_taken=False)
            self.data.delete(f"event/{place.event_id}")
        for place in appointment.placements:
            if place not in had:
                self._list(reference, place, is_taken=True)
            if place.event_id:
                self.data.set(f"event/{place.event_id}", reference, expires=self._life(place))
        if customer and customer.line:
            self.data.set("line", customer.line)
        if customer := customer or self.customer(reference):
            self._save_customer(appointment, customer)
        return appointment

    def _save_customer(self, appointment: Appointment, customer: Customer) -> None:
        reference, place, person = appointment.reference, appointment.place, customer.person
        is_cancelled = appointment.status == "cancelled"
        needed = None if is_cancelled else moment(place.ends)
        self.data.set(f"customer/{reference}", customer, person=person, needed_until=needed)
        link = f"owner/{customer.owner}/{reference}"
        if is_cancelled:
            self.data.delete(link)
        else:
            life = self._life(place)
            self.data.set(link, reference, person=person, needed_until=needed, expires=life)

    def _list(self, reference: str, place: Placement, *, is_taken: bool) -> None:
        entry = [place.starts, place.ends, reference, place.event_id]
        for day in range(place.starts // DAY, (place.ends - 1) // DAY + 1):
            key = _day_key(day) + place.staff
            entries = [other for other in self.data.get(key, []) if other != entry]
            if entries := sorted([*entries, entry]) if is_taken else entries:
                self.data.set(key, entries)
            else:
                self.data.delete(key)
            self.data.set(_stamp_key(day), secrets.token_hex(8))

    def _life(self, place: Placement) -> int:
        return max(place.ends - self.now, 0) + _LINKS_OUTLAST


class DiaryStore:
    """This runs functions on the diary, under the rules of `SkillData.transaction`."""

    def __init__(self, skill: Skill) -> None:
        self._skill = skill

    async def read(self, work: Callable[[Diary, *Args], T], *arguments: *Args) -> T:
        return await self._skill.data.read(lambda data: work(self._open(data), *arguments))

    async def change(self, work: Callable[[Diary, *Args], T], *arguments: *Args) -> T:
        return await self._skill.data.transaction(lambda data: work(self._open(data), *arguments))

    def _open(self, data: Transaction) -> Diary:
        return Diary(data, int(self._skill.agent.clock()))


def _day_key(day: int) -> str:
    return f"day/{day:07}/"


def _stamp_key(day: int) -> str:
    return f"stamp/{day:07}"
