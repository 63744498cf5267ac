"""This gives the appointments tests a salon, and a calendar in memory that can misbehave."""

import asyncio
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from offhook import Harness, SkillRegistry, ViewQuery
from offhook_skills.appointments import Appointments
from offhook_skills.appointments.calendars.interface import (
    BusyTime,
    CalendarError,
    WritableCalendar,
)

ZONE = ZoneInfo("America/Chicago")
MONDAY = datetime(2027, 3, 1, 10, 0, tzinfo=ZONE)
CALLER, OTHER, LINE = "+12025550143", "+12025550144", "+12025550100"
REST = {"SIGNALWIRE_SPACE": "x", "SIGNALWIRE_PROJECT_ID": "p", "SIGNALWIRE_TOKEN": "planted-token"}


def march(day, hour=0, minute=0):
    return datetime(2027, 3, day, hour, minute, tzinfo=ZONE)


class Salon(Harness):
    """This is an agent that is open from Tuesday to Saturday, and gives 45-minute haircuts."""

    def __init__(self, *skills, now=MONDAY, env=None, opening=None, **options):
        registry = SkillRegistry()
        registry.register(Appointments)
        hours = {"hours": {"tue-sat": "9am-5pm"}} | (opening or {})
        own = {"services": {"haircut": "45m"}} | options
        config = {"timezone": ZONE.key, "skills": {"business_hours": hours, "appointments": own}}
        super().__init__(*skills, config=config, now=now, env=env or {}, registry=registry)

    @property
    def skill(self):
        return self.agent.skills["appointments"]

    @property
    def event_types(self):
        return [event.type.removeprefix("appointment.") for event in self.events]

    @property
    def sent(self):
        return [text.body for text in self.runtime.texts.collected]

    async def find(self, **arguments):
        return (await self.call("find_times", **arguments)).response

    async def book(self, time="10 AM", day="Wednesday", name="Jo", **more):
        return await self.call("book_appointment", day=day, time=time, name=name, **more)

    async def move(self, time, day="Wednesday", **more):
        return await self.call("move_appointment", day=day, time=time, **more)

    async def cancel(self, **arguments):
        return await self.call("cancel_appointment", **arguments)

    async def mine(self, **arguments):
        return (await self.call("find_my_appointments", **arguments)).response

    async def rows(self, staff=""):
        return await self.skill.diary(ViewQuery(march(1), march(31)), staff)

    async def starts(self):
        return [row.start for row in await self.rows() if row.is_ours]

    async def advance_to(self, moment):
        await self.advance(moment.timestamp() - self.now.timestamp())


def reference_in(outcome):
    return re.search(r"\d{10}", outcome.response)[0]


class MemoryCalendar(WritableCalendar):
    """Each entry of `faults` spoils one write: "refuse", "lose" the request, or "lose reply"."""

    def __init__(self):
        self.events, self.others, self.created = {}, [], []
        self.faults = []
        self.is_down = False
        self.goes_down_on_write = False

    def add(self, starts, minutes):
        self.others.append(BusyTime(starts, starts + timedelta(minutes=minutes)))

    def drag(self, starts):
        """Move the only event of Offhook's, as staff would."""
        [(id, event)] = self.events.items()
        self.events[id] = BusyTime(starts, starts + (event.ends - event.starts), id)

    @property
    def starts(self):
        return sorted(event.starts for event in self.events.values())

    async def busy(self, start, end):
        await self._reach()
        found = [
            e for e in (*self.events.values(), *self.others) if e.starts < end and start < e.ends
        ]
        await asyncio.sleep(0)
        return found

    async def read(self, event_id):
        await self._reach()
        return self.events.get(event_id)

    async def create(self, event):
        def add():
            if event.id not in self.events:
                self.created.append(event)
                self.events[event.id] = BusyTime(event.starts, event.ends, event.id)

        await self._write(add)

    async def move(self, event_id, starts, ends):
        def change():
            if event_id in self.events:
                self.events[event_id] = BusyTime(starts, ends, event_id)

        await self._write(change)
        return event_id in self.events

    async def delete(self, event_id):
        await self._write(lambda: self.events.pop(event_id, None))

    async def _reach(self):
        await asyncio.sleep(0)
        if self.is_down:
            raise CalendarError("The server is down.")

    async def _write(self, change):
        await self._reach()
        fault = self.faults.pop(0) if self.faults else None
        if fault in (None, "lose reply"):
            change()
        self.is_down = self.goes_down_on_write
        if fault:
            raise CalendarError("It went wrong.", uncertain=fault != "refuse")
